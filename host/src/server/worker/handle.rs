//! The server's side of a worker. It bounds what it reads, because a worker may be compromised.

use super::ipc::{MAX_STATS_SIZE, WORKER_COMMAND, WorkerEvent, WorkerSpec, write_json_line};
use crate::storage;
use crate::util::platform::{self, ChildGuard};
use crate::util::text::MIB;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{ChildStderr, ChildStdin, ChildStdout, Command, Stdio};
use std::{fs::File, iter, path::Path};

const MAX_LOG_SIZE: u64 = 4 * MIB as u64;
const MAX_EVENT_SIZE: u64 = 2 * MAX_STATS_SIZE as u64;

pub struct WorkerProcess {
    pub child: ChildGuard,
    pub stdin: ChildStdin,
    pub stdout: ChildStdout,
    pub stderr: ChildStderr,
}

impl WorkerProcess {
    /// The worker gets the server's credentials only if its root is on a remote store.
    pub fn spawn(program: &Path, spec: &WorkerSpec) -> io::Result<Self> {
        let mut command = Command::new(program);
        command.arg(WORKER_COMMAND).env_clear().env("TMPDIR", &spec.scratch_directory);
        if storage::is_url(&spec.root) {
            command.envs(storage::list_client_variables());
            // The worker could not read files that the configuration includes from elsewhere.
            if let Ok(Some(configuration)) = storage::render_hadoop_configuration() {
                std::fs::write(spec.scratch_directory.join("core-site.xml"), configuration)?;
                command.env("HADOOP_CONF_DIR", &spec.scratch_directory);
            }
        }
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        platform::detach_from_terminal(&mut command);
        let mut child = ChildGuard(command.spawn()?);
        let mut stdin = child.0.stdin.take().expect("it is piped");
        let stdout = child.0.stdout.take().expect("it is piped");
        let stderr = child.0.stderr.take().expect("it is piped");
        write_json_line(&mut stdin, spec)?;
        Ok(Self { child, stdin, stdout, stderr })
    }
}

/// Ends at the first line that is not an event.
pub fn read_events(stdout: ChildStdout) -> impl Iterator<Item = WorkerEvent> {
    let mut reader = BufReader::new(stdout);
    iter::from_fn(move || {
        let mut line = String::new();
        reader.by_ref().take(MAX_EVENT_SIZE).read_line(&mut line).ok()?;
        serde_json::from_str(&line).ok()
    })
}

/// Appends `stderr` to `log` up to [`MAX_LOG_SIZE`], and discards the rest.
pub fn copy_log(mut stderr: ChildStderr, mut log: File) -> io::Result<u64> {
    let remaining_bytes = MAX_LOG_SIZE.saturating_sub(log.metadata()?.len());
    // A log that cannot be written must not block the job.
    let _ = io::copy(&mut stderr.by_ref().take(remaining_bytes), &mut log);
    if remaining_bytes > 0 && stderr.read(&mut [0])? > 0 {
        let _ = log.write_all(b"\nThe rest of the log is dropped.\n");
    }
    io::copy(&mut stderr, &mut io::sink())
}
