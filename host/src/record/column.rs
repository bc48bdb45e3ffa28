//! Byte strings stored contiguously, with an array of end offsets.

use super::frame::Frame;
use anyhow::{Result, ensure};
use std::ops::Range;

/// Item `i` is `data[ends[i - 1]..ends[i]]`.
#[derive(Default)]
pub struct Column {
    pub data: Vec<u8>,
    pub ends: Vec<u32>,
}

impl Column {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn size(&self) -> usize {
        self.data.len() + size_of_val(self.ends.as_slice())
    }

    pub fn clear(&mut self) {
        self.data.clear();
        self.ends.clear();
    }

    #[inline]
    pub fn item(&self, index: usize) -> &[u8] {
        let start = index.checked_sub(1).map_or(0, |previous| self.ends[previous]);
        &self.data[start as usize..self.ends[index] as usize]
    }

    /// Appends an item: any bytes already added to `data` directly, then `source[range]`.
    #[inline(always)]
    pub fn push(&mut self, source: &[u8], range: Range<usize>) {
        append_range(&mut self.data, source, range);
        self.ends.push(self.data.len() as u32);
    }
}

/// A column from a guest whose items alternate between keys and values, and whose offsets are validated.
#[derive(Clone, Copy)]
pub struct Pairs<'a> {
    data: &'a [u8],
    ends: &'a [[u32; 2]],
}

impl<'a> Pairs<'a> {
    pub fn new(data: &'a [u8], ends: &'a [u32]) -> Result<Self> {
        let (pairs, unpaired) = ends.as_chunks();
        ensure!(unpaired.is_empty(), "the job emitted a batch whose last key has no value");
        let last = ends.last().map_or(0, |&end| end as usize);
        ensure!(
            ends.is_sorted() && last == data.len(),
            "the job emitted a batch whose offsets decrease or do not end at the length of its data"
        );
        Ok(Self { data, ends: pairs })
    }

    pub fn len(self) -> usize {
        self.ends.len()
    }

    /// The size in bytes of the pairs as frames, if they are short.
    pub fn frame_size(self) -> usize {
        self.data.len() + 2 * self.len()
    }

    pub fn data(self) -> &'a [u8] {
        self.data
    }

    /// Iterates over the offsets of each pair in the data.
    #[inline]
    pub fn frames(self) -> impl Iterator<Item = Frame> {
        let mut start = 0;
        self.ends.iter().map(move |&[key_end, end]| Frame {
            key_start: std::mem::replace(&mut start, end as usize),
            value_start: key_end as usize,
            end: end as usize,
        })
    }

    /// Iterates over the keys with their values.
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = (&'a [u8], &'a [u8])> {
        self.frames().map(|frame| (&self.data[frame.key()], &self.data[frame.value()]))
    }
}

/// Appends `source[range]`. A short range is copied as 32 bytes and then truncated, because a
/// fixed-size copy is far cheaper than a call to `memcpy`.
#[inline(always)]
pub fn append_range(output: &mut Vec<u8>, source: &[u8], range: Range<usize>) {
    match source[range.start..].first_chunk::<32>() {
        Some(window) if range.len() <= window.len() => {
            let len = output.len() + range.len();
            output.extend_from_slice(window);
            output.truncate(len);
        }
        _ => output.extend_from_slice(&source[range]),
    }
}
