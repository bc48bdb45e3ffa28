//! The `jobs` table.

use super::database::{State, read_json};
use super::{outcome::JobOutcome, tenants::Tenant};
use crate::metrics::Stats;
use crate::protocol::{Job, Status, Submission};
use crate::server::errors::{JobNotFound, QuotaExceeded};
use crate::storage::FileStatus;
use anyhow::{Result, ensure};
use rusqlite::{OptionalExtension, Row, TransactionBehavior, params};
use std::collections::BTreeSet;
use std::time::{Duration, UNIX_EPOCH};

/// A finished job expires, whatever its age, once its tenant has this many later jobs.
const MAX_RETAINED_JOBS: u32 = 1000;
const COLUMNS: &str = "id, status, submitted, attempts";

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct JobKey {
    pub tenant: String,
    pub id: u32,
}

/// Both variants hold the job's ID.
pub enum Insertion {
    New(u32),
    /// An earlier submission had the same idempotency key.
    Duplicate(u32),
}

fn read_job(row: &Row) -> rusqlite::Result<Job> {
    let Submission { name, paths, .. } = read_json(row, "submission")?;
    let status: String = row.get("status")?;
    let submitted =
        UNIX_EPOCH + Duration::from_secs(row.get::<_, i64>("submitted")?.unsigned_abs());
    Ok(Job {
        id: row.get("id")?,
        name,
        paths,
        status: Status::ALL
            .into_iter()
            .find(|candidate| candidate.name() == status)
            .unwrap_or(Status::Failed),
        submitted: humantime::format_rfc3339_seconds(submitted).to_string(),
        attempts: row.get("attempts")?,
        progress: None,
        failure: read_json(row, "failure")?,
        stats: read_json(row, "stats")?,
        log_size: 0,
    })
}

/// Keeps only the name, the first few inputs and the output, so that a list of jobs stays small.
fn summarize_submission(Submission { name, paths, .. }: &Submission) -> serde_json::Result<String> {
    let mut paths = Vec::from_iter(paths.iter().map(crate::util::text::format_excerpt));
    if paths.len() > 5 {
        paths.splice(3..paths.len() - 1, ["...".to_owned()]);
    }
    let (component, flags, key) = Default::default();
    serde_json::to_string(&Submission { name: name.clone(), paths, component, flags, key })
}

impl State {
    /// Queues a job, and returns once that is durable.
    pub fn insert_job(
        &self,
        Tenant { name, quotas, .. }: &Tenant,
        submission: &Submission,
    ) -> Result<Insertion> {
        let mut connection = self.lock_connection();
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let Submission { key, component, .. } = submission;
        let sql = "SELECT id FROM jobs WHERE tenant = ? AND key = ?";
        if let Some(id) =
            transaction.query_row(sql, params![name, key], |row| row.get(0)).optional()?
        {
            return Ok(Insertion::Duplicate(id));
        }
        let sql = "SELECT count(*) FROM jobs WHERE status = 'queued' AND tenant = ?";
        let queued_count: u32 = transaction.query_row(sql, [name], |row| row.get(0))?;
        ensure!(queued_count < quotas.queued, QuotaExceeded::QueuedJobs(quotas.queued));
        let sql = "UPDATE tenants SET last_job = last_job + 1 WHERE name = ? RETURNING last_job";
        let id = transaction.query_row(sql, [name], |row| row.get(0))?;
        transaction.execute(
            "INSERT INTO jobs (tenant, id, key, component, summary, submission, status, submitted)
             VALUES (?, ?, ?, ?, ?, ?, 'queued', unixepoch())",
            params![
                name,
                id,
                key,
                component,
                summarize_submission(submission)?,
                serde_json::to_string(submission)?
            ],
        )?;
        transaction.commit()?;
        Ok(Insertion::New(id))
    }

    pub fn get_job(&self, JobKey { tenant, id }: &JobKey) -> Result<Job> {
        let sql = format!(
            "SELECT {COLUMNS}, submission, failure, iif(status = 'succeeded', stats) AS stats
             FROM jobs WHERE tenant = ? AND id = ?"
        );
        Ok(self.query_rows(&sql, params![tenant, id], read_job)?.pop().ok_or(JobNotFound(*id))?)
    }

