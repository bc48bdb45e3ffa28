//! Reads a split as batches of records.

use super::source::{DroppedRecords, ReadOptions};
use super::split::FileSplit;
use super::{batch::RecordBatch, file::InputFile, format::OpenSplit, opening::open_split};
use anyhow::{Context, Result};
use std::sync::Arc;

pub struct RecordReader {
    split: OpenSplit,
    file: Arc<InputFile>,
    file_name: String,
    /// The number of records read so far, including the header's.
    record_count: u64,
}

impl RecordReader {
    pub fn open(split: &FileSplit, options: ReadOptions) -> Result<Self> {
        let file = split.file.clone();
        let split = open_split(split, options).with_context(|| file.describe_read_failure())?;
        let file_name = file.location.to_string();
        Ok(Self { record_count: split.header_record_count, split, file, file_name })
    }

    /// Fills `batch` with the next records that start before `end_offset`. Returns false if there
    /// are none. Call [`RecordBatch::extract_fields`] next.
    pub fn read_batch(&mut self, batch: &mut RecordBatch, end_offset: u64) -> Result<bool> {
        batch.records.bounds.clear();
        let count = self
            .split
            .source
            .read_records(&mut batch.records, end_offset)
            .with_context(|| self.file.describe_read_failure())?;
        batch.records.input = self.file.input_index;
        batch.records.file.clone_from(&self.file_name);
        batch.field_extractor.clone_from(&self.split.field_extractor);
        batch.field_count = self.file.settings.shape.field_count();
        batch.record_noun = self.split.record_noun;
        batch.first_record_index = self.record_count;
        batch.dropped = DroppedRecords::default();
        self.record_count += count as u64;
        Ok(count > 0)
    }

    /// True at the latest once [`read_batch`](Self::read_batch) has reached the end of the split.
    pub fn is_exhausted(&self) -> bool {
        self.split.source.is_exhausted()
    }
}
