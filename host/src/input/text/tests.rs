use super::reader::TextReader;
use super::splitter::{DelimiterSplitter, LineSplitter, RecordSplitter};
use crate::input::source::{ReadOptions, RecordSource};
use crate::record::Records;
use proptest::{prelude::*, test_runner::RngSeed};
use std::io::Cursor;

/// Returns each record with its offset. It reads in splits of `split_size` bytes, and stops within
/// each at every multiple of `chunk_size`.
fn read_records<S: RecordSplitter>(
    text: &[u8],
    create_splitter: impl Fn() -> S,
    split_size: usize,
    chunk_size: u64,
    batch_size: usize,
) -> Vec<(u64, Vec<u8>)> {
    let mut records = Vec::new();
    let mut batch = Records::default();
    for start in (0..text.len() as u64).step_by(split_size) {
        let offset = create_splitter().find_read_offset(start);
        let stream = Box::new(Cursor::new(text[offset as usize..].to_vec()));
        let options = ReadOptions { batch_size, max_record_size: 1000 };
        let range = start..start + split_size as u64;
        let mut reader = TextReader::new(stream, offset, create_splitter(), range, options);
        let mut end_offset = 0;
        while !reader.is_exhausted() {
            batch.bounds.clear();
            if reader.read_records(&mut batch, end_offset).unwrap() == 0 {
                end_offset += chunk_size;
            }
            records.extend(batch.bounds.as_chunks().0.iter().map(|&[start, end]| {
                (batch.offset + u64::from(start), batch.data[start as usize..end as usize].to_vec())
            }));
        }
    }
    records
}

fn split_naively(text: &[u8], delimiters: &[&[u8]]) -> Vec<(u64, Vec<u8>)> {
    let mut records = Vec::new();
    let (mut start, mut position) = (0, 0);
    while start < text.len() {
        let delimiter = delimiters.iter().find(|it| text[position..].starts_with(it));
        if delimiter.is_some() || position == text.len() {
            records.push((start as u64, text[start..position].to_vec()));
            start = position + delimiter.map_or(0, |delimiter| delimiter.len());
        }
        position = start.max(position + 1);
    }
    records
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 3000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn records_do_not_depend_on_split_chunk_or_batch_size(
        text in "[aab\r\n]{0,150}",
        split_size in 1..200usize,
        chunk_size in 1..99u64,
        batch_size in 1..99usize,
    ) {
        let text = text.as_bytes();
        prop_assert_eq!(
            read_records(text, || LineSplitter, split_size, chunk_size, batch_size),
            split_naively(text, &[b"\r\n", b"\r", b"\n"])
        );
        let cases = [(&b"aab"[..], split_size), (b"\n", split_size), (b"aa", 999)];
        for (delimiter, split_size) in cases {
            let create_splitter = || DelimiterSplitter::new(delimiter);
            prop_assert_eq!(
                read_records(text, create_splitter, split_size, chunk_size, batch_size),
                split_naively(text, &[delimiter])
            );
        }
    }
}

#[test]
fn batches_after_a_long_record_return_to_the_batch_size() {
    let text = "x".repeat(100_000) + &"\n".repeat(100_000);
    let options = ReadOptions { batch_size: 100, max_record_size: 100_000 };
    let stream = Box::new(Cursor::new(text));
    let mut reader = TextReader::new(stream, 0, LineSplitter, 0..u64::MAX, options);
    let mut total = 0;
    while let count @ 1.. = reader.read_records(&mut Records::default(), u64::MAX).unwrap() {
        assert!(count <= options.batch_size, "a batch has {count} records");
        total += count;
    }
    assert_eq!(total, 100_000);
}
