//! Identifies one task's share of a plan.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    Map,
    Reduce,
}

/// Everything that a runtime needs to start an instance.
pub struct TaskSpec<'a> {
    pub arguments: &'a [String],
    pub stage_index: usize,
    pub round: u32,
    pub phase: Phase,
    /// The index of the split or partition for a stateful task, and otherwise 0.
    pub index: u32,
    /// 0 for a map-only stage.
    pub partition_count: u32,
    /// In bytes. 0 disables the combiner.
    pub combiner_memory_limit: u32,
    /// The job's counters from earlier stages.
    pub counters: &'a BTreeMap<String, i64>,
    /// Seeds the random numbers that the instance requests.
    pub random_seed: u64,
    /// Seeds the instance's hash tables.
    pub hash_seed: u64,
}

/// Consecutive partitions of a shuffle.
#[derive(Clone, Serialize, Deserialize)]
pub struct PartitionRange {
    pub first_partition: u32,
    /// The lowest key of each partition after the first.
    pub boundaries: Vec<Vec<u8>>,
}
