//! The private staging directory beside a local target.
//!
//! ```text
//! .OUTPUT.mapwasm/lock      locked while the run is alive
//! .OUTPUT.mapwasm/scratch/  buffered named outputs, and anonymous spill files
//! .OUTPUT.mapwasm/staged    renamed to OUTPUT by the commit
//! .OUTPUT.mapwasm/replaced  the old OUTPUT, between the two renames that replace it
//! ```

use super::file_system::{open_directory, remove_entry, rename_exclusive};
use super::upload::LocalUpload;
use crate::storage::completion_time::mark_completion_time;
use crate::storage::names::{SUCCESS_FILE, format_staging_name};
use crate::storage::staging::{PendingCommit, Staging, TARGET_CREATED_CONCURRENTLY, Upload};
use crate::util::{platform, text::format_excerpt};
use anyhow::{Context, Result, bail, ensure};
use cap_std::fs::{Dir, OpenOptions};
use parking_lot::Mutex;
use same_file::Handle;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::{collections::BTreeMap, fs::TryLockError, sync::Arc, time::SystemTime};

/// Some directories, such as `/proc`, answer "not found" to every attempt to create something.
const LOCK_ATTEMPTS: usize = 100;

const LOCK: &str = "lock";
const SCRATCH: &str = "scratch";
const STAGED: &str = "staged";
const REPLACED: &str = "replaced";

/// Uses directory handles, so a link that later appears in the path cannot redirect it.
pub struct LocalStaging {
    parent: Dir,
    target_name: PathBuf,
    directory: Dir,
    path: PathBuf,
    /// The bytes written to each staged file, by name.
    sizes: Mutex<BTreeMap<String, Arc<AtomicU64>>>,
    _lock: Handle,
}

impl LocalStaging {
    /// Locks the staging directory of `target`, which is in `parent`, and recovers from a dead run.
    pub fn open(parent: Dir, target: &Path) -> Result<Self> {
        let name = format_staging_name(target)?;
        let (directory, lock) = lock_directory(&parent, &name)
            .with_context(|| format!("cannot use {name} beside it"))?
            .context("another run is writing it; wait, or choose another output")?;
        let staging = Self {
            parent,
            target_name: target.file_name().unwrap_or_default().into(),
            directory,
            path: target.with_file_name(name),
            sizes: Mutex::default(),
            _lock: lock,
        };
        staging.recover().with_context(|| format!("cannot clear {}", staging.describe()))?;
        Ok(staging)
    }

    /// The directory's name. Its path could reveal a server's layout to a tenant.
    fn describe(&self) -> String {
        format!("the staging directory {}", self.path.file_name().unwrap_or_default().display())
    }

    fn recover(&self) -> io::Result<()> {
        if !self.target_exists()? && self.directory.try_exists(REPLACED)? {
            self.move_to_target(REPLACED)?;
        }
        for name in [SCRATCH, STAGED, REPLACED] {
            remove_entry(&self.directory, name)?;
        }
        self.directory.create_dir(SCRATCH)
    }

    fn target_exists(&self) -> io::Result<bool> {
        match self.parent.symlink_metadata(&self.target_name) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
            result => result.map(|_| true),
        }
    }

    fn move_to_target(&self, name: &str) -> io::Result<()> {
        self.directory.rename(name, &self.parent, &self.target_name)
    }

    fn move_from_target(&self, name: &str) -> io::Result<()> {
        self.parent.rename(&self.target_name, &self.directory, name)
    }

    /// Renames the staged files to the target, and undoes that if it cannot be made durable.
    fn publish(&self, is_directory: bool) -> Result<()> {
        // Renaming a directory can replace only an empty one, whereas a file would replace a file.
        let result = if is_directory {
            self.move_to_target(STAGED)
        } else {
            rename_exclusive(&self.directory, STAGED.as_ref(), &self.parent, &self.target_name)
        };
        match result {
            Err(_) if self.target_exists()? => bail!(TARGET_CREATED_CONCURRENTLY),
            result => result?,
        }
        let result = platform::sync_directory(&self.parent);
        Ok(result.inspect_err(|_| _ = self.move_from_target(STAGED))?)
    }

    fn replace_target(&self, is_directory: bool) -> Result<()> {
        #[cfg(unix)]
        super::permissions::copy_permissions(
            &self.parent,
            &self.target_name,
            &self.directory,
            STAGED.as_ref(),
        )
        .context("cannot preserve its permissions")?;
        if !is_directory {
            // One rename replaces a file atomically.
            self.move_to_target(STAGED)?;
            return Ok(platform::sync_directory(&self.parent)?);
        }
        self.move_from_target(REPLACED)?;
        self.publish(is_directory).inspect_err(|_| _ = self.move_to_target(REPLACED))?;
        // Renamed before it is deleted, so that no later run restores a partly deleted output.
        let _ = self.directory.rename(REPLACED, &self.directory, STAGED);
        Ok(())
    }

    /// Creates the parent directories of the staged file `name`, and returns its path.
    fn create_parents(&self, name: &str) -> io::Result<PathBuf> {
        let path = get_staged_path(name);
        // `create_dir_all` would report running out of descriptors as "already exists".
        let mut ancestor = PathBuf::new();
        for component in path.parent().expect("the path is not empty") {
            ancestor.push(component);
            match self.directory.create_dir(&ancestor) {
                Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error),
                _ => {}
            }
        }
        Ok(path)
    }

    /// Fails unless every staged file has its size. Returns their latest modification time.
    fn verify_files(&self) -> Result<SystemTime> {
        let mut latest = SystemTime::UNIX_EPOCH;
        for (name, size) in self.sizes.lock().iter() {
            let result = self.directory.symlink_metadata(get_staged_path(name));
            let metadata = result.map_err(|error| self.explain_error(name, error))?;
            let expected = size.load(Relaxed);
            ensure!(
                metadata.is_file() && metadata.len() == expected,
                "the staged file {} has {} bytes, expected {expected}; run the command again",
                self.format_name(name),
                metadata.len()
            );
            latest = latest.max(metadata.modified()?.into_std());
        }
        Ok(latest)
    }

    fn format_name(&self, name: &str) -> String {
        match name {
            "" => self.target_name.display().to_string(),
            _ => format_excerpt(name),
        }
    }

    fn explain_error(&self, name: &str, error: io::Error) -> anyhow::Error {
        if error.kind() != ErrorKind::NotFound {
            return error.into();
        }
        anyhow::anyhow!(
            "the staged file {} is missing, because another process deleted files in {}; run the \
             command again",
            self.format_name(name),
            self.describe()
        )
    }
}

