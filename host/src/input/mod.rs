//! Divides a job's input into splits, and reads them as batches of records.

mod batch;
mod columns;
mod detection;
mod file;
mod format;
mod formats;
mod opening;
mod options;
mod reader;
mod registry;
mod settings;
mod signatures;
mod source;
mod split;
#[cfg(test)]
mod tests;
mod text;

pub use batch::RecordBatch;
pub use file::InputFile;
pub use options::FormatOptions;
pub use reader::RecordReader;
pub use source::ReadOptions;
pub use split::{FileSplit, FileSplitDescriptor, plan_splits};
