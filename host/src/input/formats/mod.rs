//! The implementations of `InputFormat`.

mod csv;
mod fixed_length;
mod lines;
mod parquet;
mod sequence;
mod whole_file;

pub use csv::{CSV, TSV};
pub use fixed_length::FixedLength;
pub use lines::Lines;
pub use parquet::Parquet;
pub use sequence::SequenceFile;
pub use whole_file::WholeFile;
