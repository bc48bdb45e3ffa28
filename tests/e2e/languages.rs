//! The conformance suite: each language's job must produce the output of the Rust one.

use crate::harness::{TestEnvironment, generate_lines, generate_prose, generate_word};
use rand::RngExt;
use std::collections::BTreeSet;

const LANGUAGES: [&str; 2] = ["python", "js"];

fn get_job_counters(stderr: &str) -> Option<&str> {
    stderr.split_once("The job's counters").map(|(_, counters)| counters)
}

#[track_caller]
fn assert_same_as_rust(env: &TestEnvironment, name: &str, languages: &[&str], arguments: &str) {
    let expected = env.run_job(&format!("{name} {arguments}"));
    assert!(!expected.parts().concat().is_empty());
    for language in languages {
        let result = env.run_job(&format!("{name}-{language} {arguments}"));
        result.assert_files(expected.files());
        assert_eq!(
            get_job_counters(&result.stderr),
            get_job_counters(&expected.stderr),
            "{language}"
        );
        assert_eq!(
            result.get_counter("Map output records"),
            expected.get_counter("Map output records")
        );
    }
}

#[test]
fn word_count_is_the_same_in_every_language() {
    let env = TestEnvironment::with_input(generate_prose(5000) + &"hot ".repeat(30_000));
    for flags in ["--reducers 3", "--no-combine --batch-size 2K"] {
        assert_same_as_rust(&env, "wordcount", &["python", "js", "c"], &format!("in {flags}"));
    }
}

#[test]
fn the_larger_examples_are_the_same_in_every_language() {
    let env = TestEnvironment::with_input(generate_prose(3000));
    let request = |random: &mut rand::rngs::StdRng| {
        format!("{} {} /", generate_word(random), random.random_range(0..20_000))
    };
    env.write("log", generate_lines(5000, request) + "ann noon /\n\nbob\n");
    assert_same_as_rust(&env, "sessions", &["python"], "log -Dgap=300 --reducers 2");
    assert_same_as_rust(&env, "top-words", &["js"], "in -Dcount=25");
}

#[test]
fn the_programming_model_is_the_same_in_every_language() {
    let numbered = |random: &mut rand::rngs::StdRng| {
        format!("{} {}", generate_word(random), random.random_range(-99..99))
    };
    let env =
        TestEnvironment::with_input(generate_lines(4000, numbered) + "nul\0\0x 7\nnul 0\n 3\n");
    env.write("marked", "中文");
    env.write("table", "a,c,B\r\n1,2,\"x,y\"\r\n\r\nΩ,,\r\n");
    env.write("pairs", "key\tvalue\tmore\nalone\n");
    env.write("even", "abcdef");
    for arguments in [
        "types in --reducers 3",
        "positions b=pairs a=in --split-size 10K",
        "fixed even",
        "whole pairs even",
        "key-values pairs",
        "columns table",
        "secondary in --file marked",
        "secondary in --file marked --no-combine --batch-size 100",
        "state in --split-size 7K --batch-size 300",
        "repeat -Dlimit=5",
    ] {
        assert_same_as_rust(&env, "conformance", &LANGUAGES, &format!("-Dcase={arguments}"));
    }
}

#[test]
fn an_exception_shows_the_jobs_frames_and_the_input_position() {
    let env = TestEnvironment::with_input("a 1\nb 2\nnonsense\n");
    env.write("unlucky", "a 1\nb 13\n");
    env.write("latin", b"a 1\ncaf\xE9 2\n");
    for (language, frame) in [
        ("python", "File \"job.py\", line 16, in parse_line\n    word, number = line.split(\" \")"),
        ("js", "Error: no number\n    at parseLine (job.js:16)"),
    ] {
        let run = |arguments| env.run_job(&format!("conformance-{language} {arguments}"));
        run("-Dcase=failure in")
            .assert_failure(1, frame)
            .assert_failure(1, "\n  in in, line 3: nonsense");
        run("-Dcase=failure unlucky")
            .assert_failure(1, "Error: unlucky")
            .assert_failure(1, "at the key \"13\"");
        run("-Dcase=failure latin")
            .assert_failure(1, "with --encoding")
            .assert_failure(1, "line 2: caf\\xe9 2");
        run("-Dcase=mistyped in").assert_failure(1, "type").assert_failure(1, "line 1: a 1");
        run("-Dcase=early in").assert_failure(1, "counted before it had started");
        run("in").assert_failure(2, "Which job to run.");
        run("-Dcase=repeat -Dlimit=few").assert_failure(2, "-D limit=few is not a valid int");
        run("-Dcase=secondary in").assert_failure(2, "add --file PATH#marked");
        assert_eq!(run("-Dcase=failure in --skip-bad-records 1").output_text(), "1\n2\n");
    }
}

