//! The commit protocol: files are staged, and then published together.

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// The error for a target that appeared between the start of a job and its commit.
pub const TARGET_CREATED_CONCURRENTLY: &str = "it was created meanwhile, perhaps by another run";
const SINGLE_WRITER_ONLY: &str = "several machines cannot write to this store";

/// Files that no reader sees until all are committed. Dropping it uncommitted deletes them.
pub trait Staging: Send + Sync {
    /// `name` is relative to the target. If it is empty, the target is this one file.
    fn create(&self, name: &str) -> Result<Box<dyn Upload>>;

    /// Publishes the files, which must all be closed, and deletes what dead runs left. Of several
    /// stagings for one target only the first succeeds, unless a later one passes `replace`.
    fn commit(&self, replace: bool) -> Result<()>;

    /// A local directory for spill files.
    fn scratch_directory(&self) -> PathBuf {
        std::env::temp_dir()
    }

    /// A directory on the target's store for other processes. It is deleted with the staging.
    fn create_workspace(&self) -> Result<PathBuf> {
        bail!(SINGLE_WRITER_ONLY)
    }

    /// Ends a task's staging without publishing it. Returns [`PendingCommit::metadata_bytes`].
    fn prepare_commit(&self) -> Result<Vec<u8>> {
        self.commit(false).map(|()| Vec::new())
    }

    /// Adds the files that a task staged to this staging.
    fn add_task_files(&self, _pending: &PendingCommit) -> Result<()> {
        bail!(SINGLE_WRITER_ONLY)
    }
}

/// Files that one process has staged for another to commit.
#[derive(Serialize, Deserialize)]
pub struct PendingCommit {
    pub staging_path: PathBuf,
    pub names: Vec<String>,
    /// What the store needs to verify and take over the files, in its own encoding.
    pub metadata_bytes: Vec<u8>,
}

/// A staged file that is being written.
pub trait Upload: Send {
    fn write(&mut self, bytes: &[u8]) -> Result<()>;

    /// Returns when the bytes are durable.
    fn close(self: Box<Self>) -> Result<()>;
}
