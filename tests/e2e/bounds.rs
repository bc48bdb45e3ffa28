//! Peak memory stays within `--memory`, whatever the sizes of records and keys.

use crate::harness::{CommandResult, TestEnvironment};
use proptest::{prelude::*, sample::select, test_runner::RngSeed};
use rand::{RngExt, SeedableRng, rngs::StdRng};
use std::collections::{BTreeMap, BTreeSet};

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;
/// The code, the stacks and the compiled job, which `--memory` does not cover.
const PROCESS_OVERHEAD: usize = 25 * MIB;
/// Partly used huge pages, of which the allocator has some for each thread and size class.
const THREAD_OVERHEAD: usize = 6 * MIB;
/// How many copies of the largest record each thread may hold beyond the budget.
const RECORDS_PER_THREAD: usize = 4;
/// Several times the budget of most cases.
const INPUT_SIZE: usize = 72 * MIB;
const MAX_RECORD_COUNT: usize = 100_000;

#[derive(Clone, Copy, Debug)]
enum KeyDistribution {
    Random,
    Sorted,
    /// Keys differ only in their last bytes.
    CommonPrefix,
    /// Each key is a prefix of all longer ones.
    Nested,
    /// There are only a few distinct keys.
    Hot,
}

#[derive(Clone, Copy, Debug)]
enum SizeDistribution {
    /// Every record has the maximum size.
    Maximum,
    /// From 1 byte to the maximum, with each power of two equally likely.
    LogUniform,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Job {
    Sort,
    TotalOrderSort,
    /// A combiner.
    WordCount,
    /// A reducer that depends on the order of its values.
    Digest,
    /// A secondary sort, and then more stages.
    Multistage,
}

#[derive(Clone, Copy, Debug)]
struct Case {
    job: Job,
    keys: KeyDistribution,
    sizes: SizeDistribution,
    max_record_size: usize,
    thread_count: usize,
    memory: usize,
    partition_count: usize,
    seed: u64,
}

impl Case {
    fn generate_records(&self) -> Vec<String> {
        let mut random = StdRng::seed_from_u64(self.seed);
        let block: String = (0..4099).map(|_| random.random_range('a'..='z')).collect();
        let text = block.repeat(self.max_record_size / block.len() + 2);
        let mut records = Vec::new();
        let mut input_size = 0;
        while input_size < INPUT_SIZE && records.len() < MAX_RECORD_COUNT {
            let record = self.generate_record(records.len(), &text, &mut random);
            input_size += record.len();
            records.push(record);
        }
        records
    }

    /// The record is a key, or for the probe's jobs `KEY INDEX PADDING`.
    fn generate_record(&self, index: usize, text: &str, random: &mut StdRng) -> String {
        let draw_size = |max: usize, random: &mut StdRng| match self.sizes {
            SizeDistribution::Maximum => max,
            SizeDistribution::LogUniform => {
                ((2.0 * max as f64).powf(random.random()) as usize).min(max)
            }
        };
        let has_values = matches!(self.job, Job::Digest | Job::Multistage);
        let number = if has_values { format!(" {index} ") } else { String::new() };
        let size = draw_size(self.max_record_size - number.len(), random);
        let key_size = if has_values { draw_size(size, random) } else { size };
        let (id, is_suffix) = match self.keys {
            KeyDistribution::Random => (random.random::<u32>().to_string(), false),
            KeyDistribution::Sorted => (format!("{index:06}"), false),
            KeyDistribution::CommonPrefix => (random.random_range(0..500).to_string(), true),
            KeyDistribution::Nested => (String::new(), true),
            KeyDistribution::Hot => (random.random_range(0..8).to_string(), false),
        };
        let id = &id[..id.len().min(key_size)];
        let filler = &text[..key_size - id.len()];
        let [start, end] = if is_suffix { [filler, id] } else { [id, filler] };
        [start, end, &number, &text[..size - key_size]].concat()
    }

    #[track_caller]
    fn check(&self) {
        let job = match self.job {
            Job::Sort => "sort",
            Job::TotalOrderSort => "sort --total-order",
            Job::WordCount => "wordcount",
            Job::Digest => "probe -Djob=values",
            Job::Multistage => "probe -Djob=multistage",
        };
        let Self { max_record_size, thread_count, memory, partition_count, .. } = self;
        let records = self.generate_records();
        let env = TestEnvironment::with_input(records.join("\n"));
        // A first run fills the compilation cache.
        env.write("empty", "");
        env.run_job(&format!("{job} empty")).assert_success();
        let (result, peak_mib) = env.run_job_measuring_memory(&format!(
            "{job} --max-record-size {max_record_size} --threads {thread_count} --memory {memory} \
             --reducers {partition_count} --split-size 8M in"
        ));
        assert_eq!(result.status, Some(0), "{self:?}: {}", result.stderr);
        assert!(self.matches_model(&records, &result), "wrong output for {self:?}");

        let largest_record = records.iter().map(String::len).max().unwrap();
        let per_thread = THREAD_OVERHEAD + RECORDS_PER_THREAD * largest_record;
        let limit = memory + PROCESS_OVERHEAD + thread_count * per_thread;
        let limit_mib = (limit / MIB) as u64;
        assert!(peak_mib <= limit_mib, "{peak_mib} MiB is over {limit_mib} MiB for {self:?}");
    }

