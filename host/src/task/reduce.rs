//! The reduce phase: workers sort and reduce key ranges in parallel, and append their output in order.
//!
//! A stateless reducer must give the same bytes however its partition is divided into ranges, which
//! it would not if each range's instance had its own random generator. So ranges run speculatively.
//! The first range of a partition that ends with random state passes its instance on, as a stateful
//! reducer does, and later ranges that have already started are discarded and run again on it.

use super::output_buffer::{OutputPosition, PhaseOutput};
use super::stage_context::{StageContext, WorkUnit};
use super::{
    batch_size::BatchSizeController, reduce_context::ReduceContext, stage_output::StageOutput,
};
use super::{error_context::add_group_context, output_collector::OutputCollector};
use crate::concurrency::{SequencePermit, Sequencer, TaskCancellation, Worker};
use crate::metrics::{Counters, PartSize, Skew, Unit};
use crate::plan::{PartitionRange, Phase, ReducerKind, ShufflePlan};
use crate::runtime::{TaskInput, TaskInstance};
use crate::shuffle::{
    GroupReader, KeySchema, MapOutput, ReduceRange, Shuffle, ShuffleOutput, plan_reduce_ranges,
};
use crate::{output::PartWriter, record::Groups};
use anyhow::Result;
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

type InstancePermit = SequencePermit<Box<dyn TaskInstance>>;

pub struct ReduceResult {
    pub counters: Counters,
    /// The pairs for the next stage, if there is one.
    pub stage_output: StageOutput,
    /// Whether the output depends on one instance having reduced a whole partition.
    pub has_random_state: bool,
}

/// What the ranges of one partition pass to each other.
#[derive(Default)]
struct PartitionState {
    writer: Arc<Sequencer<PartWriter>>,
    instance: Arc<Sequencer<Box<dyn TaskInstance>>>,
    /// Set once a range has passed on a stateless instance that has random state.
    has_random_state: Arc<AtomicBool>,
}

/// Finishes the shuffle of `map_outputs`, and reduces `partitions`.
pub fn run_reduce_phase(
    stage: &StageContext,
    plan: &ShufflePlan,
    shuffle: &Shuffle,
    map_outputs: Vec<MapOutput>,
    partitions: PartitionRange,
) -> Result<ReduceResult> {
    let job = stage.job;
    stage.begin_phase("shuffle", None, Unit::Bytes);
    let shuffled = Arc::new(ShuffleOutput::new(
        shuffle,
        map_outputs,
        &partitions.boundaries,
        || job.create_spill_manager(),
        || job.check_cancelled(),
    )?);
    let schema = KeySchema::new(plan);
    let ranges = plan_reduce_ranges(&shuffled, &schema, partitions, job.memory.worker_count);
    let partitions: BTreeMap<_, _> =
        ranges.iter().map(|range| (range.partition, PartitionState::default())).collect();
    stage.end_phase("shuffle");

    stage.begin_phase("reduce", Some(shuffled.size()), Unit::Bytes);
    let (output, quota) = (PhaseOutput::new(stage, Phase::Reduce), job.create_phase_quota());
    let create_worker = || ReduceWorker {
        stage,
        reducer: plan.reducer,
        schema: schema.clone(),
        ranges: &ranges,
        partitions: &partitions,
        context: Arc::new(Mutex::new(ReduceContext {
            collector: OutputCollector::new(stage, &output, &quota),
            reader: GroupReader::new(shuffled.clone(), schema.clone(), job.memory.batch_size),
            controller: BatchSizeController::new(job.config.limits.timeout),
            max_batch_size: job.memory.batch_size,
        })),
        reusable_instance: None,
        batch: Groups::default(),
        counters: Counters::default(),
        range_sizes: Vec::new(),
    };
    let (worker_counters, skews): (Vec<_>, Vec<_>) =
        stage.run_tasks("reduce", ranges.len(), create_worker)?.into_iter().unzip();
    let mut counters = Counters {
        spilled: shuffled.spilled_count,
        extra_passes: shuffled.extra_passes,
        shuffled_bytes: shuffled.size(),
        ..Counters::default()
    };
    worker_counters.into_iter().try_for_each(|other| counters.merge(other))?;
    job.recorder.lock().record_skew(Skew::merge(stage.index + 1, skews));
    let has_random_state = partitions.values().any(|state| state.has_random_state.load(Relaxed));
    drop(shuffled);
    stage.end_phase("reduce");
    Ok(ReduceResult { counters, stage_output: output.take_stage_output(), has_random_state })
}

