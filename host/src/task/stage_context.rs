//! The state that all tasks of one round of one stage share.

use super::job_context::JobContext;
use crate::concurrency::{self, TaskCancellation, Worker};
use crate::metrics::{JobCounters, Unit};
use crate::plan::{PartitionerKind, Phase, ShufflePlan, StagePlan, TaskSpec};
use crate::runtime::TaskInstance;
use crate::shuffle::{KeySchema, Shuffle};
use crate::util::random::mix_bits;
use anyhow::Result;

pub struct StageContext<'a> {
    pub job: &'a JobContext<'a>,
    pub index: usize,
    pub round: u32,
    pub plan: &'a StagePlan,
    /// From the earlier stages.
    pub counters: &'a JobCounters,
}

/// Identifies the input that an instance is about to process: a split, a chunk or a partition.
#[derive(Clone, Copy)]
pub(super) struct WorkUnit {
    pub phase: Phase,
    pub index: u32,
    /// The index of the chunk in a shared stream, and otherwise 0.
    pub chunk_index: u32,
    pub is_stateful: bool,
}

impl<'a> StageContext<'a> {
    pub fn new(job: &'a JobContext, index: usize, round: u32, counters: &'a JobCounters) -> Self {
        Self { job, index, round, plan: &job.plan.stages[index], counters }
    }

    pub fn is_last(&self) -> bool {
        self.index + 1 == self.job.plan.stages.len()
    }

    /// 0 for a map-only stage.
    pub fn partition_count(&self) -> u32 {
        self.plan.shuffle.as_ref().map_or(0, |shuffle| shuffle.partition_count)
    }

    pub fn create_shuffle(&self, plan: &ShufflePlan) -> Shuffle {
        let schema = KeySchema::new(plan);
        let align_boundary = move |key: &[u8]| schema.align_to_group(key).len();
        Shuffle::new(self.job.memory.shuffle_buffer_size(), align_boundary)
    }

    /// Returns the lowest key of each partition after the first, or `None` if those come from a sample.
    pub fn get_fixed_boundaries(&self, plan: &ShufflePlan) -> Option<Vec<Vec<u8>>> {
        let is_sampled =
            plan.partitioner == PartitionerKind::TotalOrder && plan.partition_count > 1;
        let schema = KeySchema::new(plan);
        let encode = |partition| schema.encode_partition(partition).collect();
        (!is_sampled).then(|| (1..plan.partition_count).map(encode).collect())
    }

    /// 0 if the stage does not combine.
    pub(super) fn combiner_memory_limit(&self) -> u32 {
        let has_combiner = self.plan.shuffle.as_ref().is_some_and(|plan| plan.has_combiner);
        let is_enabled = has_combiner && !self.job.config.resources.no_combine;
        if is_enabled { self.job.memory.combiner_memory_limit() } else { 0 }
    }

    /// Starts an instance for `unit`.
    pub(super) fn start_instance(
        &self,
        unit: WorkUnit,
        combiner_memory_limit: u32,
        cancellation: &TaskCancellation,
    ) -> Result<Box<dyn TaskInstance>> {
        let index = if unit.is_stateful { unit.index } else { 0 };
        let spec = TaskSpec {
            arguments: &self.job.plan.arguments,
            stage_index: self.index,
            round: self.round,
            phase: unit.phase,
            index,
            partition_count: self.partition_count(),
            combiner_memory_limit,
            counters: self.counters,
            random_seed: self.derive_seed(unit),
            hash_seed: self.derive_seed(WorkUnit { index, chunk_index: 0, ..unit }),
        };
        self.job.runtime.start_task(&spec, cancellation)
    }

    /// Returns a stateless instance whose random numbers depend on `unit` alone: `reusable` if it
    /// has no random state, or else a new one.
    pub(super) fn prepare_stateless_instance(
        &self,
        reusable: Option<Box<dyn TaskInstance>>,
        unit: WorkUnit,
        cancellation: &TaskCancellation,
    ) -> Result<Box<dyn TaskInstance>> {
        let mut instance = match reusable {
            Some(instance) => instance,
            None => self.start_instance(unit, self.combiner_memory_limit(), cancellation)?,
        };
        // Mixed again, so that it does not repeat the numbers that start-up drew.
        instance.reseed(mix_bits(self.derive_seed(unit)));
        Ok(instance)
    }

    fn derive_seed(&self, WorkUnit { phase, index, chunk_index, .. }: WorkUnit) -> u64 {
        let position = u64::from(chunk_index) << 32 | u64::from(index);
        let inputs = [self.index as u64, self.round.into(), phase as u64, position];
        inputs.into_iter().fold(1, |seed, input| mix_bits(seed ^ input).wrapping_add(1))
    }

    /// Runs `task_count` tasks on all workers, and returns each worker's output.
    pub(super) fn run_tasks<W: Worker>(
        &self,
        phase: &str,
        task_count: usize,
        create_worker: impl Fn() -> W + Sync,
    ) -> Result<Vec<W::Output>> {
        let cancellation = self.job.environment.cancellation();
        let results = concurrency::run_tasks(task_count, cancellation, create_worker)?;
        let (phase, mut recorder) = (self.format_phase_name(phase), self.job.recorder.lock());
        for (worker_index, result) in results.iter().enumerate() {
            recorder.record_tasks(&phase, worker_index, &result.task_intervals);
        }
        Ok(results.into_iter().map(|result| result.output).collect())
    }

    pub fn begin_phase(&self, phase: &str, total: Option<u64>, unit: Unit) {
        self.job.environment.progress.begin_phase(&self.format_phase_name(phase), total, unit);
    }

    pub fn end_phase(&self, phase: &str) {
        self.job.recorder.lock().end_phase(&self.format_phase_name(phase));
    }

    pub fn format_phase_name(&self, phase: &str) -> String {
        match self.job.plan.stages.len() {
            1 => phase.to_owned(),
            _ => format!("stage {} {phase}", self.index + 1),
        }
    }
}
