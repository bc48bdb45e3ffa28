//! The fair-share policy: the tenant with the least recent usage for its weight goes first.

use super::{grant::Grant, message::Message};
use crate::config::JobConfig;
use crate::metrics::Progress;
use crate::server::state::{JobKey, Tenant};
use crate::server::submission::ParsedSubmission;
use crate::storage::normalize_path;
use crate::util::text::Size;
use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};
use std::{path::PathBuf, sync::mpsc::SyncSender};

const USAGE_HALF_LIFE: Duration = Duration::from_secs(300);

#[derive(Default)]
pub struct SchedulerState {
    /// The jobs that the database lists as queued, by tenant and then by ID.
    queues: BTreeMap<String, BTreeMap<u32, ParsedSubmission>>,
    pub running: HashMap<JobKey, RunningJob>,
    /// Each tenant's thread-seconds in finished jobs, and when that was computed.
    past_usage: HashMap<String, (f64, Instant)>,
}

pub struct RunningJob {
    pub grant: Grant,
    pub output_path: Option<PathBuf>,
    pub start_time: Instant,
    pub supervisor: SyncSender<Message>,
    pub progress: Progress,
}

impl RunningJob {
    fn thread_seconds(&self) -> f64 {
        self.start_time.elapsed().as_secs_f64() * self.grant.threads as f64
    }
}

impl SchedulerState {
    pub fn add_queued(&mut self, key: JobKey, submission: ParsedSubmission) {
        self.queues.entry(key.tenant).or_default().insert(key.id, submission);
    }

    pub fn remove_queued(&mut self, key: &JobKey) -> Option<ParsedSubmission> {
        self.queues.get_mut(&key.tenant)?.remove(&key.id)
    }

    /// Returns the name of each tenant that has a queued job, with its first job's ID and config.
    pub fn queue_heads(&self) -> impl Iterator<Item = (&str, u32, &JobConfig)> {
        self.queues.iter().filter_map(|(tenant, queue)| {
            let (&id, submission) = queue.first_key_value()?;
            Some((tenant.as_str(), id, &submission.config))
        })
    }

    /// Removes a running job, and adds its thread-seconds to its tenant's usage.
    pub fn remove_running(&mut self, key: &JobKey) -> RunningJob {
        let job = self.running.remove(key).expect("the job is running");
        let usage = self.compute_past_usage(&key.tenant) + job.thread_seconds();
        self.past_usage.insert(key.tenant.clone(), (usage, Instant::now()));
        job
    }

    pub fn compute_weighted_usage(&self, tenant: &Tenant) -> f64 {
        let current: f64 = self.running_jobs(&tenant.name).map(RunningJob::thread_seconds).sum();
        (self.compute_past_usage(&tenant.name) + current) / f64::from(tenant.quotas.weight)
    }

    /// Returns the job's resources if it can start now.
    pub fn try_grant(&self, tenant: &Tenant, config: &JobConfig, budget: Size) -> Option<Grant> {
        // After a crash, recovery could not tell which of two jobs had committed one output.
        let output_path = normalize_output_path(config);
        if self.running_jobs(&tenant.name).any(|job| job.output_path == output_path) {
            return None;
        }
        let grants = Vec::from_iter(self.running_jobs(&tenant.name).map(|job| job.grant));
        let free_memory = Size(budget.0 - self.granted_memory().0);
        Grant::try_allocate(config, &tenant.quotas, &grants, budget, free_memory)
    }

    pub fn granted_memory(&self) -> Size {
        Size(self.running.values().map(|job| job.grant.memory.0).sum())
    }

    fn running_jobs(&self, tenant: &str) -> impl Iterator<Item = &RunningJob> {
        self.running.iter().filter(move |(key, _)| key.tenant == tenant).map(|(_, job)| job)
    }

    fn compute_past_usage(&self, tenant: &str) -> f64 {
        self.past_usage.get(tenant).map_or(0.0, |(usage, time)| {
            usage * 0.5f64.powf(time.elapsed().div_duration_f64(USAGE_HALF_LIFE))
        })
    }
}

pub fn normalize_output_path(config: &JobConfig) -> Option<PathBuf> {
    normalize_path(config.output_path()).ok()
}