/// Runs `check` with the name of each language's conformance job.
fn for_each_conformance_job(check: impl Fn(&str)) {
    ["conformance", "conformance-python", "conformance-js"].into_iter().for_each(check);
}

#[test]
fn counters_are_exact_over_the_whole_64_bit_range() {
    for (amounts, total) in [
        ("-5\n2\n", -3),
        ("9007199254740991\n2\n", (1 << 53) + 1),
        ("9223372036854775806\n1\n", i64::MAX),
        ("-9223372036854775807\n-1\n", i64::MIN),
    ] {
        let env = TestEnvironment::with_input(amounts);
        for_each_conformance_job(|job| {
            let result = env.run_job(&format!("{job} -Dcase=counters in"));
            assert_eq!(result.output_text(), format!("{total}\n{total}\n"), "{job}");
        });
    }
}

#[test]
fn a_counter_overflow_is_an_error_that_names_the_counter() {
    let env = TestEnvironment::with_input("9223372036854775807\n1\n");
    env.write("negative", "-9223372036854775808\n-1\n");
    for_each_conformance_job(|job| {
        for arguments in ["in", "negative", "in --skip-bad-records 5"] {
            let result = env.run_job(&format!("{job} -Dcase=counters {arguments}"));
            result.assert_failure(1, "the counter \"total\" overflows");
        }
    });
}

#[test]
fn integers_that_the_contract_cannot_represent_are_errors() {
    let env = TestEnvironment::with_input("a 1\n");
    env.write("fraction", "1.5\n");
    for language in LANGUAGES {
        let run = |arguments| env.run_job(&format!("conformance-{language} -Dcase={arguments}"));
        run("reducers -Dlimit=4294967297 in").assert_failure(2, "the reducer count is 4294967297;");
        run("length -Dlimit=4294967298 in").assert_failure(2, "the record length is 4294967298;");
        run("rounds -Dlimit=-1").assert_failure(2, "the maximum round count is -1;");
        run("rows -Dlimit=-1").assert_failure(2, "the row count is -1;");
        run("partition -Dlimit=4294967296 in").assert_failure(1, "to partition 4294967296");
        run("counters fraction").assert_failure(1, "the counter \"total\" was given 1.5,");
    }
}

#[test]
fn a_combiner_stays_within_its_memory_limit() {
    let long_words = String::from_iter((0..6000).map(|n| format!("{n:10000}\n").replace(' ', "w")));
    let env = TestEnvironment::with_input(long_words.repeat(2));
    for language in LANGUAGES {
        let result = env.run_job(&format!("wordcount-{language} in --memory 512M --threads 1"));
        assert_eq!(
            (
                result.get_counter("Combine output records"),
                result.get_counter("Reduce input groups")
            ),
            (12_000, 6000)
        );
    }
}

#[test]
fn pythons_random_module_is_repeatable_and_distinct_in_every_split() {
    let env = TestEnvironment::with_input(String::from_iter((0..20_000).map(|n| format!("{n}\n"))));
    let run = |threads| {
        env.run_job(&format!(
            "conformance-python -Dcase=random --split-size 20K --threads {threads} in"
        ))
    };
    let expected = run(1);
    run(3).assert_files(expected.files());
    assert_eq!(BTreeSet::from_iter(expected.output_text().split_whitespace()).len(), 40_000);
}

/// An instance with random state is replaced after each split, and its combiner flushed.
#[test]
fn a_job_that_draws_no_random_numbers_keeps_its_instance_between_splits() {
    let env = TestEnvironment::with_input("word\n".repeat(1000));
    for job in ["wordcount", "wordcount-python", "wordcount-js"] {
        let result = env.run_job(&format!("{job} --split-size 1K --threads 1 in"));
        assert_eq!(result.get_counter("Combine output records"), 1, "{job}");
    }
}
