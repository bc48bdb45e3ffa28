//! Hadoop's file encodings: compression codecs and SequenceFiles.

mod blocks;
mod compression;
pub mod sequence;
mod stream;
#[cfg(test)]
mod tests;
mod writable;

pub use compression::{Codec, decompress_by_extension};
pub use stream::{Stream, peek};
pub use writable::Writable;
