//! Finds bytes that occur too often for a search that restarts at each match.

use wide::u8x16;

const BLOCK_SIZE: usize = 64;

/// Calls `visit` with the position of each byte that equals one of `needles`, which are not 0.
#[inline(always)]
pub fn for_each_position(data: &[u8], needles: [u8; 2], mut visit: impl FnMut(usize)) {
    let (blocks, tail) = data.as_chunks();
    let last_block = pad_block(tail);
    for (index, block) in blocks.iter().chain([&last_block]).enumerate() {
        let mut matches = match_block(block, needles);
        while matches != 0 {
            visit(index * BLOCK_SIZE + matches.trailing_zeros() as usize);
            matches &= matches - 1;
        }
    }
}

/// Iterates over the positions of one byte, which is not 0. It does not borrow the data, so the
/// caller may modify a part and then `seek` past it.
pub struct PositionCursor {
    needle: u8,
    /// The end of the block that `matches` describes.
    block_end: usize,
    matches: u64,
}

impl PositionCursor {
    pub fn new(needle: u8) -> Self {
        Self { needle, block_end: 0, matches: 0 }
    }

    pub fn seek(&mut self, position: usize) {
        self.block_end = position;
        self.matches = 0;
    }

    /// Returns the next position if it is before `end`.
    #[inline(always)]
    pub fn find_next(&mut self, data: &[u8], end: usize) -> Option<usize> {
        while self.matches == 0 {
            if self.block_end >= end {
                return None;
            }
            let rest = &data[self.block_end..];
            self.matches = match rest.first_chunk() {
                Some(block) => match_block(block, [self.needle; 2]),
                None => match_block(&pad_block(rest), [self.needle; 2]),
            };
            self.block_end += BLOCK_SIZE;
        }
        let position = self.block_end - BLOCK_SIZE + self.matches.trailing_zeros() as usize;
        (position < end).then(|| {
            self.matches &= self.matches - 1;
            position
        })
    }
}

fn pad_block(bytes: &[u8]) -> [u8; BLOCK_SIZE] {
    let mut block = [0; BLOCK_SIZE];
    block[..bytes.len()].copy_from_slice(bytes);
    block
}

/// Returns a mask with one bit for each byte that equals one of `needles`.
#[inline(always)]
fn match_block(block: &[u8; BLOCK_SIZE], needles: [u8; 2]) -> u64 {
    let (first, second) = (u8x16::splat(needles[0]), u8x16::splat(needles[1]));
    block.as_chunks().0.iter().rev().fold(0, |mask, &bytes| {
        let bytes = u8x16::from_array(bytes);
        mask << 16 | u64::from((bytes.simd_eq(first) | bytes.simd_eq(second)).to_bitmask())
    })
}
