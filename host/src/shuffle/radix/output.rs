//! The reduce side of the shuffle: buckets that can each be read within the memory budget.

use super::pass::{Pass, TARGET_SORT_MEMORY};
use super::writer::{MapOutput, Shuffle};
use super::{bucket::Bucket, splitters::Splitters};
use crate::storage::SpillManager;
use anyhow::Result;
use rayon::prelude::*;

/// Above this, redistributing a bucket costs less than sorting it outside the CPU cache.
const MAX_SORT_MEMORY: u64 = 32 * TARGET_SORT_MEMORY;

pub struct ShuffleOutput {
    pub(super) buckets: Vec<Bucket>,
    /// How many passes redistributed or merged buckets.
    pub extra_passes: u64,
    /// Pairs written to disk, summed over all passes.
    pub spilled_count: u64,
}

impl ShuffleOutput {
    /// Redistributes the buckets that are too large, on the current thread pool. `boundaries` are
    /// the sorted keys at which reduce ranges will end. Each pass has its own spill manager, so that
    /// the files of the previous pass can be freed.
    pub fn new(
        shuffle: &Shuffle,
        map_outputs: Vec<MapOutput>,
        boundaries: &[Vec<u8>],
        create_spill_manager: impl Fn() -> SpillManager,
        check_cancelled: impl Fn() -> Result<()> + Sync,
    ) -> Result<Self> {
        let map_output = MapOutput::merge(map_outputs);
        let splitters = shuffle.splitters.get_or_init(|| Splitters::new(Vec::new()));
        let mut output = Self {
            spilled_count: map_output.spilled_count,
            buckets: Bucket::list(map_output, splitters, &[], None),
            extra_passes: 0,
        };
        let total: u64 = output.buckets.iter().map(|bucket| bucket.size.sort_memory()).sum();
        let balanced = total / (4 * rayon::current_num_threads() as u64);
        let max_sort_memory = balanced
            .clamp(4 * TARGET_SORT_MEMORY, MAX_SORT_MEMORY)
            .min(shuffle.buffer_size as u64 / 2);
        loop {
            let pass = Pass {
                shuffle,
                boundaries,
                max_sort_memory,
                spill_manager: create_spill_manager(),
                check_cancelled: &check_cancelled,
            };
            if output.buckets.iter().all(|bucket| pass.is_ready(bucket)) {
                return Ok(output);
            }
            let results = std::mem::take(&mut output.buckets)
                .into_par_iter()
                .map(|bucket| pass.process_bucket(bucket));
            for (buckets, spilled_count) in results.collect::<Result<Vec<_>>>()? {
                output.buckets.extend(buckets);
                output.spilled_count += spilled_count;
            }
            output.extra_passes += 1;
        }
    }

    /// In bytes.
    pub fn size(&self) -> u64 {
        self.buckets.iter().map(|bucket| bucket.size.byte_count).sum()
    }

    /// Returns starts of buckets, with about `range_size` bytes or one bucket between them.
    pub fn select_boundaries(&self, range_size: u64) -> impl Iterator<Item = &[u8]> {
        let mut current_size = 0;
        self.buckets.iter().filter_map(move |Bucket { start, size, .. }| {
            let is_boundary = current_size > 0 && current_size + size.byte_count > range_size;
            current_size = size.byte_count + if is_boundary { 0 } else { current_size };
            is_boundary.then_some(&start[..])
        })
    }
}
