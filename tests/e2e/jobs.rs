//! Edge cases of the programming model.

use crate::harness::{
    CommandResult, TestEnvironment, generate_lines, generate_prose, get_job_path,
};
use rand::RngExt;
use std::time::{Duration, Instant};

#[test]
fn one_key_with_ten_times_the_memory_in_values_finishes_within_it() {
    let env = TestEnvironment::with_input(format!("key 1 {}\n", "v".repeat(94)).repeat(3_400_000));
    env.write("small", "key 1\n");
    let (_, fixed) = env.run_job_measuring_memory("probe -Djob=values small");
    let (result, peak) = env.run_job_measuring_memory("probe -Djob=values --memory 32M in");
    let digest = (0..3_400_000).fold(0u64, |digest, _| digest.wrapping_mul(31).wrapping_add(1));
    assert_eq!(result.output_text(), format!("key\t{digest}\n"));
    assert!(peak <= fixed + 32, "{peak} MiB, of which {fixed} MiB for any job");
}

#[test]
fn a_part_out_of_range_names_the_key_and_the_range() {
    let result = TestEnvironment::with_input("钥匙 1\n")
        .run_job("probe -Djob=partition-out-of-range --reducers 3 in");
    result.assert_failure(1, "sent the key \"钥匙\" to part 3, but the parts are 0 to 2");
}

/// Each record and each group takes about a millisecond, and emits nothing to the host.
#[test]
fn a_job_that_advances_through_its_records_is_not_timed_out() {
    let env =
        TestEnvironment::with_input(String::from_iter((0..3000).map(|key| format!("{key} 1\n"))));
    for job in ["silent", "slow-reduce"] {
        let start_time = Instant::now();
        env.run_job(&format!("probe -Djob={job} --timeout 500ms in")).assert_success();
        assert!(start_time.elapsed() > Duration::from_millis(500), "give the probe more work");
    }
}

#[test]
fn total_order_holds_with_one_key_or_fewer_keys_than_parts() {
    for (input, sorted) in
        [("a\n".repeat(9000), "a\n".repeat(9000)), ("c\na\nb\n".into(), "a\nb\nc\n".into())]
    {
        let result =
            TestEnvironment::with_input(input).run_job("sort --total-order --reducers 5 in");
        assert_eq!((result.parts().len(), result.output_text()), (5, sorted));
    }
}

#[test]
fn total_order_balances_the_keys_beside_a_hot_one() {
    let key =
        |number: u32| if number.is_multiple_of(2) { "5".into() } else { number.pow(2).to_string() };
    let input = generate_lines(200_000, |random| key(random.random_range(0..60_000)));
    let result = TestEnvironment::with_input(&input)
        .run_job("sort --total-order --reducers 9 --split-size 100K in");
    let mut sorted = Vec::from_iter(input.lines());
    sorted.sort_unstable();
    assert!(result.output_text().lines().eq(sorted));
    let mut sizes =
        Vec::from_iter(result.parts().iter().map(|part| part.split(|&byte| byte == b'\n').count()));
    sizes.sort_unstable();
    assert!(sizes[0] > 8_000 && sizes[7] < 17_000, "{sizes:?}");
}

#[test]
fn total_order_keeps_a_group_in_one_part() {
    let env = TestEnvironment::with_input(generate_lines(20_000, |random| {
        format!("u{} {} /", random.random_range(0..7), random.random::<u16>())
    }));
    assert_eq!(
        env.run_job("sessions --total-order --reducers 4 in").output_text(),
        env.run_job("sessions in").output_text()
    );
}

#[test]
fn four_thousand_named_outputs_take_few_descriptors_and_little_memory() {
    let env = TestEnvironment::with_input(String::from_iter(
        (0..4000).map(|day| format!("dt={day}/part\n")),
    ));
    let result = env.run_job_with_ulimit("-n 32", "probe -Djob=named --threads 4 --memory 16M in");
    assert_eq!(result.files().len(), 4002);
    assert!((0..4000).all(|day| result.files()[&format!("dt={day}/part-m-00000")]
        == format!("dt={day}/part\n").as_bytes()));
}

#[test]
fn prints_go_to_standard_error_up_to_a_limit() {
    assert!(
        TestEnvironment::with_input("a\n")
            .run_job("probe -Djob=print-lines in")
            .assert_success()
            .stderr
            .starts_with("saw a\n")
    );
    let result = TestEnvironment::with_input("0123456789a\n".repeat(100_000))
        .run_job("probe -Djob=print-lines in");
    assert_eq!(result.output_text().len(), 1_200_000);
    assert_eq!(result.get_counter("Printed bytes dropped"), 1_600_000 - (1 << 20));
    assert!(result.stdout.is_empty());
}

#[test]
fn check_passes_correct_jobs_and_shows_the_first_line_that_others_change() {
    let env = TestEnvironment::with_input("a 5\nb 1\nb 2\nb 90\n");
    env.write("large", generate_prose(20_000));
    let check = |name: &str, arguments: &str| {
        CommandResult::from(
            env.create_mapwasm_command()
                .arg("check")
                .arg(get_job_path(name))
                .args(arguments.split(' '))
                .output()
                .unwrap(),
        )
    };
    for name in ["wordcount", "top-words", "sessions", "inverted-index"] {
        assert!(check(name, "large").stdout_text().starts_with("4 runs gave the same "));
    }
    assert_eq!(
        check("sort", "--sample 8 in").stdout_text(),
        "4 runs gave the same 8 B of output\n"
    );
    check("sort", "/dev/stdin").assert_failure(2, "save /dev/stdin to a file");
    check("probe", "-Djob=median in")
        .assert_failure(1, "with its combiner\n  expected: b\t2\n  actual:   b\t45\n");
    check("probe", "-Djob=undeclared-state-mapper in")
        .assert_failure(1, "expected: b 1\t1\n  actual:   b 1\t0\nthe job keeps state");
    check("probe", "-Djob=undeclared-state-reducer in")
        .assert_failure(1, "expected: b\t1\n  actual:   b\t0\nthe job keeps state");
    assert_eq!(env.list_entries(), ["in", "large"]);
}

#[test]
fn a_combiner_emits_a_value_that_keeps_growing() {
    let env = TestEnvironment::with_input("a\n".repeat(3_000_000));
    for flags in ["--memory 16M", "--memory 64M", "--max-record-size 1M"] {
        assert_eq!(
            env.run_job(&format!("probe -Djob=lists in {flags}")).output_text(),
            "a\t3000000\n"
        );
    }
}
