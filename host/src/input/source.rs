//! The two steps of reading a batch: finding its records, and finding their fields.

use crate::record::Records;
use anyhow::{Error, Result};

#[derive(Clone, Copy)]
pub struct ReadOptions {
    pub batch_size: usize,
    pub max_record_size: usize,
}

/// Reads the records of one split sequentially. Its offsets count decoded bytes.
pub trait RecordSource: Send {
    /// Sets the data, bounds and offset of `records`, whose bounds are empty, to the next records
    /// that start before `end_offset`. Returns their count, which is 0 only if there are no more.
    fn read_records(&mut self, records: &mut Records, end_offset: u64) -> Result<usize>;

    fn is_exhausted(&self) -> bool;
}

/// The source of a file that has no bytes.
pub struct EmptySource;

impl RecordSource for EmptySource {
    fn read_records(&mut self, _: &mut Records, _: u64) -> Result<usize> {
        Ok(0)
    }

    fn is_exhausted(&self) -> bool {
        true
    }
}

/// Divides records into fields. It is a separate step so that the workers which share a stream can
/// run it in parallel.
pub trait FieldExtractor: Send + Sync {
    /// Replaces the bounds of each record with the bounds of its fields.
    fn extract_fields(&self, records: &mut Records) -> Result<DroppedRecords, RecordError>;
}

pub struct RecordError {
    /// The record's index in its batch.
    pub index: usize,
    pub cause: Error,
}

/// The records that a [`FieldExtractor`] removed from a batch.
#[derive(Default)]
pub struct DroppedRecords {
    /// For each of them, the number of retained records before it.
    retained_counts: Vec<u32>,
    pub repeated_header_count: u64,
}

impl DroppedRecords {
    /// Adds the record that was read at `index`. The indexes must ascend.
    pub fn add_record(&mut self, index: usize) {
        self.retained_counts.push((index - self.retained_counts.len()) as u32);
    }

    /// Returns the index at which the retained record `index` was read.
    pub fn find_original_index(&self, index: usize) -> usize {
        index + self.retained_counts.partition_point(|&count| count as usize <= index)
    }
}
