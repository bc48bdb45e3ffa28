//! Runs commands in a temporary directory, and checks their results.

use rand::{RngExt, SeedableRng, rngs::StdRng};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::{cell::Cell, fs};
use tempfile::TempDir;
use walkdir::WalkDir;

pub type Files = BTreeMap<String, Vec<u8>>;

pub fn get_repository_path() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// Returns the path of a file that `scripts/test` builds.
pub fn get_artifact_path(name: &str) -> PathBuf {
    let path = get_repository_path().join("target").join(name);
    assert!(path.exists(), "{} is missing; run scripts/test", path.display());
    path
}

/// The `mapwasm` under test. `scripts/test-one` selects its own build.
pub fn get_binary_path() -> PathBuf {
    get_artifact_path(
        &std::env::var("MAPWASM_TEST_BINARY").unwrap_or_else(|_| "release/mapwasm".into()),
    )
}

pub fn get_job_path(name: &str) -> PathBuf {
    let example = get_repository_path().join(format!("target/jobs/{name}.wasm"));
    if example.exists() { example } else { get_artifact_path(&format!("test-jobs/{name}.wasm")) }
}

pub struct TestEnvironment {
    directory: TempDir,
    run_count: Cell<u32>,
    /// The environment variables of its commands, besides `PATH` and `HOME`.
    pub variables: Vec<(String, String)>,
}

impl TestEnvironment {
    pub fn new() -> Self {
        let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
        let directory = tempfile::Builder::new().permissions(private).tempdir().unwrap();
        Self { directory, run_count: Cell::new(0), variables: Vec::new() }
    }

