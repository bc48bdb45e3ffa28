//! A hash table that applies updates in batches.
//!
//! ```text
//! slots    | tag, 2 | vacant | tag, 0 | tag, 1 |    open-addressed, four bytes each
//! entries  | key, value | key, value | key, value |  in insertion order
//! ```
//!
//! Frequent or recent keys thus share cache lines. The table still outgrows the cache, and wasm
//! cannot prefetch, so a batch's slots and then its entries are read before any is updated: the
//! cache misses overlap. Each pass is a separate function, because in a larger one Cranelift spills
//! most variables to the stack.

use super::key::{Key, LongKeyArena};
use crate::column::PairBuffer;
use crate::data::Data;
use crate::encoding::Decoder;
use std::hint::black_box;

pub const UPDATE_BATCH_SIZE: usize = 512;

/// Past this size, nearly every update misses every cache, and the shuffle does the work faster.
pub const MAX_SLOTS: usize = 1 << 21;
/// The bits of a slot that hold its entry's index. The other bits come from the key's hash.
const ENTRY_INDEX_MASK: u32 = MAX_SLOTS as u32 - 1;
const VACANT: u32 = u32::MAX;
/// A value is passed to the host and to the reducer whole, so the table is flushed once one grows
/// past this many bytes.
const MAX_VALUE_SIZE: usize = 64 * 1024;

/// With a value of up to 16 bytes, an entry fits in one cache line.
#[repr(align(32))]
struct Entry<V>(Key, V);

/// Up to [`UPDATE_BATCH_SIZE`] pairs.
#[derive(Clone, Copy)]
pub struct UpdateBatch<'a> {
    /// Includes the buffer's padding.
    pub data: &'a [u8],
    /// The offset in `data` of the first key.
    pub start: u32,
    pub ends: &'a [[u32; 2]],
}

impl<'a> UpdateBatch<'a> {
    fn get_key(self, pair: usize) -> &'a [u8] {
        let start = pair.checked_sub(1).map_or(self.start, |before| self.ends[before][1]);
        &self.data[start as usize..self.ends[pair][0] as usize]
    }

    #[inline(always)]
    fn decode_value<V: for<'v> Data<View<'v> = V>>(self, pair: usize, scratch: &mut Vec<u8>) -> V {
        let [start, end] = self.ends[pair];
        V::decode(&mut Decoder::new(&self.data[start as usize..end as usize], scratch), true)
    }

    /// Unrolled four times, because the sandbox checks its deadline in every loop iteration.
    #[inline(always)]
    fn for_each_index(self, mut visit: impl FnMut(usize)) {
        let len = self.ends.len().min(UPDATE_BATCH_SIZE);
        for group in 0..len / 4 {
            visit(4 * group);
            visit(4 * group + 1);
            visit(4 * group + 2);
            visit(4 * group + 3);
        }
        (len / 4 * 4..len).for_each(visit);
    }
}

/// The intermediate results of the passes over a batch, indexed by pair.
struct Lookups {
    keys: [Key; UPDATE_BATCH_SIZE],
    hashes: [u32; UPDATE_BATCH_SIZE],
    /// The entry in each key's first probe slot, which is usually the key's own.
    candidates: [u32; UPDATE_BATCH_SIZE],
    /// The pairs whose candidate entry did not match, or whose keys are long.
    misses: [u16; UPDATE_BATCH_SIZE],
}

pub struct CombinerTable<V> {
    /// The length is a power of two.
    slots: Vec<u32>,
    /// At most half as many as `slots`.
    entries: Vec<Entry<V>>,
    long_keys: LongKeyArena,
    heap_usage: HeapUsage,
    lookups: Box<Lookups>,
    scratch: Vec<u8>,
}

impl<V: for<'v> Data<View<'v> = V>> CombinerTable<V> {
    pub fn new() -> Self {
        let lookups = Lookups {
            keys: [Key::default(); UPDATE_BATCH_SIZE],
            hashes: [0; UPDATE_BATCH_SIZE],
            candidates: [0; UPDATE_BATCH_SIZE],
            misses: [0; UPDATE_BATCH_SIZE],
        };
        Self {
            slots: vec![VACANT; 4 * UPDATE_BATCH_SIZE],
            entries: Vec::new(),
            long_keys: LongKeyArena::default(),
            heap_usage: HeapUsage::default(),
            lookups: Box::new(lookups),
            scratch: Vec::new(),
        }
    }

