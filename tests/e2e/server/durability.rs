use super::fixture::{TestServer, spawn_server};
use crate::harness::{
    CommandResult, TestEnvironment, get_job_path, get_repository_path, wait_until,
};
use serde_json::Value;
use std::fs;

/// The component of the unfinished jobs in `tests/states/schema-1.sql`.
const GREP_DIGEST: &str = "fd6274b2fbf130635f99c4ffa8a630e5ccc490c5ac91d53507d393f3df1b7cc9";

fn has_exited(env: &TestEnvironment, process: &str) -> bool {
    env.run_shell(&format!("grep -s '^State:.[^Z]' /proc/{process}/status || true")).is_empty()
}

#[test]
fn after_a_kill_no_job_is_lost_and_no_worker_is_left() {
    let mut server = TestServer::start("");
    let alice = server.add_tenant("alice", "");
    alice.start_endless_job(1, "");
    let (worker, attached) =
        (server.list_worker_pids().pop().unwrap(), alice.spawn_submit("wordcount /in /out"));
    alice.wait_for_status(2, "queued");
    server.restart();
    wait_until(|| has_exited(&alice, &worker) && alice.get_job(1)["attempts"] == 2);
    alice.run_cli("kill 1").assert_success();
    CommandResult::from(attached.wait_with_output().unwrap()).assert_success();
    assert_eq!(alice.run_fs("cat /out").stdout_text(), "a\t1\nb\t2\n");
    server
        .environment
        .run_cli("serve --state state --listen 127.0.0.1:0")
        .assert_failure(1, "another server is using");
}

/// strace holds a worker in the rename that commits, and then the server and the worker are killed.
#[test]
fn an_output_is_committed_once_after_a_crash_before_or_after_the_rename() {
    for (side, attempts) in [("enter", 2), ("exit", 1)] {
        let mut server = TestServer::start("");
        let alice = server.add_tenant("alice", "");
        let server_pid = server.process.id().to_string();
        let root = server.environment.path("alice").display().to_string();
        let hold = format!("--inject=renameat:delay_{side}=100s");
        let mut tracer = alice
            .create_command("strace")
            .args([
                "-fqq",
                "-o",
                "trace",
                "--trace=renameat",
                "-P",
                &root,
                &hold,
                "-p",
                &server_pid,
            ])
            .spawn()
            .unwrap();
        wait_until(|| {
            alice
                .run_shell(&format!(
                    "grep -l 'TracerPid:.0' /proc/{server_pid}/task/*/status || true"
                ))
                .is_empty()
        });
        alice.submit("wordcount /in /out --detach").assert_success();
        wait_until(|| {
            alice.run_shell("cat trace").ends_with(if side == "enter" {
                b"\"out\""
            } else {
                b"YED)\n"
            })
        });
        assert_eq!(server.environment.path("alice/out").exists(), side == "exit");
        alice.run_shell(&format!("kill -KILL {server_pid} {}", server.list_worker_pids()[0]));
        tracer.kill().and_then(|()| tracer.wait()).unwrap();
        server.restart();
        alice.wait_for_status(1, "succeeded");
        assert_eq!(
            (&alice.get_job(1)["attempts"], &alice.get_job(1)["stats"]["counters"]["map_output"]),
            (&attempts.into(), &3.into())
        );
        assert_eq!(
            server.environment.run_shell("ls -A alice; cat alice/out/*"),
            b"in\nout\na\t1\nb\t2\n"
        );
    }
}

#[test]
fn a_signal_stops_the_server_and_requeues_its_jobs() {
    let mut server = TestServer::start("");
    let alice = server.add_tenant("alice", "");
    alice.start_endless_job(1, "");
    alice.run_shell(&format!("kill -TERM {}", server.process.id()));
    assert!(server.process.wait().unwrap().success());
    assert_eq!(server.environment.run_shell("ls -A alice"), b"in\n");
    (server.process, _) =
        spawn_server(&server.environment, &format!("--listen {}", server.address()));
    wait_until(|| alice.get_job(1)["attempts"] == 2);
}

#[test]
fn old_jobs_logs_and_components_expire_but_not_those_in_use() {
    let server = TestServer::start("--keep 2s");
    let alice = server.add_tenant("alice", "");
    alice.submit("probe -Djob=print-lines /in /out").assert_success();
    alice.start_endless_job(2, "");
    wait_until(|| {
        server.environment.run_shell("cd state/tenants/alice; ls logs; ls components | wc -l")
            == b"2\n1\n"
    });
    alice.run_cli("logs 1").assert_failure(1, "it may have expired");
    assert_eq!(alice.get_job(2)["status"], "running");
    assert_eq!(alice.run_fs("cat /out").stdout_text(), "b a b\n");
}

