//! How to read one of a job's inputs: its record type, combined with the user's flags.

use encoding_rs::Encoding;

/// The fields that the job expects in each record.
pub enum RecordShape {
    Bytes,
    KeyValue,
    Columns(Vec<String>),
}

impl RecordShape {
    pub fn field_count(&self) -> usize {
        match self {
            Self::Bytes => 1,
            Self::KeyValue => 2,
            Self::Columns(names) => names.len(),
        }
    }
}

/// A value of `--format`.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct FormatSpec {
    /// The name of a registered format.
    pub name: String,
    /// Present if the format requires it, as in `fixed:100`.
    pub record_length: Option<u32>,
}

pub struct InputSettings {
    pub shape: RecordShape,
    pub format: FormatSpec,
    /// `--format` was given, so a file's content does not select another format.
    pub is_format_explicit: bool,
    /// Ends a record, or in a format with columns a field.
    pub delimiter: Option<Vec<u8>>,
    /// Of text without a byte order mark.
    pub encoding: Option<&'static Encoding>,
}
