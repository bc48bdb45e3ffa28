//! Bounds a tenant's request rate with the generic cell rate algorithm, and its open requests.

use crate::server::errors::RateLimited;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

const MAX_OPEN_REQUESTS: usize = 64;
/// How far ahead of its rate a tenant may be.
const BURST_TOLERANCE: Duration = Duration::from_secs(2);

pub struct RateLimiter {
    /// When the next request would arrive if all had arrived at exactly the allowed rate.
    theoretical_arrival: Mutex<Instant>,
    open_requests: Arc<Semaphore>,
}

impl Default for RateLimiter {
    fn default() -> Self {
        Self {
            theoretical_arrival: Mutex::new(Instant::now()),
            open_requests: Arc::new(Semaphore::new(MAX_OPEN_REQUESTS)),
        }
    }
}

impl RateLimiter {
    /// `rate` is in requests per second. The burst may be `extra_burst` requests longer than usual,
    /// which delays later requests. The request is open until the permit is dropped.
    pub fn acquire_permit(
        &self,
        rate: u32,
        extra_burst: u32,
    ) -> Result<OwnedSemaphorePermit, RateLimited> {
        let interval = Duration::from_secs(1) / rate;
        let mut arrival = self.theoretical_arrival.lock().unwrap();
        let now = Instant::now();
        if *arrival >= now + BURST_TOLERANCE + interval * extra_burst {
            return Err(RateLimited::RequestRate(rate));
        }
        *arrival = arrival.max(now) + interval;
        let permit = self.open_requests.clone().try_acquire_owned();
        permit.map_err(|_| RateLimited::OpenRequests(MAX_OPEN_REQUESTS))
    }
}
