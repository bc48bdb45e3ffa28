//! Distributes a phase's tasks over the threads of the current rayon pool.

use super::task_cancellation::{TaskCancellation, TaskCancelled};
use crate::util::cancellation::CancellationToken;
use anyhow::Result;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{ops::Range, time::Instant};

/// One thread's state during a phase.
pub trait Worker {
    type Output: Send;

    /// Tasks start in index order, so a task may wait for an earlier one. After an error the worker
    /// is dropped.
    fn run_task(&mut self, task_index: usize, cancellation: &TaskCancellation) -> Result<()>;

    fn finish(self, cancellation: &TaskCancellation) -> Result<Self::Output>;
}

pub struct WorkerResult<T> {
    pub output: T,
    pub task_intervals: Vec<Range<Instant>>,
}

/// Runs the tasks `0..task_count`. Returns one result per thread, or the error of the failed task
/// with the lowest index.
pub fn run_tasks<W: Worker>(
    task_count: usize,
    job_cancellation: &CancellationToken,
    create_worker: impl Fn() -> W + Sync,
) -> Result<Vec<WorkerResult<W::Output>>> {
    let next_index = AtomicUsize::new(0);
    // Its index is after every task's, so any failure cancels it.
    let phase_cancellation = TaskCancellation::new(job_cancellation.clone()).for_task(task_count);
    let run_worker = |task_index: &mut usize| {
        let (mut worker, mut task_intervals) = (create_worker(), Vec::new());
        loop {
            phase_cancellation.check_cancelled()?;
            *task_index = next_index.fetch_add(1, Relaxed).min(task_count);
            if *task_index == task_count {
                let output = worker.finish(&phase_cancellation)?;
                return Ok(WorkerResult { output, task_intervals });
            }
            let start_time = Instant::now();
            worker.run_task(*task_index, &phase_cancellation.for_task(*task_index))?;
            task_intervals.push(start_time..Instant::now());
        }
    };
    let mut results = rayon::broadcast(|_| {
        let mut task_index = 0;
        let result: Result<_> = run_worker(&mut task_index);
        let has_failed = result.as_ref().is_err_and(|error| !error.is::<TaskCancelled>());
        if has_failed {
            phase_cancellation.for_task(task_index).report_failure();
        }
        ((!has_failed, task_index), result)
    });
    results.sort_by_key(|&(priority, _)| priority);
    results.into_iter().map(|(_, result)| result).collect()
}