    /// Newest first, without failures and stats.
    pub fn list_jobs(&self, tenant: &str) -> Result<Vec<Job>> {
        self.query_rows(
            &format!(
                "SELECT {COLUMNS}, summary AS submission, NULL AS failure, NULL AS stats
                 FROM jobs WHERE tenant = ? ORDER BY id DESC LIMIT {MAX_RETAINED_JOBS}"
            ),
            [tenant],
            read_job,
        )
    }

    pub fn list_submissions(&self, status: Status) -> Result<Vec<(JobKey, Submission)>> {
        let sql = "SELECT tenant, id, submission FROM jobs WHERE status = ?";
        self.query_rows(sql, [status.name()], |row| {
            let key = JobKey { tenant: row.get("tenant")?, id: row.get("id")? };
            Ok((key, read_json(row, "submission")?))
        })
    }

    /// Returns the tenant, the status and the job count for each pair of tenant and status.
    pub fn count_jobs(&self) -> Result<Vec<(String, String, i64)>> {
        self.query_rows(
            "SELECT tenant, status, count(*) FROM jobs GROUP BY status, tenant",
            [],
            |row| row.try_into(),
        )
    }

    pub fn start_job(&self, JobKey { tenant, id }: &JobKey) -> Result<()> {
        self.execute_statement(
            "UPDATE jobs SET status = 'running', attempts = attempts + 1
             WHERE tenant = ? AND id = ?",
            params![tenant, id],
        )
    }

    /// Records the status of the output's `_SUCCESS` file before the job commits.
    pub fn record_commit_intent(
        &self,
        JobKey { tenant, id }: &JobKey,
        success_file: &Option<FileStatus>,
        stats: &Stats,
    ) -> Result<()> {
        let success_file = serde_json::to_string(success_file)?;
        let stats = serde_json::to_string(stats)?;
        self.execute_statement(
            "UPDATE jobs SET earlier_output = ?, stats = ? WHERE tenant = ? AND id = ?",
            params![success_file, stats, tenant, id],
        )
    }

    /// Returns the `success_file` of [`Self::record_commit_intent`], or `None` if that was not called.
    pub fn get_commit_intent(
        &self,
        JobKey { tenant, id }: &JobKey,
    ) -> Result<Option<Option<FileStatus>>> {
        let sql = "SELECT earlier_output FROM jobs
                   WHERE tenant = ? AND id = ? AND earlier_output NOT NULL";
        Ok(self.query_rows(sql, params![tenant, id], |row| read_json(row, "earlier_output"))?.pop())
    }

    /// Has no effect on a job that has already finished.
    pub fn finish_job(&self, JobKey { tenant, id }: &JobKey, outcome: &JobOutcome) -> Result<()> {
        let stats = outcome.stats().map(serde_json::to_string).transpose()?;
        let failure = outcome.to_failure().as_ref().map(serde_json::to_string).transpose()?;
        self.execute_statement(
            "UPDATE jobs SET status = ?1, ended = iif(?1 <> 'queued', unixepoch()),
                 earlier_output = NULL, stats = coalesce(?2, stats), failure = ?3
             WHERE tenant = ?4 AND id = ?5 AND ended IS NULL",
            params![outcome.status().name(), stats, failure, tenant, id],
        )
    }

    /// Returns the IDs of the deleted jobs.
    pub fn delete_expired_jobs(&self, tenant: &str, retention: Duration) -> Result<Vec<u32>> {
        self.query_rows(
            "DELETE FROM jobs WHERE tenant = ?1 AND ended NOT NULL AND (ended < unixepoch() - ?2
                 OR id <= (SELECT last_job FROM tenants WHERE name = ?1) - ?3) RETURNING id",
            params![tenant, retention.as_secs_f64(), MAX_RETAINED_JOBS],
            |row| row.get(0),
        )
    }

    pub fn list_components_in_use(&self, tenant: &str) -> Result<BTreeSet<String>> {
        let sql = "SELECT component FROM jobs WHERE status IN ('queued', 'running') AND tenant = ?";
        Ok(self.query_rows(sql, [tenant], |row| row.get(0))?.into_iter().collect())
    }
}
