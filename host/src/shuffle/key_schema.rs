//! The layout of the keys of one shuffle.
//!
//! In the shuffle each key is prefixed with its partition index, so a partition is one range of keys:
//!
//! ```text
//! | partition, big-endian | the fields of the group | any fields that order its values |
//! ```

use crate::plan::{PartitionerKind, ShufflePlan};
use crate::record::TextRenderer;
use crate::record::{Field, Value};
use crate::util::text::format_excerpt;
use anyhow::{Context, Result};
use wide::i16x16;

#[derive(Clone)]
pub struct KeySchema {
    fields: Vec<Field>,
    group_field_count: usize,
    /// The length in bytes of the prefix. It is 0 with one partition, and under total order.
    pub partition_width: usize,
    scratch: Vec<u8>,
}

const INVALID_KEY: &str = "the job emitted a key that does not fit its declared fields";

impl KeySchema {
    pub fn new(shuffle: &ShufflePlan) -> Self {
        let partition_bits = u32::BITS - (shuffle.partition_count - 1).leading_zeros();
        let is_total_order = shuffle.partitioner == PartitionerKind::TotalOrder;
        Self {
            fields: shuffle.key_fields.clone(),
            group_field_count: shuffle.group_field_count,
            partition_width: if is_total_order { 0 } else { partition_bits.div_ceil(8) as usize },
            scratch: Vec::new(),
        }
    }

    pub fn has_secondary_sort(&self) -> bool {
        self.group_field_count < self.fields.len()
    }

    /// Returns the prefix of `partition`, which is also its lowest key.
    #[inline]
    pub fn encode_partition(&self, partition: u32) -> impl Iterator<Item = u8> {
        (0..self.partition_width).rev().map(move |byte_index| (partition >> (8 * byte_index)) as u8)
    }

    /// The group's fields at the start of a key.
    #[inline]
    pub fn get_group_key<'k>(&mut self, key: &'k [u8]) -> Result<&'k [u8]> {
        if !self.has_secondary_sort() {
            return Ok(key);
        }
        let len =
            Field::measure_prefix(&self.fields[..self.group_field_count], key, &mut self.scratch);
        Ok(&key[..len.context(INVALID_KEY)?])
    }

    /// Shortens `boundary`, which includes the partition prefix, so that no group has keys on both sides of it.
    pub fn align_to_group<'k>(&self, boundary: &'k [u8]) -> &'k [u8] {
        let key = boundary.get(self.partition_width..).filter(|_| self.has_secondary_sort());
        let len = key.and_then(|key| {
            Field::measure_prefix(&self.fields[..self.group_field_count], key, &mut Vec::new())
        });
        len.map_or(boundary, |len| &boundary[..self.partition_width + len])
    }

    /// The `hashCode` that the group would have in Hadoop.
    #[inline]
    pub fn compute_hadoop_hash(&mut self, mut key: &[u8]) -> Result<i32> {
        self.fields[..self.group_field_count].iter().try_fold(0, |hash, field| {
            let next = match field.read(&mut key, &mut self.scratch).context(INVALID_KEY)? {
                Value::Text(bytes) | Value::Binary(bytes) => hash_bytes(bytes),
                Value::Boolean(value) => (!value).into(),
                Value::Signed(number) => number as i32,
                Value::Unsigned(number) => number as i32,
                Value::Float32(number) => number.to_bits() as i32,
                Value::Float64(number) => number.to_bits() as i32,
            };
            Ok(update_hash(hash, next))
        })
    }

    /// The group of a key, for a message.
    pub fn format_key(&mut self, key: &[u8]) -> String {
        let group = self.get_group_key(key).unwrap_or(key);
        format_excerpt(TextRenderer::format_key(&self.fields[..self.group_field_count], group))
    }
}

fn update_hash(hash: i32, next: i32) -> i32 {
    hash.wrapping_mul(31).wrapping_add(next)
}

/// Folds [`update_hash`] over the signed bytes, from 1. The products within a block are independent.
/// Each power of 31 is split into 16-bit halves, which every SIMD instruction set can multiply.
fn hash_bytes(bytes: &[u8]) -> i32 {
    const BLOCK: usize = 16;
    const POWERS: [[i16; BLOCK]; 2] = {
        let mut halves = [[0; BLOCK]; 2];
        let mut index = 0;
        while index < BLOCK {
            let power = 31i32.wrapping_pow((BLOCK - 1 - index) as u32);
            halves[0][index] = power as i16;
            halves[1][index] = (power.wrapping_sub(power as i16 as i32) >> 16) as i16;
            index += 1;
        }
        halves
    };
    let (blocks, remainder) = bytes.as_chunks::<BLOCK>();
    let hash = blocks.iter().fold(1, |hash: i32, &block| {
        let block = i16x16::from_i8x16(bytemuck::must_cast(block));
        let [low, high] = POWERS.map(|halves| block.dot(i16x16::from_array(halves)));
        hash.wrapping_mul(31i32.wrapping_pow(BLOCK as u32))
            .wrapping_add((low + (high << 16i32)).reduce_add())
    });
    remainder.iter().map(|byte| byte.cast_signed().into()).fold(hash, update_hash)
}

#[test]
fn vectorized_hash_equals_scalar_hash() {
    let bytes: Vec<_> = (0..300u32).map(|n| (n * n * 7) as u8).collect();
    for text in (0..bytes.len()).map(|len| &bytes[..len]) {
        let expected = text.iter().map(|byte| byte.cast_signed().into()).fold(1, update_hash);
        assert_eq!(hash_bytes(text), expected);
    }
}
