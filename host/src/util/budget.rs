//! Accounts for bytes of memory or disk that many threads reserve.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

#[derive(Clone)]
pub struct Budget {
    available: Arc<AtomicUsize>,
    total: usize,
}

impl Budget {
    pub fn new(total: usize) -> Self {
        Self { available: Arc::new(AtomicUsize::new(total)), total }
    }

    pub fn total(&self) -> usize {
        self.total
    }

    /// Creates a reservation of 0 bytes.
    pub fn new_reservation(&self) -> Reservation {
        Reservation { budget: self.clone(), size: 0 }
    }
}

/// Bytes reserved from a [`Budget`], and released on drop.
pub struct Reservation {
    budget: Budget,
    size: usize,
}

impl Reservation {
    /// Reserves `bytes` more. Returns false if the budget has fewer available.
    #[must_use]
    pub fn try_grow(&mut self, bytes: usize) -> bool {
        let subtract = |available: usize| available.checked_sub(bytes);
        let is_granted = self.budget.available.try_update(Relaxed, Relaxed, subtract).is_ok();
        self.size += if is_granted { bytes } else { 0 };
        is_granted
    }

    pub fn budget(&self) -> &Budget {
        &self.budget
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.budget.available.fetch_add(self.size, Relaxed);
    }
}
