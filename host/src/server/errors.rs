//! Errors that a tenant may see. `api::error` maps each to an HTTP status.

use crate::util::text::Size;

#[derive(Debug, thiserror::Error)]
pub enum QuotaExceeded {
    #[error(
        "that would exceed your quota of stored bytes, {0}; remove something with `mapwasm fs rm`"
    )]
    StoredBytes(Size),
    #[error("you are at your quota of queued jobs, {0}; wait, or kill one")]
    QueuedJobs(u32),
    #[error("{flag} is above your quota of {quota}")]
    FlagAboveQuota { flag: &'static str, quota: String },
    #[error("on a server {0} can only be lowered")]
    FlagAboveDefault(String),
}

#[derive(Debug, thiserror::Error)]
pub enum RateLimited {
    #[error("you are over your quota of requests, {0} in a second")]
    RequestRate(u32),
    #[error("you have {0} requests open already")]
    OpenRequests(usize),
}

#[derive(Debug, thiserror::Error)]
#[error("you have no job {0}; it may have expired")]
pub struct JobNotFound(pub u32);
