//! Runs a build tool as a child process.

use crate::util::text::Printable;
use anyhow::{Context, Result, bail, ensure};
use std::io::ErrorKind;
use std::path::Path;
use std::process::{Command, Output, Stdio};

pub struct Tool<'a> {
    program: &'a str,
    /// Shown to the user if `program` is not found.
    install_command: &'a str,
    working_directory: &'a Path,
}

impl<'a> Tool<'a> {
    pub fn new(program: &'a str, install_command: &'a str, working_directory: &'a Path) -> Self {
        Self { program, install_command, working_directory }
    }

    /// Shows the command line and the tool's standard error. Returns its standard output.
    pub fn run<'b>(&self, arguments: impl IntoIterator<Item = &'b str>) -> Result<String> {
        let arguments = Vec::from_iter(arguments);
        let line = shlex::try_join([self.program].into_iter().chain(arguments.iter().copied()))?;
        eprintln!("{}", Printable(line.as_bytes()));
        let output = self.capture_output(&arguments, Stdio::inherit())?;
        ensure!(output.status.success(), "{} failed ({})", self.program, output.status);
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }

    /// Returns the trimmed standard output, whatever the exit status, and shows nothing.
    pub fn query<const N: usize>(&self, arguments: [&str; N]) -> Result<String> {
        let output = self.capture_output(&arguments, Stdio::null())?;
        Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
    }

    fn capture_output(&self, arguments: &[&str], stderr: Stdio) -> Result<Output> {
        let Self { program, install_command, working_directory } = self;
        let mut command = Command::new(program);
        match command.args(arguments).current_dir(working_directory).stderr(stderr).output() {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                bail!("{program} is not installed; install it with:\n  {install_command}")
            }
            result => result.with_context(|| format!("cannot run {program}")),
        }
    }
}
