//! What a job takes from the process that runs it.

use crate::metrics::{ProgressTracker, Stats};
use crate::sandbox::SandboxEnvironment;
use crate::storage::Stores;
use crate::util::{cancellation::CancellationToken, console::Console};
use anyhow::Result;
use std::path::PathBuf;

type CommitHook = dyn Fn(&Stats) -> Result<()> + Sync;

pub struct ExecutionEnvironment {
    pub stores: Stores,
    pub progress: ProgressTracker,
    pub sandbox: SandboxEnvironment,
    /// The local files that the caller will write after the job.
    pub report_paths: Vec<PathBuf>,
    /// Called when all output is staged. An error aborts the commit.
    pub before_commit: Box<CommitHook>,
}

impl ExecutionEnvironment {
    pub fn new(sandbox: SandboxEnvironment) -> Self {
        Self {
            stores: Stores::new(&sandbox.cancellation),
            progress: ProgressTracker::default(),
            sandbox,
            report_paths: Vec::new(),
            before_commit: Box::new(|_| Ok(())),
        }
    }

    pub fn cancellation(&self) -> &CancellationToken {
        &self.sandbox.cancellation
    }

    pub fn console(&self) -> &Console {
        &self.sandbox.console
    }
}
