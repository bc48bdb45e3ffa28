//! Moves jobs from queued to running to finished, in memory and in the database under one lock.

use super::policy::{RunningJob, SchedulerState, normalize_output_path};
use super::{grant::Grant, message::Message};
use crate::metrics::Progress;
use crate::protocol::{Status, Submission};
use crate::server::state::{Insertion, JobKey, JobOutcome, State, Tenant};
use crate::server::submission::{ParsedSubmission, parse_submission};
use crate::util::text::Size;
use anyhow::Result;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::time::{Duration, Instant};
use tokio::sync::watch;

/// Changes of quotas and cancellation do not notify the scheduler, so it polls for them.
const POLL_INTERVAL: Duration = Duration::from_millis(200);

pub struct Scheduler {
    /// For all running jobs together.
    pub memory_budget: Size,
    database: Arc<State>,
    state: Mutex<SchedulerState>,
    state_changed: Condvar,
    job_finished: watch::Sender<()>,
}

/// A job that is marked as running. Its owner must call [`Scheduler::finish_job`].
pub struct StartedJob {
    pub key: JobKey,
    pub tenant: Tenant,
    pub submission: ParsedSubmission,
    pub grant: Grant,
    pub sender: SyncSender<Message>,
    pub receiver: Receiver<Message>,
}

impl Scheduler {
    /// Loads the queued jobs from `database`.
    pub fn load(database: Arc<State>, memory_budget: Size) -> Result<Self> {
        let mut state = SchedulerState::default();
        for (key, submission) in database.list_submissions(Status::Queued)? {
            match parse_submission(&submission) {
                Ok(parsed) => state.add_queued(key, parsed),
                Err(error) => database.finish_job(&key, &JobOutcome::from_error(error))?,
            }
        }
        Ok(Self {
            memory_budget,
            database,
            state: Mutex::new(state),
            state_changed: Condvar::new(),
            job_finished: watch::Sender::default(),
        })
    }

    /// Returns the job's ID once `submission` is durable.
    pub fn enqueue_job(
        &self,
        tenant: &Tenant,
        submission: &Submission,
        parsed: ParsedSubmission,
    ) -> Result<u32> {
        let mut state = self.lock_state();
        match self.database.insert_job(tenant, submission)? {
            Insertion::Duplicate(id) => Ok(id),
            Insertion::New(id) => {
                state.add_queued(JobKey { tenant: tenant.name.clone(), id }, parsed);
                self.state_changed.notify_all();
                Ok(id)
            }
        }
    }

    /// Starts the next job. If none can start, it waits briefly for a change and returns `None`.
    pub fn poll_next_job(&self) -> Option<StartedJob> {
        let mut state = self.lock_state();
        match self.start_next_job(&mut state) {
            Ok(Some(job)) => return Some(job),
            Ok(None) => {}
            Err(error) => tracing::error!(error = format!("{error:#}"), "cannot start a job"),
        }
        drop(self.state_changed.wait_timeout(state, POLL_INTERVAL));
        None
    }

    fn start_next_job(&self, state: &mut SchedulerState) -> Result<Option<StartedJob>> {
        let mut candidates = Vec::new();
        for (tenant_name, id, config) in state.queue_heads() {
            let tenant = self.database.get_tenant(tenant_name)?;
            // The quotas may have been lowered since the job was queued.
            let grant = tenant.quotas.check_config(config, self.memory_budget);
            let grant = grant.map(|()| state.try_grant(&tenant, config, self.memory_budget));
            if let Some(grant) = grant.transpose() {
                candidates.push((state.compute_weighted_usage(&tenant), tenant, id, grant));
            }
        }
        candidates.sort_by(|(a, ..), (b, ..)| a.total_cmp(b));
        for (_, tenant, id, grant) in candidates {
            let key = JobKey { tenant: tenant.name.clone(), id };
            match grant {
                Ok(grant) => return self.start_job(state, key, tenant, grant).map(Some),
                Err(error) => {
                    self.finish_queued_job(state, &key, &JobOutcome::from_error(error))?
                }
            }
        }
        Ok(None)
    }

    fn start_job(
        &self,
        state: &mut SchedulerState,
        key: JobKey,
        tenant: Tenant,
        grant: Grant,
    ) -> Result<StartedJob> {
        self.database.start_job(&key)?;
        let submission = state.remove_queued(&key).expect("the job is queued");
        let (sender, receiver) = mpsc::sync_channel(4);
        let job = RunningJob {
            grant,
            output_path: normalize_output_path(&submission.config),
            start_time: Instant::now(),
            supervisor: sender.clone(),
            progress: Progress { phase: "load".into(), ..Progress::default() },
        };
        state.running.insert(key.clone(), job);
        Ok(StartedJob { key, tenant, submission, grant, sender, receiver })
    }

    /// Records the outcome of a running job, and releases its grant. `report` gets its run time,
    /// and is called before any client can observe the outcome.
    pub fn finish_job(&self, key: &JobKey, outcome: &JobOutcome, report: impl FnOnce(Duration)) {
        let mut state = self.lock_state();
        report(state.remove_running(key).start_time.elapsed());
        if let Err(error) = self.database.finish_job(key, outcome) {
            let error = format!("{error:#}");
            tracing::error!(error, "cannot record a job's outcome; a restart recovers it");
        }
        self.job_finished.send_replace(());
        self.state_changed.notify_all();
    }

    /// Has no effect on a job that has finished or has begun to commit.
    pub fn kill_job(&self, key: &JobKey) -> Result<()> {
        let mut state = self.lock_state();
        let Some(supervisor) = state.running.get(key).map(|job| job.supervisor.clone()) else {
            return self.finish_queued_job(&mut state, key, &JobOutcome::Killed);
        };
        // The channel is bounded, and the supervisor needs the lock to drain it.
        drop(state);
        let _ = supervisor.send(Message::Stop(JobOutcome::Killed));
        Ok(())
    }

    fn finish_queued_job(
        &self,
        state: &mut SchedulerState,
        key: &JobKey,
        outcome: &JobOutcome,
    ) -> Result<()> {
        self.database.finish_job(key, outcome)?;
        state.remove_queued(key);
        self.job_finished.send_replace(());
        Ok(())
    }

    /// Stops the running jobs so that the next server runs them again, and waits for them.
    pub fn interrupt_running_jobs(&self) {
        let mut state = self.lock_state();
        while !state.running.is_empty() {
            for job in state.running.values() {
                let _ = job.supervisor.try_send(Message::Stop(JobOutcome::Interrupted));
            }
            state = self.state_changed.wait_timeout(state, POLL_INTERVAL).unwrap().0;
        }
    }

    /// Returns a receiver that is notified whenever any job finishes.
    pub fn watch_finished_jobs(&self) -> watch::Receiver<()> {
        self.job_finished.subscribe()
    }

    pub fn set_progress(&self, key: &JobKey, progress: Progress) {
        if let Some(job) = self.lock_state().running.get_mut(key) {
            job.progress = progress;
        }
    }

    pub fn get_progress(&self, key: &JobKey) -> Option<Progress> {
        self.lock_state().running.get(key).map(|job| job.progress.clone())
    }

    pub fn granted_memory(&self) -> Size {
        self.lock_state().granted_memory()
    }

    fn lock_state(&self) -> MutexGuard<'_, SchedulerState> {
        self.state.lock().unwrap()
    }
}
