//! `mapwasm fs`.

use crate::harness::{TestEnvironment, get_binary_path};
use crate::servers::{HDFS, S3, create_hadoop_environment, run_hadoop_shell, try_hadoop_shell};

/// Creates a small tree in `directory`, with a compressed file and an empty one.
fn create_tree(env: &TestEnvironment, directory: &str) {
    env.write("tree/a.txt", "one\n");
    env.write("tree/empty", "");
    env.write("tree/sub/large", "x".repeat(1535) + "\n");
    env.run_shell("echo two | gzip > tree/sub/b.gz");
    env.run_fs(&format!("-mkdir -p {directory}")).assert_success();
    env.run_fs(&format!("-copyFromLocal tree {directory}")).assert_success();
}

#[test]
fn hadoops_spellings_print_what_hadoop_prints() {
    let env = HDFS.create_environment();
    create_tree(&env, "/printed");
    create_tree(&env, "relative");
    let uri = HDFS.get_hadoop_property("fs.defaultFS");
    let mut lines = Vec::from(
        [
            "-ls @",
            "-ls -R @",
            "-ls -d @",
            "-ls -C @/s*",
            "-ls -h @/sub",
            "-ls @/a.txt",
            "-ls @/absent",
            "-ls hdfs://@",
            "-ls relative/tree",
            "-du @",
            "-du -s -h @/sub",
            "-du -h @/sub",
            "-cat @/a.txt @/sub/b.gz",
            "-cat @",
            "-text @/sub/b.gz",
        ]
        .map(String::from),
    );
    lines.push(format!("-ls {uri}@"));
    for flag in ["-e", "-d", "-f", "-s", "-z"] {
        lines.extend(
            ["a.txt", "empty", "sub", "absent", "*.txt"]
                .map(|name| format!("-test {flag} @/{name}")),
        );
    }
    // Only the padding between columns may differ.
    let split_columns = |output: &[u8]| {
        let text = String::from_utf8_lossy(output);
        Vec::from_iter(text.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" ")))
    };
    for line in lines {
        let line = line.replace('@', "/printed/tree");
        let (expected_status, expected_output) = try_hadoop_shell(&line);
        let result = env.run_fs(&line);
        assert_eq!(result.status, Some(expected_status), "{line}: {}", result.stderr);
        assert_eq!(split_columns(&result.stdout), split_columns(&expected_output), "{line}");
    }
}

#[test]
fn hadoops_spellings_change_what_hadoop_changes() {
    let env = HDFS.create_environment();
    create_tree(&env, "/changed/ours");
    create_tree(&env, "/changed/theirs");
    env.write("ours/.keep", "");
    env.write("theirs/.keep", "");
    for line in [
        "-mkdir @/x/y",
        "-mkdir -p @/x/y",
        "-mkdir @/x",
        "-mkdir -p @/x",
        "-mkdir -p @/tree/a.txt",
        "-getmerge -nl @/tree %/merged",
        "-getmerge @/tree/*.txt %/merged",
        "-copyToLocal @/tree/sub %",
        "-put %/../tree @",
        "-put -f %/../tree @",
        "-put %/../tree/a.txt @/x",
        "-mv @/tree/a.txt @/x",
        "-mv @/tree/a.txt @/absent/a",
        "-mv @/tree/a.txt @/renamed",
        "-mv @/tree/empty @/renamed @/x/y",
        "-mv @/x @/x/y",
        "-rm @/x",
        "-rm @/absent",
        "-rm -r -f -skipTrash @/absent @/x/a.txt",
        "-getmerge -nl @/x/y %/merged-again",
        "-rmr @/tree/sub",
    ] {
        let expand = |side: &str| {
            line.replace('@', &format!("/changed/{side}"))
                .replace('%', &env.path(side).display().to_string())
        };
        let result = env.run_fs(&expand("ours"));
        assert_eq!(
            result.status,
            Some(try_hadoop_shell(&expand("theirs")).0),
            "{line}: {}",
            result.stderr
        );
    }
    let describe = |side: &str| {
        let mut local_files = env.read_files(side);
        local_files.retain(|name, _| !name.ends_with(".crc"));
        (run_hadoop_shell(&format!("-ls -C -R /changed/{side}")).replace(side, ""), local_files)
    };
    assert_eq!(describe("ours"), describe("theirs"));
}

#[test]
fn the_commands_work_without_the_dash_on_local_files_and_s3() {
    for (env, root) in
        [(TestEnvironment::new(), "root"), (S3.create_environment(), "s3://test/undashed")]
    {
        env.run_fs(&format!("mkdir -p {root}/a")).assert_success();
        env.run_shell(&format!(
            "echo piped | {} fs put - {root}/file",
            get_binary_path().display()
        ));
        env.run_fs(&format!("mv {root}/file {root}/a")).assert_success();
        env.run_fs(&format!("test -s {root}/a/file")).assert_success();
        assert_eq!(env.run_fs(&format!("du -s {root}")).stdout_text(), format!("6  6  {root}\n"));
        let listing = env.run_fs(&format!("-ls {root}/a/file"));
        let columns = Vec::from_iter(listing.stdout_text().split_whitespace());
        assert_eq!((columns.len(), columns[4], columns[7]), (8, "6", &*format!("{root}/a/file")));
        assert_eq!(env.run_fs(&format!("getmerge -nl {root}/a -")).stdout_text(), "piped\n\n");
        env.run_fs(&format!("rmr {root}")).assert_success();
        env.run_fs(&format!("test -e {root}")).assert_failure(1, "");
    }
}

#[test]
fn a_local_file_goes_to_the_trash_if_that_is_enabled() {
    let mut env = create_hadoop_environment(&[("fs.trash.interval", "0.5")]);
    env.variables.push(("HOME".into(), env.path("home").display().to_string()));
    env.write("home/.profile", "");
    env.write("data/a", "kept\n");
    env.run_fs("rm -r data").assert_success();
    let trashed = format!("Current{}", env.path("data/a").display());
    assert_eq!(env.read_files("home/.Trash")[&trashed], b"kept\n");
}
