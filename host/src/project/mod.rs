//! Creates and builds a job's project.

mod c;
mod commands;
mod kit;
mod language;
mod process;
mod toolchains;

pub use commands::{build, create};
pub use language::Language;
