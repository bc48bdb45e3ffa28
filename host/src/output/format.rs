//! The interface of an output format.
//!
//! Workers encode pairs with a [`PairEncoder`]. The encoded bytes reach each file in order, where a
//! [`BlockEncoder`] may divide them into blocks and wrap those in a container.

use super::encoder::PairEncoder;
use crate::{codec::Codec, plan::OutputPlan, util::text::MIB};
use std::io;

/// The size of a block before compression.
pub const BLOCK_SIZE: usize = MIB;

pub trait OutputFormat: Sync {
    /// The value of `--output-format`.
    fn name(&self) -> &'static str;

    /// The description in `--help`, unless the name is enough.
    fn help(&self) -> Option<&'static str>;

    /// Whether the concatenation of several parts is a valid file.
    fn is_concatenable(&self) -> bool;

    /// The suffix of a part's name, without the leading dot.
    fn get_suffix(&self, codec: Option<Codec>) -> Option<&'static str>;

    fn create_pair_encoder(&self, plan: &OutputPlan) -> Box<dyn PairEncoder>;

    /// Creates the encoder of one file. With `None`, the encoded pairs are written unchanged.
    fn create_block_encoder(
        &self,
        plan: &OutputPlan,
        codec: Option<Codec>,
    ) -> Option<Box<dyn BlockEncoder>>;
}

/// Computes the stored bytes of one block, on any thread.
pub type BlockTask = Box<dyn FnOnce() -> io::Result<Vec<u8>> + Send>;

pub trait BlockEncoder: Send {
    /// Returns the length of the first block of `bytes`, if it is complete. The length must depend
    /// only on the bytes, so that the file is the same at any thread count.
    fn find_block_end(&self, bytes: &[u8]) -> Option<usize>;

    /// Called in order, with no empty `block`. The first task also emits the file's header.
    fn create_task(&mut self, block: Vec<u8>) -> BlockTask;

    /// Returns the bytes that end the file: a footer, or all of a file that has no blocks.
    fn finish_file(self: Box<Self>) -> io::Result<Vec<u8>>;
}
