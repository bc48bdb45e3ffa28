//! Reads a file of any store, and resumes at the same offset after a failure.

use super::file_status::{FileKind, FileStatus};
use super::store::{FileChanged, Store};
use crate::util::cancellation::{CancellationToken, Interrupted};
use crate::util::text::MIB;
use anyhow::{Context, Result, bail};
use bytes::{Buf, Bytes};
use std::io::{self, Read};
use std::{fmt::Display, ops::Range, path::PathBuf, sync::Arc, time::Duration};

/// As many as Hadoop gives a task.
const MAX_ATTEMPTS: u32 = 4;
const INITIAL_BACKOFF: Duration = Duration::from_millis(50);
/// How many bytes to request past the expected range. It doubles with each further request.
const INITIAL_READAHEAD: u64 = 64 << 10;

/// The caller never sees a failure that was retried, so nothing is emitted or counted twice.
pub struct ResumingReader {
    store: Arc<dyn Store>,
    path: PathBuf,
    status: FileStatus,
    /// The planned size, at which reading stops even if the file has grown.
    file_size: u64,
    /// The unread part of the current request.
    window: Range<u64>,
    readahead: u64,
    stream: Option<Box<dyn Read + Send>>,
}

impl ResumingReader {
    pub(super) fn new(
        store: Arc<dyn Store>,
        path: PathBuf,
        status: FileStatus,
        expected: Range<u64>,
    ) -> Self {
        let file_size = if status.kind == FileKind::Pipe { u64::MAX } else { status.len };
        let readahead = INITIAL_READAHEAD;
        let window = expected.start..expected.end.saturating_add(readahead).min(file_size);
        Self { store, path, status, file_size, window, readahead, stream: None }
    }

    fn read_once(&mut self, buffer: &mut [u8]) -> Result<usize> {
        let stream = match &mut self.stream {
            Some(stream) => stream,
            None => {
                // Every later request must find the same contents as the first.
                self.status = self.store.pin_version(&self.path, &self.status)?;
                let stream = self.store.read(&self.path, &self.status, self.window.clone())?;
                self.stream.insert(stream)
            }
        };
        let length = (self.window.end - self.window.start).min(buffer.len() as u64) as usize;
        match stream.read(&mut buffer[..length]).map_err(unwrap_io_error)? {
            0 if self.status.kind == FileKind::File => bail!(
                "it shrank: end of file at offset {}, expected {} bytes; run the job again",
                self.window.start,
                self.file_size
            ),
            byte_count => Ok(byte_count),
        }
    }

    fn is_retryable(&self, error: &anyhow::Error) -> bool {
        self.status.kind != FileKind::Pipe
            && !error.is::<Interrupted>()
            && !error.is::<FileChanged>()
    }
}

impl Read for ResumingReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.window.start >= self.file_size || buffer.is_empty() {
            return Ok(0);
        }
        if self.window.is_empty() {
            self.readahead = self.readahead.saturating_mul(2);
            self.window.end = self.window.end.saturating_add(self.readahead).min(self.file_size);
            self.stream = None;
        }
        let mut failure_count = 0;
        loop {
            match self.read_once(buffer) {
                Ok(byte_count) => {
                    self.window.start += byte_count as u64;
                    return Ok(byte_count);
                }
                Err(error) if failure_count + 1 < MAX_ATTEMPTS && self.is_retryable(&error) => {
                    std::thread::sleep(INITIAL_BACKOFF * 2u32.pow(failure_count));
                    failure_count += 1;
                    self.stream = None;
                }
                Err(error) => return Err(wrap_in_io_error(error)),
            }
        }
    }
}

/// Passes the contents of `source` to `consume_block`. `name` is for error messages.
pub fn for_each_block(
    mut source: impl Read,
    name: &impl Display,
    cancellation: &CancellationToken,
    mut consume_block: impl FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    let mut block = vec![0; MIB];
    loop {
        let result = source.read(&mut block).map_err(unwrap_io_error);
        let length = result.with_context(|| format!("cannot read {name}"))?;
        if length == 0 {
            return Ok(());
        }
        cancellation.check_cancelled()?;
        consume_block(&block[..length])?;
    }
}

/// Carries an error through `Read` with its type and its causes.
#[derive(Debug, thiserror::Error)]
#[error("{0:#}")]
struct WrappedError(anyhow::Error);

pub(super) fn wrap_in_io_error(error: impl Into<anyhow::Error>) -> io::Error {
    io::Error::other(WrappedError(error.into()))
}

fn unwrap_io_error(error: io::Error) -> anyhow::Error {
    error.downcast().map_or_else(anyhow::Error::from, |WrappedError(error)| error)
}

/// Adapts a function that returns chunks to `Read`.
pub(super) struct ChunkReader<F> {
    next_chunk: F,
    current: Bytes,
}

impl<F: FnMut() -> Result<Option<Bytes>> + Send + 'static> ChunkReader<F> {
    pub fn boxed(next_chunk: F) -> Box<dyn Read + Send> {
        Box::new(Self { next_chunk, current: Bytes::new() })
    }
}

impl<F: FnMut() -> Result<Option<Bytes>>> Read for ChunkReader<F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.current.is_empty() {
            match (self.next_chunk)().map_err(wrap_in_io_error)? {
                Some(chunk) => self.current = chunk,
                None => return Ok(0),
            }
        }
        (&mut self.current).reader().read(buffer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::storage::staging::Staging;
    use std::path::Path;
    use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

    #[derive(Default)]
    struct CancelledStore {
        request_count: AtomicU32,
    }

    impl Store for CancelledStore {
        fn read(&self, _: &Path, _: &FileStatus, _: Range<u64>) -> Result<Box<dyn Read + Send>> {
            self.request_count.fetch_add(1, Relaxed);
            Ok(ChunkReader::boxed(|| Err(Interrupted).context("no block")))
        }

        fn stat(&self, _: &Path) -> Result<Option<FileStatus>> {
            unreachable!()
        }

        fn list(&self, _: &Path) -> Result<Vec<(PathBuf, FileStatus)>> {
            unreachable!()
        }

        fn delete(&self, _: &Path) -> Result<()> {
            unreachable!()
        }

        fn create_staging(&self, _: &Path) -> Result<Box<dyn Staging>> {
            unreachable!()
        }
    }

    #[test]
    fn a_cancelled_read_keeps_its_error_type_and_is_not_retried() {
        let store = Arc::new(CancelledStore::default());
        let status = FileStatus { kind: FileKind::File, len: 1, modified: None, version: None };
        let reader = ResumingReader::new(store.clone(), "in".into(), status, 0..1);
        let error =
            for_each_block(reader, &"in", &CancellationToken::default(), |_| Ok(())).unwrap_err();
        assert!(error.is::<Interrupted>());
        assert_eq!(format!("{error:#}"), "cannot read in: no block: interrupted");
        assert_eq!(store.request_count.load(Relaxed), 1);
    }
}
