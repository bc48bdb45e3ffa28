//! Adds the position in the data to a guest's error.

use crate::input::{FileSplit, ReadOptions, RecordBatch};
use crate::record::{Groups, Records};
use crate::sandbox::{GuestError, GuestErrorKind};
use crate::{shuffle::KeySchema, util::text::format_excerpt};
use anyhow::Error;
use std::ops::Range;

/// Returns the index of the item at which a call with `item_count` items failed, if it is known.
pub fn find_failed_item(error: &Error, item_count: usize) -> Option<usize> {
    match error.downcast_ref::<GuestError>()?.kind {
        _ if item_count == 1 => Some(0),
        GuestErrorKind::Reported { item_index } => item_index.filter(|&index| index < item_count),
        GuestErrorKind::Trapped | GuestErrorKind::ResourceExhausted => None,
    }
}

/// Appends a line to a [`GuestError`]. `describe` gets the index of the failed item, if it is known.
fn add_context(
    mut error: Error,
    item_count: usize,
    describe: impl FnOnce(Option<usize>) -> String,
) -> Error {
    let item_index = find_failed_item(&error, item_count);
    if let Some(guest_error) = error.downcast_mut::<GuestError>() {
        guest_error.message += &format!("\n  {}", describe(item_index));
    }
    error
}

/// `indexes` are the records of `batch` that the failed call received.
pub fn add_record_context(
    error: Error,
    batch: &RecordBatch,
    indexes: Range<usize>,
    split: &FileSplit,
    options: ReadOptions,
) -> Error {
    let file = &batch.records.file;
    let describe = |index| batch.describe_position(index, split, options);
    add_context(error, indexes.len(), |item_index| match item_index.map(|it| indexes.start + it) {
        Some(index) => {
            let record = format_excerpt(batch.format_record(index));
            format!("in {file}, {}: {record}", describe(index))
        }
        None => {
            format!("in {file}, from {} to {}", describe(indexes.start), describe(indexes.end - 1))
        }
    })
}

pub fn add_row_context(error: Error, first: u64, count: u32) -> Error {
    add_context(error, count as usize, |item_index| match item_index {
        Some(index) => format!("at row {}", first + index as u64),
        None => format!("in rows {first} to {}", first + u64::from(count) - 1),
    })
}

/// Shows the key as bytes, because the host does not know the types of the pairs between stages.
pub fn add_pair_context(error: Error, batch: &Records, stage_index: usize) -> Error {
    let pairs = batch.bounds.as_chunks::<4>().0;
    add_context(error, pairs.len(), |item_index| {
        let key = item_index.map(|index| {
            let [start, end, ..] = pairs[index].map(|bound| bound as usize);
            format!(", at the key \"{}\"", format_excerpt(&batch.data[start..end]))
        });
        format!("in the mapper of stage {}{}", stage_index + 1, key.unwrap_or_default())
    })
}

pub fn add_group_context(error: Error, batch: &Groups, schema: &KeySchema) -> Error {
    let format_key = |index| schema.clone().format_key(batch.keys.item(index));
    add_context(error, batch.keys.len(), |item_index| match item_index {
        Some(index) => format!("in the reducer, at the key \"{}\"", format_key(index)),
        None => {
            let [first, last] = [0, batch.keys.len() - 1].map(format_key);
            format!("in the reducer, at a key from \"{first}\" to \"{last}\"")
        }
    })
}
