//! Compiles in a child process, because Cranelift has no limits of its own and a hostile component
//! can make it use unbounded time and memory.
//!
//! The child is the current executable. A constructor takes it over before `main`, so a program that
//! embeds this crate gets the limits without installing `mapwasm` or calling a hook.

use super::engine::{create_engine, to_anyhow};
use crate::limits::Limits;
use crate::util::cancellation::{CancellationToken, POLL_INTERVAL};
use crate::util::limit_error::ensure_limit;
use crate::util::platform::{self, ChildGuard};
use crate::util::text::MIB;
use anyhow::{Context, Result, bail};
use std::io::{self, Read, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::{path::Path, thread, time::Instant};

/// Marks the child, and holds its memory limit in bytes.
const MEMORY_LIMIT_VARIABLE: &str = "MAPWASM_COMPILER_MEMORY_LIMIT";
/// The child ignores it. An executable that does not link this crate, such as an interpreter that
/// loaded it as a plugin, rejects it instead of running its standard input.
const UNKNOWN_FLAG: &str = "--mapwasm-compile";
/// The child has written an error message.
const FAILURE_STATUS: i32 = 65;
/// How programs exit on an unknown flag.
const USAGE_STATUSES: std::ops::Range<i32> = 1..FAILURE_STATUS;

ctor::declarative::ctor! {
    // SAFETY: in any process but the child it only reads one environment variable. The child uses the
    // allocator, threads and standard streams, none of which `main` initializes.
    #[ctor(unsafe)]
    fn run_compiler_if_requested() {
        let variable = std::env::var(MEMORY_LIMIT_VARIABLE);
        if let Some(memory_limit) = variable.ok().and_then(|text| text.parse().ok()) {
            let Err(error) = compile_standard_input(memory_limit) else { std::process::exit(0) };
            eprintln!("{error:#}");
            std::process::exit(FAILURE_STATUS);
        }
    }
}

/// Reads a component from standard input, and writes its native code to standard output.
fn compile_standard_input(memory_limit: u64) -> Result<()> {
    platform::set_parent_death_signal();
    platform::set_memory_limit(memory_limit).context("cannot limit the compiler's memory")?;
    let mut wasm = Vec::new();
    io::stdin().read_to_end(&mut wasm)?;
    let code = create_engine(MIB)?
        .precompile_component(&wasm)
        .map_err(to_anyhow)
        .context("it is not a valid WebAssembly component")?;
    Ok(io::stdout().write_all(&code).and_then(|()| io::stdout().flush())?)
}

pub fn compile_in_child(
    executable: &Path,
    wasm: &[u8],
    limits: &Limits,
    cancellation: &CancellationToken,
) -> Result<Vec<u8>> {
    let child = Command::new(executable)
        .arg(UNKNOWN_FLAG)
        .env(MEMORY_LIMIT_VARIABLE, limits.max_compile_memory.0.to_string())
        // The limit counts mapped memory, and mimalloc would start by mapping 1 GiB.
        .env("MIMALLOC_ARENA_RESERVE", "32MiB")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .with_context(|| format!("cannot start the compiler {}", executable.display()))?;
    thread::scope(|scope| {
        let mut child = ChildGuard(child);
        let pipes = child.0.stdin.take().zip(child.0.stdout.take()).zip(child.0.stderr.take());
        let ((mut stdin, mut stdout), stderr) = pipes.expect("all three are piped");
        let (sender, receiver) = mpsc::channel();
        scope.spawn(move || {
            // If the child has died, its exit status says more than this error.
            let _ = stdin.write_all(wasm);
            drop(stdin);
            let mut code = Vec::new();
            sender.send(stdout.read_to_end(&mut code).map(|_| code))
        });
        let stderr = scope.spawn(|| io::read_to_string(stderr).unwrap_or_default());

        let (start_time, time_limit) = (Instant::now(), limits.max_compile_time);
        let code = loop {
            match receiver.recv_timeout(POLL_INTERVAL.min(time_limit)) {
                Err(RecvTimeoutError::Timeout) => cancellation.check_cancelled()?,
                received => break received??,
            }
            let limit = humantime::format_duration(time_limit);
            let has_time = start_time.elapsed() < time_limit;
            ensure_limit!(has_time, "--max-compile-time", "it took over {limit}");
        };

        let (status, stderr) = (child.0.wait()?, stderr.join().unwrap_or_default());
        if status.code() == Some(FAILURE_STATUS) {
            bail!("{}", stderr.trim());
        }
        if status.code().is_some_and(|code| USAGE_STATUSES.contains(&code)) {
            let executable = executable.display();
            bail!("{executable} is not a mapwasm compiler; pass `mapwasm` to Job::compile_with");
        }
        let limit = limits.max_compile_memory;
        ensure_limit!(
            status.success(),
            "--max-compile-memory",
            "the compiler died ({status}), perhaps at its limit of {limit}"
        );
        Ok(code)
    })
}
