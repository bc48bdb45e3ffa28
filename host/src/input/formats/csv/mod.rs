//! CSV and TSV with a header row.

mod dialect;
mod format;
mod header;
mod quoting;
mod table;
#[cfg(test)]
mod tests;

pub use format::{CSV, TSV};
