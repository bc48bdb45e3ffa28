//! The entry points: of the submitting process, and of a task's process.

use super::{backend::SparkBackend, flags::SparkFlags};
use crate::cluster::{ClusterExecutor, create_driver_config, run_task_attempt};
use crate::util::{cancellation::CancellationToken, console::Console};
use crate::{config::JobConfig, driver::run_job_with, metrics::Stats};
use crate::{runtime::JobBinary, task::ExecutionEnvironment};
use anyhow::Result;
use std::path::Path;

pub fn run_job(
    binary: &JobBinary,
    config: &JobConfig,
    environment: &ExecutionEnvironment,
    flags: &SparkFlags,
) -> Result<Stats> {
    run_job_with(binary, &create_driver_config(config)?, environment, |job, input| {
        ClusterExecutor::launch(binary, config, job, input, |requirements| {
            SparkBackend::launch(&binary.name, flags, requirements, environment)
        })
    })
}

/// Exits on failure with only the message on standard error, which `driver.py` forwards unchanged.
pub fn run_task(files_directory: &Path, thread_count: usize, cancellation: &CancellationToken) {
    if let Err(error) = run_task_attempt(files_directory, thread_count, cancellation) {
        Console::default().print_line(format!("{error:#}"));
        std::process::exit(1);
    }
}
