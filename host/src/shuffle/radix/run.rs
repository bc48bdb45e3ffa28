//! Buffers pairs by bucket, and stores them as a run: a spillable buffer with one segment for each bucket.

use super::{search::SEARCH_BATCH_SIZE, sort_prefix::SortPrefix, splitters::Splitters};
use crate::record::{append_range, frame, frame::Frame};
use crate::storage::{SpillManager, SpillableBuffer};
use crate::util::platform::prefetch;
use anyhow::Result;
use std::ops::AddAssign;

#[derive(Clone, Copy, Default)]
pub struct BucketSize {
    pub byte_count: u64,
    pub pair_count: u64,
}

impl BucketSize {
    /// The bytes needed to sort the bucket: its frames, and two prefixes and a flag for each pair.
    pub fn sort_memory(self) -> u64 {
        self.byte_count + self.pair_count * (2 * size_of::<SortPrefix>() as u64 + 1)
    }
}

impl AddAssign for BucketSize {
    fn add_assign(&mut self, other: Self) {
        self.byte_count += other.byte_count;
        self.pair_count += other.pair_count;
    }
}

/// Segment `n` has the frames of bucket `n`, in arrival order.
pub type Run = SpillableBuffer;

#[derive(Clone, Default)]
struct BucketBuffer {
    frames: Vec<u8>,
    pair_count: u64,
}

/// Writes a sequence of runs.
pub struct RunWriter {
    buffers: Vec<BucketBuffer>,
    /// The bytes buffered since the last run.
    size: usize,
    /// The total capacity that `buffers` may keep from one run to the next.
    max_retained_capacity: usize,
    /// Summed over all runs.
    pub bucket_sizes: Vec<BucketSize>,
    /// How many pairs were written to disk.
    pub spilled_count: u64,
}

impl RunWriter {
    /// The caller flushes at about `run_size` bytes.
    pub fn new(splitters: &Splitters, run_size: usize) -> Self {
        let bucket_count = splitters.keys().len() + 1;
        Self {
            buffers: vec![BucketBuffer::default(); bucket_count],
            size: 0,
            max_retained_capacity: 2 * run_size,
            bucket_sizes: vec![BucketSize::default(); bucket_count],
            spilled_count: 0,
        }
    }

    pub fn size(&self) -> usize {
        self.size
    }

    /// Appends each pair at `frames` in `data` to the buffer of its bucket.
    #[inline(always)]
    pub fn distribute(
        &mut self,
        splitters: &Splitters,
        data: &[u8],
        mut frames: impl Iterator<Item = Frame>,
    ) {
        loop {
            let mut keys = [(data, 0); SEARCH_BATCH_SIZE];
            let mut pair_lengths = [0; SEARCH_BATCH_SIZE];
            let mut count = 0;
            while count < SEARCH_BATCH_SIZE
                && let Some(frame) = frames.next()
            {
                keys[count] = (&data[frame.key_start..], frame.value_start - frame.key_start);
                pair_lengths[count] = frame.end - frame.key_start;
                count += 1;
            }
            let bucket_indexes = splitters.find_buckets(&keys);
            for index in 0..count {
                let (bytes, key_len) = keys[index];
                let pair_len = pair_lengths[index];
                let buffer = &mut self.buffers[bucket_indexes[index]];
                let previous_len = buffer.frames.len();
                frame::write_header(&mut buffer.frames, key_len, pair_len - key_len);
                append_range(&mut buffer.frames, bytes, 0..pair_len);
                // There are far more buffers than the hardware prefetcher can track.
                prefetch(buffer.frames.as_ptr_range().end.wrapping_add(64));
                buffer.pair_count += 1;
                self.size += buffer.frames.len() - previous_len;
            }
            if count < SEARCH_BATCH_SIZE {
                return;
            }
        }
    }

    /// Distributes every frame in `frames`.
    pub fn distribute_buffer(&mut self, splitters: &Splitters, frames: &[u8]) {
        self.distribute(splitters, frames, frame::iterate(frames).map(|(_, frame)| frame));
    }

    pub fn flush(&mut self, spill_manager: &SpillManager) -> Result<Run> {
        let segments: Vec<_> = self.buffers.iter().map(|buffer| &buffer.frames[..]).collect();
        let run = spill_manager.store(&segments)?;
        let mut retainable = self.max_retained_capacity;
        for (BucketBuffer { frames, pair_count }, total) in
            self.buffers.iter_mut().zip(&mut self.bucket_sizes)
        {
            let pair_count = std::mem::take(pair_count);
            *total += BucketSize { byte_count: frames.len() as u64, pair_count };
            self.spilled_count += if run.is_on_disk() { pair_count } else { 0 };
            // If the key distribution drifts, each buffer in turn grows to the size of a run.
            if frames.capacity() > retainable.min(4 * frames.len()) {
                *frames = Vec::new();
            }
            retainable -= frames.capacity();
            frames.clear();
        }
        self.size = 0;
        Ok(run)
    }
}