impl Staging for LocalStaging {
    fn create(&self, name: &str) -> Result<Box<dyn Upload>> {
        let open_file =
            |path| self.directory.open_with(path, OpenOptions::new().append(true).create_new(true));
        let result = self.create_parents(name).and_then(open_file);
        let file = result.map_err(|error| self.explain_error(name, error))?.into_std();
        platform::check_free_space(&file)?;
        let size = Arc::new(AtomicU64::new(0));
        self.sizes.lock().insert(name.to_owned(), size.clone());
        Ok(Box::new(LocalUpload::new(file, size)))
    }

    fn commit(&self, replace: bool) -> Result<()> {
        let latest = self.verify_files()?;
        let is_directory = self.directory.metadata(STAGED)?.is_dir();
        if is_directory {
            // Without the mark, `--overwrite` only checks less strictly.
            let success_file = self.directory.open(get_staged_path(SUCCESS_FILE));
            let _ = success_file
                .and_then(|file| file.into_std().set_modified(mark_completion_time(latest)));
            sync_tree(&self.directory.open_dir(STAGED)?)?;
        }
        if !self.target_exists()? {
            return self.publish(is_directory);
        }
        ensure!(replace, TARGET_CREATED_CONCURRENTLY);
        self.replace_target(is_directory)
    }

    fn scratch_directory(&self) -> PathBuf {
        self.path.join(SCRATCH)
    }

    fn create_workspace(&self) -> Result<PathBuf> {
        Ok(self.scratch_directory())
    }

    /// The receipt has the size of each file, by name.
    fn prepare_commit(&self) -> Result<Vec<u8>> {
        self.commit(false)?;
        let sizes = self.sizes.lock();
        let sizes =
            BTreeMap::from_iter(sizes.iter().map(|(name, size)| (name, size.load(Relaxed))));
        Ok(serde_json::to_vec(&sizes)?)
    }

    fn add_task_files(&self, pending: &PendingCommit) -> Result<()> {
        let sizes: BTreeMap<String, u64> = serde_json::from_slice(&pending.metadata_bytes)
            .context("a task's receipt is malformed")?;
        for (name, size) in sizes {
            let move_file =
                |source: Dir| source.rename(&name, &self.directory, self.create_parents(&name)?);
            let result = open_directory(&pending.staging_path).and_then(move_file);
            result.map_err(|error| self.explain_error(&name, error))?;
            self.sizes.lock().insert(name, Arc::new(size.into()));
        }
        Ok(())
    }
}

impl Drop for LocalStaging {
    /// Removes the lock last, so that a run which starts now keeps its files. The next run clears
    /// whatever cannot be removed.
    fn drop(&mut self) {
        for name in [SCRATCH, STAGED, LOCK] {
            let _ = remove_entry(&self.directory, name);
        }
        let _ = self.parent.remove_dir(self.path.file_name().unwrap_or_default());
    }
}

fn get_staged_path(name: &str) -> PathBuf {
    Path::new(STAGED).join(name).components().collect()
}

fn sync_tree(directory: &Dir) -> io::Result<()> {
    for entry in directory.entries()? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            sync_tree(&entry.open_dir()?)?;
        }
    }
    platform::sync_directory(directory)
}

/// Returns `None` if a live run holds the lock. The kernel releases a dead run's lock.
fn lock_directory(parent: &Dir, name: &str) -> io::Result<Option<(Dir, Handle)>> {
    let try_lock = || {
        let directory = platform::open_private_directory(parent, name)?;
        let file = directory.create(LOCK)?.into_std();
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => return Ok(None),
            result => result?,
        }
        let locked = Handle::from_file(file)?;
        let linked = Handle::from_file(directory.open(LOCK)?.into_std())?;
        if locked == linked {
            Ok(Some((directory, locked)))
        } else {
            Err(ErrorKind::NotFound.into())
        }
    };
    // A run that is ending may remove the directory or the lock at any step.
    let is_final = |result: &io::Result<_>| {
        !result.as_ref().is_err_and(|error| error.kind() == ErrorKind::NotFound)
    };
    std::iter::repeat_with(try_lock).take(LOCK_ATTEMPTS).find(is_final).unwrap_or_else(try_lock)
}
