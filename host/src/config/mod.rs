//! The user's settings for one run, and the memory budgets derived from them.

mod arguments;
mod job_config;
mod memory;

pub use arguments::{extract_flags, parse_arguments};
pub use job_config::{CheckConfig, JobConfig, OutputConfig, parse_definition};
pub use memory::{MIN_MEMORY, MemoryBudgets};
