//! The work of each kind of cluster task.

use super::blocks::{BlockReceiver, BlockSender};
use super::descriptors::{Routing, TaskDescriptor, TaskKind, TaskReport, format_stage_file_name};
use super::{input::format_unshared_path_error, shards::Shard, wire};
use crate::output::{PartWriter, is_part_name};
use crate::shuffle::{KeySample, MapOutput, ShuffleWriter};
use crate::storage::{Address, for_each_block};
use crate::task::{
    JobContext, MapRouting, StageContext, StageInput, StageOutput, run_map_phase, run_reduce_phase,
};
use crate::{metrics::Counters, record::frame};
use anyhow::{Context, Result};
use std::io::{self, Read, Write};
use std::sync::Arc;

/// A map task loads whole files, so it may read up to two more than it maps.
const STAGE_FILE_SIZE: u64 = 16 << 20;

/// Reads the task's blocks from standard input, and writes its messages to `writer`.
pub fn run_task(
    stage: &StageContext,
    TaskDescriptor { index, kind }: TaskDescriptor,
    routing: &Routing,
    writer: &mut impl Write,
) -> Result<TaskReport> {
    let job = stage.job;
    let receiver =
        BlockReceiver::receive_all(&mut io::stdin().lock(), &job.create_spill_manager())?;
    // Standard input stays open for as long as the cluster needs this attempt.
    let cancellation = job.environment.cancellation().clone();
    std::thread::spawn(move || io::stdin().read(&mut [0]).map(|_| cancellation.cancel()));
    for report in &receiver.reports {
        wire::write_message(writer, wire::TO_DRIVER, &[report])?;
    }
    let report = match kind {
        TaskKind::Map(input) => map_splits(stage, &input.open(job)?, routing, index, writer)?,
        TaskKind::SelectBoundaries(range_counts) => select_boundaries(receiver, &range_counts)?,
        TaskKind::Reduce(shard) => reduce_shard(stage, receiver, shard)?,
        TaskKind::Concatenate(files) => {
            files
                .iter()
                .try_for_each(|(name, fragments)| concatenate_fragments(job, name, fragments))?;
            TaskReport::default()
        }
    };
    Ok(TaskReport { index, ..report })
}

fn map_splits(
    stage: &StageContext,
    input: &StageInput,
    routing: &Routing,
    task_index: usize,
    writer: &mut impl Write,
) -> Result<TaskReport> {
    let mut map_routing = MapRouting::default();
    match (routing, &stage.plan.shuffle) {
        (Routing::Shards { boundaries }, Some(plan)) => {
            let shuffle = stage.create_shuffle(plan).with_fixed_boundaries(boundaries.clone());
            map_routing.shuffle = Some(Arc::new(shuffle));
        }
        (Routing::Sample { partition_count }, _) => {
            map_routing.sampled_partition_count = Some(*partition_count)
        }
        _ => {}
    }
    let result = run_map_phase(stage, input, &map_routing)?;
    let map_output = MapOutput::merge(result.map_outputs);
    for shard_index in map_output.buckets() {
        let mut sender = BlockSender::new(writer, task_index, shard_index);
        for run in map_output.runs() {
            run.read(shard_index, &mut sender.buffer)?;
            sender.send_full_blocks()?;
        }
        sender.finish()?;
    }
    if let Some(mut sample) = result.sample {
        sample.trim();
        let mut sender = BlockSender::new(writer, task_index, 0);
        sender.buffer = postcard::to_vec(&sample)?;
        sender.finish()?;
    }
    Ok(TaskReport {
        counters: Counters { spilled: map_output.spilled_count, ..result.counters },
        stage_file_sizes: write_stage_files(stage.job, &result.stage_output)?,
        ..TaskReport::default()
    })
}

fn select_boundaries(receiver: BlockReceiver, range_counts: &[u32]) -> Result<TaskReport> {
    let mut merged: Option<KeySample> = None;
    receiver.read_streams(|bytes, is_complete| {
        if is_complete {
            let sample = postcard::from_bytes(&std::mem::take(bytes))?;
            merged = merged.take().into_iter().chain([sample]).reduce(KeySample::merge);
        }
        Ok(())
    })?;
    let mut sample = merged.context("no sample arrived")?;
    let boundaries = range_counts.iter().map(|&count| sample.select_boundaries(count)).collect();
    Ok(TaskReport { boundaries, ..TaskReport::default() })
}

/// The senders mapped consecutive splits, so their streams in sender order are in input order.
fn reduce_shard(stage: &StageContext, receiver: BlockReceiver, shard: Shard) -> Result<TaskReport> {
    let plan = stage.plan.shuffle.as_ref().context("the stage has no shuffle")?;
    let shuffle = Arc::new(stage.create_shuffle(plan));
    let mut writer =
        ShuffleWriter::new(shuffle.clone(), Arc::new(stage.job.create_spill_manager()));
    receiver.read_streams(|bytes, _| {
        let complete = &bytes[..frame::iterate_complete_ends(bytes).last().unwrap_or(0)];
        writer.push(complete, frame::iterate(complete).map(|(_, frame)| frame))?;
        bytes.drain(..complete.len());
        stage.job.check_cancelled()
    })?;
    let result = run_reduce_phase(stage, plan, &shuffle, vec![writer.finish()?], shard.partitions)?;
    Ok(TaskReport {
        counters: result.counters,
        stage_file_sizes: write_stage_files(stage.job, &result.stage_output)?,
        needs_whole_partitions: shard.is_slice && result.has_random_state,
        ..TaskReport::default()
    })
}

/// Writes the pairs for the next stage as files, and returns their sizes.
fn write_stage_files(job: &JobContext, output: &StageOutput) -> Result<Vec<u64>> {
    let (mut sizes, mut current) = (Vec::new(), None::<PartWriter>);
    output.for_each_extent(|bytes| {
        let mut writer = match current.take() {
            Some(writer) => writer,
            None => {
                sizes.push(0);
                job.output.create_part(&format_stage_file_name(sizes.len() - 1))?
            }
        };
        writer.write(bytes)?;
        let size = sizes.last_mut().expect("a file is open");
        *size += bytes.len() as u64;
        if *size >= STAGE_FILE_SIZE {
            return writer.close();
        }
        current = Some(writer);
        Ok(())
    })?;
    current.map(PartWriter::close).transpose()?;
    Ok(sizes)
}

fn concatenate_fragments(job: &JobContext, name: &str, fragments: &[Address]) -> Result<()> {
    let mut writer = if is_part_name(name) {
        job.output.create_part(name)?
    } else {
        job.output.create_named(name)?
    };
    for fragment in fragments {
        let location = job.environment.stores.resolve_address(fragment)?;
        let status = location.stat()?.with_context(|| format_unshared_path_error(&location))?;
        let reader = location.read(&status, 0..status.len);
        for_each_block(reader, &location, job.environment.cancellation(), |bytes| {
            writer.write(bytes)
        })?;
    }
    writer.close()
}
