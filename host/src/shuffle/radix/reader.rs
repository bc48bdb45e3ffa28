//! Reads a range of keys in order, sorting one bucket at a time.

use super::bucket::{Bucket, Contents, Segments};
use super::sort_prefix::{SortPrefix, common_prefix_len};
use super::{output::ShuffleOutput, sort::Sorter};
use crate::record::frame::{self, Frame};
use crate::{storage::SpillableBuffer, util::platform::prefetch};
use anyhow::Result;
use std::sync::Arc;

/// How many pairs of a single-key bucket are indexed at a time.
const STREAM_BATCH_SIZE: usize = 8192;
/// A large bucket does not fit in the CPU cache, so each frame is prefetched this many pairs early.
const PREFETCH_DISTANCE: usize = 16;

/// The keys from `start` up to, but excluding, `end`. The default is all keys.
#[derive(Clone, Debug, Default)]
pub struct KeyRange {
    pub start: Vec<u8>,
    pub end: Option<Vec<u8>>,
}

impl KeyRange {
    fn ends_before(&self, key: &[u8]) -> bool {
        self.end.as_deref().is_some_and(|end| end <= key)
    }

    fn contains_key(&self, key: &[u8]) -> bool {
        &self.start[..] <= key && !self.ends_before(key)
    }

    fn contains_bucket(&self, bucket: &Bucket) -> bool {
        let is_past_bucket = |end| bucket.end.as_ref().is_some_and(|bucket_end| bucket_end <= end);
        self.start <= bucket.start && self.end.as_ref().is_none_or(is_past_bucket)
    }
}

pub struct Pair<'a> {
    pub data: &'a [u8],
    pub frame: Frame,
    /// Whether the key equals the previous one.
    pub is_duplicate: bool,
}

/// Reads one range after another, so that its buffers are reused.
pub struct RangeReader {
    output: Arc<ShuffleOutput>,
    range: KeyRange,
    /// The bucket to load from next.
    bucket_index: usize,
    /// The first of that bucket's runs or blocks that has not been read.
    run_index: usize,
    frames: Vec<u8>,
    /// How many bytes of `frames` have been indexed. Only a single-key bucket leaves a remainder.
    indexed_len: usize,
    sorter: Sorter,
    /// The index in `sorter` of the next pair.
    position: usize,
    /// In a merge sorted bucket, the last key of the previous block.
    previous_key: Option<Vec<u8>>,
    /// The size of the pairs indexed since the range was opened.
    pub byte_count: u64,
}

impl RangeReader {
    /// It has no pairs until it is opened.
    pub fn new(output: Arc<ShuffleOutput>) -> Self {
        Self {
            output,
            range: KeyRange::default(),
            bucket_index: usize::MAX,
            run_index: 0,
            frames: Vec::new(),
            indexed_len: 0,
            sorter: Sorter::default(),
            position: 0,
            previous_key: None,
            byte_count: 0,
        }
    }

    pub fn open(&mut self, range: KeyRange) {
        let is_before =
            |bucket: &Bucket| bucket.end.as_ref().is_some_and(|end| *end <= range.start);
        self.start_bucket(self.output.buckets.partition_point(is_before));
        self.range = range;
        self.indexed_len = self.frames.len();
        self.position = self.sorter.prefixes.len();
        self.byte_count = 0;
    }

