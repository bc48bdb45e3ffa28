//! The ways in which a call to a guest fails.

use super::backtrace::{format_panic_backtrace, format_trap_backtrace};
use crate::{limits::Limits, util::limit_error::LimitExceeded};
use wasmtime::{Trap, component::ResourceTableError};
use wasmtime_wasi::I32Exit;

/// A failure that the job caused. The instance cannot be used afterwards.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct GuestError {
    pub kind: GuestErrorKind,
    pub message: String,
    /// The flag of the limit that it exceeded, if any.
    pub limit_flag: Option<&'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GuestErrorKind {
    /// The job returned an error or panicked. `item_index` is its claim about which record or group
    /// of the batch failed, and may be out of range.
    Reported {
        item_index: Option<usize>,
    },
    Trapped,
    /// It ran out of memory or time, which need not be due to the current record.
    ResourceExhausted,
}

impl GuestError {
    pub fn reported(message: String, item_index: Option<usize>) -> Self {
        Self { kind: GuestErrorKind::Reported { item_index }, message, limit_flag: None }
    }

    /// `advice` follows "raise FLAG" in the message.
    pub(super) fn exhausted(limit: LimitExceeded, advice: &str) -> Self {
        let (message, limit_flag) = (format!("{limit} {advice}"), Some(limit.flag));
        Self { kind: GuestErrorKind::ResourceExhausted, message, limit_flag }
    }

    pub(super) fn from_wasmtime(error: wasmtime::Error, limits: &Limits) -> Self {
        let panic_backtrace = format_panic_backtrace(&error);
        match error.downcast::<Self>() {
            Ok(error) if error.kind == GuestErrorKind::ResourceExhausted => error,
            Ok(error) => Self { message: error.message + &panic_backtrace, ..error },
            Err(error) => {
                let limit = find_exceeded_limit(&error, limits);
                let cause = match &limit {
                    Some(limit) => limit.to_string(),
                    None if error.is::<I32Exit>() => "it called exit".to_owned(),
                    None => error.root_cause().to_string(),
                };
                Self {
                    kind: GuestErrorKind::Trapped,
                    message: format!("the job crashed: {cause}{}", format_trap_backtrace(&error)),
                    limit_flag: limit.map(|limit| limit.flag),
                }
            }
        }
    }
}

fn find_exceeded_limit(error: &wasmtime::Error, limits: &Limits) -> Option<LimitExceeded> {
    let (cause, flag) = match error.downcast_ref() {
        Some(Trap::StackOverflow) => {
            (format!("it used up its {} of stack", limits.max_stack), "--max-stack")
        }
        Some(Trap::HostcallFuelExhausted) => {
            let limit = limits.max_batch_size();
            (format!("it passed the host more than {limit} at once"), "--max-record-size")
        }
        _ if error.is::<ResourceTableError>() => {
            (format!("it holds over {} handles", limits.max_handles), "--max-handles")
        }
        _ => return None,
    };
    Some(LimitExceeded { cause, flag })
}
