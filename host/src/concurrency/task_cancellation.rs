//! Cancels a task when the job is cancelled or an earlier task fails.

use crate::util::cancellation::CancellationToken;
use anyhow::Result;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// The error of a task that stopped because an earlier one failed.
#[derive(Debug, thiserror::Error)]
#[error("cancelled")]
pub struct TaskCancelled;

#[derive(Clone)]
pub struct TaskCancellation {
    job_cancellation: CancellationToken,
    first_failed_index: Arc<AtomicUsize>,
    task_index: usize,
}

impl TaskCancellation {
    pub fn new(job_cancellation: CancellationToken) -> Self {
        let first_failed_index = Arc::new(AtomicUsize::new(usize::MAX));
        Self { job_cancellation, first_failed_index, task_index: 0 }
    }

    pub(super) fn for_task(&self, task_index: usize) -> Self {
        Self { task_index, ..self.clone() }
    }

    /// Cancels the later tasks. Earlier ones continue, so that the reported error is the first in
    /// input order.
    pub(super) fn report_failure(&self) {
        self.first_failed_index.fetch_min(self.task_index, Relaxed);
    }

    #[inline]
    pub fn check_cancelled(&self) -> Result<()> {
        self.job_cancellation.check_cancelled()?;
        let is_cancelled = self.first_failed_index.load(Relaxed) < self.task_index;
        if is_cancelled { Err(TaskCancelled.into()) } else { Ok(()) }
    }
}
