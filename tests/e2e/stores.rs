//! The same work on local files, HDFS and S3.

use crate::harness::{CommandResult, TestEnvironment, generate_prose, wait_until};
use crate::s3::requests::{get_object, list_keys, list_uploads};
use crate::servers::{HDFS, S3, Server};
use std::{io::Write, net::TcpListener};

/// Runs `test` on each store, with the URL of a directory called `name`.
fn for_each_store(name: &str, test: impl Fn(&TestEnvironment, &str)) {
    let local = TestEnvironment::new();
    test(&local, &format!("file://{}", local.path(name).display()));
    test(&HDFS.create_environment(), &format!("hdfs:///{name}"));
    test(&S3.create_environment(), &format!("s3a://test/{name}"));
}

/// Returns the last segment of each path that `ls` prints.
#[track_caller]
fn list_names(env: &TestEnvironment, path: &str) -> Vec<String> {
    let parse_name = |line: &str| line.trim_end_matches('/').rsplit('/').next().unwrap().to_owned();
    env.run_fs(&format!("ls {path}")).stdout_text().lines().map(parse_name).collect()
}

#[test]
fn hadoops_own_client_reads_what_a_job_wrote_to_hdfs() {
    let env = HDFS.create_environment();
    env.write("helloworld.txt", "Hello,World\n");
    env.run_fs("put helloworld.txt /hello/in.txt").assert_success();
    let result = env.run_job_to("helloworld /hello/in.txt /hello/out");
    let (_, root) = result
        .assert_success()
        .stderr
        .lines()
        .next()
        .unwrap()
        .split_once("/hello/in.txt is ")
        .unwrap();
    assert!(root.starts_with("hdfs://127.0.0.1:"));
    assert_eq!(env.run_hadoop_fs("-cat /hello/out/part-r-00000"), b"World\tHello\n");
    let unconfigured = TestEnvironment::new();
    assert_eq!(
        list_names(&unconfigured, &root.replace("in.txt", "out")),
        ["_SUCCESS", "part-r-00000"]
    );
}

#[test]
fn a_job_writes_the_same_files_on_every_store() {
    for_each_store("same", |env, directory| {
        env.write("in/a b+%25é.txt", generate_prose(150_000));
        env.write("in/sub/c.txt", generate_prose(100));
        env.write("in/_hidden/d.txt", "never read");
        env.write("in/empty", "");
        env.run_fs(&format!("put in {directory}/in")).assert_success();
        for job in ["sort --reducers 1", "inverted-index --reducers 3 --compress zstd", "sessions"]
        {
            let expected = env.run_job(&format!("{job} --split-size 3M in"));
            env.run_job_to(&format!(
                "{job} --split-size 3M --overwrite {directory}/i? {directory}/out"
            ))
            .assert_success();
            env.run_fs(&format!("get {directory}/out downloaded-{}", expected.name))
                .assert_success();
            expected.assert_files(&env.read_files(&format!("downloaded-{}", expected.name)));
        }
        assert_eq!(list_names(env, directory), ["in", "out"]);
    });
}

#[test]
fn one_job_uses_several_stores() {
    let mut env = HDFS.create_environment();
    env.variables.extend(S3.create_environment().variables);
    env.write("users", "u1,Ann,no\n");
    env.write("orders", "7,u1,9.50\n");
    env.write("codes", "no,Norway\n");
    env.run_fs("put users /mix/").assert_success();
    env.run_fs("put codes s3://test/mix/").assert_success();
    env.run_job_to("join users=/mix/users orders=orders --file s3://test/mix/codes#countries s3://test/mix/out").assert_success();
    assert_eq!(get_object(&env, "mix/out/part-r-00000"), "u1\tAnn\tNorway\t7\t9.50\n");
}

