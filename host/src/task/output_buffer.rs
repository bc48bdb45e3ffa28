//! Buffers a task's output, and appends it to the partition's file in sequence order.

use super::{stage_context::StageContext, stage_output::StageOutput};
use crate::concurrency::SequencePermit;
use crate::limits::DataQuota;
use crate::output::{FrameEncoder, OutputCommitter, PairEncoder, PartWriter, validate_output_name};
use crate::plan::{OutputPlan, Phase, validate_layout};
use crate::record::{PairLayout, Pairs, frame::Frame};
use crate::storage::{SpillManager, SpillableBuffer};
use crate::util::text::MIB;
use anyhow::{Context, Result};
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Large enough for few system calls, and small enough to stay in the CPU cache.
const FLUSH_SIZE: usize = MIB;

/// Where the tasks of one phase write.
pub struct PhaseOutput {
    committer: Arc<OutputCommitter>,
    plan: OutputPlan,
    phase: Phase,
    destination: Destination,
    quota: Arc<DataQuota>,
    /// A task blocks for its permit when it has buffered this many bytes.
    max_buffered_bytes: usize,
}

enum Destination {
    /// The pairs go to the shuffle, so only named outputs are buffered.
    Shuffle,
    PartFiles,
    NextStage {
        spill_manager: SpillManager,
        partitions: Mutex<BTreeMap<u32, Vec<SpillableBuffer>>>,
    },
}

impl PhaseOutput {
    pub fn new(stage: &StageContext, phase: Phase) -> Arc<Self> {
        let destination = match phase {
            Phase::Map if stage.plan.shuffle.is_some() => Destination::Shuffle,
            _ if stage.is_last() => Destination::PartFiles,
            _ => Destination::NextStage {
                spill_manager: stage.job.create_spill_manager(),
                partitions: Mutex::default(),
            },
        };
        Arc::new(Self {
            committer: stage.job.output.clone(),
            plan: stage.job.plan.output.clone(),
            phase,
            destination,
            quota: stage.job.output_quota.clone(),
            max_buffered_bytes: stage.job.memory.max_buffered_bytes(),
        })
    }

    /// Returns the pairs for the next stage, which are none unless this phase ends an inner stage.
    pub fn take_stage_output(&self) -> StageOutput {
        let mut output = StageOutput::default();
        if let Destination::NextStage { partitions, .. } = &self.destination {
            let stored_buffers = std::mem::take(&mut *partitions.lock()).into_values().flatten();
            stored_buffers.for_each(|stored| output.push_buffer(stored));
        }
        output
    }

    /// Such as `part-r-00000`.
    fn format_file_name(&self, prefix: &str, partition: u32) -> String {
        let phase = if self.phase == Phase::Map { 'm' } else { 'r' };
        format!("{prefix}-{phase}-{partition:05}")
    }
}

/// A task's position in a partition's file.
pub struct OutputPosition {
    pub partition: u32,
    pub permit: SequencePermit<PartWriter>,
    pub is_last: bool,
}

/// The error of a flush that [`TaskOutputBuffer::discard_flag`] prevented.
#[derive(Debug, thiserror::Error)]
#[error("the output of a speculative task was discarded")]
struct OutputDiscarded;

/// Serves one task after another, so that its allocation is reused.
pub struct TaskOutputBuffer {
    output: Arc<PhaseOutput>,
    encoder: Box<dyn PairEncoder>,
    position: Option<OutputPosition>,
    /// If an earlier task has set this flag by the time the permit is acquired, flushing fails.
    pub discard_flag: Option<Arc<AtomicBool>>,
    encoded: Vec<u8>,
    named_outputs: BTreeMap<String, Vec<u8>>,
    named_size: usize,
    /// The size at which to attempt the next flush.
    flush_threshold: usize,
    pub bytes_written: u64,
}

impl TaskOutputBuffer {
    pub fn new(output: Arc<PhaseOutput>) -> Self {
        let encoder = match output.destination {
            Destination::PartFiles => output.committer.create_encoder(),
            Destination::Shuffle | Destination::NextStage { .. } => Box::new(FrameEncoder),
        };
        Self {
            flush_threshold: FLUSH_SIZE.min(output.max_buffered_bytes),
            output,
            encoder,
            position: None,
            discard_flag: None,
            encoded: Vec::new(),
            named_outputs: BTreeMap::new(),
            named_size: 0,
            bytes_written: 0,
        }
    }

