//! SIMD byte search, and a tokenizer that needs no branch per byte.

const BLOCK_SIZE: usize = 64;

/// Bit `i` is set if byte `i` is `needle`.
#[cfg(target_arch = "wasm32")]
#[inline]
#[target_feature(enable = "simd128")]
pub fn match_byte(bytes: &[u8; 16], needle: u8) -> u16 {
    use std::arch::wasm32::*;
    u8x16_bitmask(u8x16_eq(load_vector(bytes), u8x16_splat(needle)))
}

/// Bit `i` is set if byte `i` is ASCII whitespace.
#[cfg(target_arch = "wasm32")]
#[inline]
#[target_feature(enable = "simd128")]
pub fn match_whitespace(bytes: &[u8; 16]) -> u16 {
    use std::arch::wasm32::*;
    // The five whitespace bytes differ in their low four bits, which pick the one to compare with.
    let by_low_bits = load_vector(b" \0\0\0\0\0\0\0\0\t\n\0\x0C\r\0\0");
    let candidates = u8x16_swizzle(by_low_bits, v128_and(load_vector(bytes), u8x16_splat(0x0F)));
    u8x16_bitmask(u8x16_eq(load_vector(bytes), candidates))
}

#[cfg(target_arch = "wasm32")]
#[inline]
#[target_feature(enable = "simd128")]
fn load_vector(bytes: &[u8; 16]) -> std::arch::wasm32::v128 {
    bytemuck::must_cast(*bytes)
}

#[cfg(not(target_arch = "wasm32"))]
pub fn match_byte(bytes: &[u8; 16], needle: u8) -> u16 {
    (0..16).map(|i| u16::from(bytes[i] == needle) << i).sum()
}

#[cfg(not(target_arch = "wasm32"))]
pub fn match_whitespace(bytes: &[u8; 16]) -> u16 {
    (0..16).map(|i| u16::from(bytes[i].is_ascii_whitespace()) << i).sum()
}

/// The index of the first `needle` byte.
#[inline]
pub fn find_byte(bytes: &[u8], needle: u8) -> Option<usize> {
    let (vectors, tail) = bytes.as_chunks();
    for (index, vector) in vectors.iter().enumerate() {
        match match_byte(vector, needle) {
            0 => {}
            found => return Some(index * 16 + found.trailing_zeros() as usize),
        }
    }
    let found = match tail.first_chunk::<8>().zip(tail.last_chunk::<8>()) {
        Some((&first, &last)) => {
            let found = match_byte(&bytemuck::must_cast([first, last]), needle);
            std::num::NonZero::new(found & 0xFF | found >> 8 << (tail.len() - 8))?.trailing_zeros()
                as usize
        }
        None => tail.iter().position(|&byte| byte == needle)?,
    };
    Some(vectors.len() * 16 + found)
}

/// The tokens between a record's separators, including empty ones if `KEEP_EMPTY`.
pub struct Tokens<'a, F, const KEEP_EMPTY: bool> {
    /// The record and the rest of its batch: reading past the record is cheaper than a partial
    /// load.
    bytes: &'a [u8],
    len: usize,
    find_separators: F,
    /// The offset of the next token, when empty tokens are kept.
    start: usize,
    /// The offset of the block after the one that the masks describe.
    next_block: usize,
    /// One bit for each token end in the current block that has not been consumed.
    ends: u64,
    /// Without empty tokens: likewise for each token start.
    starts: u64,
    /// Without empty tokens: 1 if the previous block ended inside a token.
    carry: u64,
}

impl<'a, F: Fn(&[u8; 16]) -> u16, const KEEP_EMPTY: bool> Tokens<'a, F, KEEP_EMPTY> {
    #[inline(always)]
    pub fn new(bytes: &'a [u8], len: usize, find_separators: F) -> Self {
        Self { bytes, len, find_separators, start: 0, next_block: 0, ends: 0, starts: 0, carry: 0 }
    }

    /// Fills the masks from the next block. The record's end counts as a separator.
    #[inline(always)]
    fn scan_block(&mut self) -> Option<()> {
        let remaining = self.len.checked_sub(self.next_block)?;
        let rest = &self.bytes[self.next_block..];
        let mut separators = match rest.first_chunk() {
            Some(block) => self.match_separators(block),
            None => self.match_separators(&pad_block(rest)),
        };
        let end = if remaining < BLOCK_SIZE { 1 << remaining } else { 0u64 };
        separators &= end.wrapping_sub(1);
        if KEEP_EMPTY {
            self.ends = separators | end;
        } else {
            let inside = !separators & end.wrapping_sub(1);
            let after_inside = inside << 1 | self.carry;
            self.starts = inside & !after_inside;
            self.ends = !inside & after_inside;
            self.carry = inside >> (BLOCK_SIZE - 1);
        }
        self.next_block += BLOCK_SIZE;
        Some(())
    }

    #[inline(always)]
    fn match_separators(&self, block: &[u8; BLOCK_SIZE]) -> u64 {
        let (vectors, _) = block.as_chunks();
        let mask = |i: usize| u64::from((self.find_separators)(&vectors[i])) << (16 * i);
        mask(0) | mask(1) | mask(2) | mask(3)
    }
}

#[cold]
fn pad_block(tail: &[u8]) -> [u8; BLOCK_SIZE] {
    let mut block = [0; BLOCK_SIZE];
    block[..tail.len()].copy_from_slice(tail);
    block
}

/// Clears the lowest set bit of `mask`, and returns its offset in the record.
#[inline(always)]
fn pop_offset(mask: &mut u64, next_block: usize) -> usize {
    let offset = next_block - BLOCK_SIZE + mask.trailing_zeros() as usize;
    *mask &= *mask - 1;
    offset
}

impl<'a, F: Fn(&[u8; 16]) -> u16, const KEEP_EMPTY: bool> Iterator for Tokens<'a, F, KEEP_EMPTY> {
    type Item = &'a [u8];

    #[inline(always)]
    fn next(&mut self) -> Option<&'a [u8]> {
        if !KEEP_EMPTY {
            // Nearly every block has a token, and entering a loop costs a deadline check.
            if self.starts == 0 {
                self.scan_block()?;
                while self.starts == 0 {
                    std::hint::cold_path();
                    self.scan_block()?;
                }
            }
            self.start = pop_offset(&mut self.starts, self.next_block);
        }
        while self.ends == 0 {
            self.scan_block()?;
        }
        let end = pop_offset(&mut self.ends, self.next_block);
        let token = &self.bytes[self.start..end];
        self.start = end + 1;
        Some(token)
    }
}
