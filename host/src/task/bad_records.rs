//! `--skip-bad-records`: a second instance tries the records first, and its output is discarded.
//!
//! The real mapper then never sees a bad record, so nothing partial is emitted or counted, and its
//! combiner's table survives. The cost is that every record is mapped twice.

use super::batch_size::BatchSizeController;
use super::error_context::{add_record_context, find_failed_item};
use super::stage_context::{StageContext, WorkUnit};
use crate::concurrency::TaskCancellation;
use crate::input::{FileSplit, RecordBatch};
use crate::record::{PairLayout, Pairs};
use crate::runtime::{SharedTaskContext, TaskContext, TaskInput, TaskInstance};
use crate::sandbox::{GuestError, GuestErrorKind};
use crate::{limits::DataQuota, plan::Phase};
use anyhow::{Result, ensure};
use parking_lot::Mutex;
use std::ops::Range;
use std::sync::{Arc, atomic::Ordering::Relaxed};

pub struct BadRecordFilter<'a> {
    stage: &'a StageContext<'a>,
    max_bad_records: u64,
    context: SharedTaskContext,
    instance: Option<Box<dyn TaskInstance>>,
    controller: BatchSizeController,
    /// How many records to try at once. It restarts at 1 after a bad record and doubles after a
    /// success, so the total work is linear however dense the bad records are.
    window_size: usize,
}

impl<'a> BadRecordFilter<'a> {
    /// Returns `None` without `--skip-bad-records`.
    pub fn new(stage: &'a StageContext<'a>) -> Option<Self> {
        Some(Self {
            stage,
            max_bad_records: stage.job.config.input.skip_bad_records?,
            context: Arc::new(Mutex::new(DiscardingContext(stage.job.create_phase_quota()))),
            instance: None,
            controller: BatchSizeController::new(stage.job.config.limits.timeout),
            window_size: 1,
        })
    }

    /// Returns the indexes of the records at which the mapper fails, in ascending order.
    pub fn find_bad_records(
        &mut self,
        batch: &RecordBatch,
        split: &FileSplit,
        cancellation: &TaskCancellation,
    ) -> Result<Vec<usize>> {
        let (mut start, mut bad_indexes) = (0, Vec::new());
        while start < batch.len() {
            let window = start..batch.len().min(start + self.window_size);
            let Err(error) = self.try_records(batch, window.clone(), cancellation) else {
                self.window_size =
                    self.window_size.saturating_mul(2).min(self.controller.item_limit());
                start = window.end;
                continue;
            };
            let kind = error.downcast_ref::<GuestError>().map(|error| error.kind);
            let is_bad_record = kind.is_some_and(|kind| kind != GuestErrorKind::ResourceExhausted);
            let failed_item = find_failed_item(&error, window.len());
            if is_bad_record && failed_item.is_none() {
                self.window_size = window.len() / 2;
                continue;
            }
            let error =
                add_record_context(error, batch, window, split, self.stage.job.read_options());
            let Some(item) = failed_item.filter(|_| is_bad_record) else { return Err(error) };
            self.report_bad_record(&error)?;
            bad_indexes.push(start + item);
            (start, self.window_size) = (start + item + 1, 1);
        }
        Ok(bad_indexes)
    }

    fn report_bad_record(&self, error: &anyhow::Error) -> Result<()> {
        let limit = self.max_bad_records;
        ensure!(
            self.stage.job.skipped_record_count.fetch_add(1, Relaxed) < limit,
            "{error}\n  which is one bad record more than --skip-bad-records {limit}"
        );
        self.stage.job.environment.console().print_line(format!("skipped: {error}"));
        Ok(())
    }

    fn try_records(
        &mut self,
        batch: &RecordBatch,
        indexes: Range<usize>,
        cancellation: &TaskCancellation,
    ) -> Result<()> {
        let unit = WorkUnit { phase: Phase::Map, index: 0, chunk_index: 0, is_stateful: false };
        let mut instance = match self.instance.take() {
            Some(instance) => instance,
            // Without a combiner, so that a failure is not deferred to a later batch.
            None => self.stage.start_instance(unit, 0, cancellation)?,
        };
        self.controller.begin_batch(indexes.len());
        let mut records = batch.records.slice(indexes, batch.field_count());
        instance.process_batch(
            TaskInput::Records(&mut records),
            self.context.clone(),
            cancellation,
        )?;
        self.controller.end_batch();
        self.instance = Some(instance);
        Ok(())
    }
}

/// Charges output to a quota, so that an endless loop still ends, and discards it.
struct DiscardingContext(Arc<DataQuota>);

impl TaskContext for DiscardingContext {
    fn emit(&mut self, pairs: Pairs<'_>, _: &[u32]) -> Result<()> {
        self.0.charge(pairs.frame_size())
    }

    fn write_named(&mut self, _: &str, _: &PairLayout, pairs: Pairs<'_>) -> Result<()> {
        self.0.charge(pairs.frame_size())
    }

    fn increment_counter(&mut self, _: String, _: i64) -> Result<()> {
        Ok(())
    }
}