fn execute_sql(environment: &TestEnvironment, sql: &str) {
    environment.write("script.sql", sql);
    environment.run_shell(
        r#"python3 -c 'import sqlite3, sys
sqlite3.connect("state/state.sqlite").executescript(sys.stdin.read())' < script.sql"#,
    );
}

/// Returns the strings in `dump` that are JSON objects and start with `prefix`.
fn find_json_values(dump: &str, prefix: &str) -> Vec<Value> {
    let strings = dump.split('\'').filter(|string| string.starts_with(prefix));
    strings.map(|string| serde_json::from_str(string).unwrap()).collect()
}

/// Asserts that `actual` has every field of `expected`, at any depth. It may have more.
#[track_caller]
fn assert_includes(actual: &Value, expected: &Value) {
    match expected {
        Value::Object(fields) => {
            fields.iter().for_each(|(name, it)| assert_includes(&actual[name], it))
        }
        Value::Array(items) => {
            items.iter().enumerate().for_each(|(index, it)| assert_includes(&actual[index], it))
        }
        // Parsing and printing a float may change its last digit.
        Value::Number(number) => assert!(
            (actual.as_f64().unwrap() - number.as_f64().unwrap()).abs() < 1e-9,
            "{actual} is not {number}"
        ),
        _ => assert_eq!(actual, expected),
    }
}

/// The dump is from a server of commit 2cd8715 that was killed while job 5 ran and job 6 was queued.
#[test]
fn a_state_of_schema_1_opens_with_all_quotas_and_jobs() {
    let dump = fs::read_to_string(get_repository_path().join("tests/states/schema-1.sql")).unwrap();
    let environment = TestEnvironment::new();
    environment.run_shell("mkdir -p state/tenants/{alice,bob}/{components,logs,compiled} bob");
    environment.write("alice/in", "b a b\n");
    environment.write(
        &format!("state/tenants/alice/components/{GREP_DIGEST}"),
        fs::read(get_job_path("grep")).unwrap(),
    );
    execute_sql(&environment, &dump.replace("/data/", &environment.path("").display().to_string()));
    let server = TestServer::start_in(environment, "--keep 100y");
    let alice = server.create_client("mw_example");

    let tenants = server.run_tenant_command("list");
    let quotas = "memory 1 GiB, threads 3, spill 7 GiB, run time 2h, stored 9 GiB, queued 11, upload 5 GiB, rate 321, weight 4";
    assert!(tenants.stdout_text().contains(&format!("/alice\t{quotas}\nbob (revoked)\t")));

    assert_includes(&alice.get_job(1)["stats"], &find_json_values(&dump, r#"{"seconds":"#)[0]);
    assert!(alice.run_cli("logs 1").stdout_text().contains("Map output records=3001\n"));
    alice.run_cli("logs 2 --follow").assert_failure(1, "expected two fields");
    alice.run_cli("logs 3 --follow").assert_failure(2, "the job needs -D pattern=VALUE");
    assert_eq!(alice.get_job(4)["status"], "killed");

    alice.run_cli("logs 5 --follow").assert_success();
    assert_eq!(alice.get_job(5)["attempts"], 2);
    assert_eq!(alice.run_fs("cat /running").stdout_text(), "1\ta\n");
    alice.run_cli("logs 6 --follow").assert_success();
    assert_eq!(alice.run_fs("cat /queued").stdout_text(), "2,b\n1,a\n");
    assert_eq!(alice.submit("sort /in /sorted --detach").stdout_text(), "7\n");
}

#[test]
fn a_state_of_a_later_schema_is_refused() {
    let environment = TestEnvironment::new();
    environment.run_cli("tenant add alice --root alice --state state").assert_success();
    execute_sql(&environment, "PRAGMA user_version = 99");
    environment
        .run_cli("tenant list --state state")
        .assert_failure(1, "its schema is version 99, from a later mapwasm");
}

#[test]
fn jobs_with_the_same_output_run_sequentially() {
    let server = TestServer::start("");
    let alice = server.add_tenant("alice", "--threads 4");
    alice.start_endless_job(1, "--threads 1");
    alice.submit("sort /in endless1/. --threads 1 --detach").assert_success();
    assert_eq!(alice.curl("/v1/jobs/2?wait=500", "").1.matches(r#""status":"queued""#).count(), 1);
    alice.run_cli("kill 1").assert_success();
    alice.wait_for_status(2, "succeeded");
}
