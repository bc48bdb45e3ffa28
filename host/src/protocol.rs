//! The JSON that a server and its clients exchange. `/v1/openapi.json` describes it from these types.

use crate::metrics::{Progress, Stats};
use crate::storage::{FileKind, FileStatus};
use serde::{Deserialize, Serialize};
use std::time::{Duration, UNIX_EPOCH};
use utoipa::{IntoParams, ToSchema};

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Submission {
    /// The SHA-256, in hex, of a component that has been uploaded.
    pub component: String,
    /// The job's display name.
    pub name: String,
    /// The inputs, then the output.
    pub paths: Vec<String>,
    /// Flags of `mapwasm run`, such as `--reducers=4` or `-Dpattern=x`.
    #[serde(default)]
    pub flags: Vec<String>,
    /// An idempotency key: a second submission with the same key returns the first one's job.
    #[serde(default)]
    pub key: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Queued,
    Running,
    Succeeded,
    Failed,
    Killed,
}

impl Status {
    pub const ALL: [Self; 5] =
        [Self::Queued, Self::Running, Self::Succeeded, Self::Failed, Self::Killed];

    pub fn name(self) -> &'static str {
        ["queued", "running", "succeeded", "failed", "killed"][self as usize]
    }

    pub fn is_finished(self) -> bool {
        !matches!(self, Self::Queued | Self::Running)
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Job {
    /// Each tenant's jobs are numbered from 1.
    pub id: u32,
    pub name: String,
    pub paths: Vec<String>,
    pub status: Status,
    /// In RFC 3339.
    pub submitted: String,
    /// How often the job has started. A restart of the server adds an attempt.
    pub attempts: u32,
    pub progress: Option<Progress>,
    pub failure: Option<Failure>,
    /// Present if the job succeeded, except in a list of jobs.
    pub stats: Option<Stats>,
    pub log_size: u64,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Failure {
    pub message: String,
    /// Whether it is a usage error, for which `mapwasm run` would exit with 2.
    pub is_usage: bool,
}

/// The body of every response that is not a success.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct Problem {
    pub error: String,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Entry {
    pub path: String,
    pub kind: FileKind,
    pub size: u64,
    /// In seconds since 1970.
    pub modified: Option<u64>,
    pub version: Option<String>,
}

impl Entry {
    pub fn new(path: String, FileStatus { kind, len, modified, version }: FileStatus) -> Self {
        let modified = modified.and_then(|time| time.duration_since(UNIX_EPOCH).ok());
        Self { path, kind, size: len, modified: modified.map(|since| since.as_secs()), version }
    }

    pub fn into_status(self) -> FileStatus {
        let modified =
            self.modified.and_then(|seconds| UNIX_EPOCH.checked_add(Duration::from_secs(seconds)));
        FileStatus { kind: self.kind, len: self.size, modified, version: self.version }
    }
}

#[derive(Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct PathQuery {
    /// Relative to the tenant's root.
    pub path: String,
}

#[derive(Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ReadQuery {
    pub path: String,
    pub start: Option<u64>,
    pub end: Option<u64>,
    /// The read is refused if the file is no longer this version.
    pub version: Option<String>,
}

#[derive(Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct WriteQuery {
    pub path: String,
    /// Whether to replace a file that exists.
    #[serde(default)]
    pub overwrite: bool,
}

#[derive(Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct RenameQuery {
    pub from: String,
    /// It must not exist, and its parent must.
    pub to: String,
}

#[derive(Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct WaitQuery {
    /// Wait up to this many milliseconds for the job to finish. The maximum is 10 seconds.
    #[serde(default)]
    pub wait: u64,
}

#[derive(Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct LogQuery {
    /// The byte offset at which to start.
    #[serde(default)]
    pub start: u64,
}
