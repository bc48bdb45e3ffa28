use super::{metrics::Metrics, scheduler::Scheduler, state::State, tenant::Accounts};
use std::{path::PathBuf, sync::Arc};

/// What the request handlers, the dispatcher and the supervisors share.
pub struct ServerContext {
    pub state: Arc<State>,
    pub accounts: Accounts,
    pub scheduler: Scheduler,
    pub metrics: Metrics,
    /// This binary.
    pub worker_program: PathBuf,
    /// If set, a worker that cannot confine itself fails.
    pub has_landlock: bool,
}
