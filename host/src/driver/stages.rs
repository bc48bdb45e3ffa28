//! Sequences a job's stages and the rounds of its repeats.

use crate::executor::{StageExecutor, StageResult};
use crate::metrics::JobCounters;
use crate::plan::StagePlan;
use crate::task::{InputRecords, JobContext, StageContext, StageInput};
use crate::util::limit_error::ensure_limit;
use anyhow::Result;

pub fn run_stages(
    job: &JobContext,
    executor: &mut dyn StageExecutor,
    mut input: StageInput,
) -> Result<()> {
    let limits = &job.config.limits;
    let (mut cursor, mut latest_counters) = (StageCursor::default(), JobCounters::new());
    loop {
        let stage = StageContext::new(job, cursor.index, cursor.round, &latest_counters);
        let StageResult { counters, output } = executor.execute_stage(&stage, input)?;
        cursor.advance(&job.plan.stages, &counters.job);
        latest_counters.extend(counters.job.clone());
        let totals = &mut job.recorder.lock().stats.counters;
        totals.merge(counters)?;
        totals.check_count(limits.max_counters)?;
        if cursor.index == job.plan.stages.len() {
            return Ok(());
        }
        let limit = limits.max_rounds;
        ensure_limit!(
            cursor.round < limit,
            "--max-rounds",
            "the job repeats for over {limit} rounds"
        );
        let split_size = job.config.resolve_split_size(output.size());
        input = StageInput::new(InputRecords::Pairs(output), split_size);
    }
}

/// The stage to execute next.
#[derive(Default)]
struct StageCursor {
    index: usize,
    round: u32,
    /// The totals since the current round began.
    round_counters: JobCounters,
}

impl StageCursor {
    /// Moves past the current stage, which counted `counters`.
    fn advance(&mut self, stages: &[StagePlan], counters: &JobCounters) {
        let mut repeats = stages.iter().filter_map(|stage| stage.repeat.as_ref());
        if repeats.any(|repeat| repeat.first_stage == self.index) {
            self.round_counters.clear();
        }
        for (name, &amount) in counters {
            let total = self.round_counters.entry(name.clone()).or_default();
            *total = total.saturating_add(amount);
        }
        (self.index, self.round) = match &stages[self.index].repeat {
            None => (self.index + 1, self.round),
            Some(repeat) => {
                let has_grown = self.round_counters.get(&repeat.counter).is_some_and(|&n| n > 0);
                if has_grown && self.round + 1 < repeat.max_rounds {
                    (repeat.first_stage, self.round + 1)
                } else {
                    (self.index + 1, 0)
                }
            }
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::RepeatPlan;

    /// Returns the `(index, round)` of each stage that runs, when stages 1 and 2 of 4 repeat.
    fn list_executed(max_rounds: u32, count: impl Fn(usize, u32) -> i64) -> Vec<(usize, u32)> {
        let repeat = RepeatPlan { first_stage: 1, counter: "changed".into(), max_rounds };
        let stages = [None, None, Some(repeat), None].map(|repeat| StagePlan {
            is_mapper_stateful: false,
            shuffle: None,
            repeat,
        });
        let (mut cursor, mut executed) = (StageCursor::default(), Vec::new());
        while cursor.index < stages.len() {
            executed.push((cursor.index, cursor.round));
            let counters = [("changed".into(), count(cursor.index, cursor.round))].into();
            cursor.advance(&stages, &counters);
        }
        executed
    }

    #[test]
    fn a_repeat_ends_after_the_first_round_that_counts_nothing() {
        let executed = list_executed(10, |index, round| i64::from(index <= 1 && round == 0));
        assert_eq!(executed, [(0, 0), (1, 0), (2, 0), (1, 1), (2, 1), (3, 0)]);
    }

    #[test]
    fn a_repeat_ends_at_its_round_limit() {
        assert_eq!(list_executed(1, |_, _| 1), [(0, 0), (1, 0), (2, 0), (3, 0)]);
    }
}
