//! Executes one stage. [`LocalExecutor`] does so on this process's threads.

mod local;
mod stage_executor;
mod thread_pool;

pub use local::LocalExecutor;
pub use stage_executor::{StageExecutor, StageResult};
pub use thread_pool::run_on_workers;
