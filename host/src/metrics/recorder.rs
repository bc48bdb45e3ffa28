//! Collects a job's statistics while it runs.

use super::stats::{PhaseTime, Skew, Span, Stats};
use crate::util::platform::get_peak_memory;
use std::{ops::Range, time::Instant};

/// Beyond this many tasks in one phase, a worker's consecutive tasks share a span.
const MAX_SPANS_PER_WORKER: usize = 128;
/// Truncates the timeline of a job with very many rounds.
const MAX_SPANS: usize = 20_000;

pub struct StatsRecorder {
    pub stats: Stats,
    start_time: Instant,
}

impl StatsRecorder {
    pub fn start() -> Self {
        Self { stats: Stats::default(), start_time: Instant::now() }
    }

    /// Attributes the time since the previous phase ended to the phase `name`.
    pub fn end_phase(&mut self, name: &str) {
        let now = self.start_time.elapsed().as_secs_f64();
        let seconds = now - std::mem::replace(&mut self.stats.seconds, now);
        match self.stats.phases.iter_mut().find(|phase| phase.name == name) {
            Some(phase) => phase.seconds += seconds,
            None => self.stats.phases.push(PhaseTime { name: name.to_owned(), seconds }),
        }
        self.record_peak_memory(get_peak_memory());
    }

    pub fn record_peak_memory(&mut self, bytes: Option<u64>) {
        self.stats.peak_memory = self.stats.peak_memory.max(bytes);
    }

    pub fn record_tasks(&mut self, phase: &str, worker: usize, intervals: &[Range<Instant>]) {
        let to_seconds = |instant: Instant| (instant - self.start_time).as_secs_f64();
        let tasks_per_span = intervals.len().div_ceil(MAX_SPANS_PER_WORKER).max(1);
        let spans = intervals.chunks(tasks_per_span).map(|intervals| Span {
            phase: phase.to_owned(),
            worker,
            tasks: intervals.len(),
            start: to_seconds(intervals[0].start),
            end: to_seconds(intervals[intervals.len() - 1].end),
        });
        let remaining = MAX_SPANS - self.stats.timeline.len();
        self.stats.timeline.extend(spans.take(remaining));
    }

    /// Replaces the skew of the same stage's previous round.
    pub fn record_skew(&mut self, skew: Skew) {
        self.stats.shuffles.retain(|previous| previous.stage != skew.stage);
        self.stats.shuffles.push(skew);
    }
}
