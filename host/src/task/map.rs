//! The map phase: each worker maps splits, and partitions what its instance emits.

use super::map_feeder::{MapFeeder, Mapper};
use super::output_buffer::{OutputPosition, PhaseOutput};
use super::stage_context::{StageContext, WorkUnit};
use super::stage_input::{InputRecords, InputSplit, StageInput};
use super::{map_context::MapContext, output_collector::OutputCollector};
use super::{shared_stream::SharedStream, stage_output::StageOutput};
use crate::concurrency::{Sequencer, TaskCancellation, Worker};
use crate::shuffle::{KeySample, MapOutput, Partitioner, Shuffle, ShuffleWriter};
use crate::{metrics::Counters, plan::Phase, runtime::TaskInstance};
use anyhow::Result;
use parking_lot::Mutex;
use std::{collections::BTreeMap, sync::Arc};

/// Where the pairs of a stage with a shuffle go.
#[derive(Default)]
pub struct MapRouting {
    /// Without one, the pairs are only sampled.
    pub shuffle: Option<Arc<Shuffle>>,
    /// Samples the keys, to select the boundaries of this many partitions.
    pub sampled_partition_count: Option<u32>,
}

#[derive(Default)]
pub struct MapResult {
    pub counters: Counters,
    /// One for each worker.
    pub map_outputs: Vec<MapOutput>,
    pub sample: Option<KeySample>,
    /// The pairs of a map-only stage that is not the last.
    pub stage_output: StageOutput,
}

/// Runs one task per split, and then one helper task per worker for the unfinished shared streams.
pub fn run_map_phase(
    stage: &StageContext,
    input: &StageInput,
    routing: &MapRouting,
) -> Result<MapResult> {
    let output = PhaseOutput::new(stage, Phase::Map);
    let spill_manager = Arc::new(stage.job.create_spill_manager());
    let quota = stage.job.create_phase_quota();
    let open_stream = |index| match input.get_split(index) {
        InputSplit::Files([split]) if split.is_stream => {
            Some((index, SharedStream::new(split, input.split_size)))
        }
        _ => None,
    };
    let streams: BTreeMap<_, _> = input.split_indexes.clone().filter_map(open_stream).collect();
    let needs_helpers = !stage.plan.is_mapper_stateful && !streams.is_empty();
    let helper_count = if needs_helpers { stage.job.memory.worker_count } else { 0 };

    let create_worker = || {
        let writer = routing
            .shuffle
            .clone()
            .map(|shuffle| ShuffleWriter::new(shuffle, spill_manager.clone()));
        let create_partitioner =
            |plan| Partitioner::new(plan, writer, routing.sampled_partition_count);
        let context = MapContext {
            collector: OutputCollector::new(stage, &output, &quota),
            partitioner: stage.plan.shuffle.as_ref().map(create_partitioner),
        };
        MapWorker {
            stage,
            input,
            streams: &streams,
            context: Arc::new(Mutex::new(context)),
            instance: None,
            feeder: MapFeeder::new(stage),
            counters: Counters::default(),
        }
    };
    let mut merged = MapResult::default();
    for result in stage.run_tasks("map", input.split_indexes.len() + helper_count, create_worker)? {
        merged.counters.merge(result.counters)?;
        merged.map_outputs.extend(result.map_outputs);
        merged.sample = merged.sample.into_iter().chain(result.sample).reduce(KeySample::merge);
    }
    Ok(MapResult { stage_output: output.take_stage_output(), ..merged })
}

struct MapWorker<'a> {
    stage: &'a StageContext<'a>,
    input: &'a StageInput,
    /// By split index.
    streams: &'a BTreeMap<usize, SharedStream<'a>>,
    context: Arc<Mutex<MapContext>>,
    /// A stateless instance is kept from split to split, and with it the combiner's table.
    instance: Option<Box<dyn TaskInstance>>,
    feeder: MapFeeder<'a>,
    /// Until `finish`, `map_output` counts only the pairs that the combiner eliminated.
    counters: Counters,
}

