//! The context of a reducer.

use super::{batch_size::BatchSizeController, output_collector::OutputCollector};
use crate::record::{Groups, PairLayout, Pairs, Values};
use crate::{concurrency::TaskCancellation, runtime::TaskContext, shuffle::GroupReader};
use anyhow::{Context, Result};

/// A value takes at least its offset in a batch, so this many bytes count as one item for the controller.
const ITEM_SIZE: usize = size_of::<u32>();

pub struct ReduceContext {
    pub collector: OutputCollector,
    pub reader: GroupReader,
    pub controller: BatchSizeController,
    /// In bytes.
    pub max_batch_size: usize,
}

impl ReduceContext {
    /// Replaces `batch` with the next groups, skipping any values that the reducer did not request.
    /// Returns false at the end of the range.
    pub fn read_groups(
        &mut self,
        batch: &mut Groups,
        cancellation: &TaskCancellation,
    ) -> Result<bool> {
        self.update_batch_size();
        while self.reader.read_batch(batch)? {
            cancellation.check_cancelled()?;
            if batch.keys.len() > 0 {
                self.controller.begin_batch(batch.size() / ITEM_SIZE);
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Buffers one more batch. Returns false at the end of the range, once `size_limit` bytes are
    /// buffered, or if the reducer is not yet known to be fast enough for large batches.
    pub fn read_ahead(&mut self, size_limit: usize) -> Result<bool> {
        self.update_batch_size();
        Ok(self.reader.batch_size >= self.max_batch_size / 2
            && self.reader.read_ahead(size_limit)?)
    }

    /// Copies the sorted pairs to the output, without a guest.
    pub fn copy_pairs(&mut self, cancellation: &TaskCancellation) -> Result<()> {
        let mut frames = Vec::new();
        loop {
            let data = self.reader.read_frames(&mut frames)?;
            if frames.is_empty() {
                return Ok(());
            }
            self.collector.pair_count += frames.len() as u64;
            self.collector.buffer.write_frames(data, &frames)?;
            cancellation.check_cancelled()?;
        }
    }

    fn update_batch_size(&mut self) {
        self.controller.end_batch();
        self.reader.batch_size =
            self.max_batch_size.min(self.controller.item_limit().saturating_mul(ITEM_SIZE));
    }
}

impl TaskContext for ReduceContext {
    fn emit(&mut self, pairs: Pairs<'_>, partitions: &[u32]) -> Result<()> {
        self.collector.emit(pairs, partitions)
    }

    fn write_named(&mut self, name: &str, layout: &PairLayout, pairs: Pairs<'_>) -> Result<()> {
        self.collector.write_named(name, layout, pairs)
    }

    fn increment_counter(&mut self, name: String, amount: i64) -> Result<()> {
        self.collector.increment_counter(name, amount)
    }

    fn read_more_values(&mut self) -> Result<Values> {
        self.update_batch_size();
        let values = self.reader.read_more_values()?;
        let values = values.context("the job asked for more values, but no group was continued")?;
        self.controller.begin_batch(values.items.size() / ITEM_SIZE);
        Ok(values)
    }
}
