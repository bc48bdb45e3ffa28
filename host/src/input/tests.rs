use super::settings::{InputSettings, RecordShape};
use super::split::{FileSplit, FileSplitDescriptor, plan_splits};
use super::{batch::RecordBatch, file::InputFile, reader::RecordReader};
use super::{registry::parse_format_spec, source::ReadOptions};
use crate::storage::{DefaultScheme, Stores};
use crate::util::cancellation::CancellationToken;
use std::sync::Arc;
use tempfile::NamedTempFile;

const OPTIONS: ReadOptions = ReadOptions { batch_size: 1 << 16, max_record_size: 1 << 16 };

/// Stores `content` in `file`, and divides it into splits of 10,000 bytes.
fn plan_file(
    file: &NamedTempFile,
    content: &str,
    format: &str,
    shape: RecordShape,
) -> Vec<FileSplit> {
    std::fs::write(file, content).unwrap();
    let stores = Stores::new(&CancellationToken::default());
    let location = stores.locate(file.path(), DefaultScheme::Local).unwrap();
    let status = location.stat().unwrap().unwrap();
    let settings = InputSettings {
        shape,
        format: parse_format_spec(format).unwrap(),
        is_format_explicit: false,
        delimiter: None,
        encoding: None,
    };
    let file = InputFile::new(location, status, 0, Arc::new(settings));
    plan_splits(vec![file], 10_000).unwrap().concat()
}

fn read_first_batch(split: &FileSplit) -> RecordBatch {
    let mut batch = RecordBatch::default();
    assert!(RecordReader::open(split, OPTIONS).unwrap().read_batch(&mut batch, u64::MAX).unwrap());
    batch.extract_fields().unwrap();
    batch
}

#[test]
fn positions_in_all_splits_cost_one_more_pass_over_the_file() {
    let file = NamedTempFile::new().unwrap();
    let content = "123456789\n".repeat(50_000);
    let splits = plan_file(&file, &content, "lines", RecordShape::Bytes);
    assert_eq!(splits.len(), 50);
    for (index, split) in splits.iter().enumerate() {
        let position = read_first_batch(split).describe_position(2, split, OPTIONS);
        assert_eq!(position, format!("line {}", 1000 * index + 3));
    }
    let bytes_read = splits[0].file.take_streamed_bytes();
    assert!(bytes_read < 3 * content.len() as u64, "{bytes_read} bytes were read");
}

#[test]
fn positions_count_blank_rows_and_repeated_headers() {
    let file = NamedTempFile::new().unwrap();
    let shape = RecordShape::Columns(vec!["b".into()]);
    let splits = plan_file(&file, "a,b\n\n1,2\n3,4\na,b\n\n5,6\n", "csv", shape);
    let batch = read_first_batch(&splits[0]);
    let positions = [0, 1, 2].map(|index| batch.describe_position(index, &splits[0], OPTIONS));
    assert_eq!(positions, ["row 3", "row 4", "row 7"]);
    assert_eq!(batch.repeated_header_count(), 1);
}

#[test]
fn a_descriptor_keeps_the_detected_format() {
    let file = NamedTempFile::new().unwrap();
    let content = "PAR1\x15".repeat(3000);
    let splits = plan_file(&file, &content, "csv", RecordShape::Columns(vec!["a".into()]));
    let json = serde_json::to_string(&splits[1].describe()).unwrap();
    let descriptor: FileSplitDescriptor = serde_json::from_str(&json).unwrap();
    assert_eq!(descriptor.into_split(splits[1].file.clone()).format.unwrap().name(), "parquet");
}

#[test]
fn format_values_come_from_the_registry() {
    assert_eq!(parse_format_spec("FIXED:3").unwrap().record_length, Some(3));
    for invalid in ["fixed", "fixed:0", "csv:3", "orc"] {
        assert_eq!(
            parse_format_spec(invalid).err().unwrap(),
            "expected lines, csv, tsv, parquet, sequence, whole or fixed:LENGTH"
        );
    }
}
