//! Enforces `--max-time`.

use crate::util::{cancellation::CancellationToken, limit_error::LimitExceeded};
use anyhow::Result;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::{thread, time::Duration};

/// Distinguishes a cancellation by the deadline from one by the user.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct DeadlineExceeded(pub LimitExceeded);

/// Runs `work`, and cancels `cancellation` when `time_limit` elapses.
pub fn run_with_deadline<T>(
    time_limit: Option<Duration>,
    cancellation: &CancellationToken,
    work: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let Some(time_limit) = time_limit else { return work() };
    let (sender, receiver) = mpsc::channel::<()>();
    thread::scope(|scope| {
        let timer = scope.spawn(move || {
            let has_expired = receiver.recv_timeout(time_limit) == Err(RecvTimeoutError::Timeout);
            has_expired.then(|| cancellation.cancel())
        });
        let result = work();
        drop(sender);
        if result.is_err() && matches!(timer.join(), Ok(Some(()))) {
            let cause = format!("the run took over {}", humantime::format_duration(time_limit));
            return Err(DeadlineExceeded(LimitExceeded { cause, flag: "--max-time" }).into());
        }
        result
    })
}
