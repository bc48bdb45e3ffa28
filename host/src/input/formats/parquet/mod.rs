//! Parquet. Flat columns reach the job as text, and a null as an empty field.

mod format;
mod reader;
mod values;

pub use format::Parquet;