struct ReduceWorker<'a> {
    stage: &'a StageContext<'a>,
    reducer: ReducerKind,
    schema: KeySchema,
    /// One for each task.
    ranges: &'a [ReduceRange],
    partitions: &'a BTreeMap<u32, PartitionState>,
    context: Arc<Mutex<ReduceContext>>,
    /// A stateless instance without random state.
    reusable_instance: Option<Box<dyn TaskInstance>>,
    batch: Groups,
    /// Of the finished ranges, as is `range_sizes`.
    counters: Counters,
    range_sizes: Vec<PartSize>,
}

impl Worker for ReduceWorker<'_> {
    type Output = (Counters, Skew);

    fn run_task(&mut self, task_index: usize, cancellation: &TaskCancellation) -> Result<()> {
        let range = &self.ranges[task_index];
        let state = &self.partitions[&range.partition];
        let permit = state.writer.create_permit(range.index);
        let position =
            OutputPosition { partition: range.partition, permit, is_last: range.is_last };
        self.context.lock().collector.buffer.begin_task(position);
        self.context.lock().reader.open(range.keys.clone());

        let mut permit = state.instance.create_permit(range.index);
        match self.reducer {
            ReducerKind::Identity => self.context.lock().copy_pairs(cancellation)?,
            ReducerKind::Stateless if self.stage.job.config.isolates_instances() => {
                self.reduce_isolated(range, cancellation)?
            }
            ReducerKind::Stateless => {
                if !self.reduce_speculatively(range, &mut permit, cancellation)? {
                    self.reduce_in_order(range, &mut permit, cancellation)?;
                }
            }
            ReducerKind::Stateful => self.reduce_in_order(range, &mut permit, cancellation)?,
        }
        permit.release()?;
        self.end_range(range.partition)
    }

    fn finish(mut self, _: &TaskCancellation) -> Result<(Counters, Skew)> {
        let mut context = self.context.lock();
        self.counters.bytes_written = context.collector.buffer.bytes_written;
        let heaviest_keys = context.reader.top_keys.finish(&mut self.schema);
        Ok((self.counters, Skew { parts: self.range_sizes, heaviest_keys, ..Skew::default() }))
    }
}

