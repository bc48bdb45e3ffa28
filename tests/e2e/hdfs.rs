//! Behaviour that is particular to HDFS.

use crate::harness::{CommandResult, TestEnvironment, wait_until};
use crate::servers::{HDFS, Server, create_hadoop_environment, run_hadoop_shell};
use std::{io::Write, process::Child};

/// Starts `job`, which reads standard input first, and waits until it stages `directory/out`.
fn spawn_blocked_job(env: &TestEnvironment, job: &str, directory: &str) -> Child {
    let child = env.spawn_job(&format!("{job} {directory}/out"));
    wait_until(|| env.run_fs(&format!("test -e {directory}/.out.mapwasm-*")).status == Some(0));
    child
}

fn finish_job(child: Child) -> CommandResult {
    child.wait_with_output().unwrap().into()
}

fn write_file(path: &str, line: &str) {
    run_hadoop_shell(&format!("write {path} {line} 1"));
    run_hadoop_shell(&format!("close {path}"));
}

#[test]
fn the_path_in_the_default_uri_is_ignored() {
    let uri = HDFS.get_hadoop_property("fs.defaultFS");
    let env = create_hadoop_environment(&[("fs.defaultFS", &format!("{uri}/prefix"))]);
    run_hadoop_shell("-mkdir -p /prefix/unprefixed /unprefixed");
    env.run_fs("rm -r /unprefixed").assert_success();
    run_hadoop_shell("-test -d /prefix/unprefixed");
    env.run_fs("test -e /unprefixed").assert_failure(1, "");
}

#[test]
fn viewfs_lists_each_file_once_and_protects_mount_points() {
    let uri = HDFS.get_hadoop_property("fs.defaultFS");
    let mounted = format!("{uri}/view/mounted");
    let mut properties = vec![
        ("fs.defaultFS", "viewfs:///"),
        ("fs.viewfs.mounttable.default.link./data/mount", &mounted),
    ];
    write_file("/view/mounted/a", "mounted");
    write_file("/view/fallback/data/b", "fallback");
    write_file("/view/fallback/data/mount/c", "shadowed");
    let env = create_hadoop_environment(&properties);
    assert_eq!(env.run_fs("cat /").stdout_text(), "mounted\n");

    let fallback = format!("{uri}/view/fallback");
    properties.push(("fs.viewfs.mounttable.default.linkFallback", &fallback));
    let env = create_hadoop_environment(&properties);
    assert_eq!(env.run_job_to("sort /data -").stdout_text(), "fallback\nmounted\n");
    env.write("in", "new\n");
    for line in [
        "rm -r /data/mount",
        "rm -r --skip-trash /data/mount",
        "rm -r /data",
        "mv /data/mount /moved",
    ] {
        env.run_fs(line).assert_failure(1, "mount point");
    }
    env.run_job_to("sort in /data/mount/out").assert_success();
    assert_eq!(run_hadoop_shell("-cat /view/mounted/out/part-r-00000"), "new\n");

    let output = format!("{mounted}/out");
    properties.push(("fs.viewfs.mounttable.default.link./out", &output));
    let env = create_hadoop_environment(&properties);
    env.write("in", "newer\n");
    env.run_job_to("sort --overwrite in /out").assert_failure(1, "mount point");
    assert_eq!(env.run_fs("cat /data/mount").stdout_text(), "mounted\nnew\n");
}

#[test]
fn rm_uses_the_same_trash_as_hadoop() {
    let uri = HDFS.get_hadoop_property("fs.defaultFS");
    let env = create_hadoop_environment(&[("fs.defaultFS", &uri), ("fs.trash.interval", "60")]);
    let list_trash = |name: &str| {
        run_hadoop_shell(&format!("-ls -C -R .Trash/Current/{name}")).replace(name, "")
    };
    for name in ["theirs", "ours"] {
        write_file(&format!("/trashed-{name}/a/file"), "kept");
    }
    run_hadoop_shell("-D fs.trash.interval=60 -rm -r /trashed-theirs/a");
    env.run_fs("rm -r /trashed-ours/a").assert_success();
    assert_eq!(list_trash("trashed-ours"), list_trash("trashed-theirs"));

    for line in ["-rm /trashed-ours/a", "-rm -skipTrash /trashed-ours/a"] {
        write_file("/trashed-ours/a", "second");
        env.run_fs(line).assert_success();
    }
    assert_eq!(env.run_fs("-text .Trash/Current/trashed-ours").stdout_text(), "kept\nsecond\n");
    env.run_fs("rm -r /user").assert_failure(1, "contains the trash");
    env.run_fs("-rm -r .Trash/Current/trashed-ours").assert_success();
    env.run_fs("-test -e .Trash/Current/trashed-ours").assert_failure(1, "");
}

#[test]
fn the_namenodes_trash_interval_applies_and_namenode_ids_may_have_spaces() {
    let server = Server::start(&["with-hdfs", "--ha", "--trash"]);
    let [active, standby] = ["nn0", "nn1"]
        .map(|id| server.get_hadoop_property(&format!("dfs.namenode.rpc-address.pair.{id}")));
    let env = create_hadoop_environment(&[
        ("fs.defaultFS", "hdfs://pair"),
        ("dfs.ha.namenodes.pair", "nn1, nn2"),
        ("dfs.namenode.rpc-address.pair.nn1", &standby),
        ("dfs.namenode.rpc-address.pair.nn2", &active),
    ]);
    env.write("in", "kept\n");
    env.run_fs("put in /in").assert_success();
    env.run_fs("rm /in").assert_success();
    assert_eq!(env.run_fs("-cat .Trash/Current/in").stdout_text(), "kept\n");
}

