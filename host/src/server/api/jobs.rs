//! The routes for a tenant's jobs.

use super::error::{ApiResult, bail_http};
use super::{authentication::Caller, body::RequestBody, components::resolve_component_path};
use crate::protocol::{Job, LogQuery, Problem, Submission, WaitQuery};
use crate::server::{state::JobKey, submission::parse_submission};
use crate::{storage::DefaultScheme, util::text::Size};
use anyhow::Result;
use axum::extract::{Extension, Path, Query};
use axum::http::{StatusCode, header};
use axum::{Json, body::Body, response::IntoResponse};
use std::fs::File;
use std::io::{ErrorKind, Read, Seek, SeekFrom, Write};
use std::time::{Duration, SystemTime};
use tokio::{task::block_in_place, time::Instant};

/// Enough for a thousand paths. More inputs need directories or globs.
const MAX_SUBMISSION_SIZE: Size = Size(128 << 10);
const MAX_NAME_LENGTH: usize = 255;
const MAX_WAIT: Duration = Duration::from_secs(10);

impl Caller {
    fn job_key(&self, id: u32) -> JobKey {
        JobKey { tenant: self.tenant.name.clone(), id }
    }

    /// Adds the progress and the log size, which the database does not store.
    fn add_live_fields(&self, mut job: Job) -> Job {
        if !job.status.is_finished() {
            job.progress = self.server.scheduler.get_progress(&self.job_key(job.id));
        }
        job.log_size =
            self.account.directory.get_log_path(job.id).metadata().map_or(0, |log| log.len());
        job
    }

    /// Returns the job when it has finished, or when `timeout` elapses.
    async fn wait_for_job(&self, id: u32, timeout: Duration) -> ApiResult<Json<Job>> {
        let mut finished_jobs = self.server.scheduler.watch_finished_jobs();
        let deadline = Instant::now() + timeout;
        loop {
            let job = block_in_place(|| {
                self.server.state.get_job(&self.job_key(id)).map(|job| self.add_live_fields(job))
            })?;
            if job.status.is_finished() || deadline <= Instant::now() {
                return Ok(Json(job));
            }
            let _ = tokio::time::timeout_at(deadline, finished_jobs.changed()).await;
        }
    }

    /// Validates and queues a submission, and returns the job's ID.
    fn accept_submission(&self, submission: &Submission) -> Result<u32> {
        let Self { server, tenant, account, .. } = self;
        let key_length = submission.key.as_ref().map_or(0, String::len);
        if submission.name.len().max(key_length) > MAX_NAME_LENGTH {
            bail_http!(BAD_REQUEST, "a name or a key has at most {MAX_NAME_LENGTH} bytes");
        }
        let parsed = parse_submission(submission)?;
        tenant.quotas.check_config(&parsed.config, server.scheduler.memory_budget)?;
        let stores = account.root.open_unmetered()?;
        // An input may have a label that only the job knows, so the worker checks the paths again.
        for path in &parsed.config.paths {
            if let Err(error) = stores.locate(path, DefaultScheme::Local) {
                bail_http!(BAD_REQUEST, "{error:#}");
            }
        }
        let component_path = resolve_component_path(&account.directory, &submission.component)?;
        let _lock = account.components_lock.lock().unwrap();
        match File::options().write(true).open(component_path) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                bail_http!(FAILED_DEPENDENCY, "upload the component first")
            }
            component => component?.set_modified(SystemTime::now())?,
        }
        server.scheduler.enqueue_job(tenant, submission, parsed)
    }
}

/// Queue a job
#[utoipa::path(
    post,
    path = "/v1/jobs",
    operation_id = "submit",
    request_body = Submission,
    responses(
        (status = CREATED, body = Job, description = "The job is durably queued"),
        (status = FORBIDDEN, body = Problem, description = "It would exceed a quota"),
        (status = FAILED_DEPENDENCY, body = Problem, description = "The component has not been uploaded"),
    ),
)]
pub async fn submit_job(
    Extension(caller): Extension<Caller>,
    body: Body,
) -> ApiResult<impl IntoResponse> {
    let id = block_in_place(|| {
        let mut text = Vec::new();
        RequestBody::new(body).read_chunks(
            MAX_SUBMISSION_SIZE,
            "the limit for a submission",
            |bytes| Ok(text.write_all(bytes)?),
        )?;
        match serde_json::from_slice(&text) {
            Ok(submission) => caller.accept_submission(&submission),
            Err(error) => bail_http!(BAD_REQUEST, "the submission is not valid: {error}"),
        }
    })?;
    Ok((StatusCode::CREATED, caller.wait_for_job(id, Duration::ZERO).await?))
}

/// List the tenant's jobs, newest first
#[utoipa::path(
    get,
    path = "/v1/jobs",
    responses(
        (status = OK, body = [Job], description = "The latest 1,000, summarized"),
    ),
)]
pub async fn list_jobs(Extension(caller): Extension<Caller>) -> ApiResult<Json<Vec<Job>>> {
    block_in_place(|| {
        let jobs = caller.server.state.list_jobs(&caller.tenant.name)?;
        Ok(Json(jobs.into_iter().map(|job| caller.add_live_fields(job)).collect()))
    })
}

/// Show one job
#[utoipa::path(
    get,
    path = "/v1/jobs/{id}",
    operation_id = "show",
    params(("id" = u32, Path), WaitQuery),
    responses((status = OK, body = Job, description = "The job")),
)]
pub async fn get_job(
    Extension(caller): Extension<Caller>,
    Path(id): Path<u32>,
    Query(query): Query<WaitQuery>,
) -> ApiResult<Json<Job>> {
    caller.wait_for_job(id, Duration::from_millis(query.wait).min(MAX_WAIT)).await
}

/// Read what a job has printed so far
#[utoipa::path(
    get,
    path = "/v1/jobs/{id}/log",
    operation_id = "log",
    params(("id" = u32, Path), LogQuery),
    responses((status = OK, body = String, description = "The log")),
)]
pub async fn read_log(
    Extension(caller): Extension<Caller>,
    Path(id): Path<u32>,
    Query(query): Query<LogQuery>,
) -> ApiResult<impl IntoResponse> {
    let size = caller.wait_for_job(id, Duration::ZERO).await?.log_size;
    let mut text = Vec::new();
    if query.start < size {
        block_in_place(|| {
            let mut log = File::open(caller.account.directory.get_log_path(id))?;
            log.seek(SeekFrom::Start(query.start)).and_then(|_| log.read_to_end(&mut text))
        })?;
    }
    Ok(([(header::CONTENT_TYPE, "text/plain; charset=utf-8")], text))
}

/// Stop a job, or take it off the queue
#[utoipa::path(
    post,
    path = "/v1/jobs/{id}/kill",
    operation_id = "kill",
    params(("id" = u32, Path)),
    responses(
        (status = OK, body = Job, description = "The job, which is not killed if it had begun to commit"),
    ),
)]
pub async fn kill_job(
    Extension(caller): Extension<Caller>,
    Path(id): Path<u32>,
) -> ApiResult<Json<Job>> {
    block_in_place(|| caller.server.scheduler.kill_job(&caller.job_key(id)))?;
    caller.wait_for_job(id, MAX_WAIT).await
}
