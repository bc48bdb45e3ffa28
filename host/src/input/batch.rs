//! A batch of records, with their position in the file.

use super::source::{DroppedRecords, FieldExtractor, ReadOptions, RecordError};
use super::{opening::count_preceding_records, split::FileSplit};
use crate::record::Records;
use anyhow::Result;
use std::sync::Arc;

/// A buffer of up to this size is always kept for the next batch.
const MIN_RETAINED_CAPACITY: usize = 64 << 10;

#[derive(Default)]
pub struct RecordBatch {
    pub records: Records,
    pub(super) field_extractor: Option<Arc<dyn FieldExtractor>>,
    pub(super) field_count: usize,
    /// What a message calls a record, such as `line`.
    pub(super) record_noun: &'static str,
    /// The index in the split of the first record that was read into the batch.
    pub(super) first_record_index: u64,
    pub(super) dropped: DroppedRecords,
}

impl RecordBatch {
    /// Divides each record into the fields that the job expects.
    pub fn extract_fields(&mut self) -> Result<()> {
        let Some(extractor) = self.field_extractor.take() else { return Ok(()) };
        let result = extractor.extract_fields(&mut self.records);
        self.dropped = result.map_err(|RecordError { index, cause }| {
            let number = self.first_record_index + index as u64 + 1;
            cause.context(format!("in {}, {} {number}", self.records.file, self.record_noun))
        })?;
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.records.bounds.len() / (2 * self.field_count)
    }

    /// The number of fields in each record.
    pub fn field_count(&self) -> usize {
        self.field_count
    }

    /// The number of rows that were dropped because they repeat the header.
    pub fn repeated_header_count(&self) -> u64 {
        self.dropped.repeated_header_count
    }

    /// The size in bytes of the batch's buffers.
    pub fn allocated_size(&self) -> usize {
        self.records.data.capacity() + self.records.bounds.capacity() * size_of::<u32>()
    }

    /// Frees the data if a long record has enlarged its buffer. Call it when the batch is consumed.
    pub fn release_oversized_buffer(&mut self, options: ReadOptions) {
        if self.records.data.capacity() > (4 * options.batch_size).max(MIN_RETAINED_CAPACITY) {
            self.records = Records::default();
        }
    }

    /// Joins the fields of the record at `index` with tabs, for a message.
    pub fn format_record(&self, index: usize) -> Vec<u8> {
        let Records { data, bounds, .. } = &self.records;
        let fields = &bounds.as_chunks().0[index * self.field_count..][..self.field_count];
        let fields = fields.iter().map(|&[start, end]| &data[start as usize..end as usize]);
        fields.collect::<Vec<_>>().join(&b'\t')
    }

    /// Returns text such as `line 3`, for a message. It may read the file before `split`.
    pub fn describe_position(
        &self,
        index: usize,
        split: &FileSplit,
        options: ReadOptions,
    ) -> String {
        let number = self.first_record_index + self.dropped.find_original_index(index) as u64 + 1;
        match count_preceding_records(split, options) {
            Some(count) => format!("{} {}", self.record_noun, count + number),
            None => format!("{} {number} after byte {}", self.record_noun, split.range.start),
        }
    }
}
