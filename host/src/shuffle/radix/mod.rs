//! A stable external sort of pairs by the bytes of their keys, independent of the keys' types.
//!
//! It is a sample sort: pairs are distributed into buckets by key, and each bucket is sorted in the
//! CPU cache.
//!
//! ```text
//!             map phase                                reduce phase
//!                                 ""  "f" "p"
//!  worker 0: ShuffleWriter -> run |   |   |   |      bucket ["", "f")  -> RangeReader, worker 0
//!  worker 1: ShuffleWriter -> run |   |   |   |  ->  bucket ["f", "p") -> RangeReader, worker 1
//!  worker 0: ShuffleWriter -> run |   |   |   |      bucket ["p", ..)  -> RangeReader, worker 0
//! ```
//!
//! 1. The first pairs that any [`ShuffleWriter`] receives are the sample for the splitters.
//! 2. Each writer buffers its pairs by bucket, and passes them as a run to the spill manager, which
//!    stores it in memory or on disk.
//! 3. [`ShuffleOutput`] puts the runs in input order. A bucket is too large if the sample was not
//!    representative, as with sorted input, or if there is much data. It is then sampled in full
//!    and redistributed.
//! 4. Splitters have a maximum length, so that their memory does not depend on the size of keys. A
//!    large bucket whose keys all agree up to that length is merge sorted instead.
//! 5. A [`RangeReader`], on any thread, loads one bucket at a time and sorts it. A hot key has its
//!    own bucket, which needs no sorting and is streamed.

mod bucket;
mod merge;
mod output;
mod pass;
mod reader;
mod run;
mod search;
mod sort;
mod sort_prefix;
mod splitters;
#[cfg(test)]
mod tests;
mod writer;

pub use output::ShuffleOutput;
pub use reader::{KeyRange, Pair, RangeReader};
pub use writer::{MapOutput, Shuffle, ShuffleWriter};
