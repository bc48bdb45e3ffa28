//! What mappers and reducers have in common: output, named outputs and counters, within limits.

use super::output_buffer::{PhaseOutput, TaskOutputBuffer};
use super::stage_context::StageContext;
use crate::record::{PairLayout, Pairs, frame::Frame};
use crate::{limits::DataQuota, metrics::Counters};
use anyhow::{Result, ensure};
use std::sync::Arc;

const FRAME_BATCH_SIZE: usize = 512;

pub struct OutputCollector {
    pub buffer: TaskOutputBuffer,
    pub counters: Counters,
    /// How many pairs went to `buffer`.
    pub pair_count: u64,
    quota: Arc<DataQuota>,
    max_counters: usize,
    frames: Vec<Frame>,
}

impl OutputCollector {
    /// `quota` is shared by the workers of the phase.
    pub fn new(stage: &StageContext, output: &Arc<PhaseOutput>, quota: &Arc<DataQuota>) -> Self {
        Self {
            buffer: TaskOutputBuffer::new(output.clone()),
            counters: Counters::default(),
            pair_count: 0,
            quota: quota.clone(),
            max_counters: stage.job.config.limits.max_counters,
            frames: Vec::new(),
        }
    }

    pub fn charge(&self, pairs: Pairs<'_>) -> Result<()> {
        self.quota.charge(pairs.frame_size())
    }

    pub fn emit(&mut self, pairs: Pairs<'_>, partitions: &[u32]) -> Result<()> {
        ensure!(
            partitions.is_empty(),
            "the job passed partition indexes, but this phase has no custom partitioner"
        );
        self.charge(pairs)?;
        self.pair_count += pairs.len() as u64;
        let mut frames = pairs.frames();
        for _ in 0..pairs.len().div_ceil(FRAME_BATCH_SIZE) {
            self.frames.clear();
            self.frames.extend(frames.by_ref().take(FRAME_BATCH_SIZE));
            self.buffer.write_frames(pairs.data(), &self.frames)?;
        }
        Ok(())
    }

    pub fn write_named(&mut self, name: &str, layout: &PairLayout, pairs: Pairs<'_>) -> Result<()> {
        self.charge(pairs)?;
        self.buffer.write_named(name, layout, pairs)
    }

    pub fn increment_counter(&mut self, name: String, amount: i64) -> Result<()> {
        self.counters.increment(name, amount)?;
        self.counters.check_count(self.max_counters)
    }
}
