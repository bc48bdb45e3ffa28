//! Extracts the requested columns from the rows of a batch.

use super::dialect::Dialect;
use super::quoting::{QUOTE, Quoting, RawField};
use crate::input::source::{DroppedRecords, FieldExtractor, RecordError};
use crate::input::text::{BYTE_ORDER_MARK, PositionCursor};
use crate::record::Records;
use anyhow::{Error, Result, anyhow};
use memchr::memchr;

/// The limit on the blank fields after a row's last column. A spreadsheet has at most this many.
const MAX_EXTRA_FIELD_COUNT: usize = 16_384;

pub struct Table {
    pub dialect: Dialect,
    /// The unquoted fields of the header.
    pub header: Vec<Vec<u8>>,
    /// The index in the header of each requested column.
    pub column_indexes: Vec<usize>,
}

impl FieldExtractor for Table {
    /// Drops blank rows and repeated headers.
    fn extract_fields(&self, records: &mut Records) -> Result<DroppedRecords, RecordError> {
        let Records { data, bounds, .. } = records;
        let capacity = bounds.len() * self.column_indexes.len();
        let rows = std::mem::replace(bounds, Vec::with_capacity(capacity));
        let mut parser = RowParser::new(&self.dialect, data);
        let mut dropped = DroppedRecords::default();
        let column_count = self.header.len();
        for (index, &[start, end]) in rows.as_chunks().0.iter().enumerate() {
            let fields = parser
                .parse_row(data, start as usize, end as usize)
                .map_err(|cause| RecordError { index, cause })?;
            let get_value = |&[start, end]: &[u32; 2]| &data[start as usize..end as usize];
            let is_blank = |field| get_value(field).trim_ascii_start().is_empty();
            if fields.iter().all(is_blank) {
                dropped.add_record(index);
            } else if fields.len() < column_count || !fields[column_count..].iter().all(is_blank) {
                let cause = describe_field_count(fields.len(), &self.dialect);
                return Err(RecordError { index, cause });
            } else if self.is_header(fields.iter().map(get_value)) {
                dropped.add_record(index);
                dropped.repeated_header_count += 1;
            } else {
                self.column_indexes.iter().for_each(|&it| bounds.extend_from_slice(&fields[it]));
            }
        }
        Ok(dropped)
    }
}

impl Table {
    /// Ignores letter case, except in a single column, where `Name` under `name` may be a value.
    #[inline(always)]
    fn is_header<'a>(&self, values: impl Iterator<Item = &'a [u8]>) -> bool {
        values.zip(&self.header).all(|(value, name)| {
            value.eq_ignore_ascii_case(name) && (self.header.len() > 1 || value == name)
        })
    }
}

fn describe_field_count(count: usize, dialect: &Dialect) -> Error {
    anyhow!(
        "it has {count} fields but the header has {}; correct the row, and quote any field that \
         contains {:?}",
        dialect.column_count,
        char::from(dialect.separator)
    )
}

/// Finds the fields of consecutive rows.
struct RowParser<'a> {
    dialect: &'a Dialect,
    max_field_count: usize,
    separators: PositionCursor,
    /// The position of the first quote in the remaining rows.
    next_quote: usize,
    raw_fields: Vec<RawField>,
    fields: Vec<[u32; 2]>,
}

impl<'a> RowParser<'a> {
    fn new(dialect: &'a Dialect, data: &[u8]) -> Self {
        Self {
            dialect,
            max_field_count: dialect.column_count + MAX_EXTRA_FIELD_COUNT,
            separators: PositionCursor::new(dialect.separator),
            next_quote: memchr(QUOTE, data).unwrap_or(usize::MAX),
            raw_fields: Vec::new(),
            fields: Vec::new(),
        }
    }

    /// Returns the bounds of the values of the row from `start` to `end`, unquoted in place.
    #[inline(always)]
    fn parse_row(&mut self, data: &mut [u8], mut start: usize, end: usize) -> Result<&[[u32; 2]]> {
        // Each of several concatenated files may start with a mark.
        if data[start..end].starts_with(BYTE_ORDER_MARK) {
            start += BYTE_ORDER_MARK.len();
        }
        self.fields.clear();
        if self.next_quote < end {
            self.parse_quoted_row(&mut data[start..end], start)?;
            self.separators.seek(end);
            self.next_quote = memchr(QUOTE, &data[end..]).map_or(usize::MAX, |it| end + it);
            return Ok(&self.fields);
        }
        while let Some(position) = self.separators.find_next(data, end) {
            self.fields.push([start as u32, position as u32]);
            start = position + 1;
            if self.fields.len() >= self.max_field_count {
                let remaining = memchr::memchr_iter(self.dialect.separator, &data[start..end]);
                let count = self.fields.len() + remaining.count() + 1;
                return Err(describe_field_count(count, self.dialect));
            }
        }
        self.fields.push([start as u32, end as u32]);
        Ok(&self.fields)
    }

    /// Uses the first quoting that fits `row`, which starts at `offset` in the batch.
    fn parse_quoted_row(&mut self, row: &mut [u8], offset: usize) -> Result<()> {
        let mut first_error = None;
        for &quoting in &self.dialect.quotings {
            if let Err(error) = self.find_raw_fields(quoting, row) {
                first_error.get_or_insert(error);
                continue;
            }
            self.fields.extend(self.raw_fields.iter().map(|&field| {
                let [start, end] = quoting.unquote_field(row, field);
                [(offset + start) as u32, (offset + end) as u32]
            }));
            return Ok(());
        }
        Err(first_error.expect("a dialect has a quoting"))
    }

    fn find_raw_fields(&mut self, quoting: Quoting, row: &[u8]) -> Result<()> {
        let mut count = 0;
        self.raw_fields.clear();
        quoting.for_each_field(row, self.dialect.separator, |field| {
            count += 1;
            if count <= self.max_field_count {
                self.raw_fields.push(field);
            }
        })?;
        let fits = count == self.dialect.column_count
            || count <= self.max_field_count && self.dialect.is_valid_row(quoting, row);
        if fits { Ok(()) } else { Err(describe_field_count(count, self.dialect)) }
    }
}
