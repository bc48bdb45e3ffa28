//! Bad records, signals, kills and failing system calls: a clear error or a right result.

use crate::harness::{
    CommandResult, TestEnvironment, generate_lines, generate_prose, generate_word, wait_until,
};
use rand::{RngExt, SeedableRng, rngs::StdRng};
use std::{io::Write, time::Instant};

#[test]
fn skipping_drops_exactly_the_failing_records_and_all_that_they_did() {
    let generate_words = |count| generate_lines(count, generate_word);
    let env = TestEnvironment::with_input(format!(
        "x error\n{}y panic\nz abort\n{}",
        generate_words(5000),
        generate_words(5001)
    ));
    env.write("clean", generate_words(5000) + &generate_words(5001));
    let clean = env.run_job("probe -Djob=partial clean");
    let result = env.run_job("probe -Djob=partial --skip-bad-records 3 in");
    result.assert_files(clean.files());
    assert_eq!((result.get_counter("words"), result.get_counter("Skipped records")), (10_001, 3));

    let split = env.run_job("probe -Djob=partial --skip-bad-records 3 --split-size 9K in");
    assert_eq!(split.output_text(), clean.output_text());
    for listed in [
        "skipped: a bad word\n  in in, line 1: x error",
        "in in, line 5002: y panic",
        "in in, line 5003: z abort",
    ] {
        assert!(
            result.stderr.contains(listed) && split.stderr.contains(listed),
            "{}",
            split.stderr
        );
    }
    env.run_job("probe -Djob=partial --skip-bad-records 2 in")
        .assert_failure(1, "one bad record more than --skip-bad-records 2");
    env.run_job("teragen -Drows=1 --skip-bad-records 2").assert_failure(2, "it has no bad records");
    env.run_job("teravalidate --skip-bad-records 2 in").assert_failure(2, "keeps state");
}

#[test]
fn a_signal_stops_a_busy_job_or_a_silent_pipe_and_cleans_up() {
    for (signal, line) in [
        ("INT", "rogue -Dact=spin in out"),
        ("TERM", "rogue -Dact=spin in out"),
        ("TERM", "sort - out"),
    ] {
        let env = TestEnvironment::with_input("line\n");
        let mut child = env.spawn_job(line);
        let _open_pipe = child.stdin.take();
        wait_until(|| env.path(".out.mapwasm/scratch").exists());
        env.run_shell(&format!("kill -{signal} {}", child.id()));
        CommandResult::from(child.wait_with_output().unwrap()).assert_failure(130, "interrupted");
        assert_eq!(env.list_entries(), ["in"]);
    }
}

/// Each run replaces the output of the other input, so a mixture of two outputs matches neither.
#[test]
fn two_hundred_random_kills_never_leave_a_partial_output() {
    let env = TestEnvironment::new();
    let mut random = StdRng::seed_from_u64(1);
    let expected = [0, 1].map(|index| {
        env.write(&format!("in{index}"), generate_prose(30_000 + index));
        env.run_job(&format!("sort --reducers {} in{index}", 3 + index)).files().clone()
    });
    let format_line = |index: usize| {
        format!("sort --memory 8M --reducers {} --overwrite in{index} out", 3 + index)
    };
    let started = Instant::now();
    env.run_job_to(&format_line(0)).assert_success();
    let run_duration = started.elapsed();
    let mut current = 0;
    let mut kill_count = 0;
    for _ in 0..200 {
        if random.random_ratio(1, 4) {
            env.run_shell("rm -rf out");
        }
        let next = 1 - current;
        let mut child = env.spawn_job(&format_line(next));
        std::thread::sleep(run_duration.mul_f64(random.random::<f64>().powi(2) * 1.5));
        let has_succeeded = child.kill().and_then(|()| child.wait()).unwrap().success();
        kill_count += u32::from(!has_succeeded);
        if has_succeeded || env.path("out").exists() {
            let files = env.read_files("out");
            current =
                expected.iter().position(|output| *output == files).expect("a partial output");
            assert!(current == next || !has_succeeded, "a successful run left the old output");
        }
    }
    assert!(kill_count > 20);
    env.run_job_to(&format_line(0)).assert_success();
    assert_eq!(env.list_entries(), ["in0", "in1", "out", "out0", "out1"]);
}