impl Worker for MapWorker<'_> {
    type Output = MapResult;

    fn run_task(&mut self, task_index: usize, cancellation: &TaskCancellation) -> Result<()> {
        if let Some(split_index) = self.input.split_indexes.clone().nth(task_index) {
            self.counters.map_tasks += 1;
            return self.map_split(split_index, cancellation);
        }
        // Each helper starts at a different stream.
        let streams = self.streams;
        let mut split_indexes =
            streams.keys().cycle().skip(task_index % streams.len()).take(streams.len());
        split_indexes.try_for_each(|&split_index| self.map_split(split_index, cancellation))
    }

    fn finish(mut self, cancellation: &TaskCancellation) -> Result<MapResult> {
        if let Some(instance) = self.instance.take() {
            self.finish_instance(instance, cancellation)?;
        }
        let MapContext { collector, partitioner } =
            Arc::into_inner(self.context).expect("no call is running").into_inner();
        let emitted_count = partitioner.as_ref().map_or(collector.pair_count, |it| it.pair_count);
        let mut counters = Counters {
            map_input: self.feeder.record_count,
            skipped: self.feeder.skipped_count,
            repeated_headers: self.feeder.repeated_header_count,
            map_output: self.counters.map_output.saturating_add(emitted_count),
            bytes_written: collector.buffer.bytes_written,
            job: collector.counters.job,
            ..self.counters
        };
        if self.stage.combiner_memory_limit() > 0 {
            counters.combine_input = counters.map_output;
            counters.combine_output = emitted_count;
        }
        let (map_output, sample) =
            partitioner.map(Partitioner::finish).transpose()?.unwrap_or_default();
        let map_outputs = Vec::from_iter(map_output);
        Ok(MapResult { counters, map_outputs, sample, ..MapResult::default() })
    }
}

impl MapWorker<'_> {
    fn map_split(&mut self, split_index: usize, cancellation: &TaskCancellation) -> Result<()> {
        let partition = split_index as u32;
        let Some(stream) = self.streams.get(&split_index) else {
            let permit = Arc::new(Sequencer::default()).create_permit(0);
            let split = self.input.get_split(split_index);
            let size = split.size();
            let position = OutputPosition { partition, permit, is_last: true };
            self.map_unit(position, 0, cancellation, |feeder, mapper| {
                feeder.feed_split(split, mapper)
            })?;
            self.record_bytes_read(size);
            return Ok(());
        };
        while let Some((chunk, permit)) = stream.claim_chunk(self.stage.job.read_options())? {
            let position = OutputPosition { partition, permit, is_last: chunk.is_last };
            self.map_unit(position, chunk.index as u32, cancellation, |feeder, mapper| {
                feeder.feed_chunk(chunk, stream.split, mapper)
            })?;
            self.record_bytes_read(stream.split.file.take_streamed_bytes());
        }
        Ok(())
    }

    fn record_bytes_read(&mut self, size: u64) {
        self.stage.job.environment.progress.advance(size);
        if matches!(self.input.records, InputRecords::Files(_)) {
            self.counters.bytes_read += size;
        }
    }

    /// Maps a split, or one chunk of a shared stream.
    fn map_unit(
        &mut self,
        position: OutputPosition,
        chunk_index: u32,
        cancellation: &TaskCancellation,
        feed: impl FnOnce(&mut MapFeeder, &mut Mapper) -> Result<()>,
    ) -> Result<()> {
        let (stage, ends_split) = (self.stage, position.is_last);
        let is_stateful = stage.plan.is_mapper_stateful;
        let unit =
            WorkUnit { phase: Phase::Map, index: position.partition, chunk_index, is_stateful };
        self.context.lock().collector.buffer.begin_task(position);
        if let Some(partitioner) = &mut self.context.lock().partitioner {
            partitioner.set_input_position(u64::from(unit.index) << 32 | u64::from(chunk_index))?;
        }
        let mut instance = match self.instance.take() {
            reusable if !is_stateful => {
                stage.prepare_stateless_instance(reusable, unit, cancellation)?
            }
            Some(instance) => instance,
            None => stage.start_instance(unit, stage.combiner_memory_limit(), cancellation)?,
        };

        let context = self.context.clone();
        let mut mapper = Mapper { instance: &mut *instance, context, cancellation };
        if let Err(error) = feed(&mut self.feeder, &mut mapper) {
            // If an earlier chunk of the stream fails too, its error is the one to report.
            self.context.lock().collector.buffer.wait_for_earlier_tasks()?;
            return Err(error);
        }

        // Which unit a worker maps next depends on scheduling, so random state must not carry over.
        let must_finish = match is_stateful {
            true => ends_split,
            false => {
                instance.has_random_state() || ends_split && stage.job.config.isolates_instances()
            }
        };
        if must_finish {
            self.finish_instance(instance, cancellation)?;
        } else {
            self.instance = Some(instance);
        }
        self.context.lock().collector.buffer.end_task()
    }

    fn finish_instance(
        &mut self,
        mut instance: Box<dyn TaskInstance>,
        cancellation: &TaskCancellation,
    ) -> Result<()> {
        if self.stage.plan.is_mapper_stateful || self.stage.combiner_memory_limit() > 0 {
            let eliminated_count = instance.finish_task(self.context.clone(), cancellation)?;
            self.counters.map_output = self.counters.map_output.saturating_add(eliminated_count);
        }
        Ok(())
    }
}
