//! Sorts the frames of one buffer, which ideally fits in the CPU cache.

use super::sort_prefix::{SortPrefix, common_prefix_len};
use crate::record::frame::Frame;
use std::ops::Range;

/// A comparison sort is faster for fewer prefixes.
const MIN_RADIX_SORT_LEN: usize = 256;
const MAX_RADIX_PASSES: usize = 6;
/// How many bytes of each key the search for a common prefix compares first.
const INITIAL_SCAN_LEN: usize = 256;

/// Holds the result of the latest sort, and reuses its buffers for the next.
#[derive(Default)]
pub struct Sorter {
    /// In key order. Each has the offset of its frame, which orders equal keys.
    pub prefixes: Vec<SortPrefix>,
    /// For each prefix, whether its key equals the previous one.
    pub is_duplicate: Vec<bool>,
    scratch: Vec<SortPrefix>,
}

impl Sorter {
    /// Sorts `frames`, each given with its offset in `data`. Their keys must share their first
    /// `depth` bytes.
    ///
    /// It sorts by the key bytes at `depth`, and then each range of ties by the bytes that follow.
    pub fn sort(
        &mut self,
        data: &[u8],
        frames: impl Iterator<Item = (usize, Frame)>,
        depth: usize,
    ) {
        self.prefixes.clear();
        for (offset, frame) in frames {
            self.prefixes.push(SortPrefix::from_frame(data, offset, frame, depth));
        }
        self.is_duplicate.clear();
        self.is_duplicate.resize(self.prefixes.len(), false);
        sort_keys(data, &mut self.prefixes, depth, &mut self.is_duplicate, &mut self.scratch);
    }

    /// Returns `None` if no frames were sorted.
    pub fn get_first_and_last_keys<'a>(&self, data: &'a [u8]) -> Option<[&'a [u8]; 2]> {
        Some([self.prefixes.first()?, self.prefixes.last()?].map(|prefix| get_key(data, *prefix)))
    }
}

#[inline(always)]
fn get_key(data: &[u8], prefix: SortPrefix) -> &[u8] {
    &data[Frame::read(data, prefix.offset()).key()]
}

fn sort_keys(
    data: &[u8],
    prefixes: &mut [SortPrefix],
    mut depth: usize,
    is_duplicate: &mut [bool],
    scratch: &mut Vec<SortPrefix>,
) {
    let mut range = 0..prefixes.len();
    // Ranges of ties, each with the depth up to which its keys are equal.
    let mut pending = Vec::<(Range<usize>, usize)>::new();
    while !range.is_empty() {
        let sorted = &mut prefixes[range.clone()];
        sort_prefixes(sorted, scratch);
        let flags = &mut is_duplicate[range.clone()][1..];
        let mut tie_count = 0;
        for (index, (&[previous, prefix], flag)) in sorted.array_windows().zip(flags).enumerate() {
            *flag = prefix.has_same_window(previous) & !prefix.is_truncated();
            if prefix.is_tied_with(previous) {
                tie_count += 1;
            } else if tie_count > 0 {
                let end = range.start + index + 1;
                pending.push((end - tie_count - 1..end, depth + SortPrefix::WIDTH));
                tie_count = 0;
            }
        }
        if tie_count > 0 {
            pending.push((range.end - tie_count - 1..range.end, depth + SortPrefix::WIDTH));
        }
        (range, depth) = pending.pop().unwrap_or_default();
        let tied = &mut prefixes[range.clone()];
        depth = skip_common_prefix(data, tied, depth);
        for prefix in tied {
            let offset = prefix.offset();
            *prefix = SortPrefix::from_frame(data, offset, Frame::read(data, offset), depth);
        }
    }
}

/// Returns the length of the prefix that all keys share, which is at least `depth`.
fn skip_common_prefix(data: &[u8], prefixes: &[SortPrefix], mut depth: usize) -> usize {
    // Without a limit, two long equal keys would be compared in full at every depth.
    let mut scan_len = INITIAL_SCAN_LEN;
    loop {
        let mut suffixes = prefixes.iter().map(|&prefix| &get_key(data, prefix)[depth..]);
        let first = suffixes.next().unwrap_or_default();
        let mut common = &first[..first.len().min(scan_len)];
        while let Some(suffix) = suffixes.next().filter(|_| !common.is_empty()) {
            common = &common[..common_prefix_len(common, suffix)];
        }
        depth += common.len();
        if common.len() < scan_len {
            return depth;
        }
        scan_len *= 2;
    }
}

/// Sorts `prefixes`, which must be in offset order: by an LSD radix sort on the first bytes that
/// vary, and then by comparison where those are equal.
fn sort_prefixes(prefixes: &mut [SortPrefix], scratch: &mut Vec<SortPrefix>) {
    if prefixes.len() < MIN_RADIX_SORT_LEN || prefixes.is_sorted() {
        return prefixes.sort_unstable();
    }
    let mut varying = SortPrefix::find_varying_bytes(prefixes).peekable();
    let mut passes = Vec::new();
    // How many distinct values the bytes of `passes` can have together.
    let mut cardinality = 1;
    while let Some(byte_index) =
        varying.next_if(|_| cardinality < 8 * prefixes.len() && passes.len() < MAX_RADIX_PASSES)
    {
        let mut counts = [0u32; 256];
        prefixes.iter().for_each(|prefix| counts[usize::from(prefix.get_byte(byte_index))] += 1);
        cardinality *= counts.iter().filter(|&&count| count > 0).count();
        passes.push((byte_index, counts));
    }
    if scratch.len() < prefixes.len() {
        scratch.resize(prefixes.len(), SortPrefix::default());
    }
    let scratch = &mut scratch[..prefixes.len()];
    let (mut source, mut destination) = (&mut *prefixes, &mut *scratch);
    for &(byte_index, mut positions) in passes.iter().rev() {
        positions.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
        for prefix in source.iter() {
            let position = &mut positions[usize::from(prefix.get_byte(byte_index))];
            destination[*position as usize] = *prefix;
            *position += 1;
        }
        std::mem::swap(&mut source, &mut destination);
    }
    if passes.len() % 2 == 1 {
        prefixes.copy_from_slice(scratch);
    }
    if let Some(sorted_len) = varying.next() {
        let groups = prefixes.chunk_by_mut(|a, b| a.shares_first_bytes(*b, sorted_len));
        groups.filter(|group| group.len() > 1).for_each(<[SortPrefix]>::sort_unstable);
    }
}
