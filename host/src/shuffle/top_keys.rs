//! Finds the groups with the most pairs, in one pass over the sorted pairs.

use super::key_schema::KeySchema;
use crate::metrics::{HeavyKey, TOP_KEY_COUNT};
use std::cmp::Reverse;

/// Keys are only displayed, so longer ones are truncated.
const MAX_KEY_LEN: usize = 1024;

#[derive(Clone)]
pub struct TopKeyTracker {
    /// Pair counts and keys, largest group first.
    top_groups: Vec<(u64, Vec<u8>)>,
    /// How many pairs a group needs to enter `top_groups`.
    min_pair_count: u64,
    /// Of the current group. `key` is set when the count reaches `min_pair_count`.
    pair_count: u64,
    key: Vec<u8>,
}

impl TopKeyTracker {
    pub fn new() -> Self {
        Self { top_groups: Vec::new(), min_pair_count: 2, pair_count: 0, key: Vec::new() }
    }

    /// Counts a pair. `is_same_group` says whether the previous pair was also in `group`.
    #[inline(always)]
    pub fn observe(&mut self, group: &[u8], is_same_group: bool) {
        if self.pair_count >= self.min_pair_count && !is_same_group {
            self.end_group();
        }
        self.pair_count = self.pair_count * u64::from(is_same_group) + 1;
        if self.pair_count == self.min_pair_count {
            std::hint::cold_path();
            group[..group.len().min(MAX_KEY_LEN)].clone_into(&mut self.key);
        }
    }

    #[cold]
    fn end_group(&mut self) {
        self.top_groups.push((self.pair_count, std::mem::take(&mut self.key)));
        self.top_groups.sort_by_key(|&(pair_count, _)| Reverse(pair_count));
        self.top_groups.truncate(TOP_KEY_COUNT);
        self.min_pair_count = self
            .top_groups
            .get(TOP_KEY_COUNT - 1)
            .map_or(self.min_pair_count, |(pair_count, _)| pair_count + 1);
    }

    pub fn finish(&mut self, keys: &mut KeySchema) -> Vec<HeavyKey> {
        self.observe(&[], false);
        let describe = |(records, key): &(u64, Vec<u8>)| HeavyKey {
            key: keys.format_key(key),
            records: *records,
        };
        self.top_groups.iter().map(describe).collect()
    }
}
