//! The byte encodings of `wit/job.wit`, in which byte order is value order.
//!
//! Public only for `#[derive(Data)]`.

pub use crate::bindings::wit::Field;
use crate::buffer::{Buffer, VECTOR_SIZE};
use crate::scan;

pub struct Encoder<'a> {
    buffer: &'a mut Buffer,
    /// The current input batch. Most emitted text is a slice of it, which allows a faster copy.
    batch: &'a [u8],
}

impl<'a> Encoder<'a> {
    #[inline(always)]
    pub(crate) fn new(buffer: &'a mut Buffer, batch: &'a [u8]) -> Self {
        Self { buffer, batch }
    }

    #[inline(always)]
    pub(crate) fn write_fixed<const N: usize>(&mut self, bytes: [u8; N]) {
        self.buffer.push(&bytes);
    }

    #[inline(always)]
    pub(crate) fn write_bytes(&mut self, bytes: &[u8], is_last: bool) {
        match self.find_window(bytes) {
            Some(window) if is_last || !has_zero(window) => {
                self.buffer.push_short(window, bytes.len())
            }
            _ if is_last => self.buffer.push_variable(bytes),
            _ => self.write_escaped(bytes),
        }
        if !is_last {
            self.write_fixed([0, 0]);
        }
    }

    /// The vector of the batch that starts with `bytes`, if they are a short slice of the batch.
    #[inline(always)]
    fn find_window(&self, bytes: &[u8]) -> Option<&'a [u8; VECTOR_SIZE]> {
        let start = bytes.as_ptr().addr().wrapping_sub(self.batch.as_ptr().addr());
        let window = self.batch.get(start..)?.first_chunk()?;
        (bytes.len() <= VECTOR_SIZE).then_some(window)
    }

    fn write_escaped(&mut self, mut bytes: &[u8]) {
        while let Some(zero) = scan::find_byte(bytes, 0) {
            self.buffer.push(&bytes[..=zero]);
            self.write_fixed([0xFF]);
            bytes = &bytes[zero + 1..];
        }
        self.buffer.push_variable(bytes);
    }

    #[inline]
    pub(crate) fn write_inverted(&mut self, encode: impl FnOnce(&mut Self)) {
        let start = self.buffer.len();
        encode(self);
        self.buffer.invert_from(start);
    }
}

#[inline(always)]
fn has_zero(window: &[u8; VECTOR_SIZE]) -> bool {
    scan::match_byte(window, 0) != 0
}

/// Reads what an [`Encoder`] wrote. It panics on malformed input, which a correct host never sends.
pub struct Decoder<'a> {
    rest: &'a [u8],
    /// Becomes `unescaped` when a field first needs that.
    scratch: Option<&'a mut Vec<u8>>,
    /// At least as long as `rest`.
    unescaped: &'a mut [u8],
    /// 0xFF inside a descending field, else 0.
    inversion_mask: u8,
}

impl<'a> Decoder<'a> {
    #[inline(always)]
    pub(crate) fn new(bytes: &'a [u8], scratch: &'a mut Vec<u8>) -> Self {
        Self { rest: bytes, scratch: Some(scratch), unescaped: &mut [], inversion_mask: 0 }
    }

    #[inline(always)]
    pub(crate) fn read_fixed<const N: usize>(&mut self) -> [u8; N] {
        let (bytes, rest) = self.rest.split_first_chunk().expect("the field is complete");
        self.rest = rest;
        if self.inversion_mask == 0 { *bytes } else { bytes.map(|byte| !byte) }
    }

    #[inline(always)]
    pub(crate) fn read_bytes(&mut self, is_last: bool) -> &'a [u8] {
        if is_last { std::mem::take(&mut self.rest) } else { self.read_terminated() }
    }

    fn read_terminated(&mut self) -> &'a [u8] {
        let end =
            scan::find_byte(self.rest, self.inversion_mask).expect("the field has a terminator");
        if self.inversion_mask == 0 && self.rest[end + 1] == 0 {
            let bytes = &self.rest[..end];
            self.rest = &self.rest[end + 2..];
            return bytes;
        }
        if let Some(scratch) = self.scratch.take() {
            scratch.resize(self.rest.len().max(scratch.len()), 0);
            self.unescaped = scratch;
        }
        let mut len = 0;
        loop {
            let [byte] = self.read_fixed();
            if byte == 0 && self.read_fixed() == [0] {
                return self.unescaped.split_off_mut(..len).expect("`len` bytes were written");
            }
            self.unescaped[len] = byte;
            len += 1;
        }
    }

    #[inline]
    pub(crate) fn read_inverted<T>(&mut self, decode: impl FnOnce(&mut Self) -> T) -> T {
        self.inversion_mask = !self.inversion_mask;
        let decoded = decode(self);
        self.inversion_mask = !self.inversion_mask;
        decoded
    }
}
