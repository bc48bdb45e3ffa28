//! Runs on a real Spark master with two workers must give what local runs give.

use crate::harness::{
    CommandResult, TestEnvironment, generate_lines, generate_prose, generate_word, wait_until,
};
use crate::servers::{HDFS, S3, Server};
use rand::{RngExt, rngs::StdRng};
use std::sync::{LazyLock, Mutex, MutexGuard};

/// One application takes all its cores, so the tests run one at a time.
static SPARK: LazyLock<Mutex<Server>> =
    LazyLock::new(|| Mutex::new(Server::start(&["with-spark"])));
const DISABLE_UI: &str = "--spark-conf spark.ui.enabled=false";

fn lock_spark() -> MutexGuard<'static, Server> {
    SPARK.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
}

/// Adds the variables of `spark` to `env`, and returns the flags that name its master.
fn configure_for_spark(env: &mut TestEnvironment, spark: &Server) -> String {
    env.variables.extend(spark.create_environment().variables);
    env.variables.push(("SPARK_SUBMIT_OPTS".into(), "-XX:TieredStopAtLevel=1".into()));
    format!("--spark {} {DISABLE_UI}", spark.get_variable("SPARK_MASTER"))
}

/// Spark in one JVM, which starts in a third of the time. Its tasks are the same processes.
fn to_local_mode(flags: &str) -> String {
    format!("--spark local[2] {}", flags.splitn(3, ' ').last().unwrap())
}

/// Without those that depend on memory, as they do between local runs.
fn list_stable_counters(result: &CommandResult) -> Vec<&str> {
    let varies = |line: &&str| {
        ["Combine output", "Spilled", "Extra", "Reduce shuffle", "Reduce input records"]
            .iter()
            .any(|name| line.contains(name))
    };
    result
        .assert_success()
        .stderr
        .lines()
        .skip_while(|line| *line != "Counters")
        .filter(|line| !varies(line))
        .collect()
}

fn write_inputs(env: &TestEnvironment) {
    let number = |random: &mut StdRng, below: u32| random.random_range(0..below);
    (0..3).for_each(|book| env.write(&format!("data/books/{book}"), generate_prose(2000 + book)));
    env.write(
        "data/greetings",
        generate_lines(9000, |random| format!("{},{}", number(random, 999), generate_word(random))),
    );
    env.write(
        "data/numbers",
        generate_lines(9000, |random| format!("{} {}", number(random, 300), number(random, 300))),
    );
    env.write(
        "data/log",
        "bad\n".to_owned()
            + &generate_lines(9000, |random| {
                format!("{} {} /", generate_word(random), number(random, 9999))
            })
            + "worse\n",
    );
    env.write(
        "data/users",
        generate_lines(99, |random| {
            format!("u{},{},{}", number(random, 99), generate_word(random), number(random, 2))
        }),
    );
    env.write(
        "data/orders",
        generate_lines(9000, |random| {
            format!("{},u{},1", number(random, 9999), number(random, 120))
        }),
    );
    env.write(
        "data/sales",
        "city,units\n".to_owned()
            + &generate_lines(9000, |random| {
                format!("{},{}", generate_word(random), number(random, 9))
            }),
    );
    env.write("codes", "0,中国\n");
}

/// `@` in a line stands for the directory of the inputs, and `%N` for the output of line N. A line
/// that starts with `!` runs on the workers, and the others in one JVM.
fn assert_same_as_local(mut env: TestEnvironment, directory: &str, job_lines: &[&str]) {
    let spark = lock_spark();
    let flags = configure_for_spark(&mut env, &spark);
    write_inputs(&env);
    env.run_fs(&format!("put data {directory}/data")).assert_success();
    for (number, line) in job_lines.iter().enumerate() {
        let (line, flags) = line
            .strip_prefix('!')
            .map_or((*line, to_local_mode(&flags)), |line| (line, flags.clone()));
        let line = line
            .replace('@', &format!("{directory}/data"))
            .replace('%', &format!("{directory}/out/local"));
        let [local, cluster] = [("local", ""), ("cluster", &*flags)].map(|(name, flags)| {
            let result = env.run_job_to(&format!(
                "{line} --split-size 20K {flags} {directory}/out/{name}{number}"
            ));
            assert_eq!(result.status, Some(0), "{line}: {}", result.stderr);
            env.run_fs(&format!("get {directory}/out/{name}{number} {name}{number}"))
                .assert_success();
            (result, env.read_files(&format!("{name}{number}")))
        });
        assert!(
            cluster.1 == local.1 && local.1.len() > 1,
            "{line}: {:?}, not {:?}",
            cluster.1.keys(),
            local.1.keys()
        );
        assert_eq!(list_stable_counters(&cluster.0), list_stable_counters(&local.0), "{line}");
    }
    env.run_fs(&format!("get {directory}/out all")).assert_success();
    assert_eq!(env.read_files("all").keys().find(|name| name.starts_with('.')), None);
}

#[test]
fn every_example_gives_the_same_bytes_and_counters_over_hdfs() {
    assert_same_as_local(
        HDFS.create_environment(),
        "hdfs:///spark",
        &[
            "teragen -Drows=9000",
            "!terasort %0 --reducers 5",
            "teravalidate %1",
            "!wordcount @/books",
            "helloworld @/greetings --reducers 3",
            "sort @/books --compress gzip",
            "grep @/books -Dpattern=[a-z]+",
            "secondarysort @/numbers --reducers 2",
            "inverted-index @/books --total-order --reducers 3",
            "top-words @/books",
            "sessions @/log",
            "!join users=@/users orders=@/orders --file codes#countries",
            "pagerank @/numbers -Drounds=2",
            "sales @/sales",
        ],
    );
}

