//! The list of input formats, and their lookup by name.

use super::format::InputFormat;
use super::formats::{CSV, FixedLength, Lines, Parquet, SequenceFile, TSV, WholeFile};
use super::settings::FormatSpec;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

pub static FORMATS: &[&dyn InputFormat] =
    &[&Lines, &CSV, &TSV, &Parquet, &SequenceFile, &WholeFile, &FixedLength];

fn find_format(name: &str) -> Option<&'static dyn InputFormat> {
    FORMATS.iter().copied().find(|format| format.name().eq_ignore_ascii_case(name))
}

pub fn get_format(spec: &FormatSpec) -> &'static dyn InputFormat {
    find_format(&spec.name).expect("a FormatSpec names a registered format")
}

/// Parses a value of `--format`.
pub fn parse_format_spec(value: &str) -> Result<FormatSpec, String> {
    let parse = || {
        let (name, record_length) = match value.split_once(':') {
            Some((name, length)) => (name, Some(length.parse().ok().filter(|&it| it > 0)?)),
            None => (value, None),
        };
        let format = find_format(name)?;
        (format.requires_record_length() == record_length.is_some())
            .then(|| FormatSpec { name: format.name().into(), record_length })
    };
    parse().ok_or_else(|| format!("expected {}", describe_formats(|_| true)))
}

/// Returns the `--format` values of the formats that satisfy `predicate`, as in `csv, tsv or parquet`.
pub fn describe_formats(predicate: impl Fn(&dyn InputFormat) -> bool) -> String {
    let describe = |format: &&dyn InputFormat| {
        let parameter = if format.requires_record_length() { ":LENGTH" } else { "" };
        format!("{}{parameter}", format.name())
    };
    let values = Vec::from_iter(FORMATS.iter().filter(|it| predicate(**it)).map(describe));
    match values.as_slice() {
        [others @ .., last] if !others.is_empty() => format!("{} or {last}", others.join(", ")),
        _ => values.concat(),
    }
}

impl Serialize for dyn InputFormat {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl<'de> Deserialize<'de> for &'static dyn InputFormat {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        find_format(&name).ok_or_else(|| Error::custom(format!("unknown input format {name}")))
    }
}