    pub fn slot_count(&self) -> usize {
        self.slots.len()
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn has_capacity_for_batch(&self) -> bool {
        self.entries.len() + UPDATE_BATCH_SIZE <= self.slots.len() / 2
    }

    pub fn has_oversized_value(&self) -> bool {
        self.heap_usage.has_oversized_value
    }

    /// The bytes that the table would use with `slot_count` slots.
    pub fn estimate_size(&self, slot_count: usize) -> u64 {
        let bytes_per_slot = size_of::<u32>() + size_of::<Entry<V>>() / 2;
        // The arena may double during the next batch, before its size is checked again.
        let long_key_size = 2 * self.long_keys.size() as u64;
        slot_count as u64 * bytes_per_slot as u64 + long_key_size + self.heap_usage.size as u64
    }

    /// Requires [`has_capacity_for_batch`](Self::has_capacity_for_batch).
    pub fn apply_updates(&mut self, batch: UpdateBatch<'_>, merge: &impl Fn(&mut V, V)) {
        self.hash_keys(batch);
        self.find_candidates();
        self.prefetch_entries();
        let miss_count = self.merge_candidates(batch, merge);
        self.insert_misses(batch, miss_count, merge);
    }

    #[inline(never)]
    fn hash_keys(&mut self, batch: UpdateBatch<'_>) {
        let lookups = &mut *self.lookups;
        let mut start = batch.start;
        batch.for_each_index(
            #[inline(always)]
            |pair| {
                let [key_end, end] = batch.ends[pair];
                let key = Key::new(&batch.data[start as usize..], (key_end - start) as usize);
                (lookups.keys[pair], lookups.hashes[pair]) = (key, key.hash());
                start = end;
            },
        );
    }

    #[inline(never)]
    fn find_candidates(&mut self) {
        let Lookups { hashes, candidates, .. } = &mut *self.lookups;
        let slot_mask = self.slots.len() - 1;
        let slots = &self.slots[..=slot_mask];
        gather(hashes, candidates, |hash| slots[hash & slot_mask] & ENTRY_INDEX_MASK);
    }

    #[inline(never)]
    fn prefetch_entries(&self) {
        let entries = &self.entries[..];
        let mut loaded = [0; UPDATE_BATCH_SIZE];
        let Some(last) = entries.len().checked_sub(1) else { return };
        gather(&self.lookups.candidates, &mut loaded, |candidate| {
            entries[candidate.min(last)].0.offset()
        });
        black_box(&loaded);
    }

    /// Returns the number of pairs that it could not merge.
    #[inline(never)]
    fn merge_candidates(&mut self, batch: UpdateBatch<'_>, merge: &impl Fn(&mut V, V)) -> usize {
        let lookups = &mut *self.lookups;
        let entries = &mut self.entries[..];
        let mut miss_count = 0;
        batch.for_each_index(
            #[inline(always)]
            |pair| match entries.get_mut(lookups.candidates[pair] as usize) {
                Some(Entry(stored_key, accumulator)) if *stored_key == lookups.keys[pair] => {
                    self.heap_usage.merge(
                        accumulator,
                        batch.decode_value(pair, &mut self.scratch),
                        merge,
                    );
                }
                _ => {
                    lookups.misses[miss_count % UPDATE_BATCH_SIZE] = pair as u16;
                    miss_count += 1;
                }
            },
        );
        miss_count
    }

    #[inline(never)]
    fn insert_misses(
        &mut self,
        batch: UpdateBatch<'_>,
        miss_count: usize,
        merge: &impl Fn(&mut V, V),
    ) {
        let Self { slots, entries, long_keys, heap_usage, lookups, scratch } = self;
        for pair in
            lookups.misses[..miss_count].iter().map(|&pair| usize::from(pair) % UPDATE_BATCH_SIZE)
        {
            let (key, hash) = (lookups.keys[pair], lookups.hashes[pair]);
            let slot = probe(slots, hash, |entry_index| {
                long_keys.is_equal(entries[entry_index].0, key, || batch.get_key(pair))
            });
            let value = batch.decode_value(pair, scratch);
            if *slot == VACANT {
                *slot = hash & !ENTRY_INDEX_MASK | entries.len() as u32;
                heap_usage.size += V::heap_size(&value);
                entries.push(Entry(long_keys.store(key, batch.get_key(pair)), value));
            } else {
                heap_usage.merge(&mut entries[(*slot & ENTRY_INDEX_MASK) as usize].1, value, merge);
            }
        }
    }

    pub fn grow(&mut self, slot_count: usize) {
        self.slots = vec![VACANT; slot_count];
        self.entries.reserve_exact(slot_count / 2 - self.entries.len());
        for (entry_index, Entry(key, _)) in (0..).zip(&self.entries) {
            let hash = key.without_offset().hash();
            *probe(&mut self.slots, hash, |_| false) = hash & !ENTRY_INDEX_MASK | entry_index;
        }
    }

    /// Emits and removes all entries. The strided order makes the first batches a representative
    /// sample of the keys, from which the shuffle chooses its bucket boundaries.
    pub fn drain(&mut self, mut emit: impl FnMut(&mut PairBuffer)) {
        const STRIDE: usize = 64;
        let mut pairs = PairBuffer::default();
        for entries in
            (0..STRIDE).flat_map(|first| self.entries.chunks(STRIDE).skip(first).step_by(STRIDE))
        {
            for Entry(key, value) in entries {
                self.long_keys.write(*key, &mut pairs.data);
                pairs.push_value::<V>(value, &[]);
                if pairs.is_full() {
                    emit(&mut pairs);
                }
            }
        }
        emit(&mut pairs);
        self.entries.clear();
        self.slots.fill(VACANT);
        (self.heap_usage, self.long_keys) = Default::default();
    }
}

/// Uses few instructions for each load, so that many loads are in flight at once. Past the end of a
/// short batch, it repeats loads of an earlier batch.
#[inline(always)]
fn gather(
    indices: &[u32; UPDATE_BATCH_SIZE],
    results: &mut [u32; UPDATE_BATCH_SIZE],
    read: impl Fn(usize) -> u32,
) {
    for (indices, results) in
        indices.as_chunks::<16>().0.iter().zip(results.as_chunks_mut::<16>().0)
    {
        for (&index, result) in indices.iter().zip(results) {
            *result = read(index as usize);
        }
    }
}

/// Returns the first slot of the probe sequence that is vacant or whose entry `matches`.
#[inline(always)]
fn probe(slots: &mut [u32], hash: u32, matches: impl Fn(usize) -> bool) -> &mut u32 {
    let slot_mask = slots.len() - 1;
    let ends_probe = |slot| {
        slot == VACANT
            || slot ^ hash <= ENTRY_INDEX_MASK && matches((slot & ENTRY_INDEX_MASK) as usize)
    };
    let mut index = hash as usize & slot_mask;
    while !ends_probe(slots[index]) {
        index = (index + 1) & slot_mask;
    }
    &mut slots[index]
}

/// The heap memory of the table's values.
#[derive(Default)]
struct HeapUsage {
    size: usize,
    /// A value is much larger than those merged into it, as happens to the list of a hot key.
    has_oversized_value: bool,
}

impl HeapUsage {
    #[inline(always)]
    fn merge<V: for<'v> Data<View<'v> = V>>(
        &mut self,
        accumulator: &mut V,
        value: V,
        merge: &impl Fn(&mut V, V),
    ) {
        let (before, added) = (V::heap_size(accumulator), V::heap_size(&value));
        merge(accumulator, value);
        let after = V::heap_size(accumulator);
        self.size = self.size - before + after;
        self.has_oversized_value |= after / 4 > added.max(MAX_VALUE_SIZE / 4);
    }
}
