//! Jobs that misbehave. Each must fail with its own message, and leave nothing behind.

use crate::harness::{CommandResult, TestEnvironment, get_job_path};
use std::net::TcpListener;
use std::time::UNIX_EPOCH;
use wasmparser::Payload;

fn run_rogue(act: &str) -> CommandResult {
    TestEnvironment::with_input("line\n").run_job(&format!("rogue -Dact={act} in"))
}

macro_rules! failure_tests {
    ($($name:ident: $act:literal => $message:literal,)*) => {$(
        #[test]
        fn $name() {
            run_rogue($act).assert_failure(1, $message);
        }
    )*};
}

failure_tests! {
    spins: "spin --timeout 200ms" => "ran for 200ms without reading or emitting; raise --timeout",
    spins_in_configure: "spin-in-configure --timeout 200ms" => "raise --timeout",
    spins_in_a_reducer: "reducer-spins --timeout 200ms" => "raise --timeout if it is only slow\n  in the reducer",
    sleeps: "sleep --timeout 200ms" => "raise --timeout",
    emits_nothing_forever: "endless-empty-emit --timeout 200ms" => "raise --timeout",
    counts_forever: "endless-counting --timeout 200ms" => "raise --timeout",
    prints_forever: "endless-printing --timeout 200ms" => "raise --timeout",
    exceeds_max_time: "spin --max-time 300ms" => "the run took over 300ms; raise --max-time",
    grows: "grow --memory 64M" => "needs more than the 24 MiB that its instances share; raise --memory",
    recurses: "recurse" => "used up its 1 MiB of stack; raise --max-stack",
    recurses_past_its_own_stack: "recurse --max-stack 16M" => "out of bounds memory access\n    in rogue::recurse",
    leaks_handles: "many-handles" => "holds over 1000 handles; raise --max-handles",
    asks_for_much_randomness: "much-randomness" => "requested len 62914560 exceeds limit 1048576",
    exits: "exit" => "it called exit",
    aborts: "abort" => "the job crashed: wasm trap",
    emits_forever: "endless-emit --max-data 50M --memory 16M" => "produced more than 50 MiB of data; raise --max-data",
    writes_forever: "endless-output --max-data 50M" => "raise --max-data",
    writes_a_named_output_forever: "endless-named --max-data 50M" => "raise --max-data",
    emits_a_huge_batch: "huge-batch --memory 1G" => "more than 128 MiB at once; raise --max-record-size",
    makes_counters: "many-counters" => "over 10000 counters; raise --max-counters",
    uses_a_long_counter_name: "long-counter" => "is over 256 bytes",
    makes_outputs: "many-names --max-named-outputs 100" => "over 100 named outputs; raise --max-named-outputs",
    gives_offsets_past_the_end: "offsets-past-the-end" => "offsets decrease or do not end at the length of its data",
    gives_decreasing_offsets: "decreasing-offsets" => "offsets decrease",
    gives_a_key_without_a_value: "key-without-value" => "last key has no value",
    gives_a_short_key: "short-key" => "a key that does not fit its declared fields",
    gives_a_short_pair: "short-output" => "too short for its declared fields",
    names_a_part_out_of_range: "partition-out-of-range" => "to part 7, but the parts are 0 to 1",
    names_too_few_parts: "too-few-parts" => "passed 0 partition indexes, expected 1",
    emits_before_it_starts: "emit-in-configure" => "before it had started",
    asks_for_values_in_a_mapper: "values-in-a-mapper" => "outside a reducer",
    asks_for_values_past_the_end: "reducer-is-greedy" => "no group was continued",
    plans_no_stage: "no-stages" => "from 1 to 100 stages",
    plans_a_billion_reducers: "a-billion-reducers" => "from 1 to 100000 reducers",
    plans_a_group_longer_than_its_key: "too-many-group-fields" => "more fields than its key",
    traverses_out_of_the_output: "name -Dtarget=a/../../escaped" => "a name cannot have a path component that is empty or starts with `.`",
    names_an_absolute_path: "name -Dtarget=/escaped" => "a name cannot have a path component that is empty",
    names_a_drive: "name -Dtarget=C:escaped" => "a name cannot hold",
    names_an_output_like_a_part: "name -Dtarget=PART" => "a name cannot be `part`",
    lists_the_root: "list-root" => "it was refused",
    listens: "listen" => "it was refused",
    looks_up_a_name: "look-up" => "it was refused",
    looks_for_an_environment: "environment" => "it found 0 entries",
    is_too_large: "none --max-job-size 1K" => "is over 1 KiB; raise --max-job-size",
}

#[test]
fn accesses_a_file() {
    let env = TestEnvironment::with_input("secret\n");
    for act in ["read-file", "write-file", "side-file"] {
        for path in [env.path("in"), "in".into()] {
            env.run_job(&format!("rogue -Dact={act} -Dtarget={} in", path.display()))
                .assert_failure(1, "it was refused");
        }
    }
    assert_eq!(env.run_shell("cat in"), b"secret\n");
}

#[test]
fn connects_to_a_listener() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    run_rogue(&format!("connect -Dtarget={}", listener.local_addr().unwrap()))
        .assert_failure(1, "it was refused");
    listener.set_nonblocking(true).unwrap();
    assert_eq!(listener.accept().unwrap_err().kind(), std::io::ErrorKind::WouldBlock);
}

