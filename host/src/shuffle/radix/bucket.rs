//! The pairs of one range of keys, and where they are stored.

use super::merge::SortedRun;
use super::run::{BucketSize, Run};
use super::splitters::{MAX_SPLITTER_LEN, Splitters, get_next_splitter};
use super::writer::MapOutput;
use std::sync::Arc;

pub struct Bucket {
    pub start: Vec<u8>,
    /// Exclusive.
    pub end: Option<Vec<u8>>,
    pub size: BucketSize,
    pub contents: Contents,
}

pub enum Contents {
    Unsorted(Segments),
    /// In input order. Merging continues until one run is left.
    Sorted(Vec<SortedRun>),
}

/// The segment at `index` of each run.
pub struct Segments {
    /// In input order.
    pub runs: Arc<[Run]>,
    pub index: usize,
}

impl Bucket {
    /// Returns the non-empty buckets of `output`, whose keys are in `start..end`.
    pub fn list(
        output: MapOutput,
        splitters: &Splitters,
        start: &[u8],
        end: Option<&[u8]>,
    ) -> Vec<Self> {
        let runs: Arc<[Run]> = output.runs.into_iter().map(|(_, run)| run).collect();
        let get_splitter = |index: usize| splitters.keys().get(index).map(Vec::as_slice);
        let create_bucket = |(index, size): (usize, BucketSize)| Self {
            start: index.checked_sub(1).and_then(get_splitter).unwrap_or(start).max(start).to_vec(),
            end: get_splitter(index).or(end).map(<[u8]>::to_vec),
            size,
            contents: Contents::Unsorted(Segments { runs: runs.clone(), index }),
        };
        let sizes = output.bucket_sizes.into_iter().enumerate();
        sizes.filter(|(_, size)| size.pair_count > 0).map(create_bucket).collect()
    }

    /// Whether its boundaries admit only one key.
    pub fn is_single_key(&self) -> bool {
        self.end.as_ref().and_then(|end| end.strip_suffix(&[0])) == Some(&self.start)
    }

    /// Whether its keys share a prefix that is too long for any splitter to divide them.
    pub fn has_long_common_prefix(&self) -> bool {
        self.start.len() == MAX_SPLITTER_LEN && self.end == get_next_splitter(&self.start)
    }
}
