//! The examples whose results Hadoop leaves unspecified, against models of our own.

use crate::harness::{TestEnvironment, generate_lines, generate_prose, generate_word};
use rand::RngExt;
use std::collections::BTreeMap;

#[test]
fn helloworld_keeps_the_first_value_in_input_order() {
    let text = generate_lines(30_000, |random| {
        format!("{},{}", random.random::<u32>(), generate_word(random))
    });
    let mut first = BTreeMap::new();
    for (value, key) in text.lines().flat_map(|line| line.split_once(',')) {
        first.entry(key).or_insert(value);
    }
    let expected: String = first.iter().map(|(key, value)| format!("{key}\t{value}\n")).collect();
    assert!(
        TestEnvironment::with_input(&text)
            .run_job("helloworld --split-size 10K --threads 5 in")
            .output_text()
            == expected
    );
    assert_eq!(
        TestEnvironment::with_input("Hello,World\n\n  \n").run_job("helloworld in").output_text(),
        "World\tHello\n"
    );
}

#[test]
fn wordcount_gives_the_same_bytes_without_its_combiner_and_counts_both_ways() {
    let text = generate_prose(5000);
    let (env, words) =
        (TestEnvironment::with_input(&text), text.split_ascii_whitespace().count() as u64);
    let (combined, plain) = (env.run_job("wordcount in"), env.run_job("wordcount --no-combine in"));
    plain.assert_files(combined.files());
    let distinct = plain.output_text().lines().count() as u64;
    for (name, with, without) in [
        ("Bytes read", text.len() as u64, text.len() as u64),
        ("Map input records", 5000, 5000),
        ("Map output records", words, words),
        ("Combine input records", words, 0),
        ("Combine output records", distinct, 0),
        ("Reduce input groups", distinct, distinct),
        ("Reduce input records", distinct, words),
        ("Reduce output records", distinct, distinct),
        ("Bytes written", plain.output_text().len() as u64, plain.output_text().len() as u64),
    ] {
        assert_eq!(
            (combined.get_counter(name), plain.get_counter(name)),
            (with, without),
            "{name}"
        );
    }
}

#[test]
fn teravalidate_gives_hadoops_checksum_and_fails_on_disorder() {
    let env = TestEnvironment::new();
    let rows = env.run_job("teragen -Drows=1000");
    let sorted = env.run_job(&format!("terasort --reducers 2 {}", rows.name)).name;
    assert_eq!(
        env.run_job(&format!("teravalidate {sorted}")).output_text(),
        "checksum\t1f9ffe645ec\n"
    );
    env.run_job(&format!("teravalidate {}", rows.name))
        .assert_failure(1, "less than the one before it");
    let swapped =
        format!("teravalidate --split-size 60K {sorted}/part-r-00001 {sorted}/part-r-00000");
    env.run_job(&swapped)
        .assert_failure(1, "part-r-00000 at byte 0 is less than the one before it");
}

#[test]
fn sessions_writes_malformed_lines_to_a_named_output() {
    let result =
        TestEnvironment::with_input("ann 100 /\nann noon /\n\nann 5000 /\nbob\nann 1900 /\n")
            .run_job("sessions in");
    assert_eq!(result.output_text(), "ann\t100\t1800\t2\nann\t5000\t0\t1\n");
    assert_eq!(result.files()["malformed-m-00000"], b"ann noon /\nbob\n");
    assert_eq!(result.get_counter("malformed lines"), 2);
}

#[test]
fn join_pairs_each_order_with_its_user_and_country() {
    let env = TestEnvironment::new();
    let orders = generate_lines(5000, |random| {
        format!("{},u{},9.50", random.random::<u16>(), random.random_range(0..120))
    });
    env.write("orders", &orders);
    env.write(
        "users",
        String::from_iter((0..100).map(|user| format!("u{user},Name {user},{}\n", user % 3))),
    );
    env.write("codes.csv", "0,中国\n1,Chile\n");
    let (mut expected, mut unmatched_count) = (Vec::new(), 0);
    for [order, user, amount] in
        orders.lines().map(|line| <[_; 3]>::try_from(Vec::from_iter(line.split(','))).unwrap())
    {
        let number: usize = user[1..].parse().unwrap();
        let line = format!(
            "{user}\tName {number}\t{}\t{order}\t{amount}\n",
            ["中国", "Chile", "2"][number % 3]
        );
        if number < 100 { expected.push((user, line)) } else { unmatched_count += 1 }
    }
    expected.sort_by_key(|&(user, _)| user);

    let result =
        env.run_job("join orders=orders users=users --file codes.csv#countries --split-size 4K");
    assert!(result.output_text() == String::from_iter(expected.into_iter().map(|(_, line)| line)));
    assert_eq!(result.get_counter("orders without a user"), unmatched_count);
}

#[test]
fn pagerank_converges_to_the_models_ranks_or_stops_at_its_bound() {
    const PAGES: usize = 300;
    let text = generate_lines(3000, |random| {
        format!("{} {}", random.random_range(0..PAGES - 9), random.random_range(0..PAGES))
    });
    let number = |page: &str| page.parse::<usize>().unwrap();
    let links = Vec::from_iter(
        text.lines().flat_map(|line| line.split_once(' ')).map(|(a, b)| (number(a), number(b))),
    );
    let mut outgoing = [0.0; PAGES];
    links.iter().for_each(|&(from, _)| outgoing[from] += 1.0);
    for bound in [100, 2] {
        let (mut ranks, mut moved) = ([1.0f64; PAGES], 0);
        for _ in 0..bound {
            let mut next = [0.15; PAGES];
            links.iter().for_each(|&(from, to)| next[to] += 0.85 * ranks[from] / outgoing[from]);
            let count = ranks
                .iter()
                .zip(next)
                .filter(|(before, now)| (*before - now).abs() > 0.001)
                .count();
            (ranks, moved) = (next, moved + count as u64);
            if count == 0 {
                break;
            }
        }
        let result = TestEnvironment::with_input(&text)
            .run_job(&format!("pagerank -Drounds={bound} --split-size 4K in"));
        assert_eq!(result.get_counter("ranks moved"), moved);
        assert_eq!(result.output_text().lines().count(), PAGES);
        let mut seen = [false; PAGES];
        for line in result.output_text().lines() {
            let (page, rank) = line.split_once('\t').unwrap();
            assert!(!std::mem::replace(&mut seen[number(page)], true), "page {page} is repeated");
            assert!(
                (rank.parse::<f64>().unwrap() - ranks[number(page)]).abs() < 1e-9,
                "page {page}"
            );
        }
    }
}
