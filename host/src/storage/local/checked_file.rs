//! Detects changes to a local file while it is read. Only appending is allowed.
//!
//! Metadata cannot distinguish an append from a longer rewrite, so a snapshot also has a checksum
//! of a sample of the contents. It is computed again only if the metadata changes.

use crate::storage::file_status::{FileKind, FileStatus};
use crate::storage::{reading::wrap_in_io_error, store::FileChanged};
use crate::util::{cancellation::POLL_INTERVAL, platform};
use anyhow::{Result, ensure};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use std::fs::{File, Metadata};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

/// A sample is the first block, the last block, and evenly spaced blocks between them.
const SAMPLE_BLOCK_COUNT: u64 = 4;
const SAMPLE_BLOCK_SIZE: u64 = 4096;
const SAMPLE_SIZE: u64 = SAMPLE_BLOCK_COUNT * SAMPLE_BLOCK_SIZE;
/// An append updates the modification time before the size. This bounds the wait for the size.
const APPEND_TIMEOUT: Duration = Duration::from_millis(500);

/// The metadata that shows a change. Times are in nanoseconds since the epoch.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
struct FileState {
    size: u64,
    inode: u64,
    /// Distinguishes a new file that reuses the inode number.
    created: Option<i128>,
    modified: Option<i128>,
    /// Unlike `modified`, a writer cannot restore it.
    status_changed: (i64, i64),
    is_unlinked: bool,
}

impl From<&Metadata> for FileState {
    fn from(metadata: &Metadata) -> Self {
        #[cfg(unix)]
        let (inode, status_changed, is_unlinked) = {
            use std::os::unix::fs::MetadataExt;
            (metadata.ino(), (metadata.ctime(), metadata.ctime_nsec()), metadata.nlink() == 0)
        };
        #[cfg(not(unix))]
        let (inode, status_changed, is_unlinked) = Default::default();
        let to_nanos = |time: SystemTime| match time.duration_since(UNIX_EPOCH) {
            Ok(after) => after.as_nanos() as i128,
            Err(before) => -(before.duration().as_nanos() as i128),
        };
        Self {
            size: metadata.len(),
            inode,
            created: metadata.created().ok().map(to_nanos),
            modified: metadata.modified().ok().map(to_nanos),
            status_changed,
            is_unlinked,
        }
    }
}

/// In JSON, this is the `version` of a pinned [`FileStatus`].
#[derive(Serialize, Deserialize)]
struct Snapshot {
    state: FileState,
    checksum: u32,
}

impl Snapshot {
    fn take(file: &File, metadata: &Metadata) -> Result<Self> {
        Ok(Self { state: metadata.into(), checksum: checksum_sample(file, metadata.len())? })
    }

    fn parse(status: &FileStatus) -> Option<Self> {
        serde_json::from_str(status.version.as_ref()?).ok()
    }
}

/// An open file, with the snapshot that its contents must still match.
pub struct CheckedFile {
    file: File,
    snapshot: Snapshot,
    last_checked: Mutex<FileState>,
}

impl CheckedFile {
    /// Takes the snapshot now.
    pub fn new(file: File) -> Result<Self> {
        let snapshot = Snapshot::take(&file, &file.metadata()?)?;
        Ok(Self::with_snapshot(file, snapshot))
    }

