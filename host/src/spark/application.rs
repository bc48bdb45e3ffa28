//! Starts the Spark application. Secrets reach it through a private directory or the connection,
//! never through a command line or Spark's properties, which other users can read.

use super::flags::{SparkFlags, TASK_COMMAND};
use crate::cluster::{WorkerRequirements, wire};
use crate::storage;
use crate::util::cancellation::{CancellationToken, POLL_INTERVAL};
use crate::util::platform;
use crate::util::platform::ChildGuard;
use crate::util::random;
use crate::util::temp_directory::TempDirectory;
use crate::util::working_directory::to_absolute_path;
use anyhow::{Context, Result, bail};
use std::io::{self, Read};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{collections::BTreeMap, env, fs, fs::File, thread};

const PROGRAM: &str = "mapwasm";
/// Spark's JVMs only forward blocks, so C2-compiling code that is merely warm costs more than it
/// saves. These thresholds are 40 times the defaults, which hot code such as a cipher still reaches.
const JVM_OPTIONS: &str = "-XX:Tier4InvocationThreshold=200000 -XX:Tier4MinInvocationThreshold=24000 \
    -XX:Tier4CompileThreshold=600000 -XX:Tier4BackEdgeThreshold=1600000";
const EXIT_TIMEOUT: Duration = Duration::from_secs(20);
const AUTHENTICATION_TIMEOUT: Duration = Duration::from_secs(1);

pub struct Application {
    process: ChildGuard,
    directory: TempDirectory,
}

impl Application {
    pub fn launch(
        job_name: &str,
        flags: &SparkFlags,
        requirements: WorkerRequirements,
        cancellation: &CancellationToken,
    ) -> Result<(Self, TcpStream)> {
        let directory = TempDirectory::create(&env::temp_dir())?;
        let settings = write_shipped_files(directory.path(), requirements)
            .context("cannot gather the files for Spark")?;
        let (listener, secret) =
            (TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?, random::generate_secret()?);
        listener.set_nonblocking(true)?;
        fs::write(
            directory.path().join("endpoint"),
            format!("{} {secret}", listener.local_addr()?.port()),
        )?;
        let mut application =
            Self { process: spawn_spark_submit(directory.path(), job_name, flags)?, directory };
        loop {
            cancellation.check_cancelled()?;
            match listener.accept() {
                Ok((mut connection, _)) if authenticate(&connection, &secret).unwrap_or(false) => {
                    wire::write_message(&mut connection, 0, &[settings.to_string().as_bytes()])
                        .context("Spark closed the connection")?;
                    return Ok((application, connection));
                }
                _ if application.process.0.try_wait()?.is_some() => {
                    bail!(application.describe_failure())
                }
                _ => thread::sleep(POLL_INTERVAL),
            }
        }
    }

    pub fn wait_for_exit(&mut self) {
        let start_time = Instant::now();
        while matches!(self.process.0.try_wait(), Ok(None)) && start_time.elapsed() < EXIT_TIMEOUT {
            thread::sleep(POLL_INTERVAL);
        }
    }

    /// Summarizes the log of an application that exited early.
    pub fn describe_failure(&mut self) -> String {
        self.wait_for_exit();
        let log = fs::read(self.directory.path().join("log")).unwrap_or_default();
        let log = String::from_utf8_lossy(&log);
        let is_error =
            |line: &&str| ["ERROR", "Error", "Exception"].iter().any(|word| line.contains(word));
        let mut lines = log.lines().filter(|line| !line.starts_with(char::is_whitespace));
        let errors = lines.clone().filter(is_error).take(3);
        let mut summary = Vec::from_iter(errors);
        summary.extend(lines.next_back().filter(|_| summary.is_empty()));
        format!("Spark ended early:\n  {}", summary.join("\n  "))
    }
}