impl ReduceWorker<'_> {
    /// Reduces the range without waiting for earlier ones. Returns false, with its output and
    /// counters discarded, if one of those ends with random state.
    fn reduce_speculatively(
        &mut self,
        range: &ReduceRange,
        permit: &mut InstancePermit,
        cancellation: &TaskCancellation,
    ) -> Result<bool> {
        let has_random_state = &self.partitions[&range.partition].has_random_state;
        if has_random_state.load(Relaxed) {
            return Ok(false);
        }
        let (reusable, unit) = (self.reusable_instance.take(), self.get_work_unit(range));
        let mut instance = self.stage.prepare_stateless_instance(reusable, unit, cancellation)?;
        let top_keys = self.context.lock().reader.top_keys.clone();
        self.context.lock().collector.buffer.discard_flag = Some(has_random_state.clone());
        let result = self.reduce_remaining(&mut *instance, cancellation);

        let next_instance = permit.acquire()?;
        let mut context = self.context.lock();
        context.collector.buffer.discard_flag = None;
        if has_random_state.load(Relaxed) {
            context.collector.buffer.clear();
            context.collector.counters = Counters::default();
            context.collector.pair_count = 0;
            context.reader.top_keys = top_keys;
            context.reader.open(range.keys.clone());
            return Ok(false);
        }
        result?;
        if instance.has_random_state() {
            has_random_state.store(true, Relaxed);
            *next_instance = (!range.is_last).then_some(instance);
        } else {
            self.reusable_instance = Some(instance);
        }
        Ok(true)
    }

    /// Reduces the range on the partition's one instance, and sorts ahead while it waits for that.
    fn reduce_in_order(
        &mut self,
        range: &ReduceRange,
        permit: &mut InstancePermit,
        cancellation: &TaskCancellation,
    ) -> Result<()> {
        let max_buffered_bytes = self.stage.job.memory.max_buffered_bytes();
        while !permit.is_ready() && self.context.lock().read_ahead(max_buffered_bytes)? {
            cancellation.check_cancelled()?;
        }
        let shared_instance = permit.acquire()?;
        let mut instance = match shared_instance.take() {
            Some(instance) => instance,
            None => self.start_instance(range, cancellation)?,
        };
        self.reduce_remaining(&mut *instance, cancellation)?;
        if !range.is_last {
            *shared_instance = Some(instance);
        } else if self.reducer == ReducerKind::Stateful {
            instance.finish_task(self.context.clone(), cancellation)?;
        }
        Ok(())
    }

    /// Reduces each batch on a new instance, for `mapwasm check`.
    fn reduce_isolated(
        &mut self,
        range: &ReduceRange,
        cancellation: &TaskCancellation,
    ) -> Result<()> {
        while self.reduce_batch(&mut *self.start_instance(range, cancellation)?, cancellation)? {}
        Ok(())
    }

    fn reduce_remaining(
        &mut self,
        instance: &mut dyn TaskInstance,
        cancellation: &TaskCancellation,
    ) -> Result<()> {
        while self.reduce_batch(instance, cancellation)? {}
        Ok(())
    }

    /// Returns false at the end of the range.
    fn reduce_batch(
        &mut self,
        instance: &mut dyn TaskInstance,
        cancellation: &TaskCancellation,
    ) -> Result<bool> {
        if !self.context.lock().read_groups(&mut self.batch, cancellation)? {
            return Ok(false);
        }
        instance
            .process_batch(TaskInput::Groups(&mut self.batch), self.context.clone(), cancellation)
            .map_err(|error| add_group_context(error, &self.batch, &self.schema))?;
        Ok(true)
    }

    fn start_instance(
        &self,
        range: &ReduceRange,
        cancellation: &TaskCancellation,
    ) -> Result<Box<dyn TaskInstance>> {
        let combiner_memory_limit = self.stage.combiner_memory_limit();
        self.stage.start_instance(self.get_work_unit(range), combiner_memory_limit, cancellation)
    }

    fn get_work_unit(&self, range: &ReduceRange) -> WorkUnit {
        let is_stateful = self.reducer == ReducerKind::Stateful;
        WorkUnit { phase: Phase::Reduce, index: range.partition, chunk_index: 0, is_stateful }
    }

    fn end_range(&mut self, partition: u32) -> Result<()> {
        let ReduceContext { collector, reader, .. } = &mut *self.context.lock();
        self.counters.merge(Counters {
            reduce_groups: reader.group_count,
            reduce_input: reader.pair_count,
            reduce_output: std::mem::take(&mut collector.pair_count),
            ..std::mem::take(&mut collector.counters)
        })?;
        self.counters.check_count(self.stage.job.config.limits.max_counters)?;
        let bytes = reader.byte_count();
        self.range_sizes.push(PartSize { part: partition, records: reader.pair_count, bytes });
        self.stage.job.environment.progress.advance(bytes);
        collector.buffer.end_task()
    }
}
