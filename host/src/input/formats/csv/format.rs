//! Opens CSV and TSV files. They are not splittable, because a line end may be inside quotes.

use super::header::{SAMPLE_SIZE, detect_table};
use crate::codec;
use crate::input::format::{ContentKind, InputFormat, OpenSplit, SplitInput};
use crate::input::{settings::RecordShape, source::EmptySource, text::TextReader};
use crate::util::usage::bail_usage;
use anyhow::{Result, bail};
use std::io::{self, Read};
use std::sync::Arc;

pub static CSV: Csv = Csv { name: "csv", separators: b",;\t|" };
pub static TSV: Csv = Csv { name: "tsv", separators: b"\t" };

pub struct Csv {
    name: &'static str,
    /// The header selects one of them, unless `--delimiter` is given.
    separators: &'static [u8],
}

impl InputFormat for Csv {
    fn name(&self) -> &'static str {
        self.name
    }

    fn content_kind(&self) -> ContentKind {
        ContentKind::Text
    }

    fn has_columns(&self) -> bool {
        true
    }

    fn check_delimiter(&self, delimiter: &[u8]) -> Result<()> {
        if !matches!(delimiter, [byte] if !b"\0\"\r\n".contains(byte)) {
            bail_usage!("between columns, --delimiter is one ASCII character, such as ;");
        }
        Ok(())
    }

    fn open_split(&self, mut input: SplitInput<'_>) -> Result<OpenSplit> {
        let settings = &input.file.settings;
        let RecordShape::Columns(names) = &settings.shape else {
            bail!("it is CSV, which needs a job that reads columns");
        };
        let separators = settings.delimiter.as_deref().unwrap_or(self.separators);
        let (sample, mut stream) = codec::peek(input.take_stream(0), SAMPLE_SIZE as u64)?;
        let max_row_size = input.options.max_record_size;
        let Some((table, header)) = detect_table(&sample, separators, names, max_row_size)? else {
            return Ok(OpenSplit::new(EmptySource, "row"));
        };
        let offset = header.size as u64;
        io::copy(&mut stream.by_ref().take(offset), &mut io::sink())?;
        let (splitter, range) = (table.dialect.clone(), offset..input.range.end);
        let reader = TextReader::new(Box::new(stream), offset, splitter, range, input.options);
        Ok(OpenSplit {
            field_extractor: Some(Arc::new(table)),
            header_record_count: header.row_count,
            ..OpenSplit::new(reader, "row")
        })
    }
}