#[test]
fn sends_terminal_escapes() {
    let result = run_rogue("escapes");
    result.assert_failure(1, "\\u{1b}]0;title\\u{7}\nerror: \\u{1b}[2J\\u{202e}");
    assert!(result.stderr.is_ascii() && !result.stderr.contains(['\x1b', '\x07']));
}

#[test]
fn fails_with_a_long_message_and_an_invalid_index() {
    assert!(
        run_rogue("long-message").assert_failure(1, "nono\n  in in, line 1").stderr.len() < 5000
    );
}

#[test]
fn emits_random_batches() {
    let env = TestEnvironment::with_input("line\n");
    let runs = Vec::from_iter(
        (0..400).map(|seed| env.run_job(&format!("rogue -Dact=fuzz -Dtarget={seed} in"))),
    );
    let (passed, failed): (Vec<_>, Vec<_>) =
        runs.iter().partition(|result| result.status == Some(0));
    assert!(passed.len() > 40 && failed.len() > 40);
    failed.iter().for_each(|result| _ = result.assert_failure(1, "error: the job "));
}

/// Runs a good job that also instantiates a core module.
fn run_with_module(module: &str, flags: &str) -> CommandResult {
    const COMPONENT_SECTION: u8 = 4;
    const INSTANCE_SECTION: u8 = 5;
    let mut wasm = std::fs::read(get_job_path("sort")).unwrap();
    // The nested components of the job itself, not those inside them.
    let (mut depth, mut components) = (0, 0);
    for payload in wasmparser::Parser::new(0).parse_all(&wasm) {
        match payload.unwrap() {
            Payload::Version { .. } => depth += 1,
            Payload::End(_) => depth -= 1,
            Payload::ComponentSection { .. } if depth == 1 => components += 1,
            _ => {}
        }
    }
    let nested = wat::parse_str(format!(
        "(component (core module $m {module}) (core instance (instantiate $m)))"
    ))
    .unwrap();
    wasm.extend([COMPONENT_SECTION, nested.len() as u8 | 0x80, (nested.len() >> 7) as u8]);
    wasm.extend(nested.into_iter().chain([INSTANCE_SECTION, 4, 1, 0, components, 0]));
    let env = TestEnvironment::with_input(wasm);
    let mut command = env.create_mapwasm_command();
    command.args(["run", "in", "in"]).args(flags.split_whitespace());
    env.run_with_new_output(command)
}

#[test]
fn spins_while_it_is_instantiated() {
    run_with_module("(func $spin (loop br 0)) (start $spin)", "--timeout 200ms")
        .assert_failure(1, "raise --timeout");
}

#[test]
fn declares_many_memories_or_large_tables() {
    run_with_module(&"(memory 1)".repeat(50), "").assert_failure(1, "memory count too high");
    run_with_module(&"(memory 100)".repeat(5), "--memory 64M").assert_failure(1, "raise --memory");
    run_with_module(&"(table 1000000 funcref)".repeat(5), "--memory 64M")
        .assert_failure(1, "raise --memory");
}

fn create_environment_with_cache() -> TestEnvironment {
    let mut env = TestEnvironment::with_input("a\n");
    env.run_shell("mkdir -m 700 cache");
    env.variables.push(("XDG_CACHE_HOME".into(), env.path("cache").display().to_string()));
    env
}

#[test]
fn exceeds_the_compile_limits() {
    let env = create_environment_with_cache();
    env.run_job("grep --max-compile-time 1ms in")
        .assert_failure(1, "it took over 1ms; raise --max-compile-time");
    env.run_job("grep --max-compile-memory 4M in")
        .assert_failure(1, "its limit of 4 MiB; raise --max-compile-memory");
}

#[test]
fn native_code_comes_only_from_an_intact_and_private_cache() {
    let env = create_environment_with_cache();
    let is_cached = || env.run_job("sort --max-compile-time 1ns in").status == Some(0);
    env.run_job("sort in").assert_success();
    assert!(is_cached());

    env.run_shell("head -c -4 cache/mapwasm/compiled/* > native.wasm");
    CommandResult::from(
        env.create_mapwasm_command().args(["run", "native.wasm", "in", "out"]).output().unwrap(),
    )
    .assert_failure(1, "not a mapwasm job");
    env.run_shell("chmod o+w cache/mapwasm");
    assert!(!is_cached());
    assert!(env.run_job("sort in").assert_success().stderr.contains("other users can write"));
    env.run_shell("chmod o-w cache/mapwasm; echo damage | dd of=$(echo cache/mapwasm/compiled/*) seek=9 conv=notrunc");
    assert!(!is_cached());
    assert_eq!(env.run_job("sort in").output_text(), "a\n");
}

#[test]
fn the_wall_clock_is_fixed_and_the_monotonic_clock_counts_readings() {
    let env = TestEnvironment::with_input("line\n".repeat(1000));
    let get_time = || UNIX_EPOCH.elapsed().unwrap().as_nanos();
    let start_time = get_time();
    let output = env.run_job("probe -Djob=clocks --split-size 100 in").output_text();
    let first_line = output.lines().next().unwrap();
    assert_eq!(output, format!("{first_line}\n").repeat(1000));
    let (wall_time, sleep_time) = first_line.split_once('\t').unwrap();
    assert!((start_time..get_time()).contains(&wall_time.parse().unwrap()));
    assert_eq!(sleep_time, "1000");
}
