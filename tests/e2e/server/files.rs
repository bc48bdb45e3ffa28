//! The routes that rename files and create directories.

use super::fixture::TestServer;
use crate::harness::TestEnvironment;

fn rename(client: &TestEnvironment, from: &str, to: &str) -> u16 {
    client.curl(&format!("/v1/rename?from={from}&to={to}"), "-X POST").0
}

fn create_directory(client: &TestEnvironment, path: &str) -> u16 {
    client.curl(&format!("/v1/directory?path={path}"), "-X POST").0
}

#[test]
fn a_rename_moves_a_tree_and_never_replaces_anything() {
    let server = TestServer::start("");
    let alice = server.add_tenant("alice", "");
    assert_eq!([create_directory(&alice, "a/b"), create_directory(&alice, "a/b")], [204, 204]);
    assert_eq!(create_directory(&alice, "in"), 409);
    for (from, to, expected) in [
        ("missing", "new", 404),
        ("in", "missing/new", 404),
        ("in", "a", 409),
        ("a", "in", 409),
        ("a", "a/b/new", 400),
        ("in", "a/b/moved", 204),
        ("a", "c", 204),
    ] {
        assert_eq!(rename(&alice, from, to), expected, "{from} to {to}");
    }
    let listing = server.environment.run_shell("find alice; cat alice/c/b/moved");
    assert_eq!(listing, b"alice\nalice/c\nalice/c/b\nalice/c/b/moved\nb a b\n");
}

#[test]
fn rename_and_create_directory_stay_inside_the_root() {
    let server = TestServer::start("");
    let alice = server.add_tenant("alice", "");
    server.add_tenant("bob", "");
    let files = server.environment.run_shell("ln -s ../bob alice/up; find alice bob");
    for directory in ["../bob", "up", "file:///bob", ".out.mapwasm"] {
        assert_eq!(create_directory(&alice, &format!("{directory}/new")), 400, "{directory}");
        assert_eq!(rename(&alice, "in", &format!("{directory}/new")), 400, "{directory}");
        assert_eq!(rename(&alice, &format!("{directory}/in"), "new"), 400, "{directory}");
    }
    assert_eq!([rename(&alice, "/", "new"), rename(&alice, "in", "/")], [400, 409]);
    assert_eq!(server.environment.run_shell("find alice bob"), files);
}

#[test]
fn directories_count_against_the_quota_and_a_rename_does_not() {
    let server = TestServer::start("");
    // Each entry counts 4 KiB more than its size, so `/in` leaves space for three directories.
    let alice = server.add_tenant("alice", "--stored 17K");
    assert_eq!(create_directory(&alice, "a/b/c/d"), 403);
    assert_eq!(["a/b", "c", "d"].map(|path| create_directory(&alice, path)), [204, 204, 403]);
    assert_eq!(rename(&alice, "in", "a/b/in"), 204);
    assert_eq!(create_directory(&alice, "d"), 403);
}

#[test]
fn a_rename_cannot_nest_directories_beyond_the_maximum_depth() {
    let server = TestServer::start("");
    let alice = server.add_tenant("alice", "");
    let [a, b] = ["a/", "b/"].map(|name| name.repeat(40));
    assert_eq!([create_directory(&alice, &a), create_directory(&alice, &b)], [204, 204]);
    assert_eq!(rename(&alice, "a", &format!("{b}a")), 400);
    assert_eq!(rename(&alice, "a", "b/a"), 204);
    alice.run_fs("put in /copy").assert_success();
}
