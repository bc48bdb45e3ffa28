//! Real HDFS, S3 and Spark, on loopback.

use crate::harness::{TestEnvironment, get_repository_path, wait_until};
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};
use std::sync::{LazyLock, Mutex};

pub static HDFS: LazyLock<Server> = LazyLock::new(|| Server::start(&["with-hdfs"]));
pub static S3: LazyLock<Server> = LazyLock::new(|| Server::start(&["with-s3"]));

static HADOOP_SHELL: LazyLock<Mutex<(Child, BufReader<ChildStdout>)>> = LazyLock::new(|| {
    let mut command = HDFS.create_environment().create_hadoop_command("Shell");
    command.current_dir("/").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut shell = command.spawn().unwrap();
    let output = BufReader::new(shell.stdout.take().unwrap());
    Mutex::new((shell, output))
});

/// Runs a command of `tests/hadoop/Shell.java` on [`HDFS`], and returns its exit status and output.
pub fn try_hadoop_shell(line: &str) -> (i32, Vec<u8>) {
    let (shell, output) = &mut *HADOOP_SHELL.lock().unwrap();
    writeln!(shell.stdin.as_ref().unwrap(), "{line}").unwrap();
    let mut printed = Vec::new();
    // Binary output may hold a NUL too, so the last one is the separator.
    loop {
        let line_start = printed.len();
        assert_ne!(
            output.read_until(b'\n', &mut printed).unwrap(),
            0,
            "the shell exited at: {line}"
        );
        if let Some(offset) = printed[line_start..].iter().rposition(|&byte| byte == 0)
            && let index = line_start + offset
            && let Ok(status) = String::from_utf8_lossy(&printed[index + 1..]).trim().parse()
        {
            printed.truncate(index);
            return (status, printed);
        }
    }
}

/// Like [`try_hadoop_shell`], for a command that must succeed.
#[track_caller]
pub fn run_hadoop_shell(line: &str) -> String {
    let (status, output) = try_hadoop_shell(line);
    assert_eq!(status, 0, "{line}");
    String::from_utf8(output).unwrap()
}

/// Formats properties as the contents of a `core-site.xml`.
pub fn format_hadoop_configuration(properties: &[(&str, &str)]) -> String {
    let elements = properties.iter().map(|(name, value)| {
        format!("<property><name>{name}</name><value>{value}</value></property>")
    });
    format!("<configuration>{}</configuration>", String::from_iter(elements))
}

/// Returns an environment whose Hadoop configuration has only `properties`.
pub fn create_hadoop_environment(properties: &[(&str, &str)]) -> TestEnvironment {
    let mut env = TestEnvironment::new();
    env.write("conf/core-site.xml", format_hadoop_configuration(properties));
    env.variables.push(("HADOOP_CONF_DIR".into(), env.path("conf").display().to_string()));
    env
}

/// It stops when its standard input closes, at the latest with this process.
pub struct Server {
    script: Child,
    variables: Vec<(String, String)>,
}

impl Server {
    pub fn start(script: &[&str]) -> Self {
        let mut command = TestEnvironment::new()
            .create_command(get_repository_path().join("scripts").join(script[0]));
        command.current_dir("/").args(&script[1..]).args([
            "sh",
            "-c",
            "env | grep -E '^(AWS|HADOOP|SPARK|PYSPARK)_'; echo; cat",
        ]);
        let mut script = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(script.stdout.take().unwrap()).lines().map(Result::unwrap);
        let variables = Vec::from_iter(
            lines.map_while(|line| line.split_once('=').map(|(a, b)| (a.into(), b.into()))),
        );
        assert!(!variables.is_empty(), "the server did not start");
        Self { script, variables }
    }

    pub fn create_environment(&self) -> TestEnvironment {
        let mut env = TestEnvironment::new();
        env.variables = self.variables.clone();
        env
    }

    pub fn get_variable(&self, name: &str) -> &str {
        &self.variables.iter().find(|(known, _)| known == name).unwrap().1
    }

    /// Returns a property of the configuration that `scripts/with-hdfs` wrote.
    pub fn get_hadoop_property(&self, name: &str) -> String {
        let path = format!("{}/core-site.xml", self.get_variable("HADOOP_CONF_DIR"));
        let text = std::fs::read_to_string(path).unwrap();
        let (_, rest) = text.split_once(&format!("<name>{name}</name><value>")).unwrap();
        rest.split_once('<').unwrap().0.to_owned()
    }

    /// See `scripts/with-hdfs`.
    pub fn inject_fault(&self, fault: &str) {
        let request_file = std::path::Path::new(self.get_variable("HADOOP_CONF_DIR")).join(fault);
        std::fs::write(&request_file, "").unwrap();
        wait_until(|| !request_file.exists());
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.script.wait().unwrap();
    }
}
