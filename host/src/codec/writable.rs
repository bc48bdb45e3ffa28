//! The serialization of Hadoop's standard `Writable` types.

use super::stream::{create_corruption_error, read_array};
use crate::record::Value;
use std::io::{self, Read};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Writable {
    Null,
    Text,
    Bytes,
    Boolean,
    Int,
    Long,
    VInt,
    VLong,
    Float,
    Double,
}

impl Writable {
    const ALL: [Self; 10] = {
        use Writable::*;
        [Null, Text, Bytes, Boolean, Int, Long, VInt, VLong, Float, Double]
    };

    pub(super) fn class_name(self) -> String {
        format!("org.apache.hadoop.io.{self:?}{}", if self == Self::Text { "" } else { "Writable" })
    }

    pub(super) fn from_class_name(class_name: &[u8]) -> Option<Self> {
        Self::ALL.into_iter().find(|writable| writable.class_name().as_bytes() == class_name)
    }

    /// `None` for `NullWritable`.
    pub fn read(self, mut bytes: &[u8]) -> io::Result<Option<Value<'_>>> {
        let input = &mut bytes;
        let value = match self {
            Self::Null => None,
            Self::Text if read_vlong(input)? == input.len() as i64 => {
                Some(Value::Text(std::mem::take(input)))
            }
            Self::Bytes if u32::from_be_bytes(read_array(input)?) as usize == input.len() => {
                Some(Value::Binary(std::mem::take(input)))
            }
            Self::Text | Self::Bytes => {
                return Err(create_corruption_error(
                    "a field's length prefix does not match its size",
                ));
            }
            Self::Boolean => Some(Value::Boolean(read_array(input)? != [0])),
            Self::Int => Some(Value::Signed(i32::from_be_bytes(read_array(input)?).into())),
            Self::Long => Some(Value::Signed(i64::from_be_bytes(read_array(input)?))),
            Self::VInt | Self::VLong => Some(Value::Signed(read_vlong(input)?)),
            Self::Float => Some(Value::Float32(f32::from_be_bytes(read_array(input)?))),
            Self::Double => Some(Value::Float64(f64::from_be_bytes(read_array(input)?))),
        };
        if bytes.is_empty() {
            Ok(value)
        } else {
            Err(create_corruption_error("a field is too long for its type"))
        }
    }

    /// `None` if the number does not fit this type.
    pub fn write(self, value: Value<'_>, output: &mut Vec<u8>) -> Option<()> {
        match value {
            Value::Text(text) => write_text(text, output),
            Value::Binary(bytes) => {
                output.extend((bytes.len() as u32).to_be_bytes().iter().chain(bytes))
            }
            Value::Boolean(value) => output.push(value.into()),
            Value::Unsigned(number) => {
                self.write(Value::Signed(number.try_into().ok()?), output)?
            }
            Value::Signed(number) if self == Self::Int => {
                output.extend(i32::try_from(number).ok()?.to_be_bytes())
            }
            Value::Signed(number) => output.extend(number.to_be_bytes()),
            Value::Float32(number) => output.extend(number.to_be_bytes()),
            Value::Float64(number) => output.extend(number.to_be_bytes()),
        }
        Some(())
    }
}

pub(super) fn write_text(text: &[u8], output: &mut Vec<u8>) {
    write_length(text.len(), output);
    output.extend_from_slice(text);
}

/// Writes a `VLong`: one byte up to 127, and otherwise a byte count followed by those bytes.
pub(super) fn write_length(length: usize, output: &mut Vec<u8>) {
    let bytes = &(length as u64).to_be_bytes()[(length as u64 | 1).leading_zeros() as usize / 8..];
    if length > 127 {
        output.push((-112 - bytes.len() as i8).cast_unsigned());
    }
    output.extend_from_slice(bytes);
}

pub(super) fn read_vlong(source: &mut impl Read) -> io::Result<i64> {
    let (count, is_negative) = match i8::from_be_bytes(read_array(source)?) {
        small @ -112.. => return Ok(small.into()),
        marker @ -120.. => (-112 - marker, false),
        marker => (-120 - marker, true),
    };
    let read_byte = |number: i64, _| read_array(source).map(|[byte]| number << 8 | i64::from(byte));
    let number = (0..count).try_fold(0, read_byte)?;
    Ok(if is_negative { !number } else { number })
}
