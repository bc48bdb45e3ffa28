//! The serialization of a pair in the shuffle and between stages.
//!
//! ```text
//! key length | value length | key | value
//! ```
//!
//! A length is one byte, or 255 and then four bytes.

use std::ops::Range;

const LONG_LENGTH_MARKER: u8 = u8::MAX;

#[inline(always)]
pub fn write(output: &mut Vec<u8>, key: &[u8], value: &[u8]) {
    write_header(output, key.len(), value.len());
    output.extend_from_slice(key);
    output.extend_from_slice(value);
}

#[inline(always)]
pub fn write_header(output: &mut Vec<u8>, key_len: usize, value_len: usize) {
    if key_len.max(value_len) < usize::from(LONG_LENGTH_MARKER) {
        output.extend_from_slice(&[key_len as u8, value_len as u8]);
    } else {
        write_long_header(output, [key_len, value_len]);
    }
}

#[cold]
fn write_long_header(output: &mut Vec<u8>, lengths: [usize; 2]) {
    for length in lengths {
        if length < usize::from(LONG_LENGTH_MARKER) {
            output.push(length as u8);
        } else {
            output.push(LONG_LENGTH_MARKER);
            output.extend((length as u32).to_le_bytes());
        }
    }
}

/// The offsets of a pair in a buffer.
#[derive(Clone, Copy, Default)]
pub struct Frame {
    pub key_start: usize,
    pub value_start: usize,
    pub end: usize,
}

impl Frame {
    /// Reads the header at `start`, which this process wrote.
    #[inline(always)]
    pub fn read(bytes: &[u8], mut start: usize) -> Self {
        let key_len = read_length(bytes, &mut start);
        let value_len = read_length(bytes, &mut start);
        Self { key_start: start, value_start: start + key_len, end: start + key_len + value_len }
    }

    #[inline(always)]
    pub fn key(self) -> Range<usize> {
        self.key_start..self.value_start
    }

    #[inline(always)]
    pub fn value(self) -> Range<usize> {
        self.value_start..self.end
    }
}

#[inline(always)]
fn read_length(bytes: &[u8], offset: &mut usize) -> usize {
    let first = bytes[*offset];
    *offset += 1;
    if first < LONG_LENGTH_MARKER {
        return first.into();
    }
    std::hint::cold_path();
    let word = bytes[*offset..].first_chunk().expect("the header is complete");
    *offset += word.len();
    u32::from_le_bytes(*word) as usize
}

/// Iterates over the frames in `bytes`, each with the offset of its header.
#[inline(always)]
pub fn iterate(bytes: &[u8]) -> impl Iterator<Item = (usize, Frame)> {
    let mut start = 0;
    std::iter::from_fn(move || {
        let frame = (start < bytes.len()).then(|| Frame::read(bytes, start))?;
        Some((std::mem::replace(&mut start, frame.end), frame))
    })
}

/// Iterates over the end offsets of the complete frames in `bytes`, whose last may be truncated.
pub fn iterate_complete_ends(bytes: &[u8]) -> impl Iterator<Item = usize> {
    let after_length =
        |offset: usize| Some(offset + if *bytes.get(offset)? < LONG_LENGTH_MARKER { 1 } else { 5 });
    let end_of = move |&start: &usize| {
        after_length(after_length(start)?).filter(|&header_end| header_end <= bytes.len())?;
        Some(Frame::read(bytes, start).end).filter(|&end| end <= bytes.len())
    };
    std::iter::successors(Some(0), end_of).skip(1)
}
