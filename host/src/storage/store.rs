//! The interface of a file system.

use super::file_status::{FileKind, FileStatus};
use super::{names::is_hidden, staging::Staging};
use anyhow::{Result, bail};
use std::path::{Path, PathBuf};
use std::{fs::File, io::Read, ops::Range};

/// A file changed after its status was taken, so retrying the read cannot help.
#[derive(Debug, thiserror::Error)]
pub enum FileChanged {
    #[error("it was deleted or replaced while it was read; run the job again")]
    Deleted,
    #[error("it was replaced while it was read; run the job again")]
    Replaced,
    #[error("it shrank while it was read; run the job again")]
    Truncated,
    #[error("it was rewritten while it was read; run the job again")]
    Rewritten,
}

/// A file system or object store. Its errors give only the cause; `Location` adds the path.
pub trait Store: Send + Sync {
    /// Follows links. Returns `None` if nothing is at `path`.
    fn stat(&self, path: &Path) -> Result<Option<FileStatus>>;

    /// Lists the entries of `directory`, in any order.
    fn list(&self, directory: &Path) -> Result<Vec<(PathBuf, FileStatus)>>;

    /// Lists the files below `directory` recursively, in any order. It may skip hidden directories.
    fn walk(&self, directory: &Path) -> Result<Vec<(PathBuf, FileStatus)>> {
        let mut files = Vec::new();
        for (path, stat) in self.list(directory)? {
            match stat.kind {
                FileKind::Directory if path.file_name().is_some_and(is_hidden) => {}
                // It could loop, so it is reported as something that is not a regular file.
                FileKind::Directory if self.is_link(&path) => {
                    files.push((path, FileStatus { kind: FileKind::Pipe, ..stat }))
                }
                FileKind::Directory => files.extend(self.walk(&path)?),
                _ => files.push((path, stat)),
            }
        }
        Ok(files)
    }

    /// Returns a status whose `version` lets [`read`](Self::read) detect changes to the contents
    /// from now on. Its size includes what was appended since `status` was taken.
    fn pin_version(&self, _path: &Path, status: &FileStatus) -> Result<FileStatus> {
        Ok(status.clone())
    }

    /// `range` is not empty and lies within the file. A pipe is read whole.
    fn read(
        &self,
        path: &Path,
        status: &FileStatus,
        range: Range<u64>,
    ) -> Result<Box<dyn Read + Send>>;

    /// Opens a regular file. Returns `None` if the store is not local.
    fn open(&self, _path: &Path) -> Result<Option<File>> {
        Ok(None)
    }

    /// Deletes recursively.
    fn delete(&self, path: &Path) -> Result<()>;

    /// Moves a file or a directory. The parent of `to` exists, and `to` does not.
    fn rename(&self, _from: &Path, _to: &Path) -> Result<()> {
        bail!("this store cannot rename")
    }

    /// Creates a directory and its missing parents. An existing directory is not an error.
    fn create_directory(&self, _path: &Path) -> Result<()> {
        bail!("this store cannot create directories")
    }

    fn create_staging(&self, target: &Path) -> Result<Box<dyn Staging>>;

    /// Fails if any of `files`, which a job is about to read, belongs to an output whose commit has
    /// begun and not finished. Only a store without an atomic rename can have such files.
    fn check_committed(&self, _files: &[&Path]) -> Result<()> {
        Ok(())
    }

    /// Stages files that another process's staging for `target` may commit. `staging_path` is an
    /// unused path in that staging's workspace.
    fn create_task_staging(&self, _target: &Path, staging_path: &Path) -> Result<Box<dyn Staging>> {
        self.create_staging(staging_path)
    }

    fn is_link(&self, _path: &Path) -> bool {
        false
    }

    /// Resolves links and `..`, so that two paths can be compared.
    fn canonicalize_path(&self, path: &Path) -> PathBuf {
        path.to_owned()
    }
}
