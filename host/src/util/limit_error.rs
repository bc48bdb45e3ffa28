//! The error for an exceeded limit. It is typed so that the server can add a tenant's ceiling.

use super::{budget::Reservation, text::Size};

#[derive(Debug, thiserror::Error)]
#[error("{cause}; raise {flag}")]
pub struct LimitExceeded {
    pub cause: String,
    /// The flag that sets the limit, such as `--max-data`.
    pub flag: &'static str,
}

/// Returns early with [`LimitExceeded`] unless a condition holds.
macro_rules! ensure_limit {
    ($condition:expr, $flag:literal, $($cause:tt)*) => {
        if !$condition {
            let cause = format!($($cause)*);
            return Err($crate::util::limit_error::LimitExceeded { cause, flag: $flag }.into());
        }
    };
}
pub(crate) use ensure_limit;

/// Grows a reservation on the `--max-spill` budget by `bytes`.
pub fn reserve_spill_space(space: &mut Reservation, bytes: usize) -> anyhow::Result<()> {
    let limit = Size::of(space.budget().total());
    ensure_limit!(space.try_grow(bytes), "--max-spill", "the run has spilled its {limit}");
    Ok(())
}
