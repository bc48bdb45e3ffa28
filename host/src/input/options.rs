//! The flags that describe the format of the input files.

use super::format::InputFormat;
use super::formats::{CSV, FixedLength, Lines, WholeFile};
use super::registry::{describe_formats, get_format, parse_format_spec};
use super::settings::{FormatSpec, InputSettings, RecordShape};
use crate::plan::RecordType;
use crate::util::{text, usage::bail_usage};
use anyhow::Result;
use encoding_rs::Encoding;
use std::sync::Arc;

#[derive(Clone, clap::Args, serde::Serialize, serde::Deserialize)]
pub struct FormatOptions {
    #[arg(long, value_parser = parse_format_spec)]
    #[arg(help = format!("{} [default: the job's choice]", describe_formats(|_| true)))]
    format: Option<FormatSpec>,

    /// What ends a record, or for a job that reads columns a field; \n, \t and \x01 are understood
    #[arg(long, value_name = "TEXT", value_parser = text::unescape)]
    delimiter: Option<String>,

    /// The encoding of text with no byte order mark, such as gbk [default: bytes as they are]
    #[arg(long, value_name = "LABEL", value_parser = parse_encoding)]
    encoding: Option<String>,
}

impl FormatOptions {
    /// Combines the flags with the record type that the job declares for one input.
    pub fn resolve(&self, record_type: &RecordType) -> Result<Arc<InputSettings>> {
        let shape = match record_type {
            RecordType::KeyValue => RecordShape::KeyValue,
            RecordType::Columns(names) => RecordShape::Columns(names.clone()),
            _ => RecordShape::Bytes,
        };
        let spec = self.format.clone().unwrap_or_else(|| select_default_format(record_type));
        let format = get_format(&spec);
        match (matches!(shape, RecordShape::Columns(_)), format.has_columns()) {
            (true, false) => {
                let formats = describe_formats(|format| format.has_columns());
                bail_usage!("the job reads columns, so --format is {formats}")
            }
            (false, true) => bail_usage!("the job does not read columns; drop --format"),
            _ => {}
        }
        let delimiter = self.delimiter.clone().map(String::into_bytes);
        if let Some(delimiter) = &delimiter {
            format.check_delimiter(delimiter)?;
        }
        Ok(Arc::new(InputSettings {
            shape,
            format: spec,
            is_format_explicit: self.format.is_some(),
            delimiter,
            encoding: self.encoding.as_ref().and_then(|name| Encoding::for_label(name.as_bytes())),
        }))
    }
}

fn select_default_format(record_type: &RecordType) -> FormatSpec {
    let (name, record_length) = match record_type {
        RecordType::Line | RecordType::KeyValue => (Lines.name(), None),
        RecordType::FixedLength(length) => (FixedLength.name(), Some(*length)),
        RecordType::WholeFile => (WholeFile.name(), None),
        RecordType::Columns(_) => (CSV.name(), None),
    };
    FormatSpec { name: name.into(), record_length }
}

fn parse_encoding(label: &str) -> Result<String, &'static str> {
    Encoding::for_label_no_replacement(label.as_bytes())
        .map(|encoding| encoding.name().to_owned())
        .ok_or("expected a label such as gbk, gb18030, big5, shift_jis, windows-1252 or utf-16le")
}
