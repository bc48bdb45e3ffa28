//! Errors in a command line, which exit with status 2 instead of 1.

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct UsageError(pub String);

/// Returns early with a [`UsageError`].
macro_rules! bail_usage {
    ($($message:tt)*) => {
        return Err($crate::util::usage::UsageError(format!($($message)*)).into())
    };
}
pub(crate) use bail_usage;
