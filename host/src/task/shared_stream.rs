//! Lets several workers map a file that can only be read sequentially, such as a large `.gz`.
//!
//! A worker reads one chunk under a lock, and maps it while the next worker reads. Chunks end at
//! fixed offsets and are numbered, so the result is the same as with a single worker.

use crate::concurrency::{SequencePermit, Sequencer};
use crate::input::{FileSplit, ReadOptions, RecordBatch, RecordReader};
use crate::output::PartWriter;
use anyhow::Result;
use parking_lot::{Mutex, MutexGuard};
use std::sync::Arc;

const MAX_CHUNK_SIZE: u64 = 8 << 20;

pub struct SharedStream<'a> {
    pub split: &'a FileSplit,
    chunk_size: u64,
    cursor: Mutex<Cursor>,
    part_sequencer: Arc<Sequencer<PartWriter>>,
}

#[derive(Default)]
struct Cursor {
    next_chunk_index: usize,
    /// After the first chunk, `None` means that the stream has ended or failed.
    reader: Option<RecordReader>,
}

/// Holds the stream's lock until all of its records are read.
pub struct Chunk<'a> {
    pub index: usize,
    /// The last chunk is an empty one after the end of the stream.
    pub is_last: bool,
    end_offset: u64,
    locked_reader: Option<(MutexGuard<'a, Cursor>, RecordReader)>,
}

impl<'a> SharedStream<'a> {
    pub fn new(split: &'a FileSplit, split_size: u64) -> Self {
        let chunk_size = MAX_CHUNK_SIZE.min(split_size.saturating_mul(2));
        Self { split, chunk_size, cursor: Mutex::default(), part_sequencer: Arc::default() }
    }

    /// Returns the next chunk, and its permit to append to the split's part.
    pub fn claim_chunk(
        &self,
        options: ReadOptions,
    ) -> Result<Option<(Chunk<'_>, SequencePermit<PartWriter>)>> {
        let mut cursor = self.cursor.lock();
        let index = cursor.next_chunk_index;
        cursor.next_chunk_index += 1;
        let reader = match index {
            0 => Some(RecordReader::open(self.split, options)?),
            _ => cursor.reader.take(),
        };
        Ok(reader.map(|reader| {
            let is_last = reader.is_exhausted();
            let chunk = Chunk {
                index,
                is_last,
                end_offset: (index as u64 + 1) * self.chunk_size,
                locked_reader: (!is_last).then_some((cursor, reader)),
            };
            (chunk, self.part_sequencer.create_permit(index))
        }))
    }
}

impl Chunk<'_> {
    /// Fills at least one of `batches`, and more until they exceed `size_limit` bytes. Returns how
    /// many it filled, which is 0 at the end of the chunk.
    pub fn read(&mut self, batches: &mut Vec<RecordBatch>, size_limit: usize) -> Result<usize> {
        let (mut count, mut size) = (0, 0);
        while let Some((_, reader)) = self.locked_reader.as_mut().filter(|_| size <= size_limit) {
            if count == batches.len() {
                batches.push(RecordBatch::default());
            }
            if reader.read_batch(&mut batches[count], self.end_offset)? {
                size += batches[count].allocated_size();
                count += 1;
            } else if let Some((mut cursor, reader)) = self.locked_reader.take() {
                cursor.reader = Some(reader);
            }
        }
        Ok(count)
    }
}
