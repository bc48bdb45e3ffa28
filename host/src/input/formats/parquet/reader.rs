//! Reads the requested columns of a Parquet file, row by row.

use super::values::ValueFormatter;
use crate::input::source::{ReadOptions, RecordSource};
use crate::input::{columns::find_column_indexes, file::InputFile};
use crate::record::Records;
use crate::storage::ResumingReader;
use crate::util::{limit_error::ensure_limit, text::Size};
use anyhow::{Context, Result, anyhow};
use bytes::Bytes;
use parquet::file::reader::{ChunkReader, FileReader, Length};
use parquet::file::serialized_reader::{ReadOptionsBuilder, SerializedFileReader};
use parquet::{record::reader::RowIter, schema::types::Type};
use std::io::{self, BufReader, Read};
use std::{ops::Range, panic, sync::Arc};

pub struct ParquetReader {
    /// `None` after the last row.
    rows: Option<RowIter<'static>>,
    /// For each requested column, its index in a row of `rows` and its formatter.
    columns: Vec<(usize, ValueFormatter)>,
    options: ReadOptions,
    /// The size of the text produced so far.
    offset: u64,
    end_offset: u64,
}

impl ParquetReader {
    /// Reads the row groups whose midpoints lie in `range`, or for a sample the first rows.
    pub fn open(
        file: &Arc<InputFile>,
        range: Range<u64>,
        names: &[String],
        options: ReadOptions,
    ) -> Result<Self> {
        let (range, end_offset) =
            if file.is_sampled() { (0..u64::MAX, file.end_offset) } else { (range, u64::MAX) };
        let row_group_filter = ReadOptionsBuilder::new()
            .with_range(range.start as i64, range.end.min(i64::MAX as u64) as i64)
            .build();
        let source = RandomAccessFile(file.clone());
        let reader =
            catch_panic(|| Ok(SerializedFileReader::new_with_options(source, row_group_filter)?))?;

        let schema = reader.metadata().file_metadata().schema();
        let fields = schema.get_fields();
        let file_columns: Vec<_> = fields.iter().map(|field| field.name()).collect();
        let requested = find_column_indexes(&file_columns, names)?.with_context(|| {
            let (expected, actual) = (names.join(", "), file_columns.join(", "));
            format!("the job reads the columns {expected}, but it has {actual}")
        })?;
        let mut projected = requested.clone();
        projected.sort_unstable();
        projected.dedup();
        let plan_column = |&index: &usize| {
            Ok((projected.partition_point(|&it| it < index), ValueFormatter::new(&fields[index])?))
        };
        let columns = requested.iter().map(plan_column).collect::<Result<_>>()?;
        let projection = Type::group_type_builder(schema.name())
            .with_fields(projected.iter().map(|&index| fields[index].clone()).collect())
            .build()?;
        let rows = Some(RowIter::from_file_into(Box::new(reader)).project(Some(projection))?);
        Ok(Self { rows, columns, options, offset: 0, end_offset })
    }
}

impl RecordSource for ParquetReader {
    fn read_records(&mut self, records: &mut Records, end_offset: u64) -> Result<usize> {
        let Records { data, bounds, offset, .. } = records;
        data.clear();
        *offset = self.offset;
        let end_offset = end_offset.min(self.end_offset);
        while data.len() < self.options.batch_size && self.offset < end_offset {
            let read_row = || Ok(self.rows.as_mut().and_then(Iterator::next).transpose()?);
            let Some(row) = catch_panic(read_row)? else {
                self.rows = None;
                break;
            };
            let values = row.into_columns();
            for (index, formatter) in &self.columns {
                bounds.push(data.len() as u32);
                formatter.write_value(&values[*index].1, data)?;
                bounds.push(data.len() as u32);
                data.push(b'\t');
            }
            let row_end = *offset + data.len() as u64;
            let limit = Size::of(self.options.max_record_size);
            let row_size = row_end - self.offset;
            ensure_limit!(row_size <= limit.0, "--max-record-size", "a row is over {limit}");
            self.offset = row_end;
        }
        Ok(bounds.len() / 2 / self.columns.len())
    }

    fn is_exhausted(&self) -> bool {
        self.rows.is_none() || self.offset >= self.end_offset
    }
}

/// The library panics on some corrupt files and on types that it cannot convert.
fn catch_panic<T>(read: impl FnOnce() -> Result<T>) -> Result<T> {
    let result = panic::catch_unwind(panic::AssertUnwindSafe(read));
    result.map_err(|_| anyhow!("it is corrupt, or a column has a type that cannot be read"))?
}

struct RandomAccessFile(Arc<InputFile>);

impl Length for RandomAccessFile {
    fn len(&self) -> u64 {
        self.0.status.len
    }
}

impl ChunkReader for RandomAccessFile {
    type T = BufReader<ResumingReader>;

    fn get_read(&self, start: u64) -> parquet::errors::Result<Self::T> {
        Ok(BufReader::new(self.0.location.read(&self.0.status, start..start)))
    }

    fn get_bytes(&self, start: u64, size: usize) -> parquet::errors::Result<Bytes> {
        let source = self.0.location.read(&self.0.status, start..start.saturating_add(size as u64));
        let mut bytes = Vec::new();
        if source.take(size as u64).read_to_end(&mut bytes)? < size {
            let message = format!("it is truncated: expected {size} bytes at offset {start}");
            return Err(io::Error::other(message).into());
        }
        Ok(bytes.into())
    }
}
