//! What a cluster manager must provide.

use crate::util::text::Size;
use anyhow::Result;
use std::io::Read;

pub trait ClusterBackend {
    /// How many tasks can run at once, as far as is known yet.
    fn slot_count(&self) -> usize;

    /// Runs the senders and then the receivers, and returns the messages that they addressed to the
    /// driver. `report_progress` gets how many senders and receivers have finished.
    fn run_task_set(
        &mut self,
        tasks: TaskSet,
        report_progress: &mut dyn FnMut([u64; 2]),
    ) -> Result<Vec<Vec<u8>>>;
}

/// Each task is a process that calls [`run_task_attempt`](super::run_task_attempt). It reads the
/// message `shared`, then its own descriptor, then the messages that the senders tagged with its
/// index, and then a message tagged [`END`](super::wire::END).
pub struct TaskSet {
    pub shared: Vec<u8>,
    pub senders: Vec<Vec<u8>>,
    pub receivers: Vec<Vec<u8>>,
}

pub struct WorkerRequirements<'a> {
    /// The files to ship, by their names in the directory that a task attempt is given.
    pub files: Vec<(String, Box<dyn Read + 'a>)>,
    pub task_memory: Size,
}
