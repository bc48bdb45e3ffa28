//! Gives each job that the scheduler starts a supervisor thread.

use super::state::{JobKey, JobOutcome};
use super::{context::ServerContext, scheduler::StartedJob, supervisor::supervise_job};
use crate::util::cancellation::CancellationToken;
use std::{sync::Arc, thread};

/// Runs until `cancellation` is cancelled, then interrupts the running jobs and waits for them.
pub fn run_dispatch_loop(server: &Arc<ServerContext>, cancellation: &CancellationToken) {
    while cancellation.check_cancelled().is_ok() {
        if let Some(job) = server.scheduler.poll_next_job() {
            spawn_supervisor(server, job);
        }
    }
    server.scheduler.interrupt_running_jobs();
}

fn spawn_supervisor(server: &Arc<ServerContext>, job: StartedJob) {
    let key = job.key.clone();
    tracing::info!(
        tenant = key.tenant,
        job = key.id,
        memory = job.grant.memory.0,
        threads = job.grant.threads,
        "job started"
    );
    let supervise = {
        let (server, key) = (server.clone(), key.clone());
        move || finish_job(&server, &key, &supervise_job(&server, job))
    };
    if let Err(error) = thread::Builder::new().spawn(supervise) {
        let message = format!("the server cannot start a thread: {error}; submit the job again");
        finish_job(server, &key, &JobOutcome::from_error(message));
    }
}

fn finish_job(server: &ServerContext, key: &JobKey, outcome: &JobOutcome) {
    server.scheduler.finish_job(key, outcome, |run_time| {
        let status = outcome.status().name();
        let seconds = run_time.as_secs_f64();
        tracing::info!(tenant = key.tenant, job = key.id, status, seconds, "job ended");
        server.metrics.record_attempt(&key.tenant, status, seconds);
    });
}
