//! The interface of an input format. To add one, implement it in `formats/` and list it in
//! `registry.rs`.

use super::file::InputFile;
use super::source::{FieldExtractor, ReadOptions, RecordSource};
use crate::codec::Stream;
use crate::util::usage::bail_usage;
use anyhow::Result;
use std::{ops::Range, sync::Arc};

pub trait InputFormat: Sync {
    /// Its value of `--format`.
    fn name(&self) -> &'static str;

    fn content_kind(&self) -> ContentKind;

    /// Whether it serves jobs that read named columns. Otherwise it serves all other jobs.
    fn has_columns(&self) -> bool {
        false
    }

    /// Whether `--format` gives a record length after its name.
    fn requires_record_length(&self) -> bool {
        false
    }

    /// Returns a usage error if `--delimiter` cannot have this value.
    fn check_delimiter(&self, _delimiter: &[u8]) -> Result<()> {
        bail_usage!("--delimiter is for text, not for the format {}", self.name())
    }

    /// Whether the first bytes of a file identify this format.
    fn matches_header(&self, _header: &[u8]) -> bool {
        false
    }

    /// Whether `open_split` accepts any byte range of `file`, which needs no decoding. Adjacent
    /// ranges must then give each record once.
    fn is_splittable(&self, _file: &InputFile) -> bool {
        false
    }

    fn open_split(&self, input: SplitInput<'_>) -> Result<OpenSplit>;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ContentKind {
    /// A byte order mark selects the encoding, and a header can select another format.
    Text,
    /// Arbitrary bytes, which are decoded only under `--encoding`.
    Raw,
    /// A binary structure, which is never decoded as text.
    Container,
}

pub struct SplitInput<'a> {
    pub file: &'a Arc<InputFile>,
    /// The split consists of the records that start in this range.
    pub range: Range<u64>,
    /// The file from its start, decompressed and decoded. `None` if `range` starts later.
    pub content: Option<Stream<'static>>,
    /// The file was compressed as a whole, so its stored bytes differ from its content.
    pub is_compressed: bool,
    pub options: ReadOptions,
}

impl SplitInput<'_> {
    /// Returns the content from `offset`, which is 0 in a file's first split.
    pub fn take_stream(&mut self, offset: u64) -> Stream<'static> {
        self.content.take().unwrap_or_else(|| self.file.open_stream(offset..self.range.end))
    }
}

pub struct OpenSplit {
    pub source: Box<dyn RecordSource>,
    /// `None` if `source` gives the bounds of the fields itself.
    pub field_extractor: Option<Arc<dyn FieldExtractor>>,
    /// What a message calls a record, such as `line`.
    pub record_noun: &'static str,
    /// The number of records that were consumed as a header.
    pub header_record_count: u64,
}

impl OpenSplit {
    pub fn new(source: impl RecordSource + 'static, record_noun: &'static str) -> Self {
        let source = Box::new(source);
        Self { source, field_extractor: None, record_noun, header_record_count: 0 }
    }
}
