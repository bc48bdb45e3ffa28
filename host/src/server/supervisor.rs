//! Monitors one job's worker process, and lets it commit its output at most once.

use super::context::ServerContext;
use super::recovery::{recover_outcome, stat_success_file};
use super::scheduler::{Grant, Message, StartedJob};
use super::state::{JobKey, JobOutcome, Tenant};
use super::submission::ParsedSubmission;
use super::tenant::{Account, StorageReservation};
use super::worker::{WorkerEvent, WorkerProcess, WorkerSpec, copy_log, read_events};
use crate::metrics::Stats;
use anyhow::{Context, Result};
use std::process::ChildStdin;
use std::sync::mpsc::{Receiver, SyncSender};
use std::time::{Duration, Instant};
use std::{fs, fs::File, io::Write, sync::Arc, thread};

/// How long a worker has to exit by itself before it is killed.
const GRACE_PERIOD: Duration = Duration::from_secs(5);
/// Generous, because a commit to S3 takes a request per file and cannot be rolled back.
const COMMIT_TIMEOUT: Duration = Duration::from_hours(1);
/// Workers have a lower priority than the server, so that it responds on a busy machine.
const BASE_NICENESS: f64 = 10.0;
/// The ratio between the CPU shares of two adjacent niceness values.
const CPU_SHARE_PER_NICENESS: f64 = 1.25;

enum WorkerExit {
    /// The worker reported its result and cleaned up.
    Clean(JobOutcome),
    /// It crashed or was killed. The outcome applies unless it had committed.
    Abrupt(JobOutcome),
}

struct Supervisor<'a> {
    server: &'a ServerContext,
    account: Arc<Account>,
    key: JobKey,
    spec: WorkerSpec,
    run_time_quota: Duration,
    reservation: StorageReservation,
}

/// Runs `job` in a worker process, and returns when that process is gone.
pub fn supervise_job(server: &ServerContext, job: StartedJob) -> JobOutcome {
    let StartedJob { key, tenant, submission, grant, sender, receiver } = job;
    match Supervisor::new(server, key, &tenant, submission, grant) {
        Ok(supervisor) => supervisor.run(sender, receiver),
        Err(error) => JobOutcome::from_error(error),
    }
}

impl<'a> Supervisor<'a> {
    fn new(
        server: &'a ServerContext,
        key: JobKey,
        tenant: &Tenant,
        submission: ParsedSubmission,
        grant: Grant,
    ) -> Result<Self> {
        let ParsedSubmission { job_name, component_digest, mut config } = submission;
        let account = server.accounts.get(tenant);
        let reservation = account.storage_usage.create_reservation(tenant.quotas.stored);
        let scratch_directory = account.directory.get_scratch_path().join(key.id.to_string());
        config.job_path = account.directory.get_components_path().join(component_digest);
        config.resources.spill_directory = Some(scratch_directory.clone());
        grant.apply_to(&mut config);
        let niceness_offset = f64::from(tenant.quotas.weight).log(CPU_SHARE_PER_NICENESS);
        let spec = WorkerSpec {
            config,
            job_name,
            root: tenant.root.clone(),
            cache_directory: account.directory.get_cache_path(),
            scratch_directory,
            lock_path: server.state.workers_lock_path(),
            requires_landlock: server.has_landlock,
            niceness: (BASE_NICENESS - niceness_offset).round() as i32,
            memory: grant.memory,
            storage_quota: tenant.quotas.stored,
            available_bytes: reservation.find_available_bytes()?,
        };
        Ok(Self { server, account, key, spec, run_time_quota: grant.run_time, reservation })
    }

    fn run(self, sender: SyncSender<Message>, receiver: Receiver<Message>) -> JobOutcome {
        let exit = self.run_worker(sender, receiver);
        let _ = fs::remove_dir_all(&self.spec.scratch_directory);
        let config = &self.spec.config;
        let exit = exit.unwrap_or_else(|error| WorkerExit::Abrupt(JobOutcome::from_error(error)));
        let is_abrupt = matches!(exit, WorkerExit::Abrupt(_));
        let outcome = match exit {
            WorkerExit::Clean(outcome) => outcome,
            WorkerExit::Abrupt(fallback) => {
                let (state, root) = (&self.server.state, &self.account.root);
                recover_outcome(state, root, &self.key, config.output_path(), fallback)
            }
        };
        if is_abrupt || config.output.overwrite {
            self.account.storage_usage.invalidate();
        }
        outcome
    }

