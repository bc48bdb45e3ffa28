//! Information about the current task.

use std::collections::BTreeMap;

/// One map or reduce task of a stage.
#[derive(Clone, Debug, Default)]
pub struct Task {
    pub(crate) round: u32,
    pub(crate) index: u32,
    pub(crate) counters: BTreeMap<String, i64>,
}

impl Task {
    /// The round of a [`repeat_while`](crate::Flow::repeat_while), from 0.
    pub fn round(&self) -> u32 {
        self.round
    }

    /// The index of the split or partition, for a mapper or reducer with state. Otherwise 0.
    pub fn index(&self) -> u32 {
        self.index
    }

    /// A counter's total in the latest finished stage, or round of a stage, that counted it.
    pub fn counter(&self, name: &str) -> i64 {
        self.counters.get(name).copied().unwrap_or(0)
    }
}
