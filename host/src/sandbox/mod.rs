//! Compiles WebAssembly and confines its instances, for every kind of guest.
//!
//! `wasi.rs` lists all that a guest can access, and the `limits` module all that it can consume.

mod backtrace;
mod cache;
mod clocks;
mod compiler;
mod compiler_process;
mod engine;
mod error;
mod guest_store;
mod limiter;
mod random;
mod stdio;
mod wasi;

pub use compiler::{SandboxEnvironment, compile_component};
pub use engine::{get_thread_stack_size, to_anyhow};
pub use error::{GuestError, GuestErrorKind};
pub use guest_store::{GuestState, GuestStore, Sandbox};