#[test]
fn jobs_on_s3_or_a_shared_file_system_give_the_same_bytes() {
    assert_same_as_local(
        S3.create_environment(),
        "s3://test/spark",
        &["!probe -Djob=multistage @/numbers --reducers 2"],
    );
    assert_same_as_local(
        TestEnvironment::new(),
        "shared",
        &[
            "probe -Djob=positions @/log",
            "probe -Djob=random-numbers-in-reduce @/numbers",
            "sort @/books --output-format sequence --compress lz4",
        ],
    );
}

#[test]
fn errors_and_prints_look_as_they_do_locally() {
    let (spark, mut env) = (lock_spark(), TestEnvironment::with_input("a,b\nno comma\n"));
    let flags = to_local_mode(&configure_for_spark(&mut env, &spark));
    assert_eq!(
        env.run_job(&format!("helloworld {flags} --quiet in")).assert_failure(1, "").stderr,
        env.run_job("helloworld in").stderr
    );
    assert!(
        env.run_job(&format!("probe -Djob=print-lines {flags} in"))
            .assert_success()
            .stderr
            .contains("saw a,b\nsaw no comma\n")
    );
    env.run_job(&format!("sort {flags} -")).assert_failure(2, "a cluster cannot read the pipe");
    // Each process has another `/proc/self`, as each machine has another local disk.
    let unshared = format!("sort {flags} /proc/self/cwd/../../../proc/self/cmdline");
    env.run_job(&unshared)
        .assert_failure(1, "a worker does not see /proc/self/")
        .assert_failure(1, "use HDFS, S3, or a file system");
    env.run_job(&format!("sort {flags} --spill-dir /nowhere in"))
        .assert_failure(1, "/nowhere is not a directory");
    let result = env.run_job("sort --spark nonsense --spill-dir /only/on/workers in");
    assert!(
        result.assert_failure(1, "Spark ended early:\n").stderr.lines().count() < 5,
        "{}",
        result.stderr
    );
    env.variables.push(("SPARK_HOME".into(), "/nowhere".into()));
    env.run_job(&format!("sort {flags} in"))
        .assert_failure(1, "cannot start spark-submit; put it on the PATH");
}

/// The process ID and the command line of each of a cluster's tasks.
fn list_task_processes(env: &TestEnvironment, spark: &Server) -> Vec<String> {
    let directory = spark.get_variable("SPARK_LOG_DIR");
    String::from_utf8(env.run_shell(&format!("pgrep -af '^{directory}/.*spark-task' || true")))
        .unwrap()
        .lines()
        .map(str::to_owned)
        .collect()
}

#[test]
fn ctrl_c_ends_the_application_and_exposes_no_secret() {
    let (spark, mut env) = (lock_spark(), S3.create_environment());
    let flags = configure_for_spark(&mut env, &spark);
    env.write("in", "line\n");
    let child = env.spawn_job(&format!("rogue -Dact=spin in s3://test/interrupted/out {flags}"));
    wait_until(|| !list_task_processes(&env, &spark).is_empty());
    let logs = spark.get_variable("SPARK_LOG_DIR");
    env.run_shell(&format!("! pgrep -fa 'test-secre[t]' | grep -E 'spar[k]|mapwasm ru[n]' && ! grep -rI 'test-secre[t]' {logs} && kill -INT {}", child.id()));
    CommandResult::from(child.wait_with_output().unwrap()).assert_failure(130, "interrupted");
    wait_until(|| list_task_processes(&env, &spark).is_empty());
    env.run_fs("ls s3://test/interrupted").assert_failure(1, "does not exist");
}

#[test]
fn losing_a_worker_while_it_maps_or_reduces_does_not_change_the_output() {
    let _lock = lock_spark();
    for phase in ["map", "reduce"] {
        let (spark, mut env) = (Server::start(&["with-spark"]), HDFS.create_environment());
        let flags = configure_for_spark(&mut env, &spark)
            + " --spark-conf spark.speculation=true --spark-conf spark.speculation.quantile=0.1";
        env.write("in", generate_lines(6000, |random| format!("{} 1", random.random::<u16>())));
        let line = format!("probe -Djob=slow-{phase} in --split-size 2K --reducers 4");
        let child = env.spawn_job(&format!("{line} hdfs:///lost/{phase} {flags}"));
        // Only the slow phase keeps a task busy for this long, in hundredths of a second.
        let is_busy = |task: &String| {
            let process = task.split(' ').next().unwrap();
            !env.run_shell(&format!("awk '$14 > 30' /proc/{process}/stat || true")).is_empty()
        };
        let mut busy = None;
        wait_until(|| {
            busy = list_task_processes(&env, &spark).into_iter().find(is_busy);
            busy.is_some()
        });
        let mut workers = spark.get_variable("SPARK_WORKERS").split(' ');
        let worker = workers.nth(busy.unwrap().contains("/worker-2/").into()).unwrap();
        env.run_shell(&format!("kill -KILL -- -{worker}"));
        let result = CommandResult::from(child.wait_with_output().unwrap());
        let local = env.run_job(&line.replace(&format!("slow-{phase}"), "values"));
        assert_eq!(list_stable_counters(&result), list_stable_counters(&local));
        env.run_fs(&format!("get hdfs:///lost/{phase} fetched")).assert_success();
        local.assert_files(&env.read_files("fetched"));
        env.run_shell(&format!(
            "grep -q 'Removing worker' {}/master.log",
            spark.get_variable("SPARK_LOG_DIR")
        ));
    }
}
