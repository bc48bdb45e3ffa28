//! The process that runs one job, and the server's handle on it.

mod confinement;
mod failure;
mod handle;
mod ipc;
mod process;

pub use confinement::is_landlock_available;
pub use handle::{WorkerProcess, copy_log, read_events};
pub use ipc::{WORKER_COMMAND, WorkerEvent, WorkerSpec};
pub use process::run_worker;
