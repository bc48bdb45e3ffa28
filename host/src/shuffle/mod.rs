//! Partitions, sorts and groups the pairs that mappers emit.

mod group_reader;
mod key_sample;
mod key_schema;
mod partitioner;
mod radix;
mod reduce_ranges;
mod top_keys;

pub use group_reader::GroupReader;
pub use key_sample::KeySample;
pub use key_schema::KeySchema;
pub use partitioner::Partitioner;
pub use radix::{MapOutput, Shuffle, ShuffleOutput, ShuffleWriter};
pub use reduce_ranges::{ReduceRange, plan_reduce_ranges};
