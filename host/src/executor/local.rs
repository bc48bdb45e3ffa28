//! Executes a stage on the current thread pool.

use super::stage_executor::{StageExecutor, StageResult};
use crate::plan::PartitionRange;
use crate::task::{
    MapResult, MapRouting, StageContext, StageInput, run_map_phase, run_reduce_phase,
};
use anyhow::Result;
use std::sync::Arc;

pub struct LocalExecutor;

impl StageExecutor for LocalExecutor {
    fn execute_stage(&mut self, stage: &StageContext, input: StageInput) -> Result<StageResult> {
        let Some(plan) = &stage.plan.shuffle else {
            let mapped = map_input(stage, input, MapRouting::default())?;
            return Ok(StageResult { counters: mapped.counters, output: mapped.stage_output });
        };
        let fixed_boundaries = stage.get_fixed_boundaries(plan);
        let sampled_partition_count = fixed_boundaries.is_none().then_some(plan.partition_count);
        let fixed_boundaries = fixed_boundaries.unwrap_or_default();
        let shuffle =
            Arc::new(stage.create_shuffle(plan).with_extra_boundaries(fixed_boundaries.clone()));
        let routing = MapRouting { shuffle: Some(shuffle.clone()), sampled_partition_count };
        let MapResult { mut counters, map_outputs, sample, .. } = map_input(stage, input, routing)?;

        let boundaries = sample
            .map_or(fixed_boundaries, |mut sample| sample.select_boundaries(plan.partition_count));
        let partitions = PartitionRange { first_partition: 0, boundaries };
        let reduced = run_reduce_phase(stage, plan, &shuffle, map_outputs, partitions)?;
        counters.merge(reduced.counters)?;
        Ok(StageResult { counters, output: reduced.stage_output })
    }
}

/// Consumes `input`, so that its memory is free for the reduce phase.
fn map_input(stage: &StageContext, input: StageInput, routing: MapRouting) -> Result<MapResult> {
    stage.begin_phase("map", input.size(), input.unit());
    let result = run_map_phase(stage, &input, &routing)?;
    drop(input);
    stage.end_phase("map");
    Ok(result)
}
