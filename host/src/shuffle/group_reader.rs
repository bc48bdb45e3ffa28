//! Packs sorted pairs into a reducer's batches.

use super::radix::{KeyRange, Pair, RangeReader, ShuffleOutput};
use super::{key_schema::KeySchema, top_keys::TopKeyTracker};
use crate::record::frame::Frame;
use crate::record::{Groups, Values};
use anyhow::Result;
use std::{collections::VecDeque, sync::Arc};

/// How many pairs [`GroupReader::read_frames`] returns at most.
const FRAME_BATCH_SIZE: usize = 256;

/// A batch that is `continued` is followed by a continuation: a batch with no keys, whose values all belong
/// to that group.
pub struct GroupReader {
    pairs: RangeReader,
    schema: KeySchema,
    /// The size in bytes at which a batch is full.
    pub batch_size: usize,
    /// The batch being filled. Between calls it has the pair that did not fit in the previous one.
    current: Groups,
    /// The batches that were read ahead.
    ready: VecDeque<Groups>,
    ready_size: usize,
    /// A consumed batch, whose allocations are reused.
    spare: Groups,
    /// Under a secondary sort, the group of the last pair.
    group: Option<Vec<u8>>,
    is_continued: bool,
    /// Since the range was opened, as is `pair_count`.
    pub group_count: u64,
    pub pair_count: u64,
    pub top_keys: TopKeyTracker,
}

impl GroupReader {
    pub fn new(output: Arc<ShuffleOutput>, schema: KeySchema, batch_size: usize) -> Self {
        Self {
            pairs: RangeReader::new(output),
            schema,
            batch_size,
            current: Groups::default(),
            ready: VecDeque::new(),
            ready_size: 0,
            spare: Groups::default(),
            group: None,
            is_continued: false,
            group_count: 0,
            pair_count: 0,
            top_keys: TopKeyTracker::new(),
        }
    }

    /// Starts at the beginning of `range`, and discards what is left of the previous one.
    pub fn open(&mut self, range: KeyRange) {
        self.pairs.open(range);
        self.current.clear();
        self.ready.clear();
        self.ready_size = 0;
        self.group = None;
        self.is_continued = false;
        self.group_count = 0;
        self.pair_count = 0;
    }

    /// The size of the pairs read since the range was opened.
    pub fn byte_count(&self) -> u64 {
        self.pairs.byte_count
    }

    /// Replaces `frames` with the next sorted pairs, ungrouped, and returns their buffer. At the end
    /// of the range `frames` is empty.
    pub fn read_frames(&mut self, frames: &mut Vec<Frame>) -> Result<&[u8]> {
        frames.clear();
        while let Some(pair) = self.pairs.next()? {
            let key_start = pair.frame.key_start + self.schema.partition_width;
            let frame = Frame { key_start, ..pair.frame };
            self.group_count += u64::from(!pair.is_duplicate);
            self.top_keys.observe(&pair.data[frame.key()], pair.is_duplicate);
            frames.push(frame);
            if frames.len() == FRAME_BATCH_SIZE || self.pairs.is_at_buffer_end() {
                break;
            }
        }
        self.pair_count += frames.len() as u64;
        Ok(self.pairs.buffer())
    }

    /// Buffers one more batch. Returns false at the end of the range, or once `limit` bytes have been
    /// buffered.
    pub fn read_ahead(&mut self, limit: usize) -> Result<bool> {
        let Some(batch) =
            (self.ready_size < limit).then(|| self.fill_batch()).transpose()?.flatten()
        else {
            return Ok(false);
        };
        self.ready_size += batch.size();
        self.ready.push_back(batch);
        Ok(true)
    }

    /// Replaces `batch` with the next one, or returns false at the end of the range. A batch without
    /// keys holds values that the reducer did not request.
    pub fn read_batch(&mut self, batch: &mut Groups) -> Result<bool> {
        let Some(next) = self.take_batch()? else { return Ok(false) };
        self.spare = std::mem::replace(batch, next);
        Ok(true)
    }

    /// `None` unless the last group was continued.
    pub fn read_more_values(&mut self) -> Result<Option<Values>> {
        Ok(if self.is_continued { self.take_batch()?.map(|tail| tail.values) } else { None })
    }

    fn take_batch(&mut self) -> Result<Option<Groups>> {
        let batch = match self.ready.pop_front() {
            Some(batch) => Some(batch),
            None => self.fill_batch()?,
        };
        self.is_continued = batch.as_ref().is_some_and(|batch| batch.values.continued);
        Ok(batch)
    }

    fn fill_batch(&mut self) -> Result<Option<Groups>> {
        let mut full = None;
        while full.is_none() {
            let Some(pair) = self.pairs.next()? else {
                full = Some(std::mem::take(&mut self.current))
                    .filter(|last| last.values.items.len() > 0);
                break;
            };
            let Pair { data, frame, is_duplicate } = pair;
            let key_start = frame.key_start + self.schema.partition_width;
            let key = &data[key_start..frame.value_start];
            let mut group = key;
            let mut is_same_group = is_duplicate;
            if self.schema.has_secondary_sort() {
                // The encoding of groups is prefix-free.
                let previous = self.group.as_deref().filter(|previous| key.starts_with(previous));
                is_same_group = previous.is_some();
                group = match previous {
                    Some(previous) => &key[..previous.len()],
                    None => self.schema.get_group_key(key)?,
                };
                if !is_same_group {
                    group.clone_into(self.group.get_or_insert_default());
                }
            }
            self.top_keys.observe(group, is_same_group);
            let current = &mut self.current;
            let ends_continuation = !is_same_group && current.keys.len() == 0;
            if (current.size() >= self.batch_size || ends_continuation)
                && current.values.items.len() > 0
            {
                current.values.continued = is_same_group;
                self.spare.clear();
                full = Some(std::mem::replace(current, std::mem::take(&mut self.spare)));
            }
            if !is_same_group {
                current.keys.push(data, key_start..key_start + group.len());
                current.ends.push(0);
            }
            current.values.items.push(data, key_start + group.len()..frame.end);
            if let Some(end) = current.ends.last_mut() {
                *end = current.values.items.len() as u32;
            }
        }
        if let Some(batch) = &full {
            self.group_count += batch.keys.len() as u64;
            self.pair_count += batch.values.items.len() as u64;
        }
        Ok(full)
    }
}

#[cfg(test)]
mod tests;
