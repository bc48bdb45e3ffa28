//! Threads, splits, batches and memory never change the bytes.

use crate::harness::{Files, TestEnvironment, generate_lines, generate_word};
use proptest::{prelude::*, sample::select, test_runner::RngSeed};
use rand::RngExt;
use std::collections::{BTreeMap, BTreeSet};

/// Lines of `KEY NUMBER PADDING`, several times what the smallest budget holds. A sorted section
/// comes first and a hot key last, so that the first buckets are badly chosen.
fn generate_input(count: usize) -> String {
    let sorted = (0..count).map(|n| format!("k{n:07} {n} {}\n", "-".repeat(n % 90)));
    let mixed = generate_lines(count, |random| {
        format!("{} {} {}", generate_word(random), random.random::<u32>(), "=".repeat(40))
    });
    let hot = (0..count).map(|n| format!("k0000007 {n} {}\n", "+".repeat(30)));
    sorted.chain([mixed]).chain(hot).collect()
}

fn group_by_key(input: &str) -> BTreeMap<&str, Vec<u64>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for mut fields in input.lines().map(|line| line.split(' ')) {
        groups
            .entry(fields.next().unwrap())
            .or_default()
            .push(fields.next().unwrap().parse().unwrap());
    }
    groups
}

fn compute_digest(numbers: &[u64]) -> u64 {
    numbers.iter().fold(0, |digest, &number| digest.wrapping_mul(31).wrapping_add(number))
}

fn compute_partition(key: &[u8], parts: u32) -> u32 {
    let hash = key
        .iter()
        .fold(1i32, |hash, &byte| hash.wrapping_mul(31).wrapping_add((byte as i8).into()));
    (hash & i32::MAX) as u32 % parts
}

fn create_empty_output(parts: u32) -> Files {
    let names = (0..parts).map(|part| format!("part-r-{part:05}")).chain(["_SUCCESS".into()]);
    names.map(|name| (name, Vec::new())).collect()
}

fn append_line(files: &mut Files, name: &str, part: u32, key: &[u8], number: u64) {
    let file = files.entry(format!("{name}-r-{part:05}")).or_default();
    file.extend([key, format!("\t{number}\n").as_bytes()].concat());
}

fn compute_expected_files(input: &str, parts: u32, reduce: fn(&[u64]) -> u64) -> Files {
    let mut files = create_empty_output(parts);
    for (key, numbers) in group_by_key(input) {
        append_line(
            &mut files,
            "part",
            compute_partition(key.as_bytes(), parts),
            key.as_bytes(),
            reduce(&numbers),
        );
    }
    files
}

/// Of `multistage` in the probe.
fn compute_expected_multistage_files(input: &str, parts: u32) -> Files {
    let (mut files, mut pairs) = (create_empty_output(parts), BTreeMap::new());
    for (key, mut numbers) in group_by_key(input) {
        numbers.sort_by_key(|number| 9 - number % 10);
        let (key, digest) = (key.as_bytes(), compute_digest(&numbers));
        append_line(
            &mut files,
            &format!("digit={}/part", digest % 3),
            key.len() as u32 % 3,
            key,
            digest,
        );
        pairs.insert(key, digest % 1000);
    }
    let mut totals = vec![pairs.len() as u64; parts as usize];
    let mut should_repeat = true;
    while should_repeat {
        should_repeat = pairs.values().any(|&number| number >= 100);
        for (key, number) in std::mem::take(&mut pairs) {
            let largest = pairs.entry(&key[..key.len().min(5)]).or_insert(0);
            *largest = (number / 4).max(*largest);
        }
    }
    for (key, number) in pairs {
        let part = compute_partition(key, parts);
        totals[part as usize] += number;
        append_line(&mut files, "part", part, key, totals[part as usize]);
    }
    (0..)
        .zip(totals)
        .for_each(|(part, total)| append_line(&mut files, "part", part, b"end", total));
    files
}

/// The flags that must not matter.
fn generate_resource_flags() -> impl Strategy<Value = String> {
    let threads = select(vec![1, 2, 3, 8]);
    let memory = select(vec!["8M", "32M", "48M", "1G"]);
    let batch = select(vec!["100", "3K", "256K"]);
    (threads, memory, batch, select(vec!["", "--no-combine"])).prop_map(
        |(threads, memory, batch, combine)| {
            format!("--threads {threads} --memory {memory} --batch-size {batch} {combine}")
        },
    )
}

fn generate_split_size() -> impl Strategy<Value = &'static str> {
    select(vec!["30K", "1M", "64M"])
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 16,
        max_shrink_iters: 0,
        failure_persistence: None,
        rng_seed: RngSeed::Fixed(1),
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_settings_give_the_models_files(
        count in 30_000..50_000usize,
        resources in generate_resource_flags(),
        split in generate_split_size(),
        parts in select(vec![1, 3, 300]),
    ) {
        let input = generate_input(count);
        let env = TestEnvironment::with_input(&input);
        let run = |job| {
            env.run_job(&format!(
                "probe -Djob={job} {resources} --split-size {split} --reducers {parts} in"
            ))
        };
        run("values").assert_files(&compute_expected_files(&input, parts, compute_digest));
        run("first-value").assert_files(&compute_expected_files(&input, parts, |numbers| numbers[0]));
        run("multistage").assert_files(&compute_expected_multistage_files(&input, parts));
    }

    /// What depends on the splits, depends on nothing else.
    #[test]
    fn total_order_state_and_randomness_repeat(resources in generate_resource_flags(), split in generate_split_size()) {
        let env = TestEnvironment::with_input(generate_input(20_000));
        let jobs = [
            "sort --total-order --reducers 5",
            "wordcount --total-order --reducers 5",
            "probe -Djob=random",
        ];
        for job in jobs.map(|job| format!("{job} --split-size {split} in")) {
            env.run_job(&format!("{job} {resources}")).assert_files(env.run_job(&job).files());
        }
    }
}

#[test]
fn the_smallest_budget_spills_and_takes_several_passes() {
    let input = generate_input(60_000);
    let result = TestEnvironment::with_input(&input)
        .run_job("probe -Djob=values --memory 8M --split-size 30K in");
    result.assert_files(&compute_expected_files(&input, 1, compute_digest));
    assert!(
        result.get_counter("Spilled records") > 180_000
            && result.get_counter("Extra shuffle passes") > 0
    );
}

/// The generators cache their state in the instance, as `rand::rng()` and `HashMap` do.
#[test]
fn random_numbers_in_stateless_tasks_are_repeatable_and_distinct() {
    let env = TestEnvironment::with_input(generate_input(20_000));
    env.run_shell("gzip -1 --keep in");
    for source in ["numbers", "hash-seed"] {
        for (phase, input) in [("map", "in"), ("map", "in.gz"), ("reduce", "--reducers 2 in")] {
            let line = format!("probe -Djob=random-{source}-in-{phase} --split-size 200K {input}");
            let expected = env.run_job(&format!("{line} --threads 1"));
            for flags in ["--threads 3", "--threads 8 --memory 128M --batch-size 3K"] {
                let actual = env.run_job(&format!("{line} {flags}"));
                actual.assert_files(expected.files());
                assert_eq!(actual.get_counter("draws"), expected.get_counter("draws"));
            }
            let output = expected.output_text();
            let distinct = BTreeSet::from_iter(output.lines().filter(|line| *line != "0"));
            assert!(distinct.len() > 1000, "{line}");
            assert_eq!(distinct.len() as u64, expected.get_counter("draws"), "{line}");
        }
    }
}
