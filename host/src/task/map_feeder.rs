//! Passes the records of a split to a mapper, in batches.

use super::error_context::{add_pair_context, add_record_context, add_row_context};
use super::{bad_records::BadRecordFilter, batch_size::BatchSizeController, shared_stream::Chunk};
use super::{stage_context::StageContext, stage_input::InputSplit};
use crate::concurrency::TaskCancellation;
use crate::input::{FileSplit, RecordBatch, RecordReader};
use crate::record::Records;
use crate::runtime::{SharedTaskContext, TaskInput, TaskInstance};
use anyhow::Result;
use std::ops::Range;

const MAX_ROWS_PER_BATCH: usize = 4096;
/// A pair from an earlier stage is a record of two fields.
const PAIR_FIELD_COUNT: usize = 2;

/// A mapper instance with what its calls need.
pub struct Mapper<'a> {
    pub instance: &'a mut dyn TaskInstance,
    pub context: SharedTaskContext,
    pub cancellation: &'a TaskCancellation,
}

impl Mapper<'_> {
    fn call(
        &mut self,
        input: TaskInput,
        item_count: usize,
        controller: &mut BatchSizeController,
    ) -> Result<()> {
        self.cancellation.check_cancelled()?;
        controller.begin_batch(item_count);
        self.instance.process_batch(input, self.context.clone(), self.cancellation)?;
        controller.end_batch();
        Ok(())
    }
}

/// Serves one split after another, so that its buffers are reused.
pub struct MapFeeder<'a> {
    stage: &'a StageContext<'a>,
    batches: Vec<RecordBatch>,
    controller: BatchSizeController,
    bad_record_filter: Option<BadRecordFilter<'a>>,
    /// Includes the skipped records.
    pub record_count: u64,
    pub skipped_count: u64,
    pub repeated_header_count: u64,
}

impl<'a> MapFeeder<'a> {
    pub fn new(stage: &'a StageContext<'a>) -> Self {
        Self {
            stage,
            batches: vec![RecordBatch::default()],
            controller: BatchSizeController::new(stage.job.config.limits.timeout),
            bad_record_filter: BadRecordFilter::new(stage),
            record_count: 0,
            skipped_count: 0,
            repeated_header_count: 0,
        }
    }

    pub fn feed_split(&mut self, split: InputSplit<'_>, mapper: &mut Mapper) -> Result<()> {
        let options = self.stage.job.read_options();
        match split {
            InputSplit::Files(splits) => splits.iter().try_for_each(|split| {
                let mut reader = RecordReader::open(split, options)?;
                while reader.read_batch(&mut self.batches[0], u64::MAX)? {
                    self.feed_batch(0, split, mapper)?;
                }
                Ok(())
            }),
            InputSplit::Rows(rows) => self.feed_rows(rows, mapper),
            InputSplit::Pairs(pairs, range) => {
                pairs.read(range, options.batch_size, |batch| self.feed_pairs(batch, mapper))
            }
        }
    }

    pub fn feed_chunk(
        &mut self,
        mut chunk: Chunk<'_>,
        split: &FileSplit,
        mapper: &mut Mapper,
    ) -> Result<()> {
        let memory = &self.stage.job.memory;
        // Reading ahead only serves to release the stream to another worker sooner.
        let is_shared = !self.stage.plan.is_mapper_stateful && memory.worker_count > 1;
        let read_ahead_size = if is_shared { memory.max_buffered_bytes() } else { 0 };
        while let count @ 1.. = chunk.read(&mut self.batches, read_ahead_size)? {
            (0..count).try_for_each(|index| self.feed_batch(index, split, mapper))?;
        }
        Ok(())
    }

    fn feed_rows(&mut self, mut rows: Range<u64>, mapper: &mut Mapper) -> Result<()> {
        self.record_count += rows.end - rows.start;
        while !rows.is_empty() {
            let limit = self.controller.item_limit().min(MAX_ROWS_PER_BATCH);
            let (first, count) = (rows.start, (rows.end - rows.start).min(limit as u64) as u32);
            mapper
                .call(TaskInput::Rows { first, count }, count as usize, &mut self.controller)
                .map_err(|error| add_row_context(error, first, count))?;
            rows.start += u64::from(count);
        }
        Ok(())
    }

    fn feed_pairs(&mut self, batch: &mut Records, mapper: &mut Mapper) -> Result<()> {
        let pair_count = batch.bounds.len() / (2 * PAIR_FIELD_COUNT);
        self.record_count += pair_count as u64;
        feed_in_batches(batch, PAIR_FIELD_COUNT, 0..pair_count, &mut self.controller, mapper)
            .map_err(|(error, indexes)| {
                add_pair_context(error, &batch.slice(indexes, PAIR_FIELD_COUNT), self.stage.index)
            })
    }

    fn feed_batch(&mut self, index: usize, split: &FileSplit, mapper: &mut Mapper) -> Result<()> {
        let batch = &mut self.batches[index];
        batch.extract_fields()?;
        let bad_indexes = match &mut self.bad_record_filter {
            Some(filter) => filter.find_bad_records(batch, split, mapper.cancellation)?,
            None => Vec::new(),
        };
        self.record_count += batch.len() as u64;
        self.skipped_count += bad_indexes.len() as u64;
        self.repeated_header_count += batch.repeated_header_count();
        let options = self.stage.job.read_options();
        let (field_count, mut start) = (batch.field_count(), 0);
        for end in bad_indexes.into_iter().chain([batch.len()]) {
            feed_in_batches(
                &mut batch.records,
                field_count,
                start..end,
                &mut self.controller,
                mapper,
            )
            .map_err(|(error, indexes)| {
                add_record_context(error, batch, indexes, split, options)
            })?;
            start = end + 1;
        }
        batch.release_oversized_buffer(options);
        mapper.cancellation.check_cancelled()
    }
}

/// Maps the records at `indexes`. An error comes with the indexes that the failed call received.
fn feed_in_batches(
    records: &mut Records,
    field_count: usize,
    mut indexes: Range<usize>,
    controller: &mut BatchSizeController,
    mapper: &mut Mapper,
) -> Result<(), (anyhow::Error, Range<usize>)> {
    while !indexes.is_empty() {
        let window = indexes.start..indexes.start + indexes.len().min(controller.item_limit());
        let is_whole_batch = 2 * field_count * window.len() == records.bounds.len();
        let input = if is_whole_batch {
            &mut *records
        } else {
            &mut records.slice(window.clone(), field_count)
        };
        mapper
            .call(TaskInput::Records(input), window.len(), controller)
            .map_err(|error| (error, window.clone()))?;
        indexes.start = window.end;
    }
    Ok(())
}
