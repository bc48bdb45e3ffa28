//! Counters, statistics and progress of a job.

mod counters;
mod progress;
mod recorder;
mod stats;

pub use counters::{Counters, JobCounters};
pub use progress::{Progress, ProgressTracker, Unit};
pub use recorder::StatsRecorder;
pub use stats::{HeavyKey, PartSize, Skew, Stats, TOP_KEY_COUNT};
