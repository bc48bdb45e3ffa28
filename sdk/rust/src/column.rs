//! Byte strings stored contiguously, as they are passed between guest and host.

use crate::bindings::wit;
use crate::buffer::Buffer;
use crate::data::Data;
use crate::encoding::Encoder;

impl wit::Column {
    #[inline(always)]
    pub(crate) fn get_item(&self, index: usize) -> &[u8] {
        let start = index.checked_sub(1).map_or(0, |previous| self.ends[previous]);
        &self.data[start as usize..self.ends[index] as usize]
    }
}

/// A column of pairs under construction.
#[derive(Default)]
pub(crate) struct PairBuffer {
    pub data: Buffer,
    /// The end offsets in `data` of each pair's key and value.
    pub ends: Vec<[u32; 2]>,
}

impl PairBuffer {
    /// Starts a pair. Text that is a slice of `batch` is copied faster.
    #[inline(always)]
    pub fn push_key<K: Data>(&mut self, key: &K::View<'_>, batch: &[u8], is_last: bool) {
        K::encode(key, &mut Encoder::new(&mut self.data, batch), is_last);
    }

    /// Completes a pair whose key is already in `data`.
    #[inline(always)]
    pub fn push_value<V: Data>(&mut self, value: &V::View<'_>, batch: &[u8]) {
        let key_end = self.data.len();
        V::encode(value, &mut Encoder::new(&mut self.data, batch), true);
        self.ends.push([key_end as u32, self.data.len() as u32]);
    }

    /// Whether to flush: this size amortises a host call and still fits in the CPU cache.
    #[inline(always)]
    pub fn is_full(&self) -> bool {
        self.size() >= 64 * 1024
    }

    #[inline(always)]
    pub fn size(&self) -> usize {
        self.data.len() + size_of_val(self.ends.as_slice())
    }

    /// Each key with its value.
    pub fn pairs(&self) -> impl Iterator<Item = (&[u8], &[u8])> {
        let data = self.data.bytes();
        let mut start = 0;
        self.ends.iter().map(move |&[key_end, end]| {
            let (key_end, end) = (key_end as usize, end as usize);
            (&data[std::mem::replace(&mut start, end)..key_end], &data[key_end..end])
        })
    }

    pub fn clear(&mut self) {
        self.data.clear();
        self.ends.clear();
    }
}
