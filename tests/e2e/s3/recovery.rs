//! Runs that stall or die while they hold the lock. Each case waits ten seconds for the lease to
//! expire, so they all run concurrently in one test.

use super::proxy::{Action, Proxy, Request};
use super::requests::*;
use crate::harness::{CommandResult, Files, TestEnvironment, wait_until};
use crate::servers::S3;
use std::thread;

/// The new output has fewer parts, so that an overwrite both replaces and deletes files.
const OLD_JOB: &str = "sort --reducers 3 old";
const NEW_JOB: &str = "sort --reducers 2 new";

/// The request at which a run stalls.
struct Stall {
    overwrites: bool,
    is_match: fn(&Request) -> bool,
    /// How many matching requests pass first.
    skip_count: usize,
}

const STALLS: [Stall; 8] = [
    Stall { overwrites: false, is_match: |it| it.is_completion_of("00001"), skip_count: 0 },
    Stall { overwrites: false, is_match: |it| it.is_completion_of("_SUCCESS"), skip_count: 0 },
    // The first completion is the tombstone's.
    Stall { overwrites: true, is_match: |it| it.is_completion_of("_SUCCESS"), skip_count: 0 },
    Stall { overwrites: true, is_match: |it| it.is_completion_of("_SUCCESS"), skip_count: 1 },
    Stall { overwrites: true, is_match: |it| it.is_completion_of("00001"), skip_count: 0 },
    // The old `_SUCCESS`, the old third part, and the lock.
    Stall { overwrites: true, is_match: |it| it.method == "DELETE", skip_count: 0 },
    Stall { overwrites: true, is_match: |it| it.method == "DELETE", skip_count: 1 },
    Stall { overwrites: true, is_match: |it| it.method == "DELETE", skip_count: 2 },
];

struct Outputs {
    old: Files,
    new: Files,
}

fn add_inputs(env: TestEnvironment) -> TestEnvironment {
    env.write("old", "a\nb\nc\nd\n");
    env.write("new", "w\nx\ny\nz\n");
    env
}

fn format_command(job: &str, directory: &str) -> String {
    format!("{job} s3://test/{directory}/out")
}

fn format_overwrite(job: &str, directory: &str) -> String {
    format_command(&format!("{job} --overwrite"), directory)
}

fn read_output(env: &TestEnvironment, directory: &str) -> Files {
    read_objects(env, &format!("{directory}/out"))
}

#[test]
fn a_stalled_or_dead_run_damages_no_output() {
    let env = add_inputs(S3.create_environment());
    let outputs = &Outputs {
        old: env.run_job(OLD_JOB).files().clone(),
        new: env.run_job(NEW_JOB).files().clone(),
    };
    thread::scope(|scope| {
        for (index, stall) in STALLS.into_iter().enumerate() {
            scope.spawn(move || check_stall(outputs, &format!("stalled-{index}"), stall));
        }
        scope.spawn(|| check_failed_request(outputs));
        scope.spawn(|| check_expired_uploads(outputs));
        scope.spawn(check_foreign_files);
        scope.spawn(check_lock_without_manifest);
        scope.spawn(check_input_with_many_directories);
    });
}

/// Delays one request of a commit until other runs have recovered from it and replaced its output.
fn check_stall(outputs: &Outputs, directory: &str, stall: Stall) {
    let Stall { overwrites, is_match, skip_count } = stall;
    let env = add_inputs(S3.create_environment());
    if overwrites {
        env.run_job_to(&format_command(OLD_JOB, directory)).assert_success();
    }
    let mut match_indices = 0..;
    let proxy = Proxy::stall_at(move |request| {
        is_match(request) && match_indices.next() == Some(skip_count)
    });
    let stalled_env = add_inputs(proxy.create_environment());
    let stalled_run = stalled_env.spawn_job(&format_overwrite(NEW_JOB, directory));
    wait_until(|| proxy.is_stalled());

    let input_result = env.run_job_to(&format!("sort s3://test/{directory}/out -"));
    let has_published = input_result.stdout == b"w\nx\ny\nz\n";
    assert!(
        has_published
            || input_result.stdout == b"a\nb\nc\nd\n"
            || input_result.stderr.contains("may be incomplete")
            || !overwrites && input_result.stderr.contains("does not exist"),
        "{directory}: {}",
        input_result.stderr
    );

    // Without --overwrite, this run recovers, and then succeeds only if there is no output.
    let result = env.run_job_to(&format_command(NEW_JOB, directory));
    if overwrites || result.status != Some(0) {
        result.assert_failure(1, "already exists");
    }
    let files = read_output(&env, directory);
    assert!(files == outputs.new || overwrites && files == outputs.old, "{directory}: {files:?}");

    // The same bytes as before, so an ETag cannot tell these files from the ones being replaced.
    env.run_job_to(&format_overwrite(OLD_JOB, directory)).assert_success();
    assert_eq!(list_keys(&env, directory).len(), outputs.old.len(), "{directory}");
    proxy.resume();
    let result = CommandResult::from(stalled_run.wait_with_output().unwrap());
    assert_eq!(read_output(&env, directory), outputs.old, "{directory}");
    assert!(result.status == Some(1) || has_published, "{directory}: {}", result.stderr);
}