    fn run_worker(
        &self,
        sender: SyncSender<Message>,
        receiver: Receiver<Message>,
    ) -> Result<WorkerExit> {
        fs::create_dir_all(&self.spec.scratch_directory)
            .context("cannot create the job's scratch directory; tell the operator")?;
        let log = File::options()
            .create(true)
            .append(true)
            .open(self.account.directory.get_log_path(self.key.id))
            .context("cannot create the job's log; tell the operator")?;
        thread::scope(|scope| {
            let WorkerProcess { mut child, stdin, stdout, stderr } =
                WorkerProcess::spawn(&self.server.worker_program, &self.spec)
                    .context("cannot start the job's process")?;
            scope.spawn(|| copy_log(stderr, log));
            scope.spawn(move || {
                let messages = read_events(stdout).map(Message::Event);
                messages.chain([Message::Disconnected]).all(|message| sender.send(message).is_ok())
            });
            let exit = self.handle_messages(stdin, receiver);
            let status = child.0.kill().and_then(|()| child.0.wait())?;
            Ok(exit.unwrap_or_else(|| {
                let cause =
                    format!("the job's process died ({status}), perhaps for lack of memory");
                WorkerExit::Abrupt(JobOutcome::from_error(cause))
            }))
        })
    }

    /// Returns `None` if the worker died without having been told to stop.
    fn handle_messages(
        &self,
        stdin: ChildStdin,
        receiver: Receiver<Message>,
    ) -> Option<WorkerExit> {
        // Closing it stops the worker. It is `None` once the worker is stopping or committing.
        let mut stdin = Some(stdin);
        let mut stop_outcome = None;
        let mut timer = Timer::start(self.run_time_quota.saturating_add(GRACE_PERIOD));
        while let Some(timeout) = timer.remaining_time()
            && let Ok(message) = receiver.recv_timeout(timeout)
        {
            match message {
                Message::Event(WorkerEvent::Progress(progress)) => {
                    self.server.scheduler.set_progress(&self.key, progress);
                }
                Message::Event(WorkerEvent::CommitRequest { stats, written_bytes }) => {
                    let Some(mut stdin) = stdin.take() else { continue };
                    match self.prepare_commit(&stats, written_bytes) {
                        Ok(()) => {
                            let _ = stdin.write_all(b"commit\n");
                            timer = Timer::start(COMMIT_TIMEOUT);
                        }
                        Err(error) => stop_outcome = Some(JobOutcome::from_error(error)),
                    }
                }
                Message::Event(WorkerEvent::Succeeded(stats)) => {
                    self.reservation.commit();
                    return Some(WorkerExit::Clean(JobOutcome::Succeeded(Some(stats))));
                }
                Message::Event(WorkerEvent::Failed(failure)) => {
                    let outcome = stop_outcome.unwrap_or(JobOutcome::Failed(failure));
                    return Some(WorkerExit::Clean(outcome));
                }
                Message::Disconnected => return stop_outcome.map(WorkerExit::Abrupt),
                Message::Stop(outcome) => {
                    if stdin.take().is_some() {
                        stop_outcome = Some(outcome);
                        timer = Timer::start(GRACE_PERIOD);
                    }
                }
            }
        }
        Some(WorkerExit::Abrupt(stop_outcome.unwrap_or_else(|| {
            let quota = humantime::format_duration(self.run_time_quota);
            JobOutcome::from_error(format!("the job exceeded your quota of run time, {quota}"))
        })))
    }

    /// Reserves quota for the output, and records what recovery needs to detect the commit.
    fn prepare_commit(&self, stats: &Stats, written_bytes: u64) -> Result<()> {
        self.reservation.grow(written_bytes)?;
        let success_file = stat_success_file(&self.account.root, self.spec.config.output_path())?;
        self.server.state.record_commit_intent(&self.key, &success_file, stats)
    }
}

/// Not a deadline, because adding a very long quota to an [`Instant`] would overflow.
struct Timer {
    start_time: Instant,
    timeout: Duration,
}

impl Timer {
    fn start(timeout: Duration) -> Self {
        Self { start_time: Instant::now(), timeout }
    }

    fn remaining_time(&self) -> Option<Duration> {
        self.timeout.checked_sub(self.start_time.elapsed())
    }
}
