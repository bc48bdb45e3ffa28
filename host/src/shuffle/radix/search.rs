//! Finds the rank of a key: how many splitters are not greater. It mostly compares integers.

use super::sort_prefix::{common_prefix_len, pad_with_zeros};

/// How many keys are searched together, so that the processor overlaps their loads.
pub const SEARCH_BATCH_SIZE: usize = 8;
/// The key bytes in a window, which is a `u64`. Its last byte is their count, or [`TRUNCATED`].
const WIDTH: usize = 7;
const TRUNCATED: u64 = WIDTH as u64 + 1;

/// Keys with equal windows are distinguished by a subtree, on the bytes that follow.
pub struct SearchTree {
    /// The common prefix of the keys. Windows start after it.
    prefix: Vec<u8>,
    /// The prefix as a window, which is faster to compare if the prefix fits in it.
    prefix_window: u64,
    /// The windows as a complete binary tree: the children of `n` are `2n` and `2n + 1`.
    tree: Vec<u64>,
    /// For each rank: the window of the greatest key below that rank.
    predecessors: Vec<u64>,
    /// For each rank whose predecessor is truncated: the index of the first key with that window,
    /// and the tree of all such keys.
    subtrees: Vec<Option<(usize, Box<SearchTree>)>>,
    key_count: usize,
}

impl SearchTree {
    /// `keys` must be strictly increasing.
    pub fn new(keys: &[&[u8]]) -> Self {
        let first = keys.first().copied().unwrap_or_default();
        let last = keys.last().copied().unwrap_or_default();
        let prefix = first[..common_prefix_len(first, last)].to_vec();
        let windows: Vec<_> =
            keys.iter().map(|key| load_window(key, key.len(), prefix.len())).collect();
        let size = (keys.len() + 1).next_power_of_two();
        let in_order = |node: usize| (2 * node + 1) * (size >> (node.max(1).ilog2() + 1)) % size;
        let tree =
            (0..size).map(|node| *windows.get(in_order(node).wrapping_sub(1)).unwrap_or(&u64::MAX));
        let mut subtrees = Vec::from_iter((0..size).map(|_| None));
        let mut start = 0;
        for tied in windows.chunk_by(|a, b| a == b) {
            let end = start + tied.len();
            if tied[0] & TRUNCATED != 0 {
                let suffixes: Vec<_> =
                    keys[start..end].iter().map(|key| &key[prefix.len() + WIDTH..]).collect();
                subtrees[end] = Some((start, Box::new(Self::new(&suffixes))));
            }
            start = end;
        }
        let predecessors =
            (0..size).map(|rank| *windows.get(rank.wrapping_sub(1)).unwrap_or(&0)).collect();
        let prefix_window = load_window(&prefix, prefix.len(), 0);
        Self {
            tree: tree.collect(),
            prefix,
            prefix_window,
            predecessors,
            subtrees,
            key_count: keys.len(),
        }
    }

    /// Each key is the given length at the start of its slice, and is fastest if the slice is longer.
    #[inline(always)]
    pub fn find_ranks<const N: usize>(&self, keys: &[(&[u8], usize); N]) -> [usize; N] {
        let mut windows = [0; N];
        for (slot, &(bytes, len)) in windows.iter_mut().zip(keys) {
            *slot = load_window(bytes, len, self.prefix.len().min(len));
        }
        let tree = self.tree.as_slice();
        let mut nodes = [1; N];
        for _ in 0..tree.len().ilog2() {
            for (node, &window) in nodes.iter_mut().zip(&windows) {
                *node = 2 * *node + usize::from(tree[*node] <= window);
            }
        }
        for ((rank, &window), &(bytes, len)) in nodes.iter_mut().zip(&windows).zip(keys) {
            *rank -= tree.len();
            let is_tied = (window ^ self.predecessors[*rank]) | (!window & TRUNCATED) == 0;
            if is_tied || !self.has_prefix(bytes, len) {
                *rank = self.resolve_rank(bytes, len, *rank);
            }
        }
        nodes
    }

    #[inline(always)]
    fn has_prefix(&self, bytes: &[u8], len: usize) -> bool {
        match self.prefix.len() {
            0 => true,
            prefix_len @ ..=WIDTH => {
                load_window(bytes, len.min(prefix_len), 0) == self.prefix_window
            }
            _ => bytes[..len].starts_with(&self.prefix),
        }
    }

    /// Handles a key that is tied with a window, or that lacks the prefix.
    #[inline(never)]
    fn resolve_rank(&self, bytes: &[u8], len: usize, rank: usize) -> usize {
        match &self.subtrees[rank] {
            Some((start, subtree)) if self.has_prefix(bytes, len) => {
                let skip = self.prefix.len() + WIDTH;
                start + subtree.find_ranks(&[(&bytes[skip..], len - skip)])[0]
            }
            _ if bytes[..len] < self.prefix[..] => 0,
            _ => self.key_count,
        }
    }
}

/// Windows order as `bytes[skip..len]` does, unless two are equal and [`TRUNCATED`].
#[inline(always)]
fn load_window(bytes: &[u8], len: usize, skip: usize) -> u64 {
    let (bytes, len) = (&bytes[skip..], len - skip);
    let loaded =
        u64::from_be_bytes(bytes.first_chunk().copied().unwrap_or_else(|| pad_with_zeros(bytes)));
    loaded & !(u64::MAX >> (8 * len.min(WIDTH))) | (len as u64).min(TRUNCATED)
}