fn authenticate(mut connection: &TcpStream, secret: &str) -> io::Result<bool> {
    let mut received = vec![0; secret.len()];
    connection.set_nonblocking(false)?;
    connection.set_nodelay(true)?;
    connection.set_read_timeout(Some(AUTHENTICATION_TIMEOUT))?;
    connection.read_exact(&mut received)?;
    connection.set_read_timeout(None)?;
    Ok(received == secret.as_bytes())
}

/// Writes the files for the workers to `directory`, and returns the settings of `driver.py`.
fn write_shipped_files(
    directory: &Path,
    WorkerRequirements { files, task_memory }: WorkerRequirements,
) -> Result<serde_json::Value> {
    let mut paths = vec![directory.join(PROGRAM)];
    fs::copy(env::current_exe()?, &paths[0])?;
    for (name, mut contents) in files {
        paths.push(directory.join(&name));
        io::copy(&mut contents, &mut File::create(directory.join(name))?)?;
    }
    let job_file_count = paths.len();
    // If the configuration is invalid, the job does not use it, or planning would have failed.
    if let Ok(Some(configuration)) = storage::render_hadoop_configuration() {
        paths.push(directory.join("core-site.xml"));
        fs::write(directory.join("core-site.xml"), configuration)?;
    }
    // The other variables hold paths on this machine.
    let is_forwarded = |(name, _): &(String, String)| {
        name.starts_with("AWS_") || name.starts_with("MAPWASM_") || name == "HADOOP_USER_NAME"
    };
    let user = env::var("USER").ok().map(|user| ("HADOOP_USER_NAME".to_owned(), user));
    let variables = BTreeMap::from_iter(
        user.into_iter().chain(storage::list_client_variables().filter(is_forwarded)),
    );
    let to_url = |path: &PathBuf| Ok(format!("file://{}", to_absolute_path(path)?.display()));
    Ok(serde_json::json!({
        "program": PROGRAM,
        "arguments": [TASK_COMMAND],
        "ships_hadoop_configuration": paths.len() > job_file_count,
        "files": paths.iter().map(to_url).collect::<Result<Vec<_>>>()?,
        "variables": variables,
        "jvm_options": JVM_OPTIONS,
        "task_mib": task_memory.0.div_ceil(1 << 20),
    }))
}

fn spawn_spark_submit(
    directory: &Path,
    job_name: &str,
    SparkFlags { master, properties }: &SparkFlags,
) -> Result<ChildGuard> {
    let in_spark_home =
        env::var_os("SPARK_HOME").map(|path| PathBuf::from(path).join("bin/spark-submit"));
    let mut command = Command::new(in_spark_home.unwrap_or_else(|| "spark-submit".into()));
    command.args(["--master", master.as_deref().unwrap_or_default(), "--deploy-mode", "client"]);
    command.args(["--name", &format!("mapwasm {job_name}")]);
    let user_options = env::var("SPARK_SUBMIT_OPTS").unwrap_or_default();
    command.env("SPARK_SUBMIT_OPTS", format!("{JVM_OPTIONS} {user_options}"));
    if !properties.is_empty() {
        let format_line = |(name, value): &(String, String)| {
            format!("{}={}\n", escape_property(name), escape_property(value))
        };
        fs::write(
            directory.join("properties"),
            String::from_iter(properties.iter().map(format_line)),
        )?;
        command
            .arg("--properties-file")
            .arg(directory.join("properties"))
            .arg("--load-spark-defaults");
    }
    fs::write(directory.join("driver.py"), include_str!("driver.py"))?;
    let log = File::create(directory.join("log"))?;
    command
        .arg(directory.join("driver.py"))
        .arg(directory)
        .stdin(Stdio::null())
        .stdout(log.try_clone()?)
        .stderr(log);
    platform::detach_from_terminal(&mut command);
    let spawned = command.spawn().map(ChildGuard);
    spawned.context(
        "cannot start spark-submit; put it on the PATH or set SPARK_HOME \
         (`pip install pyspark` has one)",
    )
}

/// Escapes every character, for a Java properties file.
fn escape_property(text: &str) -> String {
    text.encode_utf16().map(|unit| format!("\\u{unit:04x}")).collect()
}
