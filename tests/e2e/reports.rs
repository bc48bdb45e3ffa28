//! Progress, `--stats` and `--report`.

use crate::harness::{CommandResult, TestEnvironment, generate_prose, get_job_path};
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Write};

#[test]
fn stats_have_the_phases_counters_parts_and_heaviest_keys() {
    let env = TestEnvironment::with_input(
        "hot\n".repeat(90_000) + &generate_prose(30_000) + &"warm\n".repeat(70_000),
    );
    env.write("stats", "");
    let result = env.run_job("wordcount --no-combine --reducers 3 --memory 8M --stats stats in");
    let stats: Value = serde_json::from_slice(&env.run_shell("cat stats")).unwrap();
    let collect_field = |list: &Value, field: &str| {
        Vec::from_iter(list.as_array().unwrap().iter().map(|entry| entry[field].clone()))
    };
    let sum_field = |list, field| {
        collect_field(list, field).iter().map(|number| number.as_u64().unwrap()).sum::<u64>()
    };

    assert_eq!(
        collect_field(&stats["phases"], "name"),
        ["load", "map", "shuffle", "reduce", "commit"]
    );
    assert!(
        result.get_counter("Spilled records") > 0
            && stats["counters"]["spilled"] == result.get_counter("Spilled records")
    );
    assert!(stats["peak_memory"].as_u64().unwrap() > 4 << 20);
    let (parts, keys) = (&stats["shuffles"][0]["parts"], &stats["shuffles"][0]["heaviest_keys"]);
    assert_eq!(collect_field(parts, "part"), [0, 1, 2]);
    assert_eq!(sum_field(parts, "records"), result.get_counter("Reduce input records"));
    assert_eq!(sum_field(parts, "bytes"), result.get_counter("Reduce shuffle bytes"));
    let mut counts = Vec::from_iter(result.output_text().lines().map(|line| {
        let (word, count) = line.split_once('\t').unwrap();
        json!({"key": word, "records": count.parse::<u64>().unwrap()})
    }));
    counts.sort_by_key(|count| std::cmp::Reverse(count["records"].as_u64()));
    assert_eq!(keys.as_array().unwrap()[..], counts[..10]);
    assert!(collect_field(&stats["timeline"], "phase").contains(&json!("reduce")));
    env.run_job("wordcount --stats nowhere/stats in")
        .assert_failure(2, "name a file in a directory that exists");
}

#[test]
fn the_report_renders_in_a_browser_and_keys_stay_text() {
    let key = "</script><img/src=x/onerror=alert(1)>";
    let env = TestEnvironment::with_input(generate_prose(2000) + &format!("{key} ").repeat(9000));
    env.run_job_to("wordcount --no-combine --reducers 4 --report report.html in out")
        .assert_success();
    env.run_browser_test("report", &[&env.path("report.html").display().to_string(), key]);
}

#[test]
fn off_a_terminal_progress_is_a_plain_line_and_a_pipes_bytes_are_counted() {
    let env = TestEnvironment::new();
    let mut child = env.spawn_job("wordcount --split-size 100K - out");
    let text = generate_prose(20_000);
    child.stdin.as_ref().unwrap().write_all(text.as_bytes()).unwrap();
    let (mut stderr, mut line) = (BufReader::new(child.stderr.take().unwrap()), String::new());
    stderr.read_line(&mut line).unwrap();
    assert!(line.starts_with("map: ") && line.ends_with("iB/s\n"), "{line}");
    child.stderr = Some(stderr.into_inner());
    assert_eq!(
        CommandResult::from(child.wait_with_output().unwrap()).get_counter("Bytes read"),
        text.len() as u64
    );
}

#[test]
fn on_a_terminal_it_is_a_bar_unless_the_run_is_quiet() {
    let mut env = TestEnvironment::with_input("line\n".repeat(2000));
    env.variables.push(("TERM".into(), "xterm".into()));
    let run_on_terminal = |arguments: &str| {
        let (program, job) = (crate::harness::get_binary_path(), get_job_path("probe"));
        let line = format!(
            "{} run {} -Djob=silent --split-size 100 in {arguments}",
            program.display(),
            job.display()
        );
        String::from_utf8(env.run_shell(&format!("script -qec '{line}' /dev/null"))).unwrap()
    };
    let screen = run_on_terminal("out");
    assert!(
        screen.contains("█") && screen.contains("% of 9.8 KiB, ") && screen.contains("s left"),
        "{screen}"
    );
    assert_eq!(run_on_terminal("quiet-out --quiet"), "");
}

#[test]
fn a_report_cannot_replace_a_file_of_the_job_or_the_other_report() {
    let env = TestEnvironment::with_input("a\n");
    env.write("side", "b\n");
    env.write("data/empty", "");
    std::fs::copy(get_job_path("sort"), env.path("job.wasm")).unwrap();
    env.run_job_to("sort in old").assert_success();
    env.run_shell("ln -s in link; ln in alias; ln -s old/part-r-00000 part; ln -s new dangling");
    let before = env.read_files("");
    let run = |line: &str| env.run_cli(&format!("run job.wasm --file side in data {line}"));
    for flag in ["--stats", "--report"] {
        for path in ["in", "./link", "alias", "side", "job.wasm", "data/empty"] {
            run(&format!("out {flag} {path}")).assert_failure(2, "which the run reads");
        }
        for line in ["old/new old --overwrite", "part old --overwrite", "out ./out"] {
            run(&format!("{flag} {line}")).assert_failure(2, "is inside the output");
        }
        run(&format!("{flag} - -")).assert_failure(2, "both standard output");
    }
    for (stats, report) in [("-", "-"), ("new", "./new"), ("new", "dangling")] {
        run(&format!("out --stats {stats} --report {report}")).assert_failure(2, "both name");
    }
    let input = std::fs::File::open(env.path("in")).unwrap();
    env.execute(env.create_job_command("sort --stats in - out").stdin(input))
        .assert_failure(2, "which the run reads");
    assert!(env.read_files("") == before);
}

#[test]
fn a_report_can_go_to_standard_output_or_a_device() {
    let env = TestEnvironment::with_input("a\n");
    for path in ["-", "/dev/stdout"] {
        let result = env.run_job(&format!("sort --stats {path} --report /dev/null in"));
        let stats: Value = serde_json::from_str(result.stdout_text()).unwrap();
        assert_eq!(stats["counters"]["bytes_read"], 2);
    }
    assert!(env.run_job("sort --report - in").stdout_text().contains("</html>"));
}

#[test]
fn a_report_that_cannot_be_written_leaves_the_old_one() {
    let env = TestEnvironment::with_input("a\n");
    env.write("report.html", "old");
    let paths = ["report.html", ".report.html.mapwasm/staged"].map(|name| env.path(name));
    let [report, staged] = paths.each_ref().map(|path| path.to_str().unwrap());
    let strace = ["strace", "-f", "-P", report, "-P", staged, "--inject=write:error=ENOSPC"];
    let result = env
        .run_with_new_output(env.create_wrapped_command(&strace, "sort --report report.html in"));
    assert_eq!(result.status, Some(1));
    assert!(result.stderr.contains("but report.html cannot be written"), "{}", result.stderr);
    assert_eq!(env.run_shell("cat report.html"), b"old");
    assert_eq!(env.list_entries(), ["in", "out0", "report.html"]);
}
