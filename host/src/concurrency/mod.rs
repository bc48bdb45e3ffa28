//! Coordinates worker threads.

mod deadline;
mod scheduler;
mod sequencer;
mod task_cancellation;

pub use deadline::{DeadlineExceeded, run_with_deadline};
pub use scheduler::{Worker, run_tasks};
pub use sequencer::{SequencePermit, Sequencer};
pub use task_cancellation::TaskCancellation;
