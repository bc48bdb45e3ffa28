//! Spark as a cluster backend: starts `driver.py` through the user's `spark-submit`, and exchanges
//! messages with it.

mod application;
mod backend;
mod commands;
mod flags;

pub use commands::{run_job, run_task};
pub use flags::{SparkFlags, TASK_COMMAND};
