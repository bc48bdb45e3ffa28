//! Decides when the combiner's table grows, is flushed or is bypassed.

use super::table::{CombinerTable, MAX_SLOTS, UPDATE_BATCH_SIZE, UpdateBatch};
use crate::collector::Sink;
use crate::column::PairBuffer;
use crate::data::Data;

/// After a full table with few duplicate keys, this many times as many pairs bypass the table.
const BYPASS_FACTOR: u64 = 8;

pub(crate) struct Combiner<V, Merge> {
    merge: Merge,
    table: CombinerTable<V>,
    memory_limit: usize,
    /// The pairs added since the table was last empty.
    input_count: u64,
    /// The pairs that will still bypass the table.
    bypass_count: u64,
    eliminated_count: u64,
    downstream: Box<dyn Sink>,
}

impl<V: for<'v> Data<View<'v> = V>, Merge: Fn(&mut V, V)> Combiner<V, Merge> {
    pub fn new(merge: Merge, memory_limit: usize, downstream: Box<dyn Sink>) -> Self {
        Self {
            merge,
            table: CombinerTable::new(),
            memory_limit,
            input_count: 0,
            bypass_count: 0,
            eliminated_count: 0,
            downstream,
        }
    }

    /// Whether a table of `slot_count` slots is within the memory limit. Its size counts twice,
    /// because wasm memory never shrinks and the earlier, smaller tables add up to the same size.
    fn is_within_limit(&self, slot_count: usize) -> bool {
        slot_count <= MAX_SLOTS
            && self.table.estimate_size(slot_count) <= self.memory_limit as u64 / 2
    }

    fn reserve_for_batch(&mut self) {
        if self.table.has_oversized_value() {
            return self.drain();
        }
        let slot_count = self.table.slot_count();
        if self.table.has_capacity_for_batch() && self.is_within_limit(slot_count) {
            return;
        }
        let larger_counts = [4 * slot_count, 2 * slot_count];
        if let Some(count) = larger_counts.into_iter().find(|&count| self.is_within_limit(count)) {
            return self.table.grow(count);
        }
        if self.table.len() as u64 > self.input_count / 4 * 3 {
            self.bypass_count = BYPASS_FACTOR * self.input_count;
        }
        self.drain();
    }

    fn drain(&mut self) {
        self.eliminated_count += std::mem::take(&mut self.input_count) - self.table.len() as u64;
        self.table.drain(|pairs| self.downstream.write_pairs(pairs));
    }
}

impl<V: for<'v> Data<View<'v> = V>, Merge: Fn(&mut V, V)> Sink for Combiner<V, Merge> {
    fn write_pairs(&mut self, pairs: &mut PairBuffer) {
        if self.bypass_count > 0 {
            self.bypass_count = self.bypass_count.saturating_sub(pairs.ends.len() as u64);
            return self.downstream.write_pairs(pairs);
        }
        let data = pairs.data.get_padded();
        let mut start = 0;
        for ends in pairs.ends.chunks(UPDATE_BATCH_SIZE) {
            self.reserve_for_batch();
            self.table.apply_updates(UpdateBatch { data, start, ends }, &self.merge);
            self.input_count += ends.len() as u64;
            start = ends[ends.len() - 1][1];
        }
        pairs.clear();
    }

    fn finish(&mut self) -> u64 {
        self.drain();
        self.eliminated_count
    }
}
