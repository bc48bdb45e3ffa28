//! The local file system. The path `-` is standard input.

use super::checked_file::{open_reader, pin_version};
use super::file_system::{follow_links, move_entry, open_directory, remove_entry, to_status};
use super::staging::LocalStaging;
use crate::storage::file_status::{FileKind, FileStatus};
use crate::storage::{names::is_hidden, reading::ChunkReader, staging::Staging, store::Store};
use crate::util::cancellation::{CancellationToken, POLL_INTERVAL};
use crate::util::working_directory::to_absolute_path;
use anyhow::{Context, Result};
use bytes::Bytes;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::{ops::Range, thread};
use walkdir::WalkDir;

const PIPE_CHUNK_SIZE: u64 = 256 << 10;

pub struct Local(pub CancellationToken);

impl Store for Local {
    fn stat(&self, path: &Path) -> Result<Option<FileStatus>> {
        if path == "-" {
            return Ok(Some(FileStatus {
                kind: FileKind::Pipe,
                len: 0,
                modified: None,
                version: None,
            }));
        }
        to_status(path.metadata())
    }

    fn list(&self, directory: &Path) -> Result<Vec<(PathBuf, FileStatus)>> {
        let mut entries = Vec::new();
        for entry in Path::new(".").join(directory).read_dir()? {
            let entry = entry?;
            let status = to_status(entry.path().metadata().or_else(|_| entry.metadata()))?;
            entries.extend(status.map(|status| (directory.join(entry.file_name()), status)));
        }
        Ok(entries)
    }

    fn walk(&self, directory: &Path) -> Result<Vec<(PathBuf, FileStatus)>> {
        let entries = WalkDir::new(directory).min_depth(1).follow_links(true).into_iter();
        let mut files = Vec::new();
        for entry in entries.filter_entry(|entry| !is_hidden(entry.file_name())) {
            match entry {
                Ok(entry) if entry.file_type().is_dir() => {}
                Ok(entry) => files.push((entry.path().to_owned(), entry.path().metadata()?.into())),
                // Following a broken link fails before the filter sees it.
                Err(error)
                    if error.depth() > 0
                        && error.path().and_then(Path::file_name).is_some_and(is_hidden) => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(files)
    }

    fn pin_version(&self, path: &Path, status: &FileStatus) -> Result<FileStatus> {
        pin_version(status, || Ok(File::open(path)?))
    }

    fn read(
        &self,
        path: &Path,
        status: &FileStatus,
        range: Range<u64>,
    ) -> Result<Box<dyn Read + Send>> {
        if status.kind == FileKind::Pipe {
            return read_pipe(path.to_owned(), self.0.clone());
        }
        open_reader(status, range.start, || Ok(File::open(path)?))
    }

    fn open(&self, path: &Path) -> Result<Option<File>> {
        Ok(Some(File::open(path)?))
    }

    fn delete(&self, path: &Path) -> Result<()> {
        // With a trailing slash, the path of a link would refer to the link's target.
        let name = path.file_name().context("the path does not end in a file name")?;
        Ok(remove_entry(&open_directory(&path.with_file_name("."))?, name)?)
    }

    fn rename(&self, from: &Path, to: &Path) -> Result<()> {
        move_entry(from, to, open_directory)
    }

    fn create_directory(&self, path: &Path) -> Result<()> {
        Ok(fs::create_dir_all(path)?)
    }

    fn create_staging(&self, target: &Path) -> Result<Box<dyn Staging>> {
        // Lets the kernel refuse a link that it would not follow, such as another user's in /tmp.
        to_status(target.metadata())?;
        let target = resolve_links(target)?;
        let parent = target.parent().context("the path does not end in a file name")?;
        fs::create_dir_all(parent).context("cannot create its parent directory")?;
        Ok(Box::new(LocalStaging::open(open_directory(parent)?, &target)?))
    }

    fn is_link(&self, path: &Path) -> bool {
        path.is_symlink()
    }

    fn canonicalize_path(&self, path: &Path) -> PathBuf {
        let resolve_missing = || {
            let path = resolve_links(path).ok()?;
            Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?))
        };
        path.canonicalize().ok().or_else(resolve_missing).unwrap_or_else(|| path.to_owned())
    }
}

