use super::output::ShuffleOutput;
use super::reader::{KeyRange, RangeReader};
use super::splitters::{MAX_SPLITTER_LEN, truncate_key};
use super::writer::{Shuffle, ShuffleWriter};
use crate::record::{Column, Pairs};
use crate::storage::SpillManager;
use crate::util::budget::Budget;
use proptest::{collection::vec, prelude::*, sample::select, test_runner::RngSeed};
use std::sync::Arc;

type Pair = (Vec<u8>, Vec<u8>);

/// Keys that repeat, are prefixes of each other, contain the padding byte, and share more
/// bytes than a sort prefix or a splitter has.
fn generate_key() -> impl Strategy<Value = Vec<u8>> {
    let len = select(vec![0, 0, 10, 11, 25, 300, MAX_SPLITTER_LEN - 2, 2 * MAX_SPLITTER_LEN]);
    let prefix = (select(vec![b'k', b'k', 0xFF]), len).prop_map(|(byte, len)| vec![byte; len]);
    (prefix, vec(select(vec![0, 1, b'k', 0xFF]), 0..5))
        .prop_map(|(prefix, suffix)| [prefix, suffix].concat())
}

/// Splits whose values are numbered, so that an unstable sort is detected.
fn generate_splits() -> impl Strategy<Value = Vec<Vec<Pair>>> {
    let split = vec((generate_key(), select(vec![0, 0, 0, 300])), 0..400);
    (vec(split, 0..12), any::<bool>()).prop_map(|(mut splits, are_sorted)| {
        splits.iter_mut().filter(|_| are_sorted).for_each(|split| split.sort());
        let mut sequence_numbers = 0u32..;
        let mut number = |(key, padding)| {
            (key, [&sequence_numbers.next().unwrap().to_be_bytes()[..], &vec![7; padding]].concat())
        };
        splits.into_iter().map(|split| split.into_iter().map(&mut number).collect()).collect()
    })
}

fn run_shuffle(
    splits: &[Vec<Pair>],
    memory: usize,
    intermediate_memory: usize,
    boundaries: &[Vec<u8>],
) -> Arc<ShuffleOutput> {
    let budget = Budget::new(intermediate_memory);
    let create_spill_manager =
        || SpillManager::new(budget.clone(), Budget::new(usize::MAX), &std::env::temp_dir(), 2);
    let extra_boundaries = boundaries[..boundaries.len() / 8].to_vec();
    let shuffle = Shuffle::new(memory, |key| key.len().min(40));
    let shuffle = Arc::new(shuffle.with_extra_boundaries(extra_boundaries));
    let spill_manager = Arc::new(create_spill_manager());
    let mut writers = [0, 1, 2].map(|_| ShuffleWriter::new(shuffle.clone(), spill_manager.clone()));
    for (input_position, split) in splits.iter().enumerate() {
        let writer = &mut writers[input_position * 2 % 3];
        writer.set_input_position(input_position as u64).unwrap();
        for batch in split.chunks(20) {
            let mut column = Column::default();
            batch
                .iter()
                .flat_map(|(key, value)| [key, value])
                .for_each(|item| column.push(item, 0..item.len()));
            let pairs = Pairs::new(&column.data, &column.ends).unwrap();
            writer.push(pairs.data(), pairs.frames()).unwrap();
        }
    }
    let map_outputs = writers.map(|writer| writer.finish().unwrap()).into();
    Arc::new(
        ShuffleOutput::new(&shuffle, map_outputs, boundaries, create_spill_manager, || Ok(()))
            .unwrap(),
    )
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 300,
        rng_seed: RngSeed::Fixed(1),
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_ranges_in_order_give_a_stable_sort(
        splits in generate_splits(),
        memory in select(vec![1000, 100_000, 1 << 24]),
        intermediate_memory in select(vec![0, 100_000, 1 << 30]),
        range_size in select(vec![1, 20_000, 1 << 30]),
        mut boundaries in vec(generate_key().prop_map(|key| truncate_key(&key).to_vec()), 0..100),
    ) {
        boundaries.sort();
        let output = run_shuffle(&splits, memory, intermediate_memory, &boundaries);
        boundaries.extend(output.select_boundaries(range_size).map(<[u8]>::to_vec));
        boundaries.sort();

        let mut sorted = Vec::<Pair>::new();
        let mut start = Vec::new();
        let mut reader = RangeReader::new(output);
        for end in boundaries.into_iter().map(Some).chain([None]) {
            let start = std::mem::replace(&mut start, end.clone().unwrap_or_default());
            reader.open(KeyRange { start, end });
            while let Some(pair) = reader.next().unwrap() {
                prop_assert_eq!(
                    pair.is_duplicate,
                    sorted.last().is_some_and(|(key, _)| key == &pair.data[pair.frame.key()])
                );
                sorted.push((pair.data[pair.frame.key()].to_vec(), pair.data[pair.frame.value()].to_vec()));
            }
        }
        let mut expected = splits.concat();
        expected.sort_by(|a, b| a.0.cmp(&b.0));
        prop_assert_eq!(sorted, expected);
    }
}

