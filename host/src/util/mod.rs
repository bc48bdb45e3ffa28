//! Helpers that depend on nothing else in the host.

pub mod budget;
pub mod cancellation;
pub mod console;
pub mod limit_error;
pub mod platform;
pub mod random;
pub mod temp_directory;
pub mod text;
pub mod usage;
pub mod working_directory;
