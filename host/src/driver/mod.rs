//! Takes a job from its file to its committed output.

mod check;
mod inspect;
mod run;
mod stages;

pub use check::check_job;
pub use inspect::inspect_job;
pub use run::{run_job, run_job_with};
