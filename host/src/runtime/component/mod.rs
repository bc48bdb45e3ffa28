//! Runs components that implement the world `mapwasm:job` of `wit/job.wit`.

mod bindings;
mod conversions;
mod imports;
mod instance;
mod link_error;
mod runtime;

pub use runtime::ComponentRuntime;
