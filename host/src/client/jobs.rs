//! Submits, polls and kills jobs.

use super::http::{Client, get_status};
use crate::protocol::{Job, LogQuery, Submission, WaitQuery};
use crate::runtime::JobBinary;
use crate::util::{random, usage::UsageError};
use anyhow::{Context, Result};
use bytes::Bytes;
use reqwest::{Method, Response, StatusCode};
use sha2::{Digest, Sha256};
use std::{path::PathBuf, time::Duration};

impl Client {
    /// Uploads the component only if the server lacks it.
    pub fn submit_job(
        &self,
        binary: &JobBinary,
        paths: &[PathBuf],
        flags: Vec<String>,
    ) -> Result<Job> {
        let to_string = |path: &PathBuf| {
            path.to_str().map(str::to_owned).context("a path on a server must be Unicode")
        };
        let submission = Submission {
            component: hex::encode(Sha256::digest(&binary.bytes)),
            name: binary.name.rsplit('/').next().unwrap_or_default().to_owned(),
            paths: paths.iter().map(to_string).collect::<Result<_>>()?,
            flags,
            key: Some(random::generate_secret()?),
        };
        // Cancelling this request could leave a job running whose ID the user never learns.
        let submit = || {
            self.without_cancellation()
                .fetch_json(self.create_request(Method::POST, "jobs").json(&submission))
        };
        let result = submit().or_else(|error| match get_status(&error) {
            Some(StatusCode::FAILED_DEPENDENCY) => {
                let upload = self
                    .create_request(Method::PUT, &format!("components/{}", submission.component));
                self.send_request(upload.body(binary.bytes.clone())).and_then(|_| submit())
            }
            _ => Err(error),
        });
        result.map_err(|error| match get_status(&error) {
            Some(StatusCode::BAD_REQUEST) => UsageError(error.to_string()).into(),
            _ => error,
        })
    }

    /// Newest first.
    pub fn list_jobs(&self) -> Result<Vec<Job>> {
        self.fetch_json(self.create_request(Method::GET, "jobs"))
    }

    /// Returns the job when it has finished, or when `timeout` elapses.
    pub fn wait_for_job(&self, id: u32, timeout: Duration) -> Result<Job> {
        let query = WaitQuery { wait: timeout.as_millis() as u64 };
        self.fetch_json(self.create_request(Method::GET, &format!("jobs/{id}")).query(&query))
    }

    pub fn read_log(&self, id: u32, start: u64) -> Result<Bytes> {
        let request =
            self.create_request(Method::GET, &format!("jobs/{id}/log")).query(&LogQuery { start });
        self.fetch_body(request, Response::bytes)
    }

    pub fn kill_job(&self, id: u32) -> Result<Job> {
        self.fetch_json(self.create_request(Method::POST, &format!("jobs/{id}/kill")))
    }
}
