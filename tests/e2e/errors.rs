//! Error messages, and that a failed job leaves no files.

use crate::harness::{CommandResult, TestEnvironment, generate_prose, get_binary_path};

#[test]
fn a_jobs_error_comes_with_the_file_the_line_number_and_the_line() {
    let good = "Hello,World\r\n".repeat(40_000);
    let env = TestEnvironment::with_input(format!("{good}no comma here\n{good}nor here\n"));
    for settings in ["", "--split-size 1000 --threads 4", "--memory 8M --batch-size 10"] {
        let message = "error: expected two fields with a comma between them, as in Hello,World\n  \
            in in, line 40001: no comma here\n";
        assert_eq!(
            env.run_job(&format!("helloworld {settings} in")).assert_failure(1, "comma").stderr,
            message
        );
    }
}

#[test]
fn a_panic_comes_with_the_file_and_the_line() {
    let result = TestEnvironment::with_input("fine\n\nboom\n").run_job("probe -Djob=panic in");
    result
        .assert_failure(1, "error: it went off (panic at ")
        .assert_failure(1, "in in, line 3: boom");
}

#[test]
fn a_combiners_panic_is_not_attributed_to_the_line_that_filled_its_batch() {
    let env = TestEnvironment::with_input(String::from_iter(
        (0..9000).map(|n| format!("{}\n", n.max(1))),
    ));
    env.run_job("probe -Djob=bad-combiner in").assert_failure(1, "in in, from line ");
}

#[test]
fn a_reducers_error_names_the_key() {
    let result = TestEnvironment::with_input("fine\nbad\nalso fine\n")
        .run_job("probe -Djob=panic --reducers 2 in");
    result.assert_failure(1, "this key will not do\n  in the reducer, at the key \"bad\"");
}

#[test]
fn missing_inputs_are_all_named() {
    let env = TestEnvironment::with_input("");
    let result = env.run_job("sort absent");
    assert_eq!(
        result.assert_failure(1, "absent").stderr,
        "error: the input absent does not exist\n"
    );
    env.run_job("sort absent in *.txt")
        .assert_failure(1, "the inputs absent and *.txt do not exist");
    env.run_job("sort").assert_failure(2, "give at least one INPUT");
    env.run_job("teragen -Drows=1 in").assert_failure(2, "give only an OUTPUT");
}

