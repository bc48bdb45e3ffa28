//! Directory markers, unusual keys, and the `fs` commands that depend on them.

use super::proxy::{Action, Proxy};
use super::requests::*;
use crate::servers::S3;

#[test]
fn rm_with_a_final_slash_deletes_only_the_prefix() {
    let env = S3.create_environment();
    put_object(&env, "prefix/data", "object");
    put_object(&env, "prefix/data/child", "child");
    put_object(&env, "prefix/database", "neighbour");
    env.run_fs("rm -r s3://test/prefix/data/").assert_success();
    assert!(!list_keys(&env, "prefix").contains(&"data/child".to_owned()));
    env.run_fs("rm -r s3://test/prefix/database/").assert_failure(1, "database");
    assert_eq!(get_object(&env, "prefix/data"), "object");
    assert_eq!(get_object(&env, "prefix/database"), "neighbour");

    // Unlike `put_object`, `fs put` sends no content type.
    env.write("in", "kept");
    env.run_fs("put in s3://test/untyped/data").assert_success();
    put_object(&env, "untyped/data/child", "");
    env.run_fs("rm -r s3://test/untyped/data/").assert_success();
    env.run_fs("rm -r s3://test/untyped/data/").assert_failure(1, "does not exist");
    env.run_fs("rm -r -f s3://test/untyped/d*/").assert_success();
    assert_eq!(get_object(&env, "untyped/data"), "kept");
}

#[test]
fn directory_markers_are_neither_inputs_nor_outputs_and_rm_deletes_them() {
    let env = S3.create_environment();
    for marker in ["", "in/", "in/empty/", "in/full/", "out/", "out/_temporary/"] {
        put_object(&env, &format!("markers/{marker}"), "");
    }
    put_object(&env, "markers/in/full/data", "word");
    env.run_job_to("wordcount s3://test/markers/in s3://test/markers/out").assert_success();
    put_object(&env, "markers/out/", "");
    env.run_job_to("wordcount --overwrite s3://test/markers/in s3://test/markers/out")
        .assert_success();
    assert_eq!(env.run_fs("cat s3://test/markers/out").stdout_text(), "word\t1\n");
    env.run_fs("rm -r s3://test/markers").assert_success();
    assert_eq!(list_keys(&env, "markers"), [""; 0]);
    env.run_fs("ls s3://test/markers").assert_failure(1, "does not exist");
}

/// SeaweedFS normalizes `//` in a key, so the proxy adds one to its listings.
#[test]
fn a_key_with_an_empty_segment_fails_only_the_job_that_reads_it() {
    let proxy = Proxy::start(|request| {
        let parameters = Vec::from_iter(request.query.split('&'));
        match (parameters.contains(&"prefix=slashes%2F"), parameters.contains(&"delimiter=%2F")) {
            (true, true) => Action::AddToListing(
                "<CommonPrefixes><Prefix>slashes//</Prefix></CommonPrefixes>".into(),
            ),
            (true, false) => Action::AddToListing(
                "<Contents><Key>slashes//b</Key><Size>1</Size>\
                 <LastModified>2027-01-01T00:00:00.000Z</LastModified></Contents>"
                    .into(),
            ),
            (false, _) => Action::Forward,
        }
    });
    let env = proxy.create_environment();
    put_object(&env, "slashes/a.txt", "word");
    env.run_job_to("wordcount s3://test/slashes/*.txt s3://test/slashes/out").assert_success();
    assert_eq!(get_object(&env, "slashes/out/part-r-00000"), "word\t1\n");
    env.run_job_to("wordcount s3://test/slashes -").assert_failure(1, "the key slashes//b has");
}

#[test]
fn a_key_with_a_control_character_can_be_a_neighbour_and_be_deleted() {
    let env = S3.create_environment();
    put_object(&env, "control/a.txt", "word");
    put_object(&env, "control/b%01c", "other");
    env.run_job_to("wordcount s3://test/control/*.txt s3://test/control/out").assert_success();
    env.run_fs("rm -r s3://test/control").assert_success();
    assert_eq!(list_keys(&env, "control"), [""; 0]);
}

#[test]
fn a_job_writes_into_a_directory_that_mkdir_made() {
    let env = S3.create_environment();
    env.write("in", "word\n");
    env.run_fs("-mkdir -p s3://test/made/day=1").assert_success();
    env.run_fs("-test -d s3://test/made/day=1").assert_success();
    env.run_job_to("wordcount in s3://test/made/day=1/out").assert_success();
    let expected = ["day=1/", "day=1/out/_SUCCESS", "day=1/out/part-r-00000"];
    assert_eq!(list_keys(&env, "made"), expected);
    env.run_fs("-mkdir -p s3://test/made/day=1/out/part-r-00000/below")
        .assert_failure(1, "not a directory");
}

#[test]
fn mv_moves_files_of_any_size_and_directory_markers() {
    let env = S3.create_environment();
    // More than one part of a copy.
    env.write("from/large", Vec::from_iter((0..9_000_000_u32).flat_map(u32::to_le_bytes)));
    env.write("from/sub/a b+é", "small");
    env.write("from/empty", "");
    env.write("from/_SUCCESS", "{}");
    env.run_fs("put from s3://test/moved/from").assert_success();
    put_object(&env, "moved/from/marker/", "");
    env.run_fs("-mv s3://test/moved/from s3://test/moved/to").assert_success();
    env.run_fs("-mv s3://test/moved/to/empty s3://test/moved/empty").assert_success();
    let expected = ["empty", "to/_SUCCESS", "to/large", "to/marker/", "to/sub/a b+é"];
    assert_eq!(list_keys(&env, "moved"), expected);
    env.run_fs("-mv s3://test/moved/empty s3://test/moved/to").assert_success();
    env.run_fs("get s3://test/moved/to to").assert_success();
    assert!(env.read_files("to") == env.read_files("from"));
}

#[test]
fn a_failed_mv_changes_nothing() {
    let proxy = Proxy::start(|request| match request.path.ends_with("/to/b") {
        true if request.method == "PUT" => Action::Fail(403, "AccessDenied"),
        _ => Action::Forward,
    });
    let env = proxy.create_environment();
    put_object(&env, "unmoved/from/a", "1");
    put_object(&env, "unmoved/from/b", "2");
    env.run_fs("-mv s3://test/unmoved/from s3://test/unmoved/to")
        .assert_failure(1, "cannot copy unmoved/from/b: access is denied");
    assert_eq!(list_keys(&env, "unmoved"), ["from/a", "from/b"]);
    assert_eq!(list_uploads(&env, "unmoved"), []);
}

#[test]
fn a_missing_bucket_and_wrong_credentials_are_named() {
    let mut env = S3.create_environment();
    env.run_job("sort s3://absent/in").assert_failure(1, "there is no such bucket");
    env.variables.push(("AWS_SECRET_ACCESS_KEY".into(), "wrong".into()));
    env.run_job("sort s3://test/in").assert_failure(1, "access is denied");
}
