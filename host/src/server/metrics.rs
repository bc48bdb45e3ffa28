//! Prometheus metrics for the operator.

use super::{scheduler::Scheduler, state::State};
use crate::util::platform::get_peak_memory;
use anyhow::Result;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::metrics::{counter::Counter, family::Family};
use prometheus_client::{encoding::text::encode, registry::Registry};
use sha2::{Digest, Sha256};
use std::sync::atomic::AtomicU64;

type Labels = [(&'static str, String); 2];

#[derive(Default)]
pub struct Metrics {
    /// The metrics name every tenant, so no tenant's token may read them.
    token: String,
    requests: Family<Labels, Counter>,
    attempts: Family<Labels, Counter>,
    attempt_seconds: Family<Labels, Counter<f64, AtomicU64>>,
}

fn create_labels(tenant: &str, status: &str) -> Labels {
    [("tenant", tenant.to_owned()), ("status", status.to_owned())]
}

impl Metrics {
    pub fn new(token: String) -> Self {
        Self { token, ..Self::default() }
    }

    /// Compares hashes, so that the time taken reveals nothing about the token.
    pub fn accepts_token(&self, token: &str) -> bool {
        Sha256::digest(token) == Sha256::digest(&self.token)
    }

    pub fn record_request(&self, tenant: &str, status: &str) {
        self.requests.get_or_create(&create_labels(tenant, status)).inc();
    }

    pub fn record_attempt(&self, tenant: &str, status: &str, seconds: f64) {
        let labels = create_labels(tenant, status);
        self.attempts.get_or_create(&labels).inc();
        self.attempt_seconds.get_or_create(&labels).inc_by(seconds);
    }

    /// Returns the OpenMetrics text format.
    pub fn render(&self, state: &State, scheduler: &Scheduler) -> Result<String> {
        let jobs = Family::<Labels, Gauge>::default();
        for (tenant, status, count) in state.count_jobs()? {
            jobs.get_or_create(&create_labels(&tenant, &status)).set(count);
        }
        let mut registry = Registry::with_prefix("mapwasm");
        registry.register("jobs", "Jobs that have not expired", jobs);
        registry.register("requests", "Requests to the API", self.requests.clone());
        registry.register("job_endings", "Finished attempts", self.attempts.clone());
        registry.register("job_seconds", "Run time of attempts", self.attempt_seconds.clone());
        for (name, help, bytes) in [
            ("memory_budget_bytes", "Memory that running jobs share", scheduler.memory_budget.0),
            ("memory_granted_bytes", "Memory of running jobs", scheduler.granted_memory().0),
            (
                "server_peak_memory_bytes",
                "Peak memory of the server process",
                get_peak_memory().unwrap_or(0),
            ),
        ] {
            registry.register(name, help, ConstGauge::new(bytes as i64));
        }
        let mut text = String::new();
        encode(&mut text, &registry)?;
        Ok(text)
    }
}
