//! The fixed-size representation of keys in the combiner's table.

use crate::buffer::{Buffer, VECTOR_SIZE};

/// A short key's bytes, zero-padded, with its length plus one in the last byte. For a longer key:
/// its hash, then its offset in [`LongKeyArena`], with [`LONG_KEY_TAG`] in the last byte.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Key(u64, u64);

const LONG_KEY_TAG: u64 = 0xFF << 56;

/// For each length of a short key: the masks of its two words, and the length tag.
const MASKS: [[u64; 3]; VECTOR_SIZE] = {
    let mut masks = [[0; 3]; VECTOR_SIZE];
    let mut len = 0;
    while len < VECTOR_SIZE {
        let mask = (1u128 << (8 * len)) - 1;
        masks[len] = [mask as u64, (mask >> 64) as u64, (len as u64 + 1) << 56];
        len += 1;
    }
    masks
};

impl Key {
    /// `padded` starts with the key and has at least [`VECTOR_SIZE`] bytes. A long key has no
    /// offset yet, so it equals no stored key.
    #[inline(always)]
    pub fn new(padded: &[u8], len: usize) -> Self {
        match MASKS.get(len) {
            Some([low, high, length_tag]) => {
                let Key(first, second) = Self::load(padded.first_chunk().expect("padded"));
                Key(first & low, second & high | length_tag)
            }
            None => Key(hash_long_key(&padded[..len]), LONG_KEY_TAG),
        }
    }

    #[inline(always)]
    fn load(bytes: &[u8; VECTOR_SIZE]) -> Self {
        let (words, _) = bytes.as_chunks();
        Key(u64::from_le_bytes(words[0]), u64::from_le_bytes(words[1]))
    }

    #[inline(always)]
    fn is_long(self) -> bool {
        self.1 >= LONG_KEY_TAG
    }

    /// Only meaningful for a stored long key.
    #[inline(always)]
    pub fn offset(self) -> u32 {
        self.1 as u32
    }

    /// The key as [`new`](Self::new) returned it.
    pub fn without_offset(self) -> Self {
        Key(self.0, self.1.min(LONG_KEY_TAG))
    }

    #[inline(always)]
    pub fn hash(self) -> u32 {
        (self.mix_words() >> 32) as u32
    }

    /// The high bits are the best distributed. Wasm lacks the 128-bit product that most fast hashes
    /// use.
    #[inline(always)]
    fn mix_words(self) -> u64 {
        let sum = self.0.wrapping_mul(0x9E37_79B9_7F4A_7C15).wrapping_add(self.1);
        (sum ^ sum >> 32).wrapping_mul(0xD6E8_FEB8_6659_FD93)
    }
}

#[inline(never)]
fn hash_long_key(bytes: &[u8]) -> u64 {
    let mix_vector = |hash: u64, chunk| {
        let Key(first, second) = Key::load(chunk);
        Key(first ^ hash.rotate_left(29), second).mix_words()
    };
    let (vectors, last) = split_into_vectors(bytes);
    vectors.iter().fold(mix_vector(bytes.len() as u64, last), mix_vector)
}

/// In wasm the standard library compares one byte at a time.
#[inline(always)]
fn are_long_keys_equal(a: &[u8], b: &[u8]) -> bool {
    let (left, right) = (split_into_vectors(a), split_into_vectors(b));
    let is_equal = |a, b| Key::load(a) == Key::load(b);
    a.len() == b.len()
        && is_equal(left.1, right.1)
        && left.0.iter().zip(right.0).all(|(a, b)| is_equal(a, b))
}

/// Covers a long key with vectors. The last one may overlap the others.
#[inline(always)]
fn split_into_vectors(bytes: &[u8]) -> (&[[u8; VECTOR_SIZE]], &[u8; VECTOR_SIZE]) {
    (bytes.as_chunks().0, bytes.last_chunk().expect("a long key"))
}

/// An arena of length-prefixed keys. A key's offset is that of its first byte, so it is never 0.
#[derive(Default)]
pub struct LongKeyArena(Buffer);

impl LongKeyArena {
    pub fn size(&self) -> usize {
        self.0.capacity()
    }

    /// Copies a long key into the arena, and returns it with its offset. Returns a short key as it
    /// is.
    #[inline(always)]
    pub fn store(&mut self, key: Key, bytes: &[u8]) -> Key {
        if !key.is_long() {
            return key;
        }
        self.0.push(&(bytes.len() as u32).to_le_bytes());
        let offset = self.0.len();
        self.0.push_variable(bytes);
        Key(key.0, LONG_KEY_TAG | offset as u64)
    }

    #[inline(always)]
    fn get_bytes(&self, stored: Key) -> &[u8] {
        let (before, rest) = self.0.bytes().split_at(stored.offset() as usize);
        &rest[..u32::from_le_bytes(*before.last_chunk().expect("a key has a length prefix"))
            as usize]
    }

    /// Whether a stored key is `key`, which has these bytes.
    #[inline(always)]
    pub fn is_equal<'k>(&self, stored: Key, key: Key, bytes: impl FnOnce() -> &'k [u8]) -> bool {
        stored.0 == key.0
            && (stored.1 == key.1
                || stored.is_long()
                    && key.is_long()
                    && are_long_keys_equal(self.get_bytes(stored), bytes()))
    }

    /// Appends the bytes of a stored key.
    #[inline(always)]
    pub fn write(&self, stored: Key, buffer: &mut Buffer) {
        if stored.is_long() {
            return buffer.push_variable(self.get_bytes(stored));
        }
        let bytes = (u128::from(stored.1) << 64 | u128::from(stored.0)).to_le_bytes();
        buffer.push_short(&bytes, usize::from(bytes[VECTOR_SIZE - 1]) - 1);
    }
}
