//! Divides each partition into key ranges, which are the tasks of the reduce phase.

use super::key_schema::KeySchema;
use super::radix::{KeyRange, ShuffleOutput};
use crate::plan::PartitionRange;

/// In bytes. A range is larger only if it is a single bucket.
const MAX_RANGE_SIZE: u64 = 1 << 20;
const MIN_RANGE_SIZE: u64 = 64 << 10;
const RANGES_PER_WORKER: u64 = 8;

pub struct ReduceRange {
    pub partition: u32,
    /// Its index among the partition's ranges.
    pub index: usize,
    pub is_last: bool,
    pub keys: KeyRange,
}

/// Returns at least one range for each partition, in the order in which to start them.
pub fn plan_reduce_ranges(
    output: &ShuffleOutput,
    schema: &KeySchema,
    partitions: PartitionRange,
    worker_count: usize,
) -> Vec<ReduceRange> {
    let balanced_size = output.size() / (RANGES_PER_WORKER * worker_count as u64);
    let boundaries = output.select_boundaries(balanced_size.clamp(MIN_RANGE_SIZE, MAX_RANGE_SIZE));
    let mut boundaries = boundaries.map(|boundary| schema.align_to_group(boundary)).peekable();
    let mut ranges = Vec::new();
    let mut start = Vec::new();
    for (partition, partition_end) in (partitions.first_partition..)
        .zip(partitions.boundaries.into_iter().map(Some).chain([None]))
    {
        for index in 0.. {
            while boundaries.next_if(|boundary| **boundary <= *start).is_some() {}
            let boundary = boundaries
                .next_if(|boundary| partition_end.as_deref().is_none_or(|end| *boundary < end));
            let end = boundary.map(<[u8]>::to_vec).or_else(|| partition_end.clone());
            let start = std::mem::replace(&mut start, end.clone().unwrap_or_default());
            ranges.push(ReduceRange {
                partition,
                index,
                is_last: boundary.is_none(),
                keys: KeyRange { start, end },
            });
            if boundary.is_none() {
                break;
            }
        }
    }
    // Workers on different partitions never wait for each other, and few files are open at a time.
    ranges.sort_by_key(|range| (range.partition as usize / worker_count, range.index));
    ranges
}
