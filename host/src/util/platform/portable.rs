//! Operations that exist on every platform, or that are hints and may do nothing.

use anyhow::{Context, Result};
use std::{fs::File, io, ops::Range, path::Path, process::Child};
use sysinfo::{MemoryRefreshKind, ProcessRefreshKind, ProcessesToUpdate, System};

/// Starts writing `range` to disk, and evicts its clean pages. The final sync then has little to do,
/// and output does not push other tenants' files out of the page cache. Linux only.
pub fn start_writeback(file: &File, range: Range<u64>) {
    #[cfg(target_os = "linux")]
    let _ = rustix::fs::fadvise(
        file,
        range.start,
        std::num::NonZeroU64::new(range.end - range.start),
        rustix::fs::Advice::DontNeed,
    );
    #[cfg(not(target_os = "linux"))]
    let _ = (file, range);
}

/// Prefetches the 128 bytes at `address`. x86-64 only.
#[inline(always)]
#[allow(unsafe_code)]
pub fn prefetch(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has SSE, and a prefetch is a hint that accesses no memory.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(address.cast());
        _mm_prefetch::<_MM_HINT_T0>(address.wrapping_add(64).cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// Returns this process's peak resident set size in bytes. Linux only.
pub fn get_peak_memory() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kib = status.split_once("VmHWM:")?.1.split_whitespace().next()?;
    Some(kib.parse::<u64>().ok()? << 10)
}

pub fn count_cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// Returns the machine's memory in bytes, or the cgroup's limit if that is lower.
pub fn get_total_memory() -> Result<u64> {
    let mut system = System::new().context("cannot read the memory size; give --memory")?;
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    let cgroup = sysinfo::get_current_pid().ok().and_then(|pid| {
        let refresh = ProcessRefreshKind::nothing().without_tasks();
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, refresh);
        system.process(pid)?.cgroup_limits()
    });
    Ok(cgroup.map_or(u64::MAX, |limits| limits.total_memory).min(system.total_memory()))
}

/// Kills and reaps a child process on drop.
pub struct ChildGuard(pub Child);

impl Drop for ChildGuard {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// Has the kernel kill this process when its parent exits. Linux only.
pub fn set_parent_death_signal() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL));
}

/// Makes this process the OOM killer's first choice. Linux only.
pub fn raise_oom_score() {
    #[cfg(target_os = "linux")]
    let _ = std::fs::write("/proc/self/oom_score_adj", "1000");
}

/// Creates `path` and any missing parents, with mode 0700 on Unix.
pub fn create_private_directory(path: &Path) -> io::Result<()> {
    let mut builder = std::fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}
