//! The worker threads of one job.

use crate::config::{JobConfig, MemoryBudgets};
use crate::{concurrency::run_with_deadline, sandbox, util::cancellation::CancellationToken};
use anyhow::{Context, Result, ensure};

/// Runs `work` on a pool whose threads can call a guest, and cancels it at `--max-time`.
pub fn run_on_workers<T: Send>(
    config: &JobConfig,
    cancellation: &CancellationToken,
    work: impl FnOnce(MemoryBudgets) -> Result<T> + Send,
) -> Result<T> {
    if let Some(directory) = &config.resources.spill_directory {
        ensure!(directory.is_dir(), "--spill-dir {} is not a directory", directory.display());
    }
    let memory = MemoryBudgets::new(config)?;
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(memory.worker_count)
        .stack_size(sandbox::get_thread_stack_size(&config.limits))
        .build()
        .context("cannot start the workers; lower --threads")?;
    run_with_deadline(config.limits.max_time, cancellation, || pool.install(|| work(memory)))
}
