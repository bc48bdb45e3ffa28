//! Commits that meet a fault without losing their lock.

use super::proxy::{Action, Proxy, Request};
use super::requests::*;
use crate::harness::{CommandResult, TestEnvironment, wait_until};
use crate::servers::S3;

/// Writes an output with three parts to `directory/out`, and the input `new`.
fn write_old_output(env: &TestEnvironment, directory: &str) {
    env.write("old", "a\nb\nc\nd\n");
    env.write("new", "w\nx\ny\nz\n");
    env.run_job_to(&format!("sort --reducers 3 old s3://test/{directory}/out")).assert_success();
}

/// Overwrites `directory/out`, and calls `interfere` before the first request that matches.
fn overwrite_with_interference(
    directory: &str,
    predicate: fn(&Request) -> bool,
    interfere: impl FnOnce(),
) -> CommandResult {
    let proxy = Proxy::stall_at(predicate);
    let env = proxy.create_environment();
    env.write("new", "w\nx\ny\nz\n");
    let job =
        env.spawn_job(&format!("sort --reducers 2 --overwrite new s3://test/{directory}/out"));
    wait_until(|| proxy.is_stalled());
    interfere();
    proxy.resume();
    job.wait_with_output().unwrap().into()
}

#[test]
fn overwrite_deletes_no_key_that_it_uploads_and_writes_success_last() {
    write_old_output(&S3.create_environment(), "order");
    let proxy = Proxy::start(|_| Action::Forward);
    let env = proxy.create_environment();
    env.write("new", "x\ny\n");
    env.run_job_to("sort --reducers 2 --overwrite new s3://test/order/out").assert_success();
    let requests = proxy.get_requests();
    let describe_change = |request: &Request| {
        let name = request.path.strip_prefix("/test/order/out/")?;
        let is_change = request.method == "DELETE" || request.is_completion_of(name);
        is_change.then(|| format!("{} {name}", request.method))
    };
    let mut changes = Vec::from_iter(requests.iter().filter_map(describe_change));
    changes[2..4].sort();
    let expected = [
        ["POST _SUCCESS", "DELETE _SUCCESS"].as_slice(),
        &["POST part-r-00000", "POST part-r-00001"],
        &["POST part-r-00002", "DELETE part-r-00002"],
        &["POST _SUCCESS"],
    ];
    assert_eq!(changes, expected.concat());
    env.run_job("sort --reducers 2 new").assert_files(&read_objects(&env, "order/out"));
    assert_eq!(list_keys(&env, "order").len(), 3);
    assert_eq!(list_uploads(&env, "order"), []);
}

#[test]
fn uploads_that_vanish_before_the_commit_fail_it_and_keep_the_old_output() {
    let env = S3.create_environment();
    write_old_output(&env, "vanished");
    let old_files = read_objects(&env, "vanished");
    overwrite_with_interference("vanished", Request::is_lock_write, || {
        abort_uploads(&env, "vanished")
    })
    .assert_failure(1, "was aborted or superseded");
    assert_eq!(read_objects(&env, "vanished"), old_files);
}

#[test]
fn uploads_that_vanish_during_the_commit_fail_it_and_leave_no_partial_output() {
    let env = S3.create_environment();
    let is_completion = |request: &Request| request.is_completion_of("part-r-00001");
    overwrite_with_interference("aborted", is_completion, || {
        let (key, id) = list_uploads(&env, "aborted").into_iter().max().unwrap();
        send_request(&env, &format!("/{key}?uploadId={id}"), "-X DELETE");
    })
    .assert_failure(1, "aborted/out/part-r-00001 was aborted or superseded");
    assert_eq!(list_keys(&env, "aborted"), [""; 0]);
}

#[test]
fn a_part_that_is_replaced_during_the_commit_prevents_success() {
    let env = S3.create_environment();
    let is_verification =
        |request: &Request| request.method == "HEAD" && request.path.contains("/part-r-");
    overwrite_with_interference("replaced", is_verification, || {
        put_object(&env, "replaced/out/part-r-00001", "foreign")
    })
    .assert_failure(1, "part-r-00001 was aborted or superseded");
    assert_eq!(list_keys(&env, "replaced"), ["out/part-r-00001"]);
}

#[test]
fn a_file_that_appears_while_a_run_waits_for_the_lock_is_not_deleted() {
    let env = S3.create_environment();
    write_old_output(&env, "appeared");
    let mut expected = read_objects(&env, "appeared");
    expected.insert("out/notes".into(), "mine".into());
    overwrite_with_interference("appeared", Request::is_lock_write, || {
        put_object(&env, "appeared/out/notes", "mine")
    })
    .assert_failure(1, "another");
    assert_eq!(read_objects(&env, "appeared"), expected);
}

#[test]
fn a_commit_survives_lost_responses() {
    write_old_output(&S3.create_environment(), "retried");
    let mut seen_requests = std::collections::HashSet::new();
    let proxy = Proxy::start(move |Request { method, path, query }| {
        // The upload of a lost initiation cannot be known, so it would stay open.
        let is_first = seen_requests.insert(format!("{method} {path} {query}"));
        if is_first && query != "uploads=" { Action::LoseResponse } else { Action::Forward }
    });
    let env = proxy.create_environment();
    env.write("new", "x\ny\n");
    env.run_job_to("sort --reducers 2 --overwrite new s3://test/retried/out").assert_success();
    let files = read_objects(&S3.create_environment(), "retried/out");
    env.run_job("sort --reducers 2 new").assert_files(&files);
    assert_eq!(
        list_keys(&S3.create_environment(), "retried"),
        ["out/_SUCCESS", "out/part-r-00000", "out/part-r-00001"]
    );
}

#[test]
fn a_commit_works_without_list_parts_and_conditional_deletes() {
    write_old_output(&S3.create_environment(), "limited");
    let mut is_conditional = false;
    let proxy = Proxy::start(move |request| match &*request.method {
        "GET" if request.query.starts_with("uploadId=") => Action::Fail(403, "AccessDenied"),
        // The commit's deletes are sequential here, and each is conditional at first.
        "DELETE" => {
            is_conditional = !is_conditional;
            if is_conditional { Action::Fail(501, "NotImplemented") } else { Action::Forward }
        }
        _ => Action::Forward,
    });
    let env = proxy.create_environment();
    env.write("new", "x\ny\n");
    env.run_job_to("sort --reducers 2 --overwrite new s3://test/limited/out").assert_success();
    assert_eq!(
        list_keys(&env, "limited"),
        ["out/_SUCCESS", "out/part-r-00000", "out/part-r-00001"]
    );
}
