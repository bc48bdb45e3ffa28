//! Sizes batches so that a job that advances through its records does not reach `--timeout`.
//!
//! The host sees progress only between calls and when the guest emits. So it starts with one item
//! per call, and passes more only while a call takes a small fraction of the timeout.

use std::time::{Duration, Instant};

/// A call should take this fraction of the timeout.
const TIMEOUT_DIVISOR: u32 = 16;
const GROWTH_FACTOR: usize = 16;
/// A batch is small enough to finish even if its items suddenly take this long each.
const TOLERATED_ITEM_TIME: Duration = Duration::from_millis(10);

pub struct BatchSizeController {
    target_time: Duration,
    item_limit: usize,
    max_item_limit: usize,
    /// The item count and start time of the running batch.
    current: Option<(usize, Instant)>,
}

impl BatchSizeController {
    pub fn new(timeout: Duration) -> Self {
        let max_item_limit = (timeout.div_duration_f64(TOLERATED_ITEM_TIME) as usize).max(1);
        Self {
            target_time: timeout / TIMEOUT_DIVISOR,
            item_limit: 1,
            max_item_limit,
            current: None,
        }
    }

    /// The most items that the next batch should have.
    pub fn item_limit(&self) -> usize {
        self.item_limit
    }

    pub fn begin_batch(&mut self, item_count: usize) {
        self.current = Some((item_count, Instant::now()));
    }

    pub fn end_batch(&mut self) {
        if let Some((item_count, start_time)) = self.current.take() {
            self.update_item_limit(item_count, start_time.elapsed());
        }
    }

    fn update_item_limit(&mut self, item_count: usize, elapsed: Duration) {
        let items_in_target_time =
            (self.target_time.div_duration_f64(elapsed) * item_count as f64) as usize;
        let grown = self.item_limit.max(item_count.saturating_mul(GROWTH_FACTOR));
        self.item_limit = items_in_target_time.min(grown).clamp(1, self.max_item_limit);
    }
}

#[test]
fn the_limit_follows_the_time_per_item() {
    let mut controller = BatchSizeController::new(Duration::from_secs(160));
    let mut run_batches = |count, item_time: Duration| {
        for _ in 0..count {
            controller.update_item_limit(
                controller.item_limit(),
                item_time * controller.item_limit() as u32,
            );
        }
        controller.item_limit()
    };
    assert_eq!(run_batches(1, Duration::ZERO), 16);
    assert_eq!(run_batches(3, Duration::from_micros(1)), 16_000);
    assert_eq!(run_batches(1, Duration::from_secs(2)), 5);
    assert_eq!(run_batches(1, Duration::from_secs(100)), 1);
}
