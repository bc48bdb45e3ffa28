//! The in-memory representations of records, pairs and groups, and their field encodings.

mod batch;
mod column;
mod field;
pub mod frame;
mod renderer;
#[cfg(test)]
mod vector_tests;

pub use batch::{Groups, Records, Values};
pub use column::{Column, Pairs, append_range};
pub use field::{Field, FieldKind, PairLayout, Value, check_fully_read};
pub use renderer::TextRenderer;
