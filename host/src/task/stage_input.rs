//! A stage's input, divided into splits.

use super::stage_output::StageOutput;
use crate::input::{FileSplit, InputFile};
use crate::{metrics::Unit, storage::FileKind};
use std::ops::Range;

/// The size in bytes that a generated row is assumed to have.
pub const ESTIMATED_ROW_SIZE: u64 = 100;

pub struct StageInput {
    /// All of the stage's splits, or those of one cluster task.
    pub split_indexes: Range<usize>,
    /// In bytes, or in rows for [`InputRecords::Rows`].
    pub split_size: u64,
    pub records: InputRecords,
}

pub enum InputRecords {
    /// One entry for each of the split indexes.
    Files(Vec<Vec<FileSplit>>),
    Rows {
        count: u64,
    },
    Pairs(StageOutput),
}

/// The input of one map task.
pub enum InputSplit<'a> {
    Files(&'a [FileSplit]),
    Rows(Range<u64>),
    Pairs(&'a StageOutput, Range<u64>),
}

impl InputSplit<'_> {
    /// In rows, or in stored bytes.
    pub fn size(&self) -> u64 {
        match self {
            Self::Files(splits) => splits.iter().map(FileSplit::stored_size).sum(),
            Self::Rows(range) | Self::Pairs(_, range) => range.end - range.start,
        }
    }
}

impl StageInput {
    pub fn new(records: InputRecords, split_size: u64) -> Self {
        let split_count = match &records {
            InputRecords::Files(splits) => splits.len(),
            InputRecords::Rows { count } => count.div_ceil(split_size) as usize,
            InputRecords::Pairs(pairs) => pairs.size().div_ceil(split_size) as usize,
        };
        // An empty input has one split, so that hooks run and a map-only job writes a part.
        Self { split_indexes: 0..split_count.max(1), split_size, records }
    }

    pub fn get_split(&self, index: usize) -> InputSplit<'_> {
        let get_range = |total: u64| {
            let end = (index as u64 + 1).saturating_mul(self.split_size);
            index as u64 * self.split_size..end.min(total)
        };
        match &self.records {
            InputRecords::Files(splits) => InputSplit::Files(
                splits.get(index - self.split_indexes.start).map_or(&[], Vec::as_slice),
            ),
            InputRecords::Rows { count } => InputSplit::Rows(get_range(*count)),
            InputRecords::Pairs(pairs) => InputSplit::Pairs(pairs, get_range(pairs.size())),
        }
    }

    pub fn files(&self) -> impl Iterator<Item = &InputFile> {
        let splits =
            if let InputRecords::Files(splits) = &self.records { &splits[..] } else { &[] };
        splits.iter().flatten().filter(|split| split.range.start == 0).map(|split| &*split.file)
    }

    /// The size of all splits in [`unit`](Self::unit)s, or `None` if one is a pipe.
    pub fn size(&self) -> Option<u64> {
        let is_known = self.files().all(|file| file.status.kind == FileKind::File);
        is_known.then(|| self.split_indexes.clone().map(|index| self.get_split(index).size()).sum())
    }

    pub fn unit(&self) -> Unit {
        if matches!(self.records, InputRecords::Rows { .. }) { Unit::Rows } else { Unit::Bytes }
    }

    /// The size in bytes, estimated for rows, or `None` if a split is a pipe.
    pub fn estimate_bytes(&self) -> Option<u64> {
        match self.records {
            InputRecords::Rows { count } => Some(count.saturating_mul(ESTIMATED_ROW_SIZE)),
            _ => self.size(),
        }
    }
}