/// strace makes the first call of a kind fail in each thread, then the second, and so on.
#[test]
fn a_failure_at_each_storage_call_gives_an_error_or_the_right_files() {
    let env = TestEnvironment::with_input(generate_prose(16_000) + "malformed\n");
    env.write("trace", "");
    let line = "probe -Djob=partial --no-combine --memory 8M in";
    let expected = env.run_job(line);
    assert!(expected.get_counter("Spilled records") > 0);
    let mut error_count = 0;
    let mut recovery_count = 0;
    for call in [
        "openat",
        "read",
        "pread64",
        "write",
        "lseek",
        "fsync",
        "openat2",
        "renameat",
        "mkdirat",
        "statx",
        "flock",
        "getdents64",
    ] {
        // The few hundred reads of a spill file are all alike.
        for nth in (1..60).chain((60..).step_by(17)) {
            let inject = format!("--inject={call}:error=EIO:when={nth}");
            let result = env.run_with_new_output(env.create_wrapped_command(
                &["strace", "-f", "-o", "trace", "--trace", call, &inject],
                line,
            ));
            let trace = String::from_utf8_lossy(&env.run_shell("cat trace")).into_owned();
            if !trace.contains("INJECTED") {
                assert!(nth > 1, "the job never calls {call}: {}", result.stderr);
                break;
            }
            if result.status == Some(0) {
                assert!(env.read_files(&result.name) == *expected.files(), "{inject}");
                recovery_count += 1;
            } else {
                let is_loader_error = result.stderr.contains("while loading shared libraries");
                let expected_status = if is_loader_error { 127 } else { 1 };
                assert_eq!(result.status, Some(expected_status), "{inject}: {}", result.stderr);
                assert!(!env.path(&result.name).exists(), "{inject}: {}", result.stderr);
                error_count += u32::from(result.stderr.contains("Input/output error"));
            }
        }
    }
    assert!(
        error_count > 40 && recovery_count > 20,
        "{error_count} errors, {recovery_count} recoveries"
    );
}

#[test]
fn a_read_that_fails_is_tried_four_times() {
    let env = TestEnvironment::with_input(generate_prose(20_000));
    env.write("trace", "");
    let expected = env.run_job("wordcount in");
    let path = env.path("in").display().to_string();
    let run = |when: &str| {
        let inject = format!("--inject=read:error=EIO:when={when}");
        env.run_with_new_output(env.create_wrapped_command(
            &["strace", "-f", "-o", "trace", "-P", &path, &inject],
            "wordcount --threads 1 in",
        ))
    };
    let result = run("4..6");
    result.assert_files(expected.files());
    assert_eq!(
        result.get_counter("Map output records"),
        expected.get_counter("Map output records")
    );
    run("4..7").assert_failure(1, "cannot read the input in: Input/output error");
}

/// Runs `script` after the job is planned and before it reads the file `in`, which follows
/// standard input.
fn run_with_change(env: &TestEnvironment, job: &str, script: &str) -> CommandResult {
    let child = env.spawn_job(&format!("{job} --threads 1 - in out"));
    wait_until(|| env.path(".out.mapwasm/scratch").exists());
    env.run_shell(script);
    child.wait_with_output().unwrap().into()
}

#[test]
fn an_input_that_changes_after_planning_is_an_error() {
    for (script, cause) in [
        ("truncate -s 3 in", "it shrank"),
        ("rm in", "it was deleted"),
        ("seq 9 > new; mv new in", "it was replaced"),
        ("echo total 34 > in", "it was rewritten"),
        ("echo total 98765 > in", "it was rewritten"),
        ("rm in; echo total 98765 > in", "it was replaced"),
        ("rm in; printf 'total 12\\nmore\\n' > in", "it was replaced"),
    ] {
        let env = TestEnvironment::with_input("total 12\n");
        run_with_change(&env, "sort", script)
            .assert_failure(1, &format!("cannot read the input in: {cause}"));
        assert!(!env.path("out").exists());
    }
}

