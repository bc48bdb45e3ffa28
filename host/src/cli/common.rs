//! What several commands share.

use crate::util::{cancellation::CancellationToken, console::Console, text::Printable};
use crate::{config::JobConfig, runtime::JobBinary};
use crate::{sandbox::SandboxEnvironment, task::ExecutionEnvironment};
use anyhow::Result;
use signal_hook::{consts::TERM_SIGNALS, flag};
use std::io::{self, Write};

/// The exit status that a shell reports for a process that Ctrl-C ended.
pub const INTERRUPTED: u8 = 130;

/// Reads a job that this process will run, and lets a signal cancel it.
pub fn load_job(
    config: &JobConfig,
    cancellation: &CancellationToken,
    console: Console,
) -> Result<(JobBinary, ExecutionEnvironment)> {
    cancel_on_signal(cancellation)?;
    let sandbox = SandboxEnvironment { console, ..SandboxEnvironment::new(cancellation.clone()) };
    let environment = ExecutionEnvironment::new(sandbox);
    let binary =
        JobBinary::read(&config.job_path, config.limits.max_job_size, &environment.stores)?;
    Ok((binary, environment))
}

/// The first signal cancels the work, which then cleans up. A second ends the process at once.
pub fn cancel_on_signal(cancellation: &CancellationToken) -> Result<()> {
    for &signal in TERM_SIGNALS {
        flag::register_conditional_shutdown(signal, INTERRUPTED.into(), cancellation.flag())?;
        flag::register(signal, cancellation.flag())?;
    }
    Ok(())
}

/// Writes a line to standard output, escaped because it may quote a job or a file.
pub fn print(line: impl AsRef<str>) -> Result<()> {
    Ok(writeln!(io::stdout(), "{}", Printable(line.as_ref().as_bytes()))?)
}