    /// An environment with the file `in`.
    pub fn with_input(input: impl AsRef<[u8]>) -> Self {
        let env = Self::new();
        env.write("in", input);
        env
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    /// A program to be started in the test directory. It cannot find the user's own stores or cache.
    pub fn create_command(&self, path: impl AsRef<std::ffi::OsStr>) -> Command {
        let kept = std::env::vars().filter(|(name, _)| ["PATH", "HOME"].contains(&name.as_str()));
        let mut command = Command::new(path);
        command.current_dir(self.directory.path()).env_clear().envs(kept);
        command
            .env("XDG_CACHE_HOME", std::env::temp_dir().join("mapwasm-tests"))
            .envs(self.variables.clone());
        command
    }

    pub fn create_mapwasm_command(&self) -> Command {
        self.create_command(get_binary_path())
    }

    /// `line` is the arguments of `mapwasm`, with spaces between them.
    pub fn run_cli(&self, line: &str) -> CommandResult {
        self.execute(self.create_mapwasm_command().args(line.split_whitespace()))
    }

    pub fn run_fs(&self, line: &str) -> CommandResult {
        self.run_cli(&format!("fs {line}"))
    }

    /// Runs one of the tests in `tests/browser`, which must pass.
    pub fn run_browser_test(&self, visit: &str, arguments: &[&str]) {
        let script = get_repository_path().join(format!("tests/browser/{visit}.js"));
        CommandResult::from(
            self.create_command("node").arg(script).args(arguments).output().unwrap(),
        )
        .assert_success();
    }

    /// A script that must succeed, and what it printed.
    #[track_caller]
    pub fn run_shell(&self, script: &str) -> Vec<u8> {
        let result = CommandResult::from(
            self.create_command("bash").args(["-euo", "pipefail", "-c", script]).output().unwrap(),
        );
        result.assert_success().stdout.clone()
    }

    /// Runs a job whose line names its output.
    pub fn run_job_to(&self, line: &str) -> CommandResult {
        self.execute(&mut self.create_job_command(line))
    }

    /// Starts a job whose `line` names its output, with pipes for its standard streams.
    pub fn spawn_job(&self, line: &str) -> Child {
        self.create_job_command(line)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap()
    }

    /// `line` is a job's name and its arguments, with spaces between them.
    pub fn create_job_command(&self, line: &str) -> Command {
        let (name, arguments) = line.split_once(' ').unwrap_or((line, ""));
        let mut command = self.create_mapwasm_command();
        command.arg("run").arg(get_job_path(name)).args(arguments.split_whitespace());
        command
    }

    /// Runs a job into a new output.
    pub fn run_job(&self, line: &str) -> CommandResult {
        self.run_with_new_output(self.create_job_command(line))
    }

    /// Like `run_job`, under a `ulimit` such as `-n 20`.
    pub fn run_job_with_ulimit(&self, limit: &str, line: &str) -> CommandResult {
        let script = format!("ulimit {limit}; trap '' XFSZ; exec \"$@\"");
        self.run_with_new_output(self.create_wrapped_command(&["bash", "-c", &script, "-"], line))
    }

    /// Like `run_job`, and also returns the process's peak memory in MiB.
    pub fn run_job_measuring_memory(&self, line: &str) -> (CommandResult, u64) {
        let result = self.run_with_new_output(
            self.create_wrapped_command(&["/usr/bin/time", "--format=%M"], line),
        );
        let kib: u64 = result.stderr.lines().last().unwrap().parse().unwrap();
        (result, kib / 1024)
    }

    /// Runs a class on real Hadoop into a new output.
    pub fn run_hadoop(&self, line: &str) -> CommandResult {
        let mut result = self.run_with_new_output(self.create_hadoop_command(line));
        result.files.retain(|name, _| !name.ends_with(".crc") && name != "_partition.lst");
        result
    }

    pub fn create_hadoop_command(&self, line: &str) -> Command {
        let mut command = self.create_command(get_repository_path().join("scripts/hadoop"));
        command.args(line.split_whitespace());
        command
    }

    /// What Hadoop's own `fs` command prints.
    #[track_caller]
    pub fn run_hadoop_fs(&self, line: &str) -> Vec<u8> {
        let output =
            self.create_hadoop_command(&format!("org.apache.hadoop.fs.FsShell {line}")).output();
        CommandResult::from(output.unwrap()).assert_success().stdout.clone()
    }

    pub fn create_wrapped_command(&self, wrapper: &[&str], line: &str) -> Command {
        let (inner, mut command) = (self.create_job_command(line), self.create_command(wrapper[0]));
        command.args(&wrapper[1..]);
        command.arg(inner.get_program()).args(inner.get_args());
        command
    }

    /// Adds a new output to a command and runs it.
    pub fn run_with_new_output(&self, mut command: Command) -> CommandResult {
        let name = format!("out{}", self.run_count.replace(self.run_count.get() + 1));
        let mut result = self.execute(command.arg(&name));
        (result.files, result.name) = (self.read_files(&name), name);
        result
    }

    /// Runs a command, and records the entries that it created in the working directory.
    pub fn execute(&self, command: &mut Command) -> CommandResult {
        let mut entries = self.list_entries();
        let result = CommandResult::from(command.output().unwrap());
        let previous = std::mem::replace(&mut entries, self.list_entries());
        entries.retain(|entry| !previous.contains(entry));
        CommandResult { new_entries: entries, ..result }
    }

    pub fn list_entries(&self) -> Vec<String> {
        let entries = fs::read_dir(self.directory.path()).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// Every file below a directory.
    pub fn read_files(&self, directory: &str) -> Files {
        let files = WalkDir::new(self.path(directory))
            .into_iter()
            .flatten()
            .filter(|entry| entry.file_type().is_file());
        let name =
            |path: &Path| path.strip_prefix(self.path(directory)).unwrap().display().to_string();
        files.map(|file| (name(file.path()), fs::read(file.path()).unwrap())).collect()
    }
}

/// A command that has ended.
pub struct CommandResult {
    pub status: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: String,
    /// The name of its output, and the files in it.
    pub name: String,
    files: Files,
    /// What is new in the test directory.
    new_entries: Vec<String>,
}

impl From<Output> for CommandResult {
    fn from(Output { status, stdout, stderr }: Output) -> Self {
        let (stderr, (name, files, new_entries)) =
            (String::from_utf8(stderr).unwrap(), Default::default());
        Self { status: status.code(), stdout, stderr, name, files, new_entries }
    }
}

impl CommandResult {
    #[track_caller]
    pub fn assert_success(&self) -> &Self {
        assert_eq!(self.status, Some(0), "{}", self.stderr);
        assert!(
            self.new_entries
                .iter()
                .all(|entry| entry.starts_with(&self.name) && !entry.contains(".mapwasm")),
            "it left {:?}",
            self.new_entries
        );
        self
    }

    #[track_caller]
    pub fn files(&self) -> &Files {
        assert_eq!(self.assert_success().files.get("_SUCCESS"), Some(&Vec::new()));
        &self.files
    }

    #[track_caller]
    pub fn parts(&self) -> Vec<&[u8]> {
        let parts = self.files().iter().filter(|(name, _)| name.starts_with("part-"));
        parts.map(|(_, contents)| contents.as_slice()).collect()
    }

    #[track_caller]
    pub fn stdout_text(&self) -> &str {
        str::from_utf8(&self.assert_success().stdout).unwrap()
    }

    /// The parts, concatenated.
    #[track_caller]
    pub fn output_text(&self) -> String {
        String::from_utf8(self.parts().concat()).unwrap()
    }

    #[track_caller]
    pub fn get_counter(&self, name: &str) -> u64 {
        let mut lines = self.assert_success().stderr.lines();
        let value = lines.find_map(|line| line.trim().strip_prefix(name)?.strip_prefix('='));
        value.unwrap_or_else(|| panic!("no {name} in {}", self.stderr)).parse().unwrap()
    }

    /// It ended with this status and message, and left nothing behind.
    #[track_caller]
    pub fn assert_failure(&self, status: i32, message: &str) -> &Self {
        assert!(self.stderr.contains(message), "no \"{message}\" in: {}", self.stderr);
        assert_eq!(self.status, Some(status), "{}", self.stderr);
        assert_eq!(self.new_entries, [""; 0]);
        self
    }

    /// Like `assert_eq!` on the files, without printing megabytes.
    #[track_caller]
    pub fn assert_files(&self, expected: &Files) {
        assert_eq!(Vec::from_iter(self.files().keys()), Vec::from_iter(expected.keys()));
        for (name, actual) in self.files() {
            let split_lines = |bytes| Vec::from_iter(<[u8]>::split(bytes, |&byte| byte == b'\n'));
            if let Some((actual, reference)) =
                split_lines(actual).iter().zip(split_lines(&expected[name])).find(|(a, b)| *a != b)
            {
                panic!(
                    "{name} has \"{}\", not \"{}\"",
                    actual.escape_ascii(),
                    reference.escape_ascii()
                );
            }
            assert_eq!(actual.len(), expected[name].len(), "the length of {name}");
        }
    }
}

#[track_caller]
pub fn wait_until(mut condition: impl FnMut() -> bool) {
    let started = std::time::Instant::now();
    while !condition() {
        assert!(started.elapsed().as_secs() < 120, "the condition was not met within the timeout");
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
}

/// Generates `count` lines from a generator that is seeded with `count`.
pub fn generate_lines(count: usize, mut line: impl FnMut(&mut StdRng) -> String) -> String {
    let mut random = StdRng::seed_from_u64(count as u64);
    (0..count).map(|_| line(&mut random) + "\n").collect()
}

/// A few common words and many rare ones, of all lengths, some not ASCII.
pub fn generate_word(random: &mut StdRng) -> String {
    let stems =
        ["a", "The", "naïve", "中文", "Ω", "🦀", "sing", "Running", "a-rather-long-compound-word-"];
    let rarity = 1 << random.random_range(0..12);
    match random.random_range(0..rarity) {
        0 => stems[random.random_range(0..stems.len())].to_owned(),
        number => format!("{}{number}", stems[random.random_range(0..stems.len())]),
    }
}

pub fn generate_prose(line_count: usize) -> String {
    generate_lines(line_count, |random| {
        let gaps = [" ", " ", " ", "  ", "\t", "\x0C"];
        let words = 0..random.random_range(0..20);
        words
            .map(|_| gaps[random.random_range(0..gaps.len())].to_owned() + &generate_word(random))
            .collect()
    })
}