#[test]
fn sorted_input_with_a_long_shared_prefix_is_balanced_by_one_more_pass() {
    let pair =
        |n: u32| (format!("https://example.com/a/long/path/{n:08}").into_bytes(), Vec::new());
    let splits: Vec<Vec<_>> =
        (0..8).map(|s| (s * 50_000..(s + 1) * 50_000).map(pair).collect()).collect();
    let output = run_shuffle(&splits, 1 << 22, 1 << 30, &[]);
    assert_eq!(output.extra_passes, 1);
    assert!(output.buckets.iter().all(|bucket| bucket.size.pair_count < 15_000));
}

#[test]
fn a_hot_key_that_comes_late_gets_its_own_bucket_and_streams() {
    let others = (0..50_000u32).map(|n| (n.to_string().into_bytes(), Vec::new())).collect();
    let output =
        run_shuffle(&[others, vec![(b"25".to_vec(), vec![0; 100]); 50_000]], 1 << 20, 0, &[]);
    let hot = output.buckets.iter().max_by_key(|bucket| bucket.size.pair_count).unwrap();
    assert!(hot.is_single_key());
    let mut reader = RangeReader::new(output.clone());
    reader.open(KeyRange { start: hot.start.clone(), end: hot.end.clone() });
    let is_duplicate: Vec<_> =
        std::iter::from_fn(|| Some(reader.next().unwrap()?.is_duplicate)).collect();
    assert_eq!(is_duplicate, [vec![false], vec![true; 50_000]].concat());
}

#[test]
fn sorted_keys_that_are_long_relative_to_the_memory_take_few_passes() {
    let pair = |n: u32| ([&n.to_be_bytes()[..], &[0; 2000]].concat(), Vec::new());
    let output = run_shuffle(&[(0..20_000).map(pair).collect()], 1 << 18, 1 << 30, &[]);
    assert!(output.extra_passes < 12, "{}", output.extra_passes);
}

#[test]
fn boundaries_are_short_and_passes_are_few_when_keys_share_a_long_prefix() {
    let pair = |n: u32| ([&[7; 10_000][..], &(n * 37 % 500).to_be_bytes()].concat(), Vec::new());
    let output = run_shuffle(&[(0..2000).map(pair).collect()], 1 << 20, 0, &[]);
    assert!(output.buckets.iter().all(|bucket| bucket.start.len() <= MAX_SPLITTER_LEN));
    assert!(output.extra_passes <= 4, "{}", output.extra_passes);
}

#[test]
fn a_long_hot_key_needs_no_merge_pass() {
    let output = run_shuffle(&[vec![(vec![7; 10_000], Vec::new()); 1000]], 1 << 20, 0, &[]);
    assert_eq!(output.extra_passes, 1);
}
