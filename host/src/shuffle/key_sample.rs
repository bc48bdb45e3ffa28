//! Selects the partition boundaries of a total order.
//!
//! It is a bottom-k sample: each pair gets a pseudorandom priority, and the lowest are kept. That
//! depends on the pair's input position, so threads, memory and scheduling cannot change the result.

use super::key_schema::KeySchema;
use crate::record::frame::Frame;
use crate::util::random::mix_bits;

/// Keys that share this many bytes are in the same partition.
const MAX_KEY_LEN: usize = 256;

#[derive(serde::Serialize, serde::Deserialize)]
pub struct KeySample {
    size: usize,
    /// What a combiner emits, and when, depends on memory. So its pairs' priorities are key hashes.
    has_key_priorities: bool,
    position: u64,
    /// Higher priorities cannot be in the sample.
    threshold: u64,
    /// Priorities and keys.
    entries: Vec<(u64, Box<[u8]>)>,
}

impl KeySample {
    pub fn new(partition_count: u32, has_key_priorities: bool) -> Self {
        let size = (100 * partition_count as usize).clamp(8192, 200_000);
        Self { size, has_key_priorities, position: 0, threshold: u64::MAX, entries: Vec::new() }
    }

    pub fn set_input_position(&mut self, input_position: u64) {
        self.position = mix_bits(!input_position);
    }

    pub fn add_pairs(
        &mut self,
        data: &[u8],
        frames: impl Iterator<Item = Frame>,
        schema: &KeySchema,
    ) {
        for frame in frames {
            let key = &data[frame.key()];
            self.position = self.position.wrapping_add(1);
            let priority = mix_bits(if self.has_key_priorities {
                crc32fast::hash(key).into()
            } else {
                self.position
            });
            if priority <= self.threshold {
                let group = schema.align_to_group(key);
                self.entries.push((priority, group[..group.len().min(MAX_KEY_LEN)].into()));
                if self.entries.len() >= self.size + self.size / 4 {
                    self.trim();
                }
            }
        }
    }

    pub fn merge(mut self, other: Self) -> Self {
        self.entries.extend(other.entries);
        self.trim();
        self
    }

    pub fn trim(&mut self) {
        // The stable sort is linear in the entries that the previous call sorted.
        self.entries.sort();
        self.entries.dedup();
        self.entries.truncate(self.size);
        if let Some((highest, _)) = self.entries.get(self.size - 1) {
            self.threshold = *highest;
        }
    }

    /// Returns the lowest key of each partition after the first. A hot key gets its own partition,
    /// and the other keys are divided evenly. With too few keys, the first partitions are empty.
    pub fn select_boundaries(&mut self, partition_count: u32) -> Vec<Vec<u8>> {
        self.trim();
        let mut keys: Vec<_> = self.entries.iter().map(|(_, key)| key).collect();
        keys.sort_unstable();
        let get_boundaries = |max_size: usize| {
            let mut size = 0;
            keys.chunk_by(|a, b| a == b).filter_map(move |equal| {
                let is_boundary = size > 0 && size + equal.len() > max_size;
                size = if is_boundary { equal.len() } else { size + equal.len() };
                is_boundary.then_some(&equal[0])
            })
        };
        let candidate_sizes: Vec<_> = (0..keys.len()).collect();
        let min_size = candidate_sizes
            .partition_point(|&size| get_boundaries(size).count() >= partition_count as usize);
        let boundaries: Vec<_> = get_boundaries(min_size).map(|key| key.to_vec()).collect();
        let empty_count = partition_count as usize - 1 - boundaries.len();
        std::iter::repeat_n(Vec::new(), empty_count).chain(boundaries).collect()
    }
}
