//! Runs a job's code. Each kind of guest is a submodule that implements [`TaskRuntime`].

mod binary;
mod component;
mod registry;
mod side_files;
mod traits;

pub use binary::JobBinary;
pub use registry::load_runtime;
pub use side_files::SideFiles;
pub use traits::{
    RuntimeResources, SharedTaskContext, TaskContext, TaskInput, TaskInstance, TaskRuntime,
};
