//! The interface between the driver and an execution backend.

use crate::metrics::Counters;
use crate::task::{JobContext, StageContext, StageInput, StageOutput};
use anyhow::Result;

pub struct StageResult {
    pub counters: Counters,
    /// Empty for the last stage, which writes to the job's output.
    pub output: StageOutput,
}

pub trait StageExecutor {
    fn execute_stage(&mut self, stage: &StageContext, input: StageInput) -> Result<StageResult>;

    /// Completes any staged files, after the last stage and before the commit.
    fn finish_job(&mut self, _job: &JobContext) -> Result<()> {
        Ok(())
    }
}