fn resolve_links(path: &Path) -> Result<PathBuf> {
    follow_links(&to_absolute_path(path)?, Path::read_link)
}

/// Reads on a detached thread, because a read of an idle pipe cannot be cancelled.
fn read_pipe(path: PathBuf, cancellation: CancellationToken) -> Result<Box<dyn Read + Send>> {
    let (sender, chunks) = mpsc::sync_channel(2);
    thread::Builder::new().spawn(move || {
        let send_chunks = || {
            let mut pipe: Box<dyn Read> = if path == Path::new("-") {
                Box::new(io::stdin())
            } else {
                Box::new(File::open(&path)?)
            };
            loop {
                let mut chunk = Vec::with_capacity(PIPE_CHUNK_SIZE as usize);
                let is_last = pipe.by_ref().take(PIPE_CHUNK_SIZE).read_to_end(&mut chunk)?
                    < PIPE_CHUNK_SIZE as usize;
                if sender.send(Ok(Bytes::from(chunk))).is_err() || is_last {
                    return io::Result::Ok(());
                }
            }
        };
        send_chunks().or_else(|error| sender.send(Err(error)))
    })?;
    Ok(ChunkReader::boxed(move || {
        loop {
            match chunks.recv_timeout(POLL_INTERVAL) {
                Ok(chunk) => return Ok(Some(chunk?)),
                Err(RecvTimeoutError::Disconnected) => return Ok(None),
                Err(RecvTimeoutError::Timeout) => cancellation.check_cancelled()?,
            }
        }
    }))
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;
    use crate::storage::{staging::PendingCommit, store::FileChanged};

    #[test]
    fn a_task_file_that_shrinks_before_it_is_added_fails_the_commit() {
        let directory = tempfile::tempdir().unwrap();
        let target = directory.path().join("out");
        let store = Local(CancellationToken::default());
        let job = store.create_staging(&target).unwrap();
        let staging_path = job.create_workspace().unwrap().join("task");
        let task = store.create_task_staging(&target, &staging_path).unwrap();
        let mut upload = task.create("part").unwrap();
        upload.write(b"data").unwrap();
        upload.close().unwrap();
        let metadata_bytes = task.prepare_commit().unwrap();

        fs::write(staging_path.join("part"), "d").unwrap();
        job.add_task_files(&PendingCommit {
            staging_path,
            names: vec!["part".into()],
            metadata_bytes,
        })
        .unwrap();
        let error = job.commit(false).unwrap_err().to_string();
        assert!(error.contains("part has 1 bytes, expected 4") && !target.exists(), "{error}");
    }

    #[test]
    fn a_pinned_file_may_only_grow_before_and_during_a_read() {
        let store = Local(CancellationToken::default());
        for (script, expected) in [
            ("echo more >> in", None),
            ("chmod 600 in; ln in alias", None),
            ("echo total 98765 > in", Some(FileChanged::Rewritten)),
            ("echo total 34 > in", Some(FileChanged::Rewritten)),
            ("cp -p in old; echo total 34 > in; touch -r old in", Some(FileChanged::Rewritten)),
            ("truncate -s 3 in", Some(FileChanged::Truncated)),
            ("rm in", Some(FileChanged::Deleted)),
        ] {
            let directory = tempfile::tempdir().unwrap();
            let path = directory.path().join("in");
            fs::write(&path, "total 12\n").unwrap();
            let status = store.pin_version(&path, &store.stat(&path).unwrap().unwrap()).unwrap();
            let mut open_reader = store.read(&path, &status, 0..9).unwrap();
            open_reader.read_exact(&mut [0]).unwrap();

            // Lets a coarse file system clock advance.
            thread::sleep(POLL_INTERVAL);
            let mut shell = std::process::Command::new("sh");
            assert!(
                shell.args(["-ec", script]).current_dir(&directory).status().unwrap().success()
            );
            for reader in [Ok(open_reader), store.read(&path, &status, 0..9)] {
                let result = reader.and_then(|mut reader| Ok(reader.read_exact(&mut [0; 8])?));
                let message = result.err().map(|error| error.to_string());
                assert_eq!(message, expected.as_ref().map(ToString::to_string), "{script}");
            }
        }
    }
}
