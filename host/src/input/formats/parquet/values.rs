//! Formats Parquet values as text, using the logical types that the library's row API ignores.

use crate::record::Value;
use anyhow::{Result, ensure};
use parquet::basic::{ConvertedType, LogicalType, Repetition, Type as PhysicalType};
use parquet::{record::Field, schema::types::Type};
use std::io::Write;
use uuid::Uuid;

/// The library takes time quadratic in the scale to format a decimal.
const MAX_DECIMAL_SCALE: i32 = 1000;
/// The library appends it to every timestamp.
const UTC_SUFFIX: &[u8] = b" +00:00";

/// Formats the values of one column.
pub enum ValueFormatter {
    /// The value determines its own text.
    Plain,
    Uuid,
    Time,
    Timestamp {
        is_utc: bool,
    },
}

impl ValueFormatter {
    /// Fails if the values of `column` cannot be formatted exactly.
    pub fn new(column: &Type) -> Result<Self> {
        let (name, info) = (column.name(), column.get_basic_info());
        ensure!(
            column.is_primitive() && info.repetition() != Repetition::REPEATED,
            "the column {name} is nested, and only flat ones can be read"
        );
        // The library would truncate them to milliseconds.
        ensure!(
            column.get_physical_type() != PhysicalType::INT96,
            "the column {name} has INT96 timestamps; save it with \
             spark.sql.parquet.outputTimestampType=TIMESTAMP_MICROS"
        );
        ensure!(
            info.converted_type() != ConvertedType::INTERVAL,
            "the column {name} has the type INTERVAL; save it as text or as a number"
        );
        let scale = column.get_scale();
        ensure!(
            scale <= MAX_DECIMAL_SCALE,
            "the column {name} has the decimal scale {scale}; the maximum is {MAX_DECIMAL_SCALE}"
        );
        Ok(match info.logical_type_ref() {
            Some(LogicalType::Uuid) => Self::Uuid,
            Some(LogicalType::Time(_)) => Self::Time,
            Some(LogicalType::Timestamp(it)) => Self::Timestamp { is_utc: it.is_adjusted_to_u_t_c },
            _ => Self::Plain,
        })
    }

    pub fn write_value(&self, value: &Field, text: &mut Vec<u8>) -> Result<()> {
        match (self, value) {
            (_, Field::Null) => {}
            (_, Field::Str(string)) => text.extend(string.as_bytes()),
            (Self::Uuid, Field::Bytes(bytes)) => {
                write!(text, "{}", Uuid::from_slice(bytes.data()).map_err(anyhow::Error::msg)?)?
            }
            // The library returns nanoseconds as a plain integer.
            (Self::Time, &Field::Long(nanos)) => {
                write!(text, "{}{:03}", Field::TimeMicros(nanos / 1000), nanos % 1000)?
            }
            (&Self::Timestamp { is_utc }, _) => write_timestamp(value, is_utc, text)?,
            (_, Field::Bytes(bytes)) => text.extend(bytes.data()),
            (_, Field::Float16(number)) if !number.is_finite() => {
                Value::Float32(number.to_f32()).write_text(text)
            }
            (_, &Field::Float(number)) => Value::Float32(number).write_text(text),
            (_, &Field::Double(number)) => Value::Float64(number).write_text(text),
            // The library ends an integral decimal with a point.
            (_, Field::Decimal(_)) => text.extend(value.to_string().trim_end_matches('.').bytes()),
            _ => write!(text, "{value}")?,
        }
        Ok(())
    }
}

fn write_timestamp(value: &Field, is_utc: bool, text: &mut Vec<u8>) -> Result<()> {
    let nanos = if let &Field::Long(nanos) = value { Some(nanos) } else { None };
    let micros = nanos.map(|nanos| Field::TimestampMicros(nanos.div_euclid(1000)));
    write!(text, "{}", micros.as_ref().unwrap_or(value))?;
    if text.ends_with(UTC_SUFFIX) {
        text.truncate(text.len() - UTC_SUFFIX.len());
    }
    if let Some(nanos) = nanos {
        write!(text, "{:03}", nanos.rem_euclid(1000))?;
    }
    if is_utc {
        text.extend(UTC_SUFFIX);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn format_value(formatter: ValueFormatter, value: Field) -> String {
        let mut text = Vec::new();
        formatter.write_value(&value, &mut text).unwrap();
        String::from_utf8(text).unwrap()
    }

    /// DuckDB, which writes the files of the end-to-end tests, does not have these types.
    #[test]
    fn formats_half_floats_and_utc_nanoseconds() {
        let format_plain = |value| format_value(ValueFormatter::Plain, value);
        for number in ["1.5", "-2", "inf", "-inf", "NaN"] {
            assert_eq!(
                format_plain(Field::Float16(number.parse().unwrap())),
                format_plain(Field::Float(number.parse().unwrap()))
            );
        }
        assert_eq!(
            format_value(ValueFormatter::Timestamp { is_utc: true }, Field::Long(-1)),
            "1969-12-31 23:59:59.999999999 +00:00"
        );
    }
}
