//! Describes a job's error to its tenant.

use crate::util::{limit_error::LimitExceeded, usage::UsageError};
use crate::{concurrency::DeadlineExceeded, limits, protocol::Failure, sandbox::GuestError};
use anyhow::Error;

const MAX_MESSAGE_LENGTH: usize = 8 << 10;

/// If `error` says to raise a flag, the message adds how far a tenant can raise it.
pub fn describe_failure(error: &Error) -> Failure {
    let mut message = format!("{error:#}");
    message.truncate(message.floor_char_boundary(MAX_MESSAGE_LENGTH));
    if let Some(flag) = find_exceeded_flag(error)
        && let Some(maximum) = describe_maximum(flag)
    {
        message += &format!("\n  on this server, {flag} is limited to {maximum}");
    }
    Failure { message, is_usage: error.is::<UsageError>() }
}

fn find_exceeded_flag(error: &Error) -> Option<&'static str> {
    let deadline = error.downcast_ref().map(|DeadlineExceeded(limit)| limit);
    let limit = error.downcast_ref::<LimitExceeded>().or(deadline);
    limit.map(|limit| limit.flag).or_else(|| error.downcast_ref::<GuestError>()?.limit_flag)
}

/// Returns `None` for a flag that the server does not bound.
fn describe_maximum(flag: &str) -> Option<&'static str> {
    match flag {
        "--memory" | "--max-time" | "--max-spill" | "--max-data" => Some("your quota"),
        "--max-compile-memory" => Some("--memory, within its default"),
        _ => {
            let mut flags = limits::DEFAULTS.compare_with_defaults();
            flags.any(|(name, _)| name == flag).then_some("its default")
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn describe_limit(cause: &str, flag: &'static str) -> String {
        let error = Error::from(LimitExceeded { cause: cause.into(), flag });
        describe_failure(&error.context("in stage 1")).message
    }

    #[test]
    fn the_maximum_is_added_only_for_a_flag_that_the_server_bounds() {
        assert_eq!(describe_limit("full", "--split-size"), "in stage 1: full; raise --split-size");
        assert_eq!(
            describe_limit("full", "--max-rounds"),
            "in stage 1: full; raise --max-rounds\n  \
             on this server, --max-rounds is limited to its default"
        );
    }

    #[test]
    fn the_maximum_survives_truncation() {
        let message = describe_limit(&"é".repeat(MAX_MESSAGE_LENGTH), "--max-data");
        assert!(message.ends_with("é\n  on this server, --max-data is limited to your quota"));
        assert!(message.len() < MAX_MESSAGE_LENGTH + 100);
    }

    #[test]
    fn a_jobs_own_message_is_unchanged() {
        let error = GuestError::reported("raise --timeout".into(), None);
        assert_eq!(describe_failure(&error.into()).message, "raise --timeout");
    }
}