#[test]
fn fs_commands_are_the_same_on_every_store() {
    for_each_store("commands", |env, directory| {
        env.write("a.txt", "one\n");
        env.run_shell("echo two | gzip > b.GZ");
        env.run_fs(&format!("put a.txt b.GZ {directory}")).assert_success();
        assert_eq!(env.run_fs(&format!("cat {directory}/*")).stdout_text(), "one\ntwo\n");
        assert!(
            env.run_fs(&format!("ls {directory}/a.txt"))
                .stdout_text()
                .trim_start()
                .starts_with("4  20")
        );
        env.run_fs(&format!("put b.GZ {directory}/a.txt"))
            .assert_failure(1, "a.txt already exists; add --overwrite");
        env.write("a.txt", "new\n");
        env.run_fs(&format!("put -f a.txt {directory}")).assert_success();
        env.run_fs(&format!("get {directory}/*.txt downloaded/")).assert_success();
        assert_eq!(env.read_files("downloaded")["a.txt"], b"new\n");
        env.run_fs(&format!("rm {directory}/a.txt {directory}/absent"))
            .assert_failure(1, "absent does not exist");
        env.run_fs(&format!("rm {directory}")).assert_failure(1, "is a directory; add -r");
        env.run_fs(&format!("rm {directory}/*.GZ")).assert_success();
        assert_eq!(list_names(env, directory), ["a.txt"]);
        env.run_fs(&format!("rm -r {directory}")).assert_success();
        env.run_fs(&format!("ls {directory}/a.txt")).assert_failure(1, "does not exist");
    });
}

#[test]
fn a_failed_job_leaves_nothing_and_keeps_what_it_would_have_replaced() {
    for_each_store("failed", |env, directory| {
        env.write("good", "a\n");
        env.write("bad", "0123456789\n".repeat(1_500_000) + "bad\n");
        env.run_job_to(&format!("sort good {directory}/old")).assert_success();
        env.run_job_to(&format!("sort good {directory}/old")).assert_failure(1, "already exists");
        env.run_job_to(&format!("sort --overwrite {directory}/old {directory}/old"))
            .assert_failure(2, "which the job reads");
        env.run_job_to(&format!("sort --overwrite good {directory}"))
            .assert_failure(1, "has no _SUCCESS");
        env.run_fs(&format!("put good {directory}/old/notes")).assert_success();
        env.run_job_to(&format!("sort --overwrite good {directory}/old"))
            .assert_failure(1, "no job wrote");
        env.run_job_to(&format!("sort good {directory}/old/notes/below"))
            .assert_failure(1, "notes/below");
        env.run_fs(&format!("rm -f {directory}/old/notes {directory}/absent")).assert_success();
        for output in ["new", "old"] {
            env.run_job_to(&format!(
                "probe -Djob=partial --max-data 10M --overwrite bad {directory}/{output}"
            ))
            .assert_failure(1, "--max-data");
            env.write("bad", [b"0123456789\n".repeat(1_500_000), b"\xFF".into()].concat());
            env.run_job_to(&format!(
                "probe -Djob=text --split-size 1G --overwrite bad {directory}/{output}"
            ))
            .assert_failure(1, "UTF-8");
        }
        assert_eq!(list_names(env, directory), ["old"]);
        assert_eq!(env.run_fs(&format!("cat {directory}/old")).stdout_text(), "a\n");
    });
    assert_eq!(list_uploads(&S3.create_environment(), "failed"), []);
}

#[test]
fn after_a_kill_the_same_command_succeeds_and_removes_the_leftovers() {
    for_each_store("killed", |env, directory| {
        let line = format!("probe -Djob=text - {directory}/out");
        let mut killed_job = env.spawn_job(&line);
        killed_job.stdin.as_ref().unwrap().write_all(&b"0123456789\n".repeat(3_000_000)).unwrap();
        wait_until(|| !directory.starts_with("s3") || !list_keys(env, "killed").is_empty());
        killed_job.kill().and_then(|()| killed_job.wait()).unwrap();
        assert!(
            matches!(&list_names(env, directory)[..], [stale_files] if stale_files.starts_with(".out.mapwasm"))
        );
        env.run_job_to(&line).assert_success();
        assert_eq!(list_names(env, directory), ["out"]);
    });
    assert_eq!(list_uploads(&S3.create_environment(), "killed"), []);
}