#[test]
fn a_log_that_grows_is_read_up_to_its_planned_size() {
    let env = TestEnvironment::with_input(generate_prose(20_000));
    let expected = env.run_job("sort in");
    let mut log = std::fs::File::options().append(true).open(env.path("in")).unwrap();
    let mut child = env.spawn_job("sort --threads 1 --split-size 100K - in out");
    wait_until(|| env.path(".out.mapwasm/scratch").exists());
    drop(child.stdin.take());
    while child.try_wait().unwrap().is_none() {
        log.write_all(b"appended\n").unwrap();
        std::thread::sleep(std::time::Duration::from_micros(100));
    }
    CommandResult::from(child.wait_with_output().unwrap()).assert_success();
    expected.assert_files(&env.read_files("out"));
}

#[test]
fn a_side_file_is_read_as_it_was_planned_or_the_run_fails() {
    for (script, is_readable) in [
        ("echo NO,Narnia > countries", false),
        ("echo NO,Somewhere else > countries", false),
        ("echo NO,Narnia >> countries", true),
        ("rm countries; echo NO,Narnia > countries", true),
    ] {
        let env = TestEnvironment::new();
        env.write("countries", "NO,Norway\n");
        env.write("users", "1,Ada,NO\n");
        env.write("orders", "7,1,30\n");
        // The job is held after it has opened `countries`, until it can read this second side file.
        env.run_shell("mkfifo gate");
        let child = env.spawn_job("join --file countries --file gate users=users orders=orders -");
        let gate = std::fs::File::options().write(true).open(env.path("gate")).unwrap();
        env.run_shell(script);
        drop(gate);
        let result = CommandResult::from(child.wait_with_output().unwrap());
        if is_readable {
            assert!(result.stdout_text().contains("Norway"), "{script}");
        } else {
            result.assert_failure(1, "cannot read the side file countries: it was rewritten");
        }
    }
}

#[test]
fn too_few_descriptors_is_an_error_and_never_a_crash() {
    let env = TestEnvironment::with_input(generate_prose(40_000));
    let line = "sort --memory 32M --threads 4 --split-size 200K --reducers 9 in";
    let expected = env.run_job(line);
    let runs =
        Vec::from_iter((4..24).map(|limit| env.run_job_with_ulimit(&format!("-n {limit}"), line)));
    let (passed, failed): (Vec<_>, Vec<_>) =
        runs.iter().partition(|result| result.status == Some(0));
    assert!(!passed.is_empty() && !failed.is_empty());
    passed.iter().for_each(|result| result.assert_files(expected.files()));
    for result in failed {
        assert!(
            result.status == Some(1) && result.stderr.contains("Too many open files"),
            "{}",
            result.stderr
        );
        assert!(!env.path(&result.name).exists());
    }
}

#[test]
fn an_overwrite_that_was_killed_halfway_is_undone() {
    let env = TestEnvironment::with_input("old\n");
    env.run_job_to("sort in out").assert_success();
    let mut killed = env.create_wrapped_command(
        &["strace", "-f", "--inject=renameat:signal=KILL:when=2"],
        "wordcount --overwrite in out",
    );
    env.run_job_to("wordcount in -").assert_success();
    assert!(!killed.output().unwrap().status.success() && !env.path("out").exists());
    CommandResult::from(env.create_job_command("wordcount in out").output().unwrap())
        .assert_failure(1, "already exists");
    assert_eq!(env.read_files("out")["part-r-00000"], b"old\n");
}

#[test]
fn a_repeat_stops_at_the_limit_on_rounds() {
    TestEnvironment::with_input("1 2\n2 3\n3 1\n1 3\n")
        .run_job("pagerank -Dtolerance=0 --max-rounds 3 in")
        .assert_failure(1, "over 3 rounds; raise --max-rounds");
}
