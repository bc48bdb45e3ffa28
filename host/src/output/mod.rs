//! Encodes a job's output, stages it, and commits it atomically.

mod committer;
mod compression_pool;
mod encoder;
mod file_names;
mod format;
mod formats;
mod named;
mod overwrite;
mod part_writer;

pub use committer::{OutputCommitter, OutputSettings};
pub use encoder::{FrameEncoder, PairEncoder};
pub use formats::OutputFormatName;
pub use named::{is_part_name, validate_output_name};
pub use part_writer::PartWriter;
