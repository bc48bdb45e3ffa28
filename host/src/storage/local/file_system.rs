//! File system calls that the local stores share.

use crate::storage::file_status::{FileKind, FileStatus};
use crate::util::platform;
use anyhow::{Context, Result, bail};
use cap_std::fs::{Dir, Metadata};
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

/// Linux's limit.
const MAX_LINK_COUNT: usize = 40;

impl From<Metadata> for FileStatus {
    fn from(metadata: Metadata) -> Self {
        let kind = match metadata.file_type() {
            kind if kind.is_dir() => FileKind::Directory,
            kind if kind.is_file() => FileKind::File,
            _ => FileKind::Pipe,
        };
        Self {
            kind,
            len: metadata.len(),
            modified: metadata.modified().ok().map(|time| time.into_std()),
            version: platform::get_file_id(&metadata),
        }
    }
}

impl From<fs::Metadata> for FileStatus {
    fn from(metadata: fs::Metadata) -> Self {
        Metadata::from_just_metadata(metadata).into()
    }
}

pub fn open_directory(path: &Path) -> io::Result<Dir> {
    Dir::open_ambient_dir(path, cap_std::ambient_authority())
}

/// Converts the result of a `stat` call. Returns `None` if the file does not exist.
pub fn to_status(metadata: io::Result<impl Into<FileStatus>>) -> Result<Option<FileStatus>> {
    match metadata {
        Ok(metadata) => Ok(Some(metadata.into())),
        Err(error) if is_missing(&error) => Ok(None),
        Err(error) => Err(error.into()),
    }
}

fn is_missing(error: &io::Error) -> bool {
    use ErrorKind::{InvalidFilename, NotADirectory, NotFound};
    matches!(error.kind(), NotFound | NotADirectory | InvalidFilename)
}

/// Follows `path` while its last component is a link. The result need not exist.
pub fn follow_links(
    path: &Path,
    read_link: impl Fn(&Path) -> io::Result<PathBuf>,
) -> Result<PathBuf> {
    let mut path: PathBuf = path.components().collect();
    for _ in 0..MAX_LINK_COUNT {
        match read_link(&path) {
            Ok(target) => path = path.with_file_name(target).components().collect(),
            // The path is not a link.
            Err(error) if error.kind() == ErrorKind::InvalidInput || is_missing(&error) => {
                return Ok(path);
            }
            Err(error) => return Err(error.into()),
        }
    }
    bail!("it is a loop of symbolic links")
}

/// Removes `path` recursively, if it exists. Follows no link, and needs no file descriptor for an
/// empty directory.
pub fn remove_entry(directory: &Dir, path: impl AsRef<Path>) -> io::Result<()> {
    match directory.symlink_metadata(&path) {
        Ok(metadata) if metadata.is_dir() => {
            directory.remove_dir(&path).or_else(|_| directory.remove_dir_all(&path))
        }
        Ok(_) => directory.remove_file(path),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        Err(error) => Err(error),
    }
}

/// Renames `from` to `to`, and fails if `to` exists. `open_parent` opens their parents.
pub fn move_entry(
    from: &Path,
    to: &Path,
    open_parent: impl Fn(&Path) -> io::Result<Dir>,
) -> Result<()> {
    let split = |path: &Path| {
        let name = path.file_name().context("the path does not end in a file name")?;
        anyhow::Ok((open_parent(&path.with_file_name("."))?, Path::new(name).to_owned()))
    };
    let (from_parent, from_name) = split(from)?;
    let (to_parent, to_name) = split(to)?;
    match rename_exclusive(&from_parent, &from_name, &to_parent, &to_name) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => bail!("the target exists"),
        Err(error) if error.kind() == ErrorKind::CrossesDevices => {
            bail!("the target is on another file system; copy it, and then remove the source")
        }
        result => Ok(result?),
    }
}

/// Like `Dir::rename`, but fails with `AlreadyExists` if `to` exists. Both names have one component.
pub fn rename_exclusive(
    from_parent: &Dir,
    from: &Path,
    to_parent: &Dir,
    to: &Path,
) -> io::Result<()> {
    #[cfg(any(target_os = "linux", target_os = "macos"))]
    {
        use rustix::{fs::RenameFlags, io::Errno};
        match rustix::fs::renameat_with(from_parent, from, to_parent, to, RenameFlags::NOREPLACE) {
            // NFS, for example, does not support the flag.
            Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => {}
            result => return Ok(result?),
        }
    }
    if to_parent.symlink_metadata(to).is_ok() {
        return Err(ErrorKind::AlreadyExists.into());
    }
    from_parent.rename(from, to_parent, to)
}
