//! What the server holds in memory for each tenant.

mod account;
mod rate_limiter;
mod root;
mod storage_usage;

pub use account::{Account, Accounts};
pub use root::TenantRoot;
pub use storage_usage::StorageReservation;