    #[inline(always)]
    pub fn next(&mut self) -> Result<Option<Pair<'_>>> {
        while self.is_at_buffer_end() {
            if !self.load_pairs()? {
                return Ok(None);
            }
        }
        let Sorter { prefixes, is_duplicate, .. } = &self.sorter;
        if let Some(upcoming) = prefixes.get(self.position + PREFETCH_DISTANCE) {
            prefetch(self.frames.as_ptr().wrapping_add(upcoming.offset()));
        }
        let frame = Frame::read(&self.frames, prefixes[self.position].offset());
        let is_duplicate = is_duplicate[self.position];
        self.position += 1;
        Ok(Some(Pair { data: &self.frames, frame, is_duplicate }))
    }

    /// The buffer that holds the pairs returned since the last load.
    pub fn buffer(&self) -> &[u8] {
        &self.frames
    }

    /// Whether the next call to [`next`](Self::next) may replace the buffer.
    #[inline(always)]
    pub fn is_at_buffer_end(&self) -> bool {
        self.position == self.sorter.prefixes.len()
    }

    fn start_bucket(&mut self, index: usize) {
        self.bucket_index = index;
        self.run_index = 0;
        self.previous_key = None;
    }

    /// Indexes the next pairs, possibly none. Returns false at the end of the range.
    #[cold]
    fn load_pairs(&mut self) -> Result<bool> {
        let output = self.output.clone();
        let bucket = output.buckets.get(self.bucket_index);
        let Some(bucket) = bucket.filter(|bucket| !self.range.ends_before(&bucket.start)) else {
            return Ok(false);
        };
        self.sorter.prefixes.clear();
        self.position = 0;
        let is_bucket_finished = match &bucket.contents {
            Contents::Unsorted(segments) if bucket.is_single_key() => {
                self.load_single_key(segments)?
            }
            Contents::Unsorted(Segments { runs, index }) => {
                self.sort_segments(bucket, runs, *index)?;
                true
            }
            Contents::Sorted(runs) => self.load_sorted_block(bucket, &runs[0].blocks)?,
        };
        if is_bucket_finished {
            self.start_bucket(self.bucket_index + 1);
        }
        Ok(true)
    }

    /// Returns whether these are the bucket's last pairs.
    fn load_single_key(&mut self, Segments { runs, index }: &Segments) -> Result<bool> {
        let is_first_batch = self.run_index == 0;
        while self.indexed_len == self.frames.len() && self.run_index < runs.len() {
            self.frames.clear();
            self.indexed_len = 0;
            runs[self.run_index].read(*index, &mut self.frames)?;
            self.run_index += 1;
        }
        let start = self.indexed_len;
        let Sorter { prefixes, is_duplicate, .. } = &mut self.sorter;
        while self.indexed_len < self.frames.len() && prefixes.len() < STREAM_BATCH_SIZE {
            prefixes.push(SortPrefix::from_offset(self.indexed_len));
            self.indexed_len = Frame::read(&self.frames, self.indexed_len).end;
        }
        self.byte_count += (self.indexed_len - start) as u64;
        is_duplicate.clear();
        is_duplicate.extend((0..prefixes.len()).map(|index| index > 0 || !is_first_batch));
        Ok(self.run_index == runs.len() && self.indexed_len == self.frames.len())
    }

    /// Returns whether this is the bucket's last block.
    fn load_sorted_block(&mut self, bucket: &Bucket, blocks: &[SpillableBuffer]) -> Result<bool> {
        self.sort_segments(bucket, &blocks[self.run_index..=self.run_index], 0)?;
        self.run_index += 1;
        if let Some([first, last]) = self.sorter.get_first_and_last_keys(&self.frames) {
            self.sorter.is_duplicate[0] = self.previous_key.as_deref() == Some(first);
            last.clone_into(self.previous_key.get_or_insert_default());
        }
        Ok(self.run_index == blocks.len())
    }

    /// Loads the segments at `index` of `stored_buffers`, and sorts their pairs that are in the range.
    fn sort_segments(
        &mut self,
        bucket: &Bucket,
        stored_buffers: &[SpillableBuffer],
        index: usize,
    ) -> Result<()> {
        let Self { range, frames, .. } = self;
        frames.clear();
        stored_buffers.iter().try_for_each(|stored| stored.read(index, frames))?;
        self.indexed_len = frames.len();
        let depth = bucket.end.as_ref().map_or(0, |end| common_prefix_len(&bucket.start, end));
        if range.contains_bucket(bucket) {
            self.byte_count += frames.len() as u64;
            self.sorter.sort(frames, frame::iterate(frames), depth);
        } else {
            let selected = frame::iterate(frames)
                .filter(|(_, frame)| range.contains_key(&frames[frame.key()]))
                .inspect(|(start, frame)| self.byte_count += (frame.end - start) as u64);
            self.sorter.sort(frames, selected, depth);
        }
        Ok(())
    }
}
