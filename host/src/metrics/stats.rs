//! The statistics of a finished job. The server stores them as JSON, so field names are fixed.

use super::counters::Counters;
use serde::{Deserialize, Serialize};
use std::{cmp::Reverse, fmt};
use utoipa::ToSchema;

pub const TOP_KEY_COUNT: usize = 10;

/// The statistics of a finished run. `--stats` writes them as JSON.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Stats {
    /// How long the run took.
    pub seconds: f64,
    /// In the order in which they first ran. The rounds of a repeat add up.
    pub phases: Vec<PhaseTime>,
    /// Records, bytes and spills, and the job's own counters.
    pub counters: Counters,
    /// The peak resident bytes of the process, or on a cluster of any task. Linux only.
    pub peak_memory: Option<u64>,
    /// One for each stage that has a shuffle, from its last round.
    pub shuffles: Vec<Skew>,
    /// When each worker ran its tasks.
    pub timeline: Vec<Span>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct PhaseTime {
    pub name: String,
    pub seconds: f64,
}

/// How a shuffle's records, after any combining, are distributed over partitions and keys.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Skew {
    /// The number of the stage, from 1.
    pub stage: usize,
    pub parts: Vec<PartSize>,
    pub heaviest_keys: Vec<HeavyKey>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
pub struct PartSize {
    pub part: u32,
    pub records: u64,
    pub bytes: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct HeavyKey {
    pub key: String,
    pub records: u64,
}

/// One task, or several consecutive ones.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Span {
    pub phase: String,
    pub worker: usize,
    pub tasks: usize,
    /// In seconds since the run began.
    pub start: f64,
    pub end: f64,
}

impl Skew {
    /// Merges the statistics of workers, which may share a partition but never a key.
    pub(crate) fn merge(stage: usize, partials: impl IntoIterator<Item = Self>) -> Self {
        let (mut parts, mut heaviest_keys) = (Vec::new(), Vec::new());
        for partial in partials {
            parts.extend(partial.parts);
            heaviest_keys.extend(partial.heaviest_keys);
        }
        parts.sort_by_key(|size| size.part);
        parts.dedup_by(|next, kept| {
            if next.part == kept.part {
                (kept.records, kept.bytes) = (kept.records + next.records, kept.bytes + next.bytes);
            }
            next.part == kept.part
        });
        heaviest_keys.sort_by_cached_key(|heavy| (Reverse(heavy.records), heavy.key.clone()));
        heaviest_keys.truncate(TOP_KEY_COUNT);
        Self { stage, parts, heaviest_keys }
    }
}

impl fmt::Display for Stats {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Finished in {:.3} s", self.seconds)?;
        for PhaseTime { name, seconds } in &self.phases {
            writeln!(f, "  {name:<16}{seconds:>8.3} s")?;
        }
        self.counters.fmt(f)
    }
}
