//! Opens a split whose records have no named columns.

use super::{reader::TextReader, splitter::RecordSplitter};
use crate::input::format::{OpenSplit, SplitInput};
use crate::input::settings::RecordShape;
use crate::input::source::{DroppedRecords, FieldExtractor, RecordError};
use crate::record::Records;
use std::sync::Arc;

pub fn open_records(
    mut input: SplitInput<'_>,
    splitter: impl RecordSplitter + 'static,
    record_noun: &'static str,
) -> OpenSplit {
    let offset = splitter.find_read_offset(input.range.start);
    let stream = input.take_stream(offset);
    let reader = TextReader::new(stream, offset, splitter, input.range, input.options);
    let mut split = OpenSplit::new(reader, record_noun);
    if matches!(input.file.settings.shape, RecordShape::KeyValue) {
        split.field_extractor = Some(Arc::new(KeyValueExtractor));
    }
    split
}

/// Divides a record at its first tab. Without a tab, the value is empty.
struct KeyValueExtractor;

impl FieldExtractor for KeyValueExtractor {
    fn extract_fields(&self, records: &mut Records) -> Result<DroppedRecords, RecordError> {
        let split_at_tab = |&[start, end]: &[u32; 2]| match memchr::memchr(
            b'\t',
            &records.data[start as usize..end as usize],
        ) {
            Some(tab) => [start, start + tab as u32, start + tab as u32 + 1, end],
            None => [start, end, end, end],
        };
        records.bounds = records.bounds.as_chunks().0.iter().flat_map(split_at_tab).collect();
        Ok(DroppedRecords::default())
    }
}