    fn matches_model(&self, records: &[String], result: &CommandResult) -> bool {
        let text = result.output_text();
        let mut lines: Vec<_> = text.lines().collect();
        match self.job {
            Job::Sort | Job::TotalOrderSort => {
                let is_sorted = |part: &&[u8]| str::from_utf8(part).unwrap().lines().is_sorted();
                if self.job == Job::Sort {
                    lines.sort();
                }
                let mut expected: Vec<_> = records.iter().collect();
                expected.sort();
                result.parts().iter().all(is_sorted) && lines == expected
            }
            Job::WordCount => {
                let mut counts = BTreeMap::new();
                records.iter().for_each(|word| *counts.entry(word.as_str()).or_default() += 1);
                parse_pairs(lines) == Vec::from_iter(counts)
            }
            Job::Digest => parse_pairs(lines) == compute_digests(records, |_| 0),
            Job::Multistage => {
                let digests = compute_digests(records, |number| 9 - number % 10);
                let named = result.files().iter().filter(|(name, _)| name.starts_with("digit="));
                let named = named.flat_map(|(_, bytes)| str::from_utf8(bytes).unwrap().lines());
                // The later stages truncate the keys, and add one of their own.
                let truncated = digests.iter().map(|(key, _)| &key[..key.len().min(5)]);
                let keys = parse_pairs(lines).into_iter().map(|(key, _)| key);
                parse_pairs(named) == digests
                    && BTreeSet::from_iter(keys) == truncated.chain(["end"]).collect()
            }
        }
    }
}

/// Parses lines of a key, a tab and a number, and sorts them.
fn parse_pairs<'a>(lines: impl IntoIterator<Item = &'a str>) -> Vec<(&'a str, u64)> {
    let fields = lines.into_iter().map(|line| line.split_once('\t').unwrap());
    let mut pairs: Vec<_> = fields.map(|(key, number)| (key, number.parse().unwrap())).collect();
    pairs.sort();
    pairs
}

/// The probe's digest of each key's numbers, in a stable order by `get_rank`.
fn compute_digests(records: &[String], get_rank: fn(u64) -> u64) -> Vec<(&str, u64)> {
    let mut numbered: Vec<_> = (0..).zip(records).collect();
    numbered.sort_by_key(|&(number, _)| get_rank(number));
    let mut digests = BTreeMap::<_, u64>::new();
    for (number, record) in numbered {
        let digest = digests.entry(record.split_once(' ').unwrap().0).or_default();
        *digest = digest.wrapping_mul(31).wrapping_add(number);
    }
    digests.into_iter().collect()
}

prop_compose! {
    fn generate_case()(
        job in select(vec![
            Job::Sort, Job::TotalOrderSort, Job::WordCount, Job::Digest, Job::Multistage,
        ]),
        keys in select(vec![
            KeyDistribution::Random,
            KeyDistribution::Sorted,
            KeyDistribution::CommonPrefix,
            KeyDistribution::Nested,
            KeyDistribution::Hot,
        ]),
        sizes in select(vec![SizeDistribution::Maximum, SizeDistribution::LogUniform]),
        max_record_size in select(vec![KIB, 16 * KIB, 256 * KIB, MIB]),
        thread_count in 1..=3usize,
        memory_per_thread in select(vec![16 * MIB, 24 * MIB]),
        partition_count in select(vec![1, 7, 300]),
        seed: u64,
    ) -> Case {
        // An instance fails unless its share of the budget holds several copies of a record.
        let min_memory = 48 * max_record_size;
        let memory = thread_count * memory_per_thread.max(min_memory);
        Case { job, keys, sizes, max_record_size, thread_count, memory, partition_count, seed }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 16,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..ProptestConfig::default()
    })]

    #[test]
    fn peak_memory_is_bounded_for_any_record_and_key_sizes(case in generate_case()) {
        case.check();
    }
}

const LONG_LINES: Case = Case {
    job: Job::Sort,
    keys: KeyDistribution::Random,
    sizes: SizeDistribution::Maximum,
    max_record_size: MIB,
    thread_count: 2,
    memory: 32 * MIB,
    partition_count: 1,
    seed: 0,
};

#[test]
fn long_lines_sort_within_a_small_budget() {
    for keys in [KeyDistribution::Random, KeyDistribution::CommonPrefix, KeyDistribution::Hot] {
        Case { keys, ..LONG_LINES }.check();
    }
}

#[test]
fn records_at_the_default_limit_sort_within_the_budget() {
    Case { max_record_size: 64 * MIB, thread_count: 1, memory: 768 * MIB, ..LONG_LINES }.check();
}

#[test]
fn a_secondary_sort_and_later_stages_with_long_keys_stay_within_the_budget() {
    let keys = KeyDistribution::CommonPrefix;
    Case { job: Job::Multistage, keys, max_record_size: 64 * KIB, ..LONG_LINES }.check();
}
