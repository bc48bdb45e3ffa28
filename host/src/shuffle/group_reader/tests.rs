use super::GroupReader;
use crate::plan::{PartitionerKind, ReducerKind, ShufflePlan};
use crate::record::{Column, Field, FieldKind, Groups, frame};
use crate::shuffle::key_schema::KeySchema;
use crate::shuffle::radix::{KeyRange, Shuffle, ShuffleOutput, ShuffleWriter};
use crate::{storage::SpillManager, util::budget::Budget};
use std::sync::Arc;

const TEXT: Field = Field { kind: FieldKind::Text, descending: false, bare: true };
const INTEGER: Field = Field { kind: FieldKind::Uint32, descending: false, bare: false };
const PAIRS: [(&str, &str); 5] = [("b", "1"), ("a", "2"), ("b", "3"), ("c", "4"), ("b", "5")];

/// The first of `key_fields` is the group.
fn open_reader(
    key_fields: &[Field],
    partition_count: u32,
    pairs: &[(&str, &str)],
    batch_size: usize,
) -> GroupReader {
    let plan = ShufflePlan {
        key_fields: key_fields.to_vec(),
        group_field_count: 1,
        has_combiner: false,
        partitioner: PartitionerKind::Hash,
        partition_count,
        is_partition_count_fixed: false,
        reducer: ReducerKind::Stateless,
    };
    let create_spill_manager =
        || SpillManager::new(Budget::new(usize::MAX), Budget::new(0), &std::env::temp_dir(), 1);
    let shuffle = Arc::new(Shuffle::new(1 << 20, <[u8]>::len));
    let mut writer = ShuffleWriter::new(shuffle.clone(), Arc::new(create_spill_manager()));
    let mut data = Vec::new();
    pairs.iter().for_each(|(key, value)| frame::write(&mut data, key.as_bytes(), value.as_bytes()));
    writer.push(&data, frame::iterate(&data).map(|(_, frame)| frame)).unwrap();
    let map_outputs = vec![writer.finish().unwrap()];
    let output = ShuffleOutput::new(&shuffle, map_outputs, &[], create_spill_manager, || Ok(()));
    let mut reader = GroupReader::new(Arc::new(output.unwrap()), KeySchema::new(&plan), batch_size);
    reader.open(KeyRange::default());
    reader
}

fn list_items(column: &Column) -> Vec<&str> {
    (0..column.len()).map(|index| str::from_utf8(column.item(index)).unwrap()).collect()
}

/// Formats each remaining batch as `KEYS ENDS VALUES`, with `...` if it is continued.
fn read_batches(reader: &mut GroupReader) -> Vec<String> {
    let mut batch = Groups::default();
    let mut batches = Vec::new();
    while reader.read_batch(&mut batch).unwrap() {
        let [keys, values] = [&batch.keys, &batch.values.items].map(|it| list_items(it).join(","));
        let suffix = if batch.values.continued { "..." } else { "" };
        batches.push(format!("{keys} {:?} {values}{suffix}", batch.ends));
    }
    batches
}

#[test]
fn groups_are_in_key_order_with_values_in_input_order() {
    let mut reader = open_reader(&[TEXT], 1, &PAIRS, 1000);
    assert_eq!(read_batches(&mut reader), ["a,b,c [1, 4, 5] 2,1,3,5,4"]);
    assert_eq!([reader.group_count, reader.pair_count, reader.byte_count()], [3, 5, 20]);
}

#[test]
fn a_group_larger_than_a_batch_continues_in_batches_without_keys() {
    let mut reader = open_reader(&[TEXT], 1, &PAIRS, 1);
    assert_eq!(
        read_batches(&mut reader),
        ["a [1] 2", "b [1] 1...", " [] 3...", " [] 5", "c [1] 4"]
    );
}

#[test]
fn a_continuation_ends_with_its_group_even_if_it_is_not_full() {
    let mut reader = open_reader(&[TEXT], 1, &PAIRS, 20);
    assert_eq!(read_batches(&mut reader), ["a,b [1, 2] 2,1...", " [] 3,5", "c [1] 4"]);
}

#[test]
fn more_values_are_available_only_while_a_group_is_continued() {
    let mut reader = open_reader(&[TEXT], 1, &PAIRS, 20);
    assert!(reader.read_more_values().unwrap().is_none());
    assert!(reader.read_batch(&mut Groups::default()).unwrap());
    assert_eq!(list_items(&reader.read_more_values().unwrap().unwrap().items), ["3", "5"]);
    assert!(reader.read_more_values().unwrap().is_none());
    assert_eq!(read_batches(&mut reader), ["c [1] 4"]);
}

#[test]
fn reading_ahead_stops_at_the_limit_and_does_not_change_the_batches() {
    let mut reader = open_reader(&[TEXT], 1, &PAIRS, 1);
    assert!(reader.read_ahead(1).unwrap());
    assert!(!reader.read_ahead(1).unwrap());
    assert_eq!(read_batches(&mut reader), read_batches(&mut open_reader(&[TEXT], 1, &PAIRS, 1)));
}

#[test]
fn opening_a_range_discards_the_previous_one() {
    let mut reader = open_reader(&[TEXT], 1, &PAIRS, 20);
    assert!(reader.read_batch(&mut Groups::default()).unwrap());
    assert!(reader.read_ahead(1000).unwrap());
    reader.open(KeyRange { start: b"a".to_vec(), end: Some(b"b".to_vec()) });
    assert!(reader.read_more_values().unwrap().is_none());
    assert_eq!(read_batches(&mut reader), ["a [1] 2"]);
    assert_eq!([reader.group_count, reader.pair_count, reader.byte_count()], [1, 1, 4]);
}

#[test]
fn a_secondary_sort_key_orders_the_values_and_precedes_each() {
    let pairs = [("AAAAy", "1"), ("BBBBx", "2"), ("AAAAx", "3")];
    let mut reader = open_reader(&[INTEGER, TEXT], 1, &pairs, 1000);
    assert_eq!(read_batches(&mut reader), ["AAAA,BBBB [2, 3] x3,y1,x2"]);
}

#[test]
fn the_partition_prefix_is_removed_from_groups_and_frames() {
    let pairs = [("\x01a", "1"), ("\x00b", "2"), ("\x00b", "3")];
    let mut reader = open_reader(&[TEXT], 2, &pairs, 1000);
    assert_eq!(read_batches(&mut reader), ["b,a [2, 3] 2,3,1"]);

    reader.open(KeyRange::default());
    let mut frames = Vec::new();
    let mut keys = Vec::new();
    loop {
        let data = reader.read_frames(&mut frames).unwrap();
        if frames.is_empty() {
            break;
        }
        keys.extend(frames.iter().flat_map(|frame| &data[frame.key()]));
    }
    assert_eq!(str::from_utf8(&keys), Ok("bba"));
    assert_eq!([reader.group_count, reader.pair_count], [2, 3]);
}
