//! Runs jobs for tenants who do not trust each other.
//!
//! ```text
//! listener -> api -> scheduler <- dispatcher -> supervisor ==process==> worker -> driver::run_job
//!              |         \--> state (SQLite)                              |
//!              \--> tenant (quota of stored bytes) -> a tenant's root <---/
//! ```

mod api;
mod context;
mod dispatcher;
mod errors;
mod expiry;
mod listener;
mod metrics;
mod quotas;
mod recovery;
mod scheduler;
mod serve;
mod state;
mod submission;
mod supervisor;
mod tenant;
mod worker;

pub use quotas::QuotaChanges;
pub use serve::{ServerFlags, serve};
pub use state::State;
pub use worker::{WORKER_COMMAND, run_worker};