#[test]
fn a_missing_file_system_entry_is_named_with_the_cause() {
    let env = TestEnvironment::new();
    env.run_shell("mkdir in; ln -s absent in/link");
    env.run_job("sort in").assert_failure(1, "in/link").assert_failure(1, "No such file");
    for line in ["build", "new job --lang rust", "fs put \"$0\" copy"] {
        let script = format!(r#"mkdir deleted; cd deleted; rmdir ../deleted; exec "$0" {line}"#);
        let mut command = env.create_command("sh");
        command.args(["-c", &script]).arg(get_binary_path());
        env.execute(&mut command).assert_failure(1, "working directory");
    }
}

#[test]
fn an_existing_output_is_refused_and_kept() {
    let env = TestEnvironment::with_input("a\n");
    env.write("out0/mine", "kept");
    env.run_job("sort in")
        .assert_failure(1, "error: the output out0 already exists; choose another\n");
    assert_eq!(env.read_files("out0")["mine"], b"kept");
}

#[test]
fn a_file_that_is_not_a_job_gets_a_one_line_error() {
    let cases: [(&[u8], _); 5] = [
        (b"some text", "is not a mapwasm job, which is a .wasm file"),
        (b"PK\x03\x04", "is a jar"),
        (b"\0asm\x01\0\0\0", "is a core module, not a component"),
        (b"\0asm\x0d\0\x01\0", "is for another world than mapwasm:job"),
        (b"\0asm\x0d\0\x01\0\xFF", "it is not a valid WebAssembly component"),
    ];
    for (contents, message) in cases {
        let env = TestEnvironment::with_input(contents);
        let result = CommandResult::from(
            env.create_mapwasm_command().args(["run", "in", "in", "out"]).output().unwrap(),
        );
        assert_eq!(
            result.assert_failure(1, message).stderr.lines().count(),
            1,
            "{}",
            result.stderr
        );
        assert_eq!(env.list_entries(), ["in"]);
    }
}

#[test]
fn parameters_are_checked_before_any_work() {
    let env = TestEnvironment::with_input("a\n");
    let listed = "it takes:\n  -D pattern=<Regex>  The regular expression";
    env.run_job("grep in")
        .assert_failure(2, "the job needs -D pattern=VALUE")
        .assert_failure(2, listed);
    env.run_job("grep -D patern=a in")
        .assert_failure(2, "no parameter `patern`")
        .assert_failure(2, listed);
    env.run_job("top-words -D count=ten in").assert_failure(2, "-D count=ten is not a valid usize");
    env.run_job("sort -D count=1 in").assert_failure(2, "it takes none");
    env.run_job("sort -D count in").assert_failure(2, "expected NAME=VALUE");
}

#[test]
fn flags_that_conflict_with_the_job_are_refused() {
    let env = TestEnvironment::with_input("a\n");
    env.run_job("top-words --reducers 2 in").assert_failure(2, "fixes its number of reducers at 1");
    env.run_job("top-words --reducers 1 in").assert_success();
    env.run_job("teragen -Drows=1 --reducers 2").assert_failure(2, "map-only; drop --reducers");
    env.run_job("secondarysort --total-order in").assert_failure(2, "its own partitioner");
    env.run_job("sort --memory 1M in").assert_failure(2, "give at least 8 MiB");
}

#[test]
fn labels_and_side_files_are_checked() {
    let env = TestEnvironment::with_input("");
    env.run_job("join users=in orders=in").assert_failure(2, "add --file PATH#countries");
    env.run_job("join users=in orders=in --file absent#countries")
        .assert_failure(1, "the side file absent");
    env.run_job("join users=in --file in#countries")
        .assert_failure(2, "needs the input orders=PATH");
    env.run_job("join users=in in --file in#countries")
        .assert_failure(2, "write users=PATH or orders=PATH");
}

#[test]
fn a_full_disk_fails_the_job() {
    let env = TestEnvironment::with_input(generate_prose(40_000));
    env.run_job("sort in").assert_success();
    env.run_job_with_ulimit("-f 1000", "sort in")
        .assert_failure(1, "cannot write out1/part-r-00000: File too large");
    env.run_job_with_ulimit("-f 1000", "sort --memory 8M in")
        .assert_failure(1, "cannot write a spill file");
}

#[test]
fn a_counter_that_overflows_is_an_error() {
    let half = 1i64 << 62;
    let env = TestEnvironment::with_input(format!("{half}\n{}\n", half - 1));
    assert_eq!(env.run_job("probe -Djob=count in").get_counter("total"), i64::MAX as u64);
    for lines in [format!("{half}\n").repeat(2), format!("-{half}\n").repeat(3)] {
        env.write("in", lines);
        // In one task, and in the sum of several.
        for flags in ["", "--split-size 20 --threads 3"] {
            env.run_job(&format!("probe -Djob=count {flags} in"))
                .assert_failure(1, "the counter \"total\" overflows");
        }
    }
}

#[test]
fn the_first_bad_record_of_a_shared_stream_is_reported() {
    let chunk = "Hello,World\n".repeat(20_000);
    let env = TestEnvironment::with_input(format!("{chunk}{}", "no comma\n".repeat(100_000)));
    env.run_shell("gzip in");
    for _ in 0..10 {
        env.run_job("helloworld --split-size 1K --threads 4 in.gz")
            .assert_failure(1, "line 20001: no comma");
    }
}

#[test]
fn a_piped_side_file_counts_against_the_spill_limit() {
    let env = TestEnvironment::with_input("a\n");
    let pipeline = ["bash", "-c", "head -c 3M /dev/zero | \"$@\"", "-"];
    let command = env.create_wrapped_command(&pipeline, "sort --file /dev/stdin --max-spill 1M in");
    env.run_with_new_output(command).assert_failure(1, "raise --max-spill");
}
