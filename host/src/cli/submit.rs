//! The commands for using a server.

use super::{common::print, progress, reporting::Reporting};
use crate::client::Client;
use crate::metrics::Progress;
use crate::protocol::{Job, Status};
use crate::storage::Stores;
use crate::util::cancellation::CancellationToken;
use crate::util::console::Console;
use crate::util::text::format_excerpt;
use crate::util::usage::UsageError;
use crate::{config::JobConfig, planner::check_report_paths, runtime::JobBinary};
use anyhow::{Result, anyhow, bail};
use std::time::{Duration, Instant};

/// How long the server waits for a job to finish before it responds with its progress.
const POLL_TIMEOUT: Duration = Duration::from_millis(200);
const PATHS_HELP: &str = "The inputs, then the output directory, all in your root on the server";

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run a job on the server MAPWASM_SERVER, as the tenant of MAPWASM_TOKEN
    #[command(override_usage = "mapwasm submit [OPTIONS] <JOB.wasm> [INPUT]... <OUTPUT>")]
    #[command(after_help = "Example:\n  mapwasm fs put book.txt /input/book.txt\n  \
                            mapwasm submit wordcount.wasm /input /output")]
    #[command(mut_arg("paths", |paths| paths.help(PATHS_HELP).long_help(None)))]
    #[command(mut_arg("spill_directory", |flag| flag.hide(true)))]
    Submit {
        /// Print the job's number, and leave it to run
        #[arg(long, conflicts_with_all = ["stats", "report"])]
        detach: bool,
        #[command(flatten)]
        config: Box<JobConfig>,
        #[command(flatten)]
        reporting: Reporting,
    },
    /// List your jobs on the server
    #[command(after_help = "Example:\n  mapwasm jobs")]
    Jobs,
    /// Show what a job on the server has printed, and how it ended
    #[command(after_help = "Example:\n  mapwasm logs 7 --follow")]
    Logs {
        id: u32,
        /// Continue until the job finishes, and exit with its status
        #[arg(long, short)]
        follow: bool,
    },
    /// Stop a job on the server, or take it off the queue
    #[command(after_help = "Example:\n  mapwasm kill 7")]
    Kill { id: u32 },
}

impl Command {
    pub fn execute(
        self,
        given_flags: impl FnOnce() -> Vec<String>,
        cancellation: &CancellationToken,
    ) -> Result<()> {
        let client = Client::from_environment(cancellation)?;
        match self {
            Self::Submit { detach, config, reporting } => {
                reporting.check_paths()?;
                let binary = JobBinary::read(
                    &config.job_path,
                    config.limits.max_job_size,
                    &Stores::new(cancellation),
                )?;
                check_report_paths(&reporting.paths(), binary.location.iter())?;
                let id = client.submit_job(&binary, &config.paths, given_flags())?.id;
                if detach {
                    return print(id.to_string());
                }
                let result = follow_job(&client, id, &reporting);
                if cancellation.check_cancelled().is_err() {
                    // As with `run`, Ctrl-C ends the job.
                    client.without_cancellation().kill_job(id).inspect_err(|error| {
                        Console::default()
                            .print_line(format!("job {id} may still be running: {error:#}"));
                    })?;
                }
                result
            }
            Self::Jobs => print_jobs(&client.list_jobs()?),
            Self::Logs { id, follow } => {
                let mut poller = JobPoller::new(&client, id);
                let mut job = poller.poll(Duration::ZERO, print)?;
                while follow && !job.status.is_finished() {
                    job = poller.poll(POLL_TIMEOUT, print)?;
                }
                match (&job.stats, check_failure(&job)) {
                    (Some(stats), Ok(())) => print(stats.to_string().trim_end()),
                    (_, Err(error)) if !follow => print(format!("error: {error}")),
                    (_, result) => result,
                }
            }
            Self::Kill { id } => match client.kill_job(id)?.status {
                Status::Killed => Ok(()),
                status => bail!("job {id} was not killed; it is {}", status.name()),
            },
        }
    }
}

fn follow_job(client: &Client, id: u32, reporting: &Reporting) -> Result<()> {
    let mut display = reporting.create_display();
    let console = display.create_console();
    let mut poller = JobPoller::new(client, id);
    let start_time = Instant::now();
    let job = loop {
        let job = poller.poll(POLL_TIMEOUT, |line| {
            console.print_line(line);
            Ok(())
        })?;
        if job.status.is_finished() {
            break job;
        }
        let queued = Progress {
            phase: "queued".into(),
            seconds: start_time.elapsed().as_secs_f64(),
            ..Progress::default()
        };
        display.update(&job.progress.unwrap_or(queued));
    };
    drop(display);
    check_failure(&job)?;
    job.stats.iter().try_for_each(|stats| reporting.report_stats(&job.name, stats))
}

fn check_failure(job: &Job) -> Result<()> {
    match &job.failure {
        Some(failure) if failure.is_usage => Err(UsageError(failure.message.clone()).into()),
        Some(failure) => Err(anyhow!("{}", failure.message)),
        None => Ok(()),
    }
}

struct JobPoller<'a> {
    client: &'a Client,
    id: u32,
    log_offset: u64,
    partial_line: Vec<u8>,
}

impl<'a> JobPoller<'a> {
    fn new(client: &'a Client, id: u32) -> Self {
        Self { client, id, log_offset: 0, partial_line: Vec::new() }
    }

    /// Fetches the job, and passes each new line of its log to `print_line`.
    fn poll(
        &mut self,
        timeout: Duration,
        print_line: impl Fn(String) -> Result<()>,
    ) -> Result<Job> {
        let job = self.client.wait_for_job(self.id, timeout)?;
        if job.log_size > self.log_offset {
            let bytes = self.client.read_log(self.id, self.log_offset)?;
            self.log_offset += bytes.len() as u64;
            self.partial_line.extend(bytes);
            let complete_length = self
                .partial_line
                .iter()
                .rposition(|&byte| byte == b'\n')
                .map_or(0, |last| last + 1);
            String::from_utf8_lossy(self.partial_line.drain(..complete_length).as_slice())
                .lines()
                .map(str::to_owned)
                .try_for_each(print_line)?;
        }
        Ok(job)
    }
}

fn print_jobs(jobs: &[Job]) -> Result<()> {
    print(format!("{:>6}  {:<9}  {:<20}  JOB", "ID", "STATUS", "SUBMITTED"))?;
    jobs.iter().rev().try_for_each(|job| {
        let status = job.status.name();
        let line = format_excerpt(format!("{} {}", job.name, job.paths.join(" ")));
        let progress = job.progress.iter().map(|now| {
            format!(" ({}: {})", format_excerpt(&now.phase), progress::format_progress(now))
        });
        print(format!(
            "{:>6}  {status:<9}  {:<20}  {line}{}",
            job.id,
            job.submitted,
            String::from_iter(progress)
        ))
    })
}