#[test]
fn of_several_runs_for_one_output_exactly_one_succeeds() {
    for_each_store("race", |env, directory| {
        (0..4)
            .for_each(|run| env.write(&format!("in{run}"), format!("{run} a\n{run} b\n{run} c\n")));
        for round in 0..5 {
            let runs = Vec::from_iter((0..4).map(|run| {
                env.spawn_job(&format!("sort --reducers 3 in{run} {directory}/{round}"))
            }));
            let successes = Vec::from_iter(
                runs.into_iter().map(|run| run.wait_with_output().unwrap().status.success()),
            );
            let [winner] = Vec::from_iter((0..4).filter(|&run| successes[run]))[..] else {
                panic!("{directory}: {successes:?}")
            };
            let result = env.run_fs(&format!("cat {directory}/{round}"));
            assert_eq!(result.stdout_text().matches(&winner.to_string()).count(), 3);
        }
    });
}

#[test]
fn a_listing_of_several_pages_is_complete() {
    for_each_store("pages", |env, directory| {
        (0..1100).for_each(|file| env.write(&format!("in/{file}"), "word\n"));
        env.run_fs(&format!("put in {directory}")).assert_success();
        assert_eq!(
            env.run_job_to(&format!("wordcount {directory} -")).stdout_text(),
            "word\t1100\n"
        );
    });
}

/// The job reads standard input first, so the test decides when it reaches HDFS.
#[test]
fn hdfs_work_survives_a_failover_and_a_dead_datanode_but_not_dead_namenodes() {
    let server = Server::start(&["with-hdfs", "--ha"]);
    let (env, text) = (server.create_environment(), generate_prose(100_000).repeat(4));
    env.write("in", &text);
    env.run_fs("put in hdfs://pair/in").assert_success();

    let mut reader = env.create_mapwasm_command();
    let mut reader =
        reader.args(["fs", "cat", "/in"]).stdout(std::process::Stdio::piped()).spawn().unwrap();
    let mut first_byte = [0];
    std::io::Read::read_exact(reader.stdout.as_mut().unwrap(), &mut first_byte).unwrap();
    let job = env.spawn_job("wordcount --threads 1 - /in /out");
    wait_until(|| list_names(&env, "/").len() == 2);
    server.inject_fault("fail-over");
    CommandResult::from(job.wait_with_output().unwrap()).assert_success();
    server.inject_fault("stop-datanode");
    assert!(
        [&first_byte, &reader.wait_with_output().unwrap().stdout[..]].concat() == text.as_bytes()
    );
    assert!(env.run_fs("cat /out").stdout_text() == env.run_job("wordcount in").output_text());

    assert!(
        env.run_job("wordcount --split-size 1M /in").output_text()
            == env.run_job("wordcount in").output_text()
    );

    server.inject_fault("stop-namenodes");
    let hdfs_site = "<configuration><property><name>dfs.client.failover.max.attempts</name><value>3</value></property></configuration>";
    env.run_shell(&format!("echo '{hdfs_site}' > $HADOOP_CONF_DIR/hdfs-site.xml"));
    env.run_job_to("wordcount /in /again")
        .assert_failure(1, "cannot read hdfs://pair/in")
        .assert_failure(1, "refused");
}

#[test]
fn a_store_that_is_down_or_lacks_credentials_is_reported_with_the_cause() {
    let closed_address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let mut env = TestEnvironment::new();
    env.run_job(&format!("sort hdfs://{closed_address}/in"))
        .assert_failure(1, &format!("cannot read hdfs://{closed_address}/in"))
        .assert_failure(1, "refused");
    env.run_job("sort hdfs:///in").assert_failure(1, "names no host");
    env.run_job("sort hdfs:/in").assert_failure(1, "names no host");
    env.run_job("sort s3:/test/in").assert_failure(1, "names no bucket");
    env.run_job("sort gs://bucket/in").assert_failure(1, "unknown kind of store");
    // These keep the client on loopback even if the check for credentials breaks.
    let to_variable = |name: &str| (name.to_owned(), format!("http://{closed_address}"));
    env.variables = vec![to_variable("AWS_ENDPOINT_URL"), to_variable("AWS_METADATA_ENDPOINT")];
    env.run_job("sort s3://test/in")
        .assert_failure(1, "there are no credentials; set AWS_ACCESS_KEY_ID");
    env.variables.extend(
        ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"].map(|name| (name.into(), "x".into())),
    );
    env.run_job("sort s3://test/in")
        .assert_failure(1, "cannot read s3://test/in")
        .assert_failure(1, "refused");
}
