//! The progress of a running job.

use serde::{Deserialize, Serialize};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};
use utoipa::ToSchema;

const REPORT_INTERVAL: Duration = Duration::from_millis(100);

/// The progress of the current phase.
#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct Progress {
    pub phase: String,
    pub done: u64,
    /// Absent where it cannot be known, as for a pipe.
    pub total: Option<u64>,
    pub unit: Unit,
    /// Since the phase began.
    pub seconds: f64,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Unit {
    #[default]
    Bytes,
    Rows,
    Tasks,
}

#[derive(Clone)]
pub struct ProgressTracker(Arc<Mutex<(Progress, Instant)>>);

impl Default for ProgressTracker {
    fn default() -> Self {
        let loading = Progress { phase: "load".into(), ..Progress::default() };
        Self(Arc::new(Mutex::new((loading, Instant::now()))))
    }
}

impl ProgressTracker {
    pub fn begin_phase(&self, phase: &str, total: Option<u64>, unit: Unit) {
        let progress = Progress { phase: phase.into(), total, unit, ..Progress::default() };
        *self.0.lock().unwrap() = (progress, Instant::now());
    }

    pub fn advance(&self, amount: u64) {
        self.0.lock().unwrap().0.done += amount;
    }

    /// Calls `report` periodically while `work` runs.
    pub fn report_during<T>(
        &self,
        mut report: impl FnMut(Progress) + Send,
        work: impl FnOnce() -> T,
    ) -> T {
        thread::scope(|scope| {
            let (_sender, receiver) = mpsc::channel::<()>();
            scope.spawn(move || {
                while receiver.recv_timeout(REPORT_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                    let (progress, phase_start) = self.0.lock().unwrap().clone();
                    report(Progress { seconds: phase_start.elapsed().as_secs_f64(), ..progress });
                }
            });
            work()
        })
    }
}
