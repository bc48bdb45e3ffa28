//! One file of a job's input, shared by its splits.

use super::settings::InputSettings;
use crate::codec::Stream;
use crate::storage::{FileStatus, Location};
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub struct InputFile {
    pub location: Location,
    pub status: FileStatus,
    /// The index of the job's input that the file belongs to.
    pub input_index: u32,
    pub(super) settings: Arc<InputSettings>,
    /// Records that start at or after this offset are not read.
    pub(super) end_offset: u64,
    /// The number of records before each offset that a message has needed. `None` if counting failed.
    pub(super) record_counts: Mutex<BTreeMap<u64, Option<u64>>>,
    streamed_bytes: Arc<AtomicU64>,
}

impl InputFile {
    pub fn new(
        location: Location,
        status: FileStatus,
        input_index: u32,
        settings: Arc<InputSettings>,
    ) -> Self {
        Self {
            location,
            status,
            input_index,
            settings,
            end_offset: u64::MAX,
            record_counts: Mutex::default(),
            streamed_bytes: Arc::default(),
        }
    }

    /// Limits the file to the records that start in its first `size` bytes, for `mapwasm check`.
    pub fn limit_to_sample(&mut self, size: u64) {
        self.end_offset = size;
    }

    /// Returns how many stored bytes have been read since the previous call.
    pub fn take_streamed_bytes(&self) -> u64 {
        self.streamed_bytes.swap(0, Relaxed)
    }

    /// Opens the stored bytes at the start of `range`. The stream continues past its end.
    pub(super) fn open_stream(&self, range: Range<u64>) -> Stream<'static> {
        let source = self.location.read(&self.status, range);
        Box::new(CountingReader { source, byte_count: self.streamed_bytes.clone() })
    }

    pub(super) fn is_sampled(&self) -> bool {
        self.end_offset < self.status.len
    }

    pub(super) fn planned_size(&self) -> u64 {
        self.status.len.min(self.end_offset)
    }

    pub(super) fn describe_read_failure(&self) -> String {
        format!("cannot read the input {}", self.location)
    }
}

/// Counts stored bytes, which the offsets in a decompressed stream do not show.
struct CountingReader<R> {
    source: R,
    byte_count: Arc<AtomicU64>,
}

impl<R: Read> Read for CountingReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let size = self.source.read(buffer)?;
        self.byte_count.fetch_add(size as u64, Relaxed);
        Ok(size)
    }
}
