//! What a commit replaces, and what it refuses to.

use crate::harness::{CommandResult, TestEnvironment, wait_until};
use crate::servers::{HDFS, S3};
use std::{io::Write, process::Child};

const SPARK_JOB: &str = "3f2a9c1e-7b4d-4e8a-9c21-0d5e6f7a8b9c";
const OTHER_SPARK_JOB: &str = "00000000-7b4d-4e8a-9c21-0d5e6f7a8b9c";

/// Returns an environment in which a job has written `out`, with two parts.
fn create_output() -> TestEnvironment {
    let env = TestEnvironment::with_input("old\n");
    env.run_job_to("sort --reducers 2 in out").assert_success();
    env.write("in", "new\n");
    env
}

/// Returns an environment whose `out` has `_SUCCESS` and the files `names`.
fn create_foreign_output(names: &str) -> TestEnvironment {
    let env = TestEnvironment::with_input("new\n");
    names.split_whitespace().for_each(|name| env.write(&format!("out/{name}"), "old\n"));
    env.write("out/_SUCCESS", r#"{"committer": "magic"}"#);
    env
}

#[track_caller]
fn assert_overwritten(env: &TestEnvironment, output: &str) {
    env.run_job_to(&format!("sort --overwrite in {output}")).assert_success();
    let files = env.read_files(output);
    assert_eq!(Vec::from_iter(files.keys()), ["_SUCCESS", "part-r-00000"]);
    assert_eq!(files["part-r-00000"], b"new\n");
}

#[track_caller]
fn assert_refused(env: &TestEnvironment, message: &str) {
    let before = env.read_files("out");
    env.run_job_to("sort --overwrite in out").assert_failure(1, message);
    assert_eq!(env.read_files("out"), before);
}

fn run_stat(env: &TestEnvironment, arguments: &str) -> String {
    String::from_utf8(env.run_shell(&format!("stat -c {arguments} | xargs"))).unwrap().trim().into()
}

/// Starts a job that reads standard input, and waits until its staging directory has `entry`.
fn spawn_until_staged(env: &TestEnvironment, line: &str, entry: &str) -> Child {
    let child = env.spawn_job(line);
    wait_until(|| env.path(".out.mapwasm").join(entry).exists());
    child
}

#[test]
fn overwrite_refuses_and_names_whatever_the_job_did_not_write() {
    for (script, message) in [
        ("touch report-20270106.xlsx", "no job wrote out/report-20270106.xlsx"),
        ("cp -p part-r-00000 part-r-00000.bak", "no job wrote out/part-r-00000.bak"),
        ("mkdir .git; touch .git/HEAD", "no job wrote out/.git"),
        ("touch _notes.txt", "no job wrote out/_notes.txt"),
        ("touch .notes.crc", "no job wrote out/.notes.crc"),
        ("mkdir empty", "no job wrote out/empty"),
        ("mkdir _old; cp -p part-* _old", "no job wrote out/_old"),
        ("ln -s ../in part-r-00002", "no job wrote out/part-r-00002"),
        ("ln -s absent part-r-00002", "no job wrote out/part-r-00002"),
        ("mkfifo part-r-00002", "no job wrote out/part-r-00002"),
        ("mkdir a; cp -p part-* _SUCCESS a", "out/a is another job's output"),
        ("cp -p part-r-00000 part-m-00000", "both out/part-m-00000 and out/part-r-00000"),
        ("cp -p part-r-00000 part-00000", "both out/part-00000 and out/part-r-00000"),
        ("gzip -k part-r-00000", "both out/part-r-00000 and out/part-r-00000.gz"),
        ("cp part-r-00000 part-r-00002", "out/part-r-00002 was written after"),
        ("mkdir backup; cp part-r-00000 backup", "out/backup/part-r-00000 was written after"),
        ("echo edited >> part-r-00001", "out/part-r-00001 was written after"),
    ] {
        let env = create_output();
        // The sleep lets a coarse file system clock advance.
        env.run_shell(&format!("cd out; sleep 0.02; {script}"));
        assert_refused(&env, message);
    }
}

#[test]
fn overwrite_checks_again_before_it_commits() {
    let env = create_output();
    let mut child = env.spawn_job("probe -Djob=text --overwrite - out");
    // The write exceeds the pipe's capacity, so it returns only after the first check.
    child.stdin.as_mut().unwrap().write_all(&b"line\n".repeat(100_000)).unwrap();
    env.write("out/notes", "");
    CommandResult::from(child.wait_with_output().unwrap()).assert_failure(1, "wrote out/notes");
    assert_eq!(env.read_files("out").len(), 4);
}

#[test]
fn overwrite_replaces_the_outputs_of_hadoop_and_spark() {
    for names in [
        "part-r-00000 .part-r-00000.crc ._SUCCESS.crc _partition.lst ._partition.lst.crc",
        "part-00000.deflate errors-m-00003 errors-r-00000 _logs/history/job_1_0001_conf.xml",
        "part-r-00000.snappy.parquet _metadata _common_metadata 2027/01/part-r-00000",
        &format!("a=1/part-00000-{SPARK_JOB}.c000.csv a=2/part-00001-{SPARK_JOB}.c000.csv"),
    ] {
        assert_overwritten(&create_foreign_output(names), "out");
    }
    let appended = format!("part-00000-{SPARK_JOB}-c000.csv part-00000-{OTHER_SPARK_JOB}-c000.csv");
    assert_refused(&create_foreign_output(&appended), "one job did not write both");
}

#[test]
fn overwrite_replaces_named_outputs_and_copies_of_an_output() {
    let env = TestEnvironment::with_input("new\n");
    env.write("names", "a\nb/part\nb/c.d/e-20270106.txt\n");
    env.run_job_to("probe -Djob=named --compress gzip names out").assert_success();
    env.run_shell(
        "cp -r out copy; cp -a out archive; cp -r out slow; cp -r out stale
         touch -d '1 minute ago' slow/_SUCCESS; touch -d yesterday stale/_SUCCESS",
    );
    env.run_fs("get out fetched").assert_success();
    for output in ["out", "copy", "archive", "slow", "fetched"] {
        assert_overwritten(&env, output);
    }
    env.run_job_to("sort --overwrite in stale").assert_failure(1, "was written after");
}

#[test]
fn overwrite_has_the_same_rules_on_hdfs_and_s3() {
    for (server, root) in [(&HDFS, "hdfs:///foreign"), (&S3, "s3://test/foreign")] {
        let env = server.create_environment();
        env.write("in", "a/b\n");
        let run_job = || env.run_job_to(&format!("probe -Djob=named --overwrite in {root}/out"));
        run_job().assert_success();
        for (path, entry) in [
            ("_notes.txt", "_notes.txt"),
            (".git/HEAD", ".git"),
            ("a/b-m-00000.bak", "a/b-m-00000.bak"),
            ("nested/_SUCCESS", "nested"),
            ("part-r-00000", "part-r-00000"),
        ] {
            env.run_fs(&format!("put in {root}/out/{path}")).assert_success();
            run_job().assert_failure(1, &format!("/foreign/out/{entry}"));
            env.run_fs(&format!("rm -r {root}/out/{entry}")).assert_success();
        }
        run_job().assert_success();
    }
}

#[test]
fn an_input_without_data_files_does_not_replace_an_output() {
    let env = create_output();
    env.write("pending/_SUCCESS", "");
    let before = env.read_files("out");
    env.run_job_to("sort --overwrite pending out")
        .assert_failure(1, "the input pending has no data files, so out is not overwritten");
    env.run_job_to("join --overwrite --file in#countries users=in orders=pending out")
        .assert_failure(1, "the input orders=pending has no data files, so");
    assert_eq!(env.read_files("out"), before);

    for line in ["sort pending", "sort --overwrite pending"] {
        let result = env.run_job(line);
        assert_eq!(result.output_text(), "");
        assert!(result.stderr.contains("warning: the input pending has no data files"));
    }
    env.write("pending/empty", "");
    env.run_job_to("sort --overwrite pending out").assert_success();
}

#[test]
fn a_link_is_followed() {
    let env = create_output();
    env.write("files/target", "old\n");
    env.run_shell(
        "ln -s out link; ln -s ../link files/chain; ln -s files/absent dangling; ln -s loop loop
         ln -s files/target file-link",
    );
    assert_overwritten(&env, "files/chain/");
    assert_eq!(env.read_files("out")["part-r-00000"], b"new\n");
    assert_overwritten(&env, "dangling");
    env.run_job_to("sort in loop").assert_failure(1, "symbolic links");
    env.run_job_to("sort --overwrite out link").assert_failure(2, "which the job reads");
    for command in ["put", "get"] {
        env.write("in", command);
        env.run_fs(&format!("{command} -f in file-link")).assert_success();
        assert_eq!(env.run_shell("cat files/target"), command.as_bytes());
    }
    for link in ["link", "files/chain", "dangling", "file-link"] {
        assert!(env.path(link).is_symlink(), "{link}");
    }
}

#[test]
fn replacing_keeps_modes_and_groups() {
    let env = create_output();
    env.write("file", "old\n");
    // Root may choose any group, and another user only one of their own.
    env.run_shell(
        "chgrp -R 54321 out file || chgrp -R $(id -G | xargs -n1 | tail -1) out file
         chmod 2750 out; chmod 640 out/part-r-00000; chmod 660 out/part-r-00001; chmod 600 file",
    );
    let group = run_stat(&env, "%g file");
    let line = "sort --reducers 3 --overwrite - out";
    let child = spawn_until_staged(&env, line, "scratch");
    assert_eq!(run_stat(&env, "%a .out.mapwasm"), "700");
    CommandResult::from(child.wait_with_output().unwrap()).assert_success();
    env.run_fs("put -f in file").assert_success();
    assert_eq!(run_stat(&env, "%a out out/part-* file"), "2750 640 660 640 600");
    assert_eq!(run_stat(&env, "%g out out/part-* file"), [group.as_str(); 5].join(" "));
}

/// Without its ACL, the mode's group bits would apply to the file's group.
#[test]
fn replacing_keeps_an_access_control_list() {
    let env = TestEnvironment::with_input("new\n");
    env.write("file", "old\n");
    // user::rw-, user:54321:r--, group::---, mask::r--, other::---
    let acl =
        "0200000001000600ffffffff0200040031d4000004000000ffffffff10000400ffffffff20000000ffffffff";
    let call_os =
        |call: &str| env.run_shell(&format!("python3 -c \"import os; print(os.{call})\""));
    call_os(&format!("setxattr('file', 'system.posix_acl_access', bytes.fromhex('{acl}'))"));
    env.run_fs("put -f in file").assert_success();
    let kept = call_os("getxattr('file', 'system.posix_acl_access').hex()");
    assert_eq!(kept.trim_ascii(), acl.as_bytes());
}

#[test]
fn staged_files_that_vanish_or_shrink_are_never_published() {
    let part = "staged/part-m-00000";
    let named_output = "scratch/.mapwasm-temp-*/0";
    for (job, path, command) in [
        ("text", part, "rm"),
        ("text", part, "truncate -s 1"),
        ("text", part, "rm -r .out.mapwasm/staged; :"),
        ("named", named_output, "rm"),
        ("named", named_output, "truncate -s 1"),
    ] {
        let env = TestEnvironment::new();
        let mut child =
            env.spawn_job(&format!("probe -Djob={job} --threads 1 --split-size 100K - out"));
        let lines = ("x".repeat(99) + "\n").repeat(10_000).into_bytes();
        wait_until(|| {
            child.stdin.as_mut().unwrap().write_all(&lines).unwrap();
            !env.run_shell(&format!("find . -path './.out.mapwasm/{path}' -size +1")).is_empty()
        });
        env.run_shell(&format!("{command} .out.mapwasm/{path}"));
        child.stdin.as_mut().unwrap().write_all(&lines).unwrap();
        CommandResult::from(child.wait_with_output().unwrap()).assert_failure(1, "the staged file");
        assert_eq!(env.list_entries(), [""; 0]);
    }
}

#[test]
fn the_next_run_clears_the_buffer_of_a_killed_run_to_standard_output() {
    let mut env = TestEnvironment::with_input("line\n");
    env.run_shell("mkdir temp");
    env.variables.push(("TMPDIR".into(), env.path("temp").display().to_string()));
    let count_entries = || env.path("temp").read_dir().unwrap().count();
    let mut child = env.spawn_job("sort - -");
    wait_until(|| !env.run_shell("find temp -name scratch").is_empty());
    assert_eq!(env.run_job_to("sort in -").stdout_text(), "line\n");
    child.kill().and_then(|()| child.wait()).unwrap();
    assert_eq!(count_entries(), 1);
    assert_eq!(env.run_job_to("sort in -").stdout_text(), "line\n");
    assert_eq!(count_entries(), 0);
}
