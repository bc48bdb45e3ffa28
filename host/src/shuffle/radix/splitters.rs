//! The keys at which buckets start.

use super::search::{SEARCH_BATCH_SIZE, SearchTree};
use super::sort_prefix::common_prefix_len;
use std::collections::BTreeSet;

/// Every bucket and reduce range keeps its boundaries in memory, so they must be short whatever the
/// size of the keys. This also bounds the size of samples and the depth of a [`SearchTree`].
pub const MAX_SPLITTER_LEN: usize = 512;

/// Returns the length of the prefix of a key that is preferred as a boundary.
pub type AlignBoundary = dyn Fn(&[u8]) -> usize + Send + Sync;

/// Bucket 0 has the keys less than the first splitter, and bucket `n` starts at splitter `n - 1`.
pub struct Splitters {
    keys: Vec<Vec<u8>>,
    tree: SearchTree,
}

impl Splitters {
    /// `keys` must be strictly increasing.
    pub fn new(keys: Vec<Vec<u8>>) -> Self {
        Self { tree: SearchTree::new(&keys.iter().map(Vec::as_slice).collect::<Vec<_>>()), keys }
    }

    /// Divides a `sample` of [truncated](truncate_key) keys into at most `bucket_count` buckets of
    /// similar size, or 3 if that is more. A key that fills a bucket gets its own. No bucket has the
    /// whole sample, unless all of its keys are equal.
    pub fn select(sample: &mut [&[u8]], bucket_count: usize, align: &AlignBoundary) -> Self {
        sample.sort_unstable();
        let splitter_count = bucket_count.max(3) - 1;
        let step = sample.len().div_ceil(splitter_count).max(1);
        let quantiles: Vec<_> = sample.iter().step_by(step).chain(sample.last()).copied().collect();
        let mut keys = Vec::new();
        for &[previous, key] in quantiles.array_windows() {
            if previous == key {
                keys.push(key.to_vec());
                keys.extend(get_next_splitter(key));
                continue;
            }
            let predecessor = sample[sample.partition_point(|other| *other < key) - 1];
            let shortest = &key[..=common_prefix_len(predecessor, key)];
            let aligned = &shortest[..align(shortest)];
            keys.push(if aligned > previous { aligned } else { shortest }.to_vec());
        }
        keys.sort_unstable();
        keys.dedup();
        keys.truncate(splitter_count);
        Self::new(keys)
    }

    pub fn with_boundaries(self, boundaries: &[Vec<u8>]) -> Self {
        if boundaries.is_empty() {
            return self;
        }
        let keys: BTreeSet<_> = self.keys.into_iter().chain(boundaries.iter().cloned()).collect();
        Self::new(keys.into_iter().collect())
    }

    pub fn keys(&self) -> &[Vec<u8>] {
        &self.keys
    }

    /// Returns the bucket index of each key. See [`SearchTree::find_ranks`].
    #[inline(always)]
    pub fn find_buckets(
        &self,
        keys: &[(&[u8], usize); SEARCH_BATCH_SIZE],
    ) -> [usize; SEARCH_BATCH_SIZE] {
        self.tree.find_ranks(keys)
    }
}

/// Returns the prefix of `key` that splitters can distinguish.
pub fn truncate_key(key: &[u8]) -> &[u8] {
    &key[..key.len().min(MAX_SPLITTER_LEN)]
}

/// Returns the lowest possible splitter that is greater than `splitter`, if there is one.
pub fn get_next_splitter(splitter: &[u8]) -> Option<Vec<u8>> {
    if splitter.len() < MAX_SPLITTER_LEN {
        return Some([splitter, &[0]].concat());
    }
    let index = splitter.iter().rposition(|&byte| byte < u8::MAX)?;
    Some([&splitter[..index], &[splitter[index] + 1]].concat())
}