/// Runs `command`, whose completion of the second part is denied, which leaves the lock behind.
fn interrupt_commit(command: &str) {
    let proxy = Proxy::start(|request| match request.is_completion_of("part-r-00001") {
        true => Action::Fail(403, "AccessDenied"),
        false => Action::Forward,
    });
    add_inputs(proxy.create_environment())
        .run_job_to(command)
        .assert_failure(1, "the commit is unfinished")
        .assert_failure(1, "access is denied");
}

fn interrupt_overwrite(directory: &str) -> TestEnvironment {
    let env = add_inputs(S3.create_environment());
    env.run_job_to(&format_command(OLD_JOB, directory)).assert_success();
    interrupt_commit(&format_overwrite(NEW_JOB, directory));
    env
}

fn check_failed_request(outputs: &Outputs) {
    let env = interrupt_overwrite("unfinished");
    for input in ["unfinished", "unfinished/out", "unfinished/*/part-r-00000"] {
        env.run_job_to(&format!("sort s3://test/{input} -"))
            .assert_failure(1, "/unfinished/out may be incomplete");
    }
    env.run_job_to(&format_command(OLD_JOB, "unfinished")).assert_failure(1, "already exists");
    assert_eq!(read_output(&env, "unfinished"), outputs.new);
    assert_eq!(list_keys(&env, "unfinished").len(), outputs.new.len());
    assert_eq!(list_uploads(&env, "unfinished"), []);
}

fn check_expired_uploads(outputs: &Outputs) {
    let env = interrupt_overwrite("expired");
    abort_uploads(&env, "expired");
    env.run_job_to(&format_overwrite(NEW_JOB, "expired")).assert_success();
    assert_eq!(read_output(&env, "expired"), outputs.new);
}

fn check_foreign_files() {
    let env = add_inputs(S3.create_environment());
    interrupt_commit(&format_command(NEW_JOB, "stale-lock"));
    let names = ["notes", "part-r-00001", "part-r-00009"];
    names.iter().for_each(|name| put_object(&env, &format!("stale-lock/out/{name}"), "mine"));
    env.run_job_to(&format_command(NEW_JOB, "stale-lock")).assert_failure(1, "already exists");
    let expected = Files::from(names.map(|name| (format!("out/{name}"), "mine".into())));
    assert_eq!(read_objects(&env, "stale-lock"), expected);
}

/// Recreates what release 2cd8715 leaves when it dies after publishing two of its three parts.
fn check_lock_without_manifest() {
    let env = add_inputs(S3.create_environment());
    env.run_job_to(&format_command("sort --reducers 1 old", "legacy")).assert_success();
    send_request(&env, "/legacy/out/_SUCCESS", "-X DELETE");
    put_object(&env, "legacy/out/part-r-00001", "");
    put_object(&env, "legacy/out/part-r-00002", "mine");
    put_object(&env, "legacy/out/notes", "mine");
    for (index, is_completed) in [(0, true), (2, false)] {
        let key = format!("legacy/out/part-r-0000{index}");
        let response = send_request(&env, &format!("/{key}?uploads="), "-X POST");
        let id = find_elements(&response, "UploadId").remove(0);
        send_request(&env, &format!("/{key}?partNumber=1&uploadId={id}"), "-T old");
        if is_completed {
            send_request(&env, &format!("/{key}?uploadId={id}"), "-X DELETE");
        }
        put_object(
            &env,
            &format!("legacy/.out.mapwasm-upload-{index:016x}"),
            &format!("{key}\n{id}"),
        );
    }
    put_object(&env, "legacy/.out.mapwasm-lock", "success-0123456789abcdef");

    env.run_job_to("sort s3://test/legacy/out -").assert_failure(1, "may be incomplete");
    env.run_job_to(&format_command(NEW_JOB, "legacy")).assert_failure(1, "already exists");
    assert_eq!(list_keys(&env, "legacy"), ["out/notes", "out/part-r-00002"]);
    assert_eq!(list_uploads(&env, "legacy"), []);
}

fn check_input_with_many_directories() {
    let env = S3.create_environment();
    (0..100).for_each(|day| env.write(&format!("in/{day}/data"), "word\n"));
    env.run_fs("put in s3://test/days").assert_success();
    let is_lock_read = |request: &Request| request.path.ends_with(".mapwasm-lock");
    // The policy hides the bucket's root, which would hold the input's own lock.
    let proxy = Proxy::start(move |request| match is_lock_read(request) {
        true if !request.path.starts_with("/test/days/") => Action::Fail(403, "AccessDenied"),
        _ => Action::Forward,
    });
    let reader_env = proxy.create_environment();
    assert_eq!(reader_env.run_job_to("wordcount s3://test/days -").stdout_text(), "word\t100\n");
    assert_eq!(proxy.get_requests().into_iter().filter(is_lock_read).count(), 1);

    interrupt_overwrite("days/last");
    reader_env
        .run_job_to("wordcount s3://test/days -")
        .assert_failure(1, "/days/last/out may be incomplete");
}
