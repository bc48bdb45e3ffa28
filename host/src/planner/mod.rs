//! Combines a job's plan with the user's configuration, and checks all that can be checked before
//! any task runs.

mod inputs;
mod job_plan;
mod output;
mod paths;

pub use inputs::plan_input;
pub use job_plan::{apply_config, plan_job, resolve_arguments};
pub use output::{StandardOutput, set_up_output};
pub use paths::check_report_paths;
