//! Presents one directory of a store as the root, and meters what is written to it.

use super::staging::{Staging, Upload};
use super::{file_status::FileStatus, names::is_staging, store::Store};
use anyhow::{Result, bail, ensure};
use std::path::{Component, Path, PathBuf};
use std::{fs::File, io::Read, ops::Range, sync::Arc};

/// The bytes charged for each file or directory, so that a quota also bounds their number.
pub(super) const ENTRY_OVERHEAD: u64 = 4096;
const MAX_DEPTH: usize = 64;

/// Called with a byte count before each write. An error rejects the write.
pub type WriteMeter = Arc<dyn Fn(u64) -> Result<()> + Send + Sync>;

pub struct Confined {
    pub inner: Arc<dyn Store>,
    pub root: PathBuf,
    pub meter: WriteMeter,
}

/// Returns `user_path` as an absolute path without `.` or `..`.
pub fn normalize_path(user_path: &Path) -> Result<PathBuf> {
    let mut path = PathBuf::from("/");
    for component in user_path.components() {
        match component {
            Component::RootDir | Component::CurDir => {}
            Component::Normal(name) if is_staging(name) => {
                bail!("it has a name that only runs use")
            }
            Component::Normal(name) => path.push(name),
            Component::ParentDir if path.pop() => {}
            Component::ParentDir | Component::Prefix(_) => bail!("it leads out of your root"),
        }
    }
    ensure!(path.iter().count() <= MAX_DEPTH, "it is over {MAX_DEPTH} directories deep");
    Ok(path)
}

impl Confined {
    fn to_inner_path(&self, path: &Path) -> Result<PathBuf> {
        Ok(self.root.iter().chain(normalize_path(path)?.iter().skip(1)).collect())
    }

    /// Like `to_inner_path`, but refuses the root, which must not be deleted or replaced.
    fn to_inner_entry(&self, path: &Path) -> Result<PathBuf> {
        ensure!(normalize_path(path)?.parent().is_some(), "it is your root; name something in it");
        self.to_inner_path(path)
    }

    fn to_outer_path(&self, path: &Path) -> PathBuf {
        Path::new("/").join(path.strip_prefix(&self.root).unwrap_or(path))
    }

    /// Charges for `directory` and each of its ancestors that does not exist yet.
    fn meter_missing_directories(&self, directory: &Path) -> Result<()> {
        let mut missing_count = 0;
        for ancestor in directory.ancestors() {
            match self.stat(ancestor)? {
                Some(_) => break,
                None => missing_count += 1,
            }
        }
        (self.meter)(missing_count * ENTRY_OVERHEAD)
    }

    fn to_outer_entries(&self, entries: Vec<(PathBuf, FileStatus)>) -> Vec<(PathBuf, FileStatus)> {
        let entries = entries.into_iter().map(|(path, status)| (self.to_outer_path(&path), status));
        entries.filter(|(path, _)| !path.iter().any(is_staging)).collect()
    }
}

impl Store for Confined {
    /// On S3 there is nothing at the root until something is stored below it.
    fn stat(&self, path: &Path) -> Result<Option<FileStatus>> {
        let inner_path = self.to_inner_path(path)?;
        Ok(self
            .inner
            .stat(&inner_path)?
            .or((inner_path == self.root).then_some(FileStatus::DIRECTORY)))
    }

    fn list(&self, directory: &Path) -> Result<Vec<(PathBuf, FileStatus)>> {
        let inner_path = self.to_inner_path(directory)?;
        let is_missing_root = inner_path == self.root && self.inner.stat(&inner_path)?.is_none();
        Ok(if is_missing_root {
            Vec::new()
        } else {
            self.to_outer_entries(self.inner.list(&inner_path)?)
        })
    }

    fn walk(&self, directory: &Path) -> Result<Vec<(PathBuf, FileStatus)>> {
        Ok(self.to_outer_entries(self.inner.walk(&self.to_inner_path(directory)?)?))
    }

    fn pin_version(&self, path: &Path, status: &FileStatus) -> Result<FileStatus> {
        self.inner.pin_version(&self.to_inner_path(path)?, status)
    }

    fn read(
        &self,
        path: &Path,
        status: &FileStatus,
        range: Range<u64>,
    ) -> Result<Box<dyn Read + Send>> {
        self.inner.read(&self.to_inner_path(path)?, status, range)
    }

    fn open(&self, path: &Path) -> Result<Option<File>> {
        self.inner.open(&self.to_inner_path(path)?)
    }

    fn delete(&self, path: &Path) -> Result<()> {
        self.inner.delete(&self.to_inner_entry(path)?)
    }

    fn rename(&self, from: &Path, to: &Path) -> Result<()> {
        self.inner.rename(&self.to_inner_entry(from)?, &self.to_inner_entry(to)?)
    }

    fn create_directory(&self, path: &Path) -> Result<()> {
        self.meter_missing_directories(path)?;
        self.inner.create_directory(&self.to_inner_path(path)?)
    }

    fn create_staging(&self, target: &Path) -> Result<Box<dyn Staging>> {
        let inner_target = self.to_inner_entry(target)?;
        self.meter_missing_directories(target.parent().unwrap_or(target))?;
        Ok(Box::new(Metered {
            inner: self.inner.create_staging(&inner_target)?,
            meter: self.meter.clone(),
        }))
    }

    fn check_committed(&self, files: &[&Path]) -> Result<()> {
        let files =
            files.iter().map(|file| self.to_inner_path(file)).collect::<Result<Vec<_>>>()?;
        self.inner.check_committed(&files.iter().map(PathBuf::as_path).collect::<Vec<_>>())
    }

    fn is_link(&self, path: &Path) -> bool {
        self.to_inner_path(path).is_ok_and(|path| self.inner.is_link(&path))
    }

    fn canonicalize_path(&self, path: &Path) -> PathBuf {
        self.to_inner_path(path).map_or(path.to_owned(), |path| {
            self.to_outer_path(&self.inner.canonicalize_path(&path))
        })
    }
}

struct Metered<T> {
    inner: T,
    meter: WriteMeter,
}

impl Staging for Metered<Box<dyn Staging>> {
    fn create(&self, name: &str) -> Result<Box<dyn Upload>> {
        (self.meter)(Path::new(name).iter().count().max(1) as u64 * ENTRY_OVERHEAD)?;
        Ok(Box::new(Metered { inner: self.inner.create(name)?, meter: self.meter.clone() }))
    }

    fn commit(&self, replace: bool) -> Result<()> {
        self.inner.commit(replace)
    }
}

impl Upload for Metered<Box<dyn Upload>> {
    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        (self.meter)(bytes.len() as u64)?;
        self.inner.write(bytes)
    }

    fn close(self: Box<Self>) -> Result<()> {
        self.inner.close()
    }
}
