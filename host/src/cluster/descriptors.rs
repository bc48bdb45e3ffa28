//! The messages between the driver and its tasks.

use super::{input::InputDescriptor, shards::Shard};
use crate::metrics::{Counters, JobCounters, Skew};
use crate::storage::{Address, PendingCommit};
use crate::{config::JobConfig, plan::JobPlan};
use serde::{Deserialize, Serialize};
use std::{ops::Range, path::PathBuf, time::SystemTime};

pub const JOB_FILE: &str = "job.wasm";
/// An empty file in the workspace, by which a task verifies that it sees the driver's file system.
pub const MARKER_FILE: &str = "marker";

pub fn format_side_file_name(index: usize) -> String {
    format!("side-file-{index}")
}

/// Names a file of a stage's output. No named output can start with `_`.
pub fn format_stage_file_name(index: usize) -> String {
    format!("_stage-{index}")
}

#[derive(Clone, Serialize, Deserialize)]
pub struct JobDescriptor {
    pub job_name: String,
    pub config: JobConfig,
    pub plan: JobPlan,
    pub side_file_names: Vec<String>,
    /// The base of relative paths.
    pub current_directory: PathBuf,
    pub target: Address,
    pub workspace: Address,
    pub start_time: SystemTime,
    pub max_data: u64,
}

/// What all tasks of a task set share.
#[derive(Serialize, Deserialize)]
pub struct StageDescriptor {
    pub job: JobDescriptor,
    pub stage_index: usize,
    pub round: u32,
    pub counters: JobCounters,
    pub routing: Routing,
    /// How many bytes of the job's prints each task may report.
    pub max_printed_bytes: u64,
}

/// Where map tasks send their pairs.
#[derive(Serialize, Deserialize)]
pub enum Routing {
    MapOnly,
    /// A sample of the keys goes to the only receiver.
    Sample {
        partition_count: u32,
    },
    /// `boundaries` has the lowest key of each shard after the first.
    Shards {
        boundaries: Vec<Vec<u8>>,
    },
}

#[derive(Serialize, Deserialize)]
pub struct TaskDescriptor {
    /// Counts the senders of the task set, and then its receivers.
    pub index: usize,
    pub kind: TaskKind,
}

#[derive(Serialize, Deserialize)]
pub enum TaskKind {
    Map(InputDescriptor),
    /// Merges the senders' samples, and divides them into each of these numbers of ranges.
    SelectBoundaries(Vec<u32>),
    Reduce(Shard),
    /// Writes each named file from its fragments.
    Concatenate(Vec<(String, Vec<Address>)>),
}

#[derive(Default, Serialize, Deserialize)]
pub struct TaskReport {
    pub index: usize,
    pub counters: Counters,
    pub printed_lines: Vec<String>,
    pub skew: Option<Skew>,
    pub peak_memory: Option<u64>,
    pub interval: Option<Range<SystemTime>>,
    /// Complete files of the output.
    pub output_files: Option<PendingCommit>,
    /// Fragments of output files, and files of the stage's output.
    pub intermediate_files: Option<PendingCommit>,
    pub stage_file_sizes: Vec<u64>,
    /// The result of [`TaskKind::SelectBoundaries`].
    pub boundaries: Vec<Vec<Vec<u8>>>,
    /// A reducer had random state, so its partition should not have been sliced.
    pub needs_whole_partitions: bool,
}

/// Drops the lines beyond `max_bytes`, and returns how many bytes they had.
pub fn truncate_lines(lines: &mut Vec<String>, max_bytes: u64) -> u64 {
    let (mut total_size, mut dropped_size) = (0, 0);
    lines.retain(|line| {
        let size = line.len() as u64 + 1;
        total_size += size;
        dropped_size += if total_size > max_bytes { size } else { 0 };
        total_size <= max_bytes
    });
    dropped_size
}
