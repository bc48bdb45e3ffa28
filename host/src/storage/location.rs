//! A path on a store. Its operations add the path to the store's errors.

use super::file_status::FileStatus;
use super::path_syntax::to_slash_path;
use super::{reading::ResumingReader, staging::Staging, store::Store};
use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};
use std::{fmt, ops::Range, sync::Arc};

/// A [`Location`] that can be sent to another process.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct Address {
    pub(super) root: String,
    pub(super) path: PathBuf,
}

#[derive(Clone)]
pub struct Location {
    pub(super) store: Arc<dyn Store>,
    /// The scheme and the host or bucket. Empty for a local file.
    pub(super) root: Arc<str>,
    pub(super) path: PathBuf,
}

impl Location {
    pub fn with_path(&self, path: PathBuf) -> Self {
        Self { store: self.store.clone(), root: self.root.clone(), path }
    }

    pub fn join(&self, name: impl AsRef<Path>) -> Self {
        self.with_path(self.path.join(name))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn address(&self) -> Address {
        Address { root: self.root.to_string(), path: self.path.clone() }
    }

    pub fn is_local(&self) -> bool {
        self.root.is_empty()
    }

    pub fn is_link(&self) -> bool {
        self.store.is_link(&self.path)
    }

    pub fn is_s3(&self) -> bool {
        self.root.starts_with("s3://")
    }

    /// Whether `other` is this path or is below it.
    pub fn contains(&self, other: &Self) -> bool {
        // One HDFS has many URIs, so only the paths are compared there.
        let is_hdfs = |location: &Self| !location.is_local() && !location.is_s3();
        let same_store = self.root == other.root || is_hdfs(self) && is_hdfs(other);
        same_store
            && other
                .store
                .canonicalize_path(&other.path)
                .starts_with(self.store.canonicalize_path(&self.path))
    }

    pub fn stat(&self) -> Result<Option<FileStatus>> {
        self.store.stat(&self.path).with_context(|| format!("cannot read {self}"))
    }

    /// Lists the entries of the directory, sorted by name.
    pub fn list(&self) -> Result<Vec<(Self, FileStatus)>> {
        self.in_order(self.store.list(&self.path))
    }

    pub(super) fn in_order(
        &self,
        listed: Result<Vec<(PathBuf, FileStatus)>>,
    ) -> Result<Vec<(Self, FileStatus)>> {
        let mut entries = listed.with_context(|| format!("cannot list {self}"))?;
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(entries.into_iter().map(|(path, stat)| (self.with_path(path), stat)).collect())
    }

    /// Reads the file from `expected.start`. Reading past `expected.end` costs further requests.
    pub fn read(&self, stat: &FileStatus, expected: Range<u64>) -> ResumingReader {
        ResumingReader::new(self.store.clone(), self.path.clone(), stat.clone(), expected)
    }

    /// Opens the file. Returns `None` if it is not local.
    pub fn open(&self) -> Result<Option<std::fs::File>> {
        self.store.open(&self.path).with_context(|| format!("cannot read {self}"))
    }

    pub fn create_task_staging(&self, staging_path: &Path) -> Result<Box<dyn Staging>> {
        self.store
            .create_task_staging(&self.path, staging_path)
            .with_context(|| format!("cannot write {self}"))
    }

    /// See [`Store::check_committed`]. `files` are on this location's store.
    pub fn check_committed(&self, files: &[&Path]) -> Result<()> {
        self.store.check_committed(files).with_context(|| format!("cannot read {self}"))
    }

    pub fn delete(&self) -> Result<()> {
        self.store.delete(&self.path).with_context(|| format!("cannot remove {self}"))
    }

    /// Moves this file or directory to `target`, whose parent exists and which does not.
    pub fn rename(&self, target: &Self) -> Result<()> {
        let rename = || {
            let is_same_store = Arc::ptr_eq(&self.store, &target.store);
            ensure!(is_same_store, "they are on different file systems; copy and remove instead");
            self.store.rename(&self.path, &target.path)
        };
        rename().with_context(|| format!("cannot move {self} to {target}"))
    }

    /// Creates the directory and its missing parents.
    pub fn create_directory(&self) -> Result<()> {
        self.store.create_directory(&self.path).with_context(|| format!("cannot create {self}"))
    }

    pub fn create_staging(&self) -> Result<Box<dyn Staging>> {
        self.store.create_staging(&self.path).with_context(|| format!("cannot write {self}"))
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.root, to_slash_path(&self.path))
    }
}
