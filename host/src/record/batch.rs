//! The batches that the host passes to mappers and reducers.

use super::column::Column;
use std::ops::Range;

/// A mapper's input; `records` in `wit/job.wit`.
#[derive(Default)]
pub struct Records {
    /// The index of the input in the job's plan.
    pub input: u32,
    pub file: String,
    /// The offset of `data` in the decoded file.
    pub offset: u64,
    pub data: Vec<u8>,
    /// A start and an end in `data` for each field of each record.
    pub bounds: Vec<u32>,
}

impl Records {
    /// Copies the records at `indexes`, with only the bytes that they span.
    pub fn slice(&self, indexes: Range<usize>, field_count: usize) -> Self {
        let stride = 2 * field_count;
        let bounds = &self.bounds[indexes.start * stride..indexes.end * stride];
        let start = bounds.iter().copied().min().unwrap_or_default();
        let end = bounds.iter().copied().max().unwrap_or_default();
        Self {
            input: self.input,
            file: self.file.clone(),
            offset: self.offset + u64::from(start),
            data: self.data[start as usize..end as usize].to_vec(),
            bounds: bounds.iter().map(|bound| bound - start).collect(),
        }
    }
}

/// A reducer's input; `groups` in `wit/job.wit`.
#[derive(Default)]
pub struct Groups {
    pub keys: Column,
    /// For each key, the index after its last value.
    pub ends: Vec<u32>,
    pub values: Values,
}

#[derive(Default)]
pub struct Values {
    pub items: Column,
    /// The last group has more values in the next batch.
    pub continued: bool,
}

impl Groups {
    pub fn clear(&mut self) {
        self.keys.clear();
        self.ends.clear();
        self.values.items.clear();
        self.values.continued = false;
    }

    /// In bytes, including offsets.
    #[inline]
    pub fn size(&self) -> usize {
        self.keys.size() + size_of_val(self.ends.as_slice()) + self.values.items.size()
    }
}
