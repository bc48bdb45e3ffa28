use crate::metrics::Stats;
use crate::protocol::{Failure, Status};
use std::fmt::Display;

/// How one attempt to run a job ended.
pub enum JobOutcome {
    /// With `None`, the stats that were recorded before the commit stay.
    Succeeded(Option<Box<Stats>>),
    Failed(Failure),
    Killed,
    /// The server stopped, and the next one runs the job again.
    Interrupted,
}

impl JobOutcome {
    pub fn from_error(error: impl Display) -> Self {
        Self::Failed(Failure { message: format!("{error:#}"), is_usage: false })
    }

    pub fn status(&self) -> Status {
        match self {
            Self::Succeeded(_) => Status::Succeeded,
            Self::Failed(_) => Status::Failed,
            Self::Killed => Status::Killed,
            Self::Interrupted => Status::Queued,
        }
    }

    pub(super) fn stats(&self) -> Option<&Stats> {
        if let Self::Succeeded(stats) = self { stats.as_deref() } else { None }
    }

    pub(super) fn to_failure(&self) -> Option<Failure> {
        match self {
            Self::Failed(failure) => Some(failure.clone()),
            Self::Killed => Some(Failure { message: "the job was killed".into(), is_usage: false }),
            Self::Succeeded(_) | Self::Interrupted => None,
        }
    }
}