#[test]
fn an_output_moved_aside_by_a_killed_run_is_restored() {
    let env = HDFS.create_environment();
    env.write("in", "old\n");
    let staging = "/restored/.out.mapwasm-0123456789abcdef";
    env.run_job_to(&format!("sort in {staging}/replaced")).assert_success();
    write_file(&format!("{staging}/staged/part-r-00000"), "unpublished");
    env.write("in", "new\n");
    env.run_job_to("sort in /restored/out").assert_failure(1, "already exists");
    assert_eq!(env.run_fs("cat /restored/out").stdout_text(), "old\n");

    // A run killed after both renames has no `staged`, and its old output must stay deleted.
    env.run_fs(&format!("rm -r {staging}/staged")).assert_success();
    env.run_fs(&format!("mv /restored/out {staging}/replaced")).assert_success();
    env.run_job_to("sort in /restored/out").assert_success();
    assert_eq!(env.run_fs("ls -C /restored").stdout_text().lines().count(), 1);
}

#[test]
fn concurrent_overwrites_leave_one_whole_output() {
    let env = HDFS.create_environment();
    (0..4).for_each(|run| env.write(&format!("in{run}"), format!("{run}\n")));
    env.run_job_to("sort in0 /overwrites/out").assert_success();
    for _ in 0..4 {
        let runs = [0, 1, 2, 3]
            .map(|run| env.spawn_job(&format!("sort --overwrite in{run} /overwrites/out")));
        let statuses = runs.map(|run| finish_job(run).status);
        let winner: usize = env.run_fs("cat /overwrites/out").stdout_text().trim().parse().unwrap();
        assert_eq!(statuses[winner], Some(0));
    }
}

#[test]
fn a_staged_part_that_vanishes_fails_the_commit() {
    let env = HDFS.create_environment();
    env.write("first", "a\n");
    // Standard input stays open, so the first part is staged long before the commit.
    let child = spawn_blocked_job(&env, "probe -Djob=text first -", "/vanished");
    child.stdin.as_ref().unwrap().write_all(&b"0123456789\n".repeat(3_000_000)).unwrap();
    let part = "/vanished/.out.mapwasm-*/staged/part-m-00000";
    wait_until(|| env.run_fs(&format!("rm {part}")).status == Some(0));
    let result = finish_job(child);
    assert_eq!(result.status, Some(1), "{}", result.stderr);
    assert_eq!(env.run_fs("ls /vanished").stdout_text(), "");
}

#[test]
fn replacing_keeps_the_mode_and_the_acl() {
    let env = HDFS.create_environment();
    env.write("in", "a\n");
    let replace_both = || {
        env.run_job_to("sort --overwrite in /modes/out").assert_success();
        env.run_fs("put -f in /modes/file").assert_success();
    };
    replace_both();
    run_hadoop_shell("-chmod 700 /modes/out");
    run_hadoop_shell("-chmod 600 /modes/file");
    run_hadoop_shell("-chgrp staff /modes/file");
    run_hadoop_shell("-setfacl -m user:reader:r-x /modes/out");
    let expected =
        run_hadoop_shell("-getfacl /modes/out") + &run_hadoop_shell("-getfacl /modes/file");
    replace_both();
    assert_eq!(
        run_hadoop_shell("-getfacl /modes/out") + &run_hadoop_shell("-getfacl /modes/file"),
        expected
    );
}

#[test]
fn an_input_may_only_grow_during_a_run() {
    let env = HDFS.create_environment();
    for (name, commands, is_accepted) in [
        ("rewritten", &["-rm @", "write @ total-98765 1", "close @"][..], false),
        ("truncated", &["-truncate -w 6 @", "write @ 98765 1", "close @"], false),
        ("appended", &["write @ later 1", "close @"], true),
        ("reopened", &["write @ later 1"], true),
    ] {
        let directory = format!("/changing/{name}");
        let input = format!("{directory}/in");
        write_file(&input, "total-12");
        let job = spawn_blocked_job(&env, &format!("sort --threads 1 - {input}"), &directory);
        for command in commands {
            run_hadoop_shell(&command.replace('@', &input));
        }
        let result = finish_job(job);
        if is_accepted {
            result.assert_success();
            assert_eq!(env.run_fs(&format!("cat {directory}/out")).stdout_text(), "total-12\n");
        } else {
            result.assert_failure(1, "changed while it was being read");
        }
    }
}

#[test]
fn a_file_that_is_open_for_writing_has_the_bytes_that_hadoop_reads() {
    let env = HDFS.create_environment();
    for (line_count, total_count) in [(1, 1), (2, 3), (200_000, 200_003)] {
        run_hadoop_shell(&format!("write /open/log 0123456789 {line_count}"));
        let expected = run_hadoop_shell("-cat /open/log");
        assert_eq!(expected.lines().count(), total_count);
        assert!(env.run_fs("cat /open").stdout_text() == expected);
        env.run_fs("get -f /open/log got/").assert_success();
        assert!(env.read_files("got")["log"] == expected.as_bytes());
        let counts = env.run_job_to("wordcount --split-size 300K /open/l* -");
        assert_eq!(counts.stdout_text(), format!("0123456789\t{total_count}\n"));
    }
}
