//! Recognizes, splits and opens Parquet files.

use super::reader::ParquetReader;
use crate::input::format::{ContentKind, InputFormat, OpenSplit, SplitInput};
use crate::input::{file::InputFile, settings::RecordShape};
use crate::storage::FileKind;
use anyhow::{Result, bail, ensure};

/// The magic number and the first byte of a Thrift structure, which distinguishes it from text.
const HEADER: &[u8] = b"PAR1\x15";

pub struct Parquet;

impl InputFormat for Parquet {
    fn name(&self) -> &'static str {
        "parquet"
    }

    fn content_kind(&self) -> ContentKind {
        ContentKind::Container
    }

    fn has_columns(&self) -> bool {
        true
    }

    fn matches_header(&self, header: &[u8]) -> bool {
        header.starts_with(HEADER)
    }

    /// A row group belongs to the split that contains its midpoint, which may lie beyond a sample.
    fn is_splittable(&self, file: &InputFile) -> bool {
        !file.is_sampled()
    }

    fn open_split(&self, input: SplitInput<'_>) -> Result<OpenSplit> {
        let RecordShape::Columns(names) = &input.file.settings.shape else {
            bail!("it is Parquet, which needs a job that reads columns");
        };
        ensure!(
            input.file.status.kind == FileKind::File,
            "Parquet is read from its end, so save it to a file first"
        );
        ensure!(!input.is_compressed, "Parquet is read from its end, so decompress it first");
        let reader = ParquetReader::open(input.file, input.range, names, input.options)?;
        Ok(OpenSplit::new(reader, "row"))
    }
}
