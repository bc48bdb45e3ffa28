//! Opens a split in its format.

use super::detection::open_content;
use super::format::{ContentKind, OpenSplit, SplitInput};
use super::source::{EmptySource, ReadOptions};
use super::split::FileSplit;
use crate::record::Records;
use anyhow::{Context, Result};

pub fn open_split(split: &FileSplit, options: ReadOptions) -> Result<OpenSplit> {
    let FileSplit { file, range, .. } = split;
    let input =
        SplitInput { file, range: range.clone(), content: None, is_compressed: false, options };
    if range.start > 0 {
        return split.format.context("its split has no format")?.open_split(input);
    }
    let content = open_content(file, range.end)?;
    // A task without output can leave a part of 0 bytes, which lacks the container's header.
    if content.is_empty && content.format.content_kind() == ContentKind::Container {
        return Ok(OpenSplit::new(EmptySource, "record"));
    }
    let is_compressed = content.is_compressed;
    content.format.open_split(SplitInput { content: Some(content.stream), is_compressed, ..input })
}

/// Returns the number of records in the file before `split`, or `None` if they cannot be read.
///
/// Counting resumes at the nearest known offset, so all the splits of a file together read it once.
pub fn count_preceding_records(split: &FileSplit, options: ReadOptions) -> Option<u64> {
    let end = split.range.start;
    let mut counts = split.file.record_counts.lock();
    let nearest = counts.range(..=end).next_back();
    let (start, known_count) = nearest.map_or((0, Some(0)), |(&offset, &count)| (offset, count));
    if start == end {
        return known_count;
    }
    let gap = FileSplit { range: start..end, ..split.clone() };
    let count = known_count.and_then(|known| Some(known + count_records(&gap, options).ok()?));
    counts.insert(end, count);
    count
}

fn count_records(split: &FileSplit, options: ReadOptions) -> Result<u64> {
    let OpenSplit { mut source, header_record_count: mut total, .. } = open_split(split, options)?;
    let mut records = Records::default();
    while let count @ 1.. = source.read_records(&mut records, u64::MAX)? {
        total += count as u64;
        records.bounds.clear();
    }
    Ok(total)
}
