//! A local directory that no path can leave, by `..` or by a link: every path is resolved
//! beneath its handle.

use super::checked_file::{open_reader, pin_version};
use super::file_system::{follow_links, move_entry, remove_entry, to_status};
use super::staging::LocalStaging;
use crate::storage::file_status::{FileKind, FileStatus};
use crate::storage::{staging::Staging, store::Store};
use anyhow::{Context, Result, ensure};
use cap_fs_ext::OpenOptionsSyncExt;
use cap_std::fs::{Dir, OpenOptions};
use std::path::{Path, PathBuf};
use std::{fs::File, io::Read, ops::Range};

pub struct Rooted {
    root: Dir,
    path: PathBuf,
}

impl Rooted {
    pub fn open(path: &Path) -> Result<Self> {
        let root = Dir::open_ambient_dir(path, cap_std::ambient_authority())?;
        Ok(Self { root, path: path.to_owned() })
    }

    /// Non-blocking, because opening a pipe would wait for its writer.
    fn open_file(&self, path: &Path) -> Result<File> {
        let file = self.root.open_with(path, OpenOptions::new().read(true).nonblock(true))?;
        ensure!(file.metadata()?.is_file(), "it is not a regular file");
        Ok(file.into_std())
    }
}

/// Its paths are relative, and `.` is the root.
impl Store for Rooted {
    fn stat(&self, path: &Path) -> Result<Option<FileStatus>> {
        to_status(self.root.metadata(path))
    }

    fn list(&self, path: &Path) -> Result<Vec<(PathBuf, FileStatus)>> {
        let mut entries = Vec::new();
        for entry in self.root.read_dir(path)? {
            let entry = entry?;
            let path = path.join(entry.file_name());
            let followed = entry.file_type()?.is_symlink().then(|| self.root.metadata(&path).ok());
            let status = to_status(followed.flatten().map_or_else(|| entry.metadata(), Ok))?;
            entries.extend(status.map(|status| (path, status)));
        }
        Ok(entries)
    }

    fn pin_version(&self, path: &Path, status: &FileStatus) -> Result<FileStatus> {
        pin_version(status, || self.open_file(path))
    }

    fn read(
        &self,
        path: &Path,
        status: &FileStatus,
        range: Range<u64>,
    ) -> Result<Box<dyn Read + Send>> {
        ensure!(status.kind == FileKind::File, "it is not a regular file");
        open_reader(status, range.start, || self.open_file(path))
    }

    fn open(&self, path: &Path) -> Result<Option<File>> {
        self.open_file(path).map(Some)
    }

    fn delete(&self, path: &Path) -> Result<()> {
        Ok(remove_entry(&self.root, path)?)
    }

    fn rename(&self, from: &Path, to: &Path) -> Result<()> {
        move_entry(from, to, |parent| self.root.open_dir(parent))
    }

    fn create_directory(&self, path: &Path) -> Result<()> {
        Ok(self.root.create_dir_all(path)?)
    }

    fn create_staging(&self, target: &Path) -> Result<Box<dyn Staging>> {
        let target = follow_links(target, |path| self.root.read_link(path))?;
        let parent = target.parent().context("the path does not end in a file name")?;
        self.root.create_dir_all(parent)?;
        Ok(Box::new(LocalStaging::open(self.root.open_dir(parent)?, &self.path.join(&target))?))
    }

    fn is_link(&self, path: &Path) -> bool {
        self.root.symlink_metadata(path).is_ok_and(|metadata| metadata.is_symlink())
    }

    fn canonicalize_path(&self, path: &Path) -> PathBuf {
        // `canonicalize` may open the file, which would block on a pipe.
        let can_open = self.root.metadata(path).is_ok_and(|it| it.is_file() || it.is_dir());
        let canonical_path = can_open.then(|| self.root.canonicalize(path).ok()).flatten();
        Path::new(".").join(canonical_path.as_deref().unwrap_or(path))
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;
    use std::{fs, os::unix::fs::symlink};

    fn put_file(store: &Rooted, path: &str) -> Result<()> {
        let staging = store.create_staging(path.as_ref())?;
        let mut upload = staging.create("")?;
        upload.write(b"new")?;
        upload.close()?;
        staging.commit(true)
    }

    #[test]
    fn a_link_is_followed_only_within_the_root() {
        let parent = tempfile::tempdir().unwrap();
        let [root, outside] = ["root", "outside"].map(|name| parent.path().join(name));
        fs::create_dir(&root).unwrap();
        fs::write(&outside, "old").unwrap();
        let store = Rooted::open(&root).unwrap();

        symlink("data/file", root.join("link")).unwrap();
        put_file(&store, "./link").unwrap();
        assert_eq!(fs::read(root.join("data/file")).unwrap(), b"new");
        for (index, target) in
            ["../outside", outside.to_str().unwrap(), "..", "."].iter().enumerate()
        {
            symlink(target, root.join(index.to_string())).unwrap();
            assert!(put_file(&store, &format!("./{index}")).is_err(), "{target}");
        }
        assert_eq!(fs::read(outside).unwrap(), b"old");
        assert_eq!(parent.path().read_dir().unwrap().count(), 2);
    }

    #[test]
    fn rename_never_replaces_its_target() {
        let root = tempfile::tempdir().unwrap();
        let store = Rooted::open(root.path()).unwrap();
        store.create_directory("./a/b".as_ref()).unwrap();
        for path in ["./first", "./a/second"] {
            put_file(&store, path).unwrap();
        }
        let error = store.rename("./first".as_ref(), "./a/second".as_ref()).unwrap_err();
        assert_eq!(error.to_string(), "the target exists");
        store.rename("./first".as_ref(), "./a/b/third".as_ref()).unwrap();
        assert!(root.path().join("a/b/third").exists() && !root.path().join("first").exists());
    }
}
