//! A window of key bytes, packed so that one integer comparison usually orders two keys.

use crate::record::frame::Frame;

/// ```text
/// | 11 bytes of the key, zero-padded | their count, or TRUNCATED | 32-bit frame offset |
/// ```
///
/// Prefixes order as their keys do, and then by offset, unless they are [tied](Self::is_tied_with).
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct SortPrefix(u128);

const TRUNCATED: u128 = 0x40 << 32;
const OFFSET_MASK: u128 = u32::MAX as u128;

/// For each count of remaining key bytes: the mask of those bytes, and the length field.
const MASKS: [[u128; 2]; SortPrefix::WIDTH + 2] = {
    let mut masks = [[!(u128::MAX >> (8 * SortPrefix::WIDTH)), TRUNCATED]; SortPrefix::WIDTH + 2];
    let mut len = 0;
    while len <= SortPrefix::WIDTH {
        masks[len] = [!(u128::MAX >> (8 * len)), (len as u128) << 32];
        len += 1;
    }
    masks
};

impl SortPrefix {
    pub const WIDTH: usize = 11;

    /// The key is the first `len` of `bytes`. It is fastest if `bytes` has at least 16.
    #[inline(always)]
    fn new(bytes: &[u8], len: usize, offset: u32) -> Self {
        let window = match bytes.first_chunk() {
            Some(window) => *window,
            None => pad_with_zeros(bytes),
        };
        let [mask, length] = MASKS[len.min(Self::WIDTH + 1)];
        Self(u128::from_be_bytes(window) & mask | length | u128::from(offset))
    }

    /// The window at `depth` on the key of the frame that starts at `start` in `data`.
    #[inline(always)]
    pub fn from_frame(data: &[u8], start: usize, frame: Frame, depth: usize) -> Self {
        Self::new(&data[frame.key_start + depth..], frame.key().len() - depth, start as u32)
    }

    /// A prefix that only locates a frame.
    pub fn from_offset(offset: usize) -> Self {
        Self(offset as u128)
    }

    #[inline(always)]
    pub fn offset(self) -> usize {
        (self.0 & OFFSET_MASK) as usize
    }

    /// The length field is at `byte_index` [`WIDTH`](Self::WIDTH).
    #[inline(always)]
    pub fn get_byte(&self, byte_index: usize) -> u8 {
        let bytes: &[u8; 16] = bytemuck::must_cast_ref(&self.0);
        bytes[(if cfg!(target_endian = "little") { 15 - byte_index } else { byte_index }) % 16]
    }

    /// Returns the byte indexes at which any two of `prefixes` differ.
    pub fn find_varying_bytes(prefixes: &[Self]) -> impl Iterator<Item = usize> + use<> {
        let differences =
            Self(prefixes.iter().fold(0, |bits, prefix| bits | prefix.0 ^ prefixes[0].0));
        (0..=Self::WIDTH).filter(move |&byte_index| differences.get_byte(byte_index) != 0)
    }

    /// Whether the two are equal in their first `len` bytes.
    #[inline(always)]
    pub fn shares_first_bytes(self, other: Self, len: usize) -> bool {
        self.0 ^ other.0 <= u128::MAX >> (8 * len)
    }

    /// Whether the key bytes and the length fields are equal.
    #[inline(always)]
    pub fn has_same_window(self, other: Self) -> bool {
        self.0 ^ other.0 <= OFFSET_MASK
    }

    /// Whether the key continues beyond the window.
    #[inline(always)]
    pub fn is_truncated(self) -> bool {
        self.0 & TRUNCATED != 0
    }

    /// Whether only the bytes beyond the windows can order the keys. It has a single branch,
    /// because a branch on equal short keys would be unpredictable.
    #[inline(always)]
    pub fn is_tied_with(self, other: Self) -> bool {
        (self.0 ^ other.0) | (!self.0 & TRUNCATED) <= OFFSET_MASK
    }
}

#[cold]
pub fn pad_with_zeros<const N: usize>(bytes: &[u8]) -> [u8; N] {
    let mut window = [0; N];
    window[..bytes.len()].copy_from_slice(bytes);
    window
}

/// The length of the longest prefix that `a` and `b` share.
#[inline]
pub fn common_prefix_len(a: &[u8], b: &[u8]) -> usize {
    let words = a.as_chunks::<8>().0.iter().zip(b.as_chunks::<8>().0);
    let aligned_len = 8 * words.take_while(|(a, b)| a == b).count();
    aligned_len + a[aligned_len..].iter().zip(&b[aligned_len..]).take_while(|(a, b)| a == b).count()
}
