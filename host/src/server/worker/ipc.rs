//! The protocol between the server and a worker, in lines of JSON.
//!
//! A worker reads a [`WorkerSpec`] from standard input, writes [`WorkerEvent`]s to standard output,
//! and writes the job's log to standard error. It stops when its standard input closes, so it cannot
//! outlive the server.

use crate::config::JobConfig;
use crate::metrics::{Progress, Stats};
use crate::{protocol::Failure, util::text::Size};
use serde::{Deserialize, Serialize};
use std::{io, path::PathBuf};

pub const WORKER_COMMAND: &str = "serve-job";
/// As JSON.
pub const MAX_STATS_SIZE: usize = 1 << 20;

#[derive(Serialize, Deserialize)]
pub struct WorkerSpec {
    /// With its limits lowered to the job's grant.
    pub config: JobConfig,
    pub job_name: String,
    /// The tenant's root: an absolute path, or a URL.
    pub root: String,
    pub cache_directory: PathBuf,
    pub scratch_directory: PathBuf,
    /// The worker holds a shared lock on it until it exits.
    pub lock_path: PathBuf,
    pub requires_landlock: bool,
    pub niceness: i32,
    pub memory: Size,
    pub storage_quota: Size,
    /// The unused part of `storage_quota`.
    pub available_bytes: u64,
}

#[derive(Serialize, Deserialize)]
pub enum WorkerEvent {
    Progress(Progress),
    /// The worker commits when it reads another line, and aborts if its standard input closes.
    CommitRequest {
        stats: Box<Stats>,
        written_bytes: u64,
    },
    Succeeded(Box<Stats>),
    Failed(Failure),
}

/// Writes the line in one call, so that the lines of several threads do not interleave.
pub fn write_json_line(mut writer: impl io::Write, value: &impl Serialize) -> io::Result<()> {
    writer.write_all((serde_json::to_string(value)? + "\n").as_bytes())
}
