//! Decodes the typed fields of keys and values; `kind` and `field` in `wit/job.wit`.
//!
//! The bytes come from a guest, so malformed input is an error and never a panic.

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use std::io::Write;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FieldKind {
    Text,
    Binary,
    Boolean,
    Int32,
    Int64,
    Uint32,
    Uint64,
    Float32,
    Float64,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Field {
    pub kind: FieldKind,
    pub descending: bool,
    /// A last text or binary field that is neither escaped nor terminated.
    pub bare: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct PairLayout {
    pub key: Vec<Field>,
    pub value: Vec<Field>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value<'a> {
    Text(&'a [u8]),
    Binary(&'a [u8]),
    Boolean(bool),
    Signed(i64),
    Unsigned(u64),
    Float32(f32),
    Float64(f64),
}

impl Field {
    /// Consumes this field from the front of `bytes`. Escaped text is unescaped into `scratch`.
    #[inline(always)]
    pub fn read<'a: 'v, 'v>(
        self,
        bytes: &mut &'a [u8],
        scratch: &'v mut Vec<u8>,
    ) -> Option<Value<'v>> {
        Some(match self.kind {
            FieldKind::Text => Value::Text(self.read_string(bytes, scratch)?),
            FieldKind::Binary => Value::Binary(self.read_string(bytes, scratch)?),
            FieldKind::Boolean => Value::Boolean(self.read_bits::<1>(bytes)? != 0),
            FieldKind::Uint32 => Value::Unsigned(self.read_bits::<4>(bytes)?),
            FieldKind::Uint64 => Value::Unsigned(self.read_bits::<8>(bytes)?),
            FieldKind::Int32 => {
                Value::Signed((self.read_bits::<4>(bytes)? as i32 ^ i32::MIN).into())
            }
            FieldKind::Int64 => Value::Signed(self.read_bits::<8>(bytes)? as i64 ^ i64::MIN),
            FieldKind::Float32 => Value::Float32(f32::from_bits(decode_float_bits(
                self.read_bits::<4>(bytes)?,
                1 << 31,
            ) as u32)),
            FieldKind::Float64 => Value::Float64(f64::from_bits(decode_float_bits(
                self.read_bits::<8>(bytes)?,
                1 << 63,
            ))),
        })
    }

    /// Like [`read`](Self::read), for a pair that the job emitted to an output.
    #[inline(always)]
    pub fn read_emitted<'a: 'v, 'v>(
        self,
        bytes: &mut &'a [u8],
        scratch: &'v mut Vec<u8>,
    ) -> Result<Value<'v>> {
        self.read(bytes, scratch)
            .context("the job emitted a pair that is too short for its declared fields")
    }

    /// Returns the encoded length of `fields` at the front of `key`.
    #[inline]
    pub fn measure_prefix(fields: &[Self], key: &[u8], scratch: &mut Vec<u8>) -> Option<usize> {
        let mut rest = key;
        for field in fields {
            field.read(&mut rest, scratch)?;
        }
        Some(key.len() - rest.len())
    }

    #[inline(always)]
    fn inversion_mask(self) -> u8 {
        if self.descending { 0xFF } else { 0 }
    }

    #[inline(always)]
    fn read_bits<const WIDTH: usize>(self, bytes: &mut &[u8]) -> Option<u64> {
        let mut word = [self.inversion_mask(); 8];
        word[8 - WIDTH..].copy_from_slice(bytes.split_off(..WIDTH)?);
        Some(u64::from_be_bytes(word) ^ u64::from_ne_bytes([self.inversion_mask(); 8]))
    }

    #[inline(always)]
    fn read_string<'a: 'v, 'v>(
        self,
        bytes: &mut &'a [u8],
        scratch: &'v mut Vec<u8>,
    ) -> Option<&'v [u8]> {
        if self.bare {
            Some(std::mem::take(bytes))
        } else {
            self.read_terminated_string(bytes, scratch)
        }
    }

    fn read_terminated_string<'a: 'v, 'v>(
        self,
        bytes: &mut &'a [u8],
        scratch: &'v mut Vec<u8>,
    ) -> Option<&'v [u8]> {
        let inversion_mask = self.inversion_mask();
        scratch.clear();
        loop {
            let segment = bytes.split_off(..memchr::memchr(inversion_mask, bytes)?)?;
            let escape = bytes.split_off(..2)?[1] ^ inversion_mask;
            if escape == 0 && scratch.is_empty() && !self.descending {
                return Some(segment);
            }
            scratch.extend(segment.iter().map(|byte| byte ^ inversion_mask));
            match escape {
                0 => return Some(scratch),
                0xFF => scratch.push(0),
                _ => return None,
            }
        }
    }
}

/// Fails if `remainder`, the bytes after an emitted key's or value's last field, is not empty.
#[inline(always)]
pub fn check_fully_read(remainder: &[u8]) -> Result<()> {
    ensure!(
        remainder.is_empty(),
        "the job emitted a pair that is too long for its declared fields"
    );
    Ok(())
}

#[inline(always)]
fn decode_float_bits(encoded: u64, sign: u64) -> u64 {
    if encoded & sign == 0 { !encoded } else { encoded ^ sign }
}

impl Value<'_> {
    /// Appends the value as Hadoop prints it, except for very large and very small floats.
    pub fn write_text(self, output: &mut Vec<u8>) {
        let (mut integer, mut float) = (itoa::Buffer::new(), zmij::Buffer::new());
        let text = match self {
            Self::Text(text) => return output.extend_from_slice(text),
            Self::Binary(bytes) => return write_hex(bytes, output),
            Self::Boolean(true) => "true",
            Self::Boolean(false) => "false",
            Self::Signed(number) => integer.format(number),
            Self::Unsigned(number) => integer.format(number),
            Self::Float32(f32::INFINITY) | Self::Float64(f64::INFINITY) => "Infinity",
            Self::Float32(f32::NEG_INFINITY) | Self::Float64(f64::NEG_INFINITY) => "-Infinity",
            Self::Float32(number) => float.format(number),
            Self::Float64(number) => float.format(number),
        };
        output.extend_from_slice(text.as_bytes());
    }
}

fn write_hex(bytes: &[u8], output: &mut Vec<u8>) {
    for (index, byte) in bytes.iter().enumerate() {
        let space = if index > 0 { " " } else { "" };
        write!(output, "{space}{byte:02x}").expect("writing to a Vec cannot fail");
    }
}
