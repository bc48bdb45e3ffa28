//! Private temporary directories that do not outlive a killed process for long.
//!
//! The owner holds a file lock inside its directory, which the kernel releases on exit. Creating a
//! directory first removes this user's unlocked ones in the same parent.

use super::platform;
use anyhow::{Context, Result};
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::Path;
use tempfile::TempDir;

const PREFIX: &str = ".mapwasm-temp-";
const LOCK_FILE: &str = ".lock";
const MAX_ATTEMPTS: usize = 100;

/// A directory that other users cannot read, removed on drop.
pub struct TempDirectory {
    directory: TempDir,
    _lock: File,
}

impl TempDirectory {
    pub fn create(parent: &Path) -> Result<Self> {
        remove_abandoned(parent);
        Self::create_with_retries(parent).with_context(|| {
            format!(
                "cannot create a temporary directory in {}; check --spill-dir and TMPDIR",
                parent.display()
            )
        })
    }

    fn create_with_retries(parent: &Path) -> io::Result<Self> {
        // Another process may remove the new directory before it is locked.
        for _ in 1..MAX_ATTEMPTS {
            match Self::try_create(parent) {
                Err(error) if error.kind() == ErrorKind::NotFound && parent.is_dir() => {}
                result => return result,
            }
        }
        Self::try_create(parent)
    }

    fn try_create(parent: &Path) -> io::Result<Self> {
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let directory = builder.prefix(PREFIX).tempdir_in(parent)?;
        let lock_path = directory.path().join(LOCK_FILE);
        let lock = File::create(&lock_path)?;
        lock.lock()?;
        fs::metadata(lock_path).map(|_| Self { directory, _lock: lock })
    }

    pub fn path(&self) -> &Path {
        self.directory.path()
    }
}

/// Ignores errors: the next call tries again.
fn remove_abandoned(parent: &Path) {
    for entry in parent.read_dir().into_iter().flatten().flatten() {
        let is_candidate = entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes())
            && entry.metadata().is_ok_and(|found| found.is_dir() && platform::is_owner(&found));
        if !is_candidate {
            continue;
        }
        let _ = match File::options().write(true).open(entry.path().join(LOCK_FILE)) {
            Ok(lock) if lock.try_lock().is_ok() => fs::remove_dir_all(entry.path()),
            Ok(_) => Ok(()),
            Err(_) => fs::remove_dir(entry.path()),
        };
    }
}

#[test]
fn creating_a_directory_removes_only_unlocked_ones() {
    let parent = tempfile::tempdir().unwrap();
    let live = TempDirectory::create(parent.path()).unwrap();
    let abandoned = TempDirectory::create(parent.path()).unwrap().directory.keep();
    let foreign = parent.path().join("other");
    fs::create_dir(&foreign).unwrap();
    fs::write(abandoned.join("data"), "x").unwrap();

    TempDirectory::create(parent.path()).unwrap();
    assert_eq!([live.path(), &foreign, &abandoned].map(Path::exists), [true, true, false]);
}
