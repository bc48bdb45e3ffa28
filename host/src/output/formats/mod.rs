//! The output formats. To add one, write its file and list it in `registry.rs`.

mod registry;
mod sequence;
mod text;
mod writables;

pub use registry::OutputFormatName;