    pub fn begin_task(&mut self, position: OutputPosition) {
        self.position = Some(position);
    }

    /// Writes the pairs at `frames` in `data`.
    pub fn write_frames(&mut self, data: &[u8], mut frames: &[Frame]) -> Result<()> {
        while !frames.is_empty() {
            let size_limit = self.flush_threshold.saturating_sub(self.named_size);
            let count = self.encoder.encode_batch(data, frames, &mut self.encoded, size_limit)?;
            frames = &frames[count..];
            self.flush_if_full()?;
        }
        Ok(())
    }

    pub fn write_named(&mut self, name: &str, layout: &PairLayout, pairs: Pairs<'_>) -> Result<()> {
        validate_output_name(name)?;
        validate_layout(layout)
            .context("the job wrote a named output with fields that are not valid")?;
        let position =
            self.position.as_ref().context("the job wrote a named output outside a split")?;
        let file_name = self.output.format_file_name(name, position.partition);
        let mut renderer = self.output.plan.create_renderer(layout);
        for (key, value) in pairs.iter() {
            if !self.named_outputs.contains_key(&file_name) {
                self.named_size += file_name.len() + size_of::<(String, Vec<u8>)>();
                self.named_outputs.insert(file_name.clone(), Vec::new());
            }
            let text = self.named_outputs.get_mut(&file_name).expect("it was inserted above");
            let previous_size = text.len();
            renderer.render(key, value, text)?;
            self.named_size += text.len() - previous_size;
            self.flush_if_full()?;
        }
        Ok(())
    }

    /// Flushes, waiting for the earlier tasks of the partition, and releases the permit.
    pub fn end_task(&mut self) -> Result<()> {
        self.flush()?;
        let mut position = self.position.take().expect("a task has begun");
        if position.is_last {
            position.permit.acquire()?.take().map(PartWriter::close).transpose()?;
        }
        position.permit.release()
    }

    /// Blocks until the earlier tasks of the partition have ended, and fails if one of them did.
    pub fn wait_for_earlier_tasks(&mut self) -> Result<()> {
        self.position.iter_mut().try_for_each(|position| position.permit.acquire().map(drop))
    }

    /// Drops what has not been flushed.
    pub fn clear(&mut self) {
        self.encoded.clear();
        self.named_outputs.clear();
        self.named_size = 0;
        self.flush_threshold = FLUSH_SIZE.min(self.output.max_buffered_bytes);
    }

    /// Postpones the flush while it would block and the buffer is below its limit.
    fn flush_if_full(&mut self) -> Result<()> {
        let size = self.encoded.len() + self.named_size;
        let max_buffered_bytes = self.output.max_buffered_bytes;
        if size < self.flush_threshold {
            return Ok(());
        }
        if size < max_buffered_bytes
            && self.position.as_ref().is_some_and(|position| !position.permit.is_ready())
        {
            self.flush_threshold = (size + FLUSH_SIZE / 4).min(max_buffered_bytes);
            return Ok(());
        }
        self.flush()
    }

    fn flush(&mut self) -> Result<()> {
        let position = self.position.as_mut().context("the job emitted a pair outside a split")?;
        let writer = position.permit.acquire()?;
        if self.discard_flag.as_ref().is_some_and(|flag| flag.load(Relaxed)) {
            return Err(OutputDiscarded.into());
        }
        let PhaseOutput { committer, destination, quota, .. } = &*self.output;
        match destination {
            Destination::PartFiles => {
                quota.charge(self.encoded.len())?;
                let writer = match writer {
                    Some(writer) => writer,
                    None => {
                        let name = self.output.format_file_name("part", position.partition);
                        writer.insert(committer.create_part(&name)?)
                    }
                };
                writer.write(&self.encoded)?;
                self.bytes_written += self.encoded.len() as u64;
            }
            Destination::NextStage { spill_manager, partitions } if !self.encoded.is_empty() => {
                let stored = spill_manager.store(&[&self.encoded])?;
                partitions.lock().entry(position.partition).or_default().push(stored);
            }
            Destination::NextStage { .. } | Destination::Shuffle => {}
        }
        for (name, text) in std::mem::take(&mut self.named_outputs) {
            quota.charge(text.len())?;
            committer.append_named(name, &text)?;
            self.bytes_written += text.len() as u64;
        }
        self.clear();
        Ok(())
    }
}
