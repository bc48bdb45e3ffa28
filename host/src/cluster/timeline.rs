//! Adds a cluster's tasks to the job's statistics.

use super::descriptors::TaskReport;
use crate::task::StageContext;
use std::ops::Range;
use std::time::{Instant, SystemTime};

/// The cluster does not report where a task ran, so each is shown on the first idle worker.
pub fn record_tasks(stage: &StageContext, phase: &str, reports: &[TaskReport]) {
    let now = Instant::now();
    let to_instant =
        |time: SystemTime| now.checked_sub(time.elapsed().unwrap_or_default()).unwrap_or(now);
    let intervals = reports.iter().filter_map(|report| report.interval.clone());
    let mut intervals: Vec<_> =
        intervals.map(|Range { start, end }| to_instant(start)..to_instant(end)).collect();
    intervals.sort_by_key(|interval| interval.start);
    let mut workers = Vec::<Vec<Range<Instant>>>::new();
    for interval in intervals {
        let is_idle = |worker: &&mut Vec<Range<_>>| {
            worker.last().is_some_and(|last| last.end <= interval.start)
        };
        match workers.iter_mut().find(is_idle) {
            Some(worker) => worker.push(interval),
            None => workers.push(vec![interval]),
        }
    }
    let (phase, mut recorder) = (stage.format_phase_name(phase), stage.job.recorder.lock());
    for (worker_index, intervals) in workers.iter().enumerate() {
        recorder.record_tasks(&phase, worker_index, intervals);
    }
    reports.iter().for_each(|report| recorder.record_peak_memory(report.peak_memory));
}
