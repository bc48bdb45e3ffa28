//! Limits a guest's memory. Wasmtime's own bookkeeping is not counted.

use super::error::GuestError;
use crate::limits::{MAX_CORE_INSTANCES, MAX_MEMORIES, MAX_TABLES};
use crate::util::{budget::Reservation, limit_error::LimitExceeded, text::Size};
use wasmtime::{ResourceLimiter, Result};

/// Charges all memories and tables of an instance to one budget. Wasmtime's `StoreLimits` would
/// apply to each of them separately.
pub struct MemoryLimiter(pub Reservation);

impl MemoryLimiter {
    fn reserve(&mut self, bytes: usize) -> Result<bool> {
        if self.0.try_grow(bytes) {
            return Ok(true);
        }
        let limit = Size::of(self.0.budget().total());
        let cause = format!("the job needs more than the {limit} that its instances share");
        let limit = LimitExceeded { cause, flag: "--memory" };
        Err(GuestError::exhausted(limit, "or lower --threads").into())
    }
}

impl ResourceLimiter for MemoryLimiter {
    fn memory_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> Result<bool> {
        self.reserve(desired - current)
    }

    fn table_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> Result<bool> {
        self.reserve((desired - current).saturating_mul(size_of::<usize>()))
    }

    fn instances(&self) -> usize {
        MAX_CORE_INSTANCES
    }

    fn tables(&self) -> usize {
        MAX_TABLES
    }

    fn memories(&self) -> usize {
        MAX_MEMORIES
    }
}
