//! The `mapwasm` command.

mod authoring;
mod common;
mod dispatch;
mod fs;

mod admin;
mod progress;
mod reporting;
mod submit;

pub use dispatch::main;