    fn with_snapshot(file: File, snapshot: Snapshot) -> Self {
        Self { file, last_checked: Mutex::new(snapshot.state), snapshot }
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    /// The size in the snapshot.
    pub fn size(&self) -> u64 {
        self.snapshot.state.size
    }

    pub fn read_exact_at(&self, buffer: &mut [u8], offset: u64) -> Result<()> {
        let result = platform::read_exact_at(&self.file, buffer, offset);
        self.check_unchanged()?;
        Ok(result?)
    }

    /// Call after a read: a write updates the metadata before the contents.
    fn check_unchanged(&self) -> Result<FileState> {
        let previous = *self.last_checked.lock();
        let current = FileState::from(&self.file.metadata()?);
        if current == previous {
            return Ok(current);
        }
        let is_same_file = current.inode == previous.inode && current.created == previous.created;
        ensure!(is_same_file, FileChanged::Replaced);
        check_size(&self.file, previous.size, current.size, current.modified != previous.modified)?;
        let checksum = checksum_sample(&self.file, self.size())?;
        ensure!(checksum == self.snapshot.checksum, FileChanged::Rewritten);
        *self.last_checked.lock() = current;
        Ok(current)
    }
}

impl Read for CheckedFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let byte_count = self.file.read(buffer)?;
        let state = self.check_unchanged().map_err(wrap_in_io_error)?;
        // A shell's here-document is unlinked from the start.
        if state.is_unlinked && !self.snapshot.state.is_unlinked {
            return Err(wrap_in_io_error(FileChanged::Deleted));
        }
        Ok(byte_count)
    }
}

/// Implements `Store::pin_version`. `open_file` is called only if `status` is not pinned yet.
pub fn pin_version(
    status: &FileStatus,
    open_file: impl FnOnce() -> Result<File>,
) -> Result<FileStatus> {
    if status.kind != FileKind::File || status.len == 0 || Snapshot::parse(status).is_some() {
        return Ok(status.clone());
    }
    let file = open_file().map_err(detect_deletion)?;
    let metadata = file.metadata()?;
    let current = FileStatus::from(metadata.clone());
    ensure!(current.version == status.version, FileChanged::Replaced);
    check_size(&file, status.len, current.len, current.modified != status.modified)?;
    let version = serde_json::to_string(&Snapshot::take(&file, &metadata)?)?;
    Ok(FileStatus { version: Some(version), ..current })
}

/// Implements `Store::read` for a regular file, from `offset` on.
pub fn open_reader(
    status: &FileStatus,
    offset: u64,
    open_file: impl FnOnce() -> Result<File>,
) -> Result<Box<dyn Read + Send>> {
    let file = open_file().map_err(detect_deletion)?;
    let mut reader = match Snapshot::parse(status) {
        Some(snapshot) => CheckedFile::with_snapshot(file, snapshot),
        None => CheckedFile::new(file)?,
    };
    if offset > 0 {
        reader.file.seek(SeekFrom::Start(offset))?;
    }
    Ok(Box::new(reader))
}

fn detect_deletion(error: anyhow::Error) -> anyhow::Error {
    match error.downcast_ref().map(io::Error::kind) {
        Some(ErrorKind::NotFound) => FileChanged::Deleted.into(),
        _ => error,
    }
}

/// Fails if `file` shrank, or was modified without growing.
fn check_size(file: &File, old_size: u64, new_size: u64, is_modified: bool) -> Result<()> {
    ensure!(new_size >= old_size, FileChanged::Truncated);
    if is_modified && new_size == old_size {
        let deadline = Instant::now() + APPEND_TIMEOUT;
        while file.metadata()?.len() <= old_size {
            ensure!(Instant::now() < deadline, FileChanged::Rewritten);
            std::thread::sleep(POLL_INTERVAL);
        }
    }
    Ok(())
}

/// Computes the checksum of a sample of the first `size` bytes of `file`.
fn checksum_sample(file: &File, size: u64) -> Result<u32> {
    let mut sample = vec![0; size.min(SAMPLE_SIZE) as usize];
    let result = if size <= SAMPLE_SIZE {
        platform::read_exact_at(file, &mut sample, 0)
    } else {
        (0..).zip(sample.chunks_mut(SAMPLE_BLOCK_SIZE as usize)).try_for_each(|(index, block)| {
            let offset = (size - SAMPLE_BLOCK_SIZE) * index / (SAMPLE_BLOCK_COUNT - 1);
            platform::read_exact_at(file, block, offset)
        })
    };
    match result {
        Ok(()) => Ok(crc32fast::hash(&sample)),
        Err(error) if error.kind() == ErrorKind::UnexpectedEof => {
            Err(FileChanged::Truncated.into())
        }
        Err(error) => Err(error.into()),
    }
}
