//! The worker's entry point: confines the process and runs the job.

use super::confinement::{AccessPolicy, restrict_thread};
use super::failure::describe_failure;
use super::ipc::{MAX_STATS_SIZE, WorkerEvent, WorkerSpec, write_json_line};
use crate::server::errors::QuotaExceeded;
use crate::util::{cancellation::CancellationToken, platform};
use crate::{driver::run_job, metrics::Stats, runtime::JobBinary, storage};
use crate::{sandbox::SandboxEnvironment, task::ExecutionEnvironment};
use anyhow::{Context, Result, ensure};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, mpsc};
use std::{fs::File, io, mem, path::PathBuf, thread, time::Duration};

const CLEANUP_TIMEOUT: Duration = Duration::from_secs(2);
/// What the process may map beyond twice its budget: stacks, code, and the allocator's arenas.
const MEMORY_OVERHEAD: u64 = 2 << 30;
/// How many of the job's counters remain in stats that exceed [`MAX_STATS_SIZE`].
const TRUNCATED_COUNTER_COUNT: usize = 500;

pub fn run_worker() -> Result<()> {
    let line = io::stdin().lines().next().context("expected a job on standard input")??;
    let spec: WorkerSpec = serde_json::from_str(&line)?;
    let lock = File::open(&spec.lock_path)?;
    lock.lock_shared()?;
    send_event(&match confine_process(&spec).and_then(|()| run_tenant_job(&spec)) {
        Ok(stats) => WorkerEvent::Succeeded(truncate_stats(stats)),
        Err(error) => WorkerEvent::Failed(describe_failure(&error)),
    })
}

/// Call before spawning threads: Landlock restricts only the calling thread and its descendants.
fn confine_process(spec: &WorkerSpec) -> Result<()> {
    platform::set_niceness(spec.niceness);
    platform::raise_oom_score();
    platform::set_memory_limit(2 * spec.memory.0 + MEMORY_OVERHEAD)?;
    let mut policy = AccessPolicy {
        writable: vec![spec.scratch_directory.clone(), spec.cache_directory.clone()],
        readable: vec![spec.config.job_path.clone(), std::env::current_exe()?],
        allows_connect: storage::is_url(&spec.root),
    };
    if policy.allows_connect {
        policy.readable.extend(storage::find_hadoop_configuration_directory());
        let paths = storage::list_client_variables()
            .map(|(_, value)| PathBuf::from(value.trim_start_matches("FILE:")));
        policy.readable.extend(paths.filter(|path| path.is_absolute() && path.is_file()));
    } else {
        policy.writable.push(spec.root.clone().into());
    }
    let is_confined = restrict_thread(&policy)?;
    ensure!(is_confined || !spec.requires_landlock, "cannot confine the job's process");
    Ok(())
}

fn run_tenant_job(spec: &WorkerSpec) -> Result<Stats> {
    let config = &spec.config;
    let cancellation = CancellationToken::default();
    let commit_approval = Mutex::new(watch_standard_input(cancellation.clone()));
    let mut environment = ExecutionEnvironment::new(SandboxEnvironment {
        cache_directory: Some(spec.cache_directory.clone()),
        ..SandboxEnvironment::new(cancellation)
    });
    let binary =
        JobBinary::read(&config.job_path, config.limits.max_job_size, &environment.stores)?;
    let binary = JobBinary { name: spec.job_name.clone(), location: None, ..binary };

    let written_bytes = Arc::new(AtomicU64::new(0));
    let meter = create_write_meter(spec, written_bytes.clone());
    environment.stores = environment.stores.confined_to(&spec.root, meter)?;
    environment.before_commit = Box::new(move |stats| {
        send_event(&WorkerEvent::CommitRequest {
            stats: truncate_stats(stats.clone()),
            written_bytes: written_bytes.load(Relaxed),
        })?;
        commit_approval.lock().unwrap().recv().context("the server refused the commit")
    });
    let send_progress = |progress| _ = send_event(&WorkerEvent::Progress(progress));
    environment.progress.report_during(send_progress, || run_job(&binary, config, &environment))
}

fn create_write_meter(spec: &WorkerSpec, written_bytes: Arc<AtomicU64>) -> storage::WriteMeter {
    let WorkerSpec { available_bytes, storage_quota, .. } = *spec;
    Arc::new(move |bytes| {
        let total = written_bytes.fetch_add(bytes, Relaxed) + bytes;
        ensure!(total <= available_bytes, QuotaExceeded::StoredBytes(storage_quota));
        Ok(())
    })
}

/// Returns a channel for the server's approval to commit. If standard input closes before that, the
/// job is cancelled; afterwards it always runs to its end.
fn watch_standard_input(cancellation: CancellationToken) -> mpsc::Receiver<()> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        if let Some(Ok(_)) = io::stdin().lines().next() {
            let _ = sender.send(());
            return;
        }
        cancellation.cancel();
        drop(sender);
        thread::sleep(CLEANUP_TIMEOUT);
        std::process::exit(1);
    });
    receiver
}

/// Drops details until the stats fit [`MAX_STATS_SIZE`], because no quota covers stored stats.
fn truncate_stats(mut stats: Stats) -> Box<Stats> {
    let is_too_large =
        |stats: &Stats| serde_json::to_vec(stats).is_ok_and(|json| json.len() > MAX_STATS_SIZE);
    if is_too_large(&stats) {
        stats.timeline.clear();
    }
    if is_too_large(&stats) {
        stats.shuffles.clear();
    }
    if is_too_large(&stats) {
        let counters = mem::take(&mut stats.counters.job);
        stats.counters.job = counters.into_iter().take(TRUNCATED_COUNTER_COUNT).collect();
    }
    Box::new(stats)
}

fn send_event(event: &WorkerEvent) -> Result<()> {
    Ok(write_json_line(io::stdout(), event)?)
}
