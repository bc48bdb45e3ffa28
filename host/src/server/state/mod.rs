//! The server's persistent state.
//!
//! ```text
//! STATE/state.sqlite                      tenants and jobs; `user_version` is the schema version
//! STATE/metrics-token
//! STATE/server.lock, STATE/workers.lock
//! STATE/tenants/NAME/components/SHA-256
//! STATE/tenants/NAME/logs/ID
//! STATE/tenants/NAME/compiled/            the compilation cache of the tenant's workers
//! STATE/tenants/NAME/scratch/ID/          a running job's spills
//! ```

mod database;
mod jobs;
mod outcome;
mod tenant_directory;
mod tenants;

pub use database::State;
pub use jobs::{Insertion, JobKey};
pub use outcome::JobOutcome;
pub use tenant_directory::TenantDirectory;
pub use tenants::Tenant;
