//! Finds the header of a file, and with it the separator and the requested columns.

use super::{dialect::Dialect, quoting::Quoting, table::Table};
use crate::input::columns::find_column_indexes;
use crate::input::text::{BYTE_ORDER_MARK, LineSplitter, RecordSplitter};
use crate::util::text::{MIB, format_excerpt};
use anyhow::{Result, bail};
use std::cmp::Reverse;

/// The header must lie in this many bytes from the start of the file, which also rank the quotings.
pub const SAMPLE_SIZE: usize = MIB;
/// The limit on the number of rows up to the header, which may follow a title.
const MAX_HEADER_ROW_COUNT: u64 = 20;

/// The header row and everything before it.
pub struct HeaderExtent {
    pub row_count: u64,
    pub size: usize,
}

/// The header is the first row that has all of `names`. Returns `None` for a blank file.
pub fn detect_table(
    sample: &[u8],
    separators: &[u8],
    names: &[String],
    max_row_size: usize,
) -> Result<Option<(Table, HeaderExtent)>> {
    let at_end = sample.len() < SAMPLE_SIZE;
    let text = sample.strip_prefix(BYTE_ORDER_MARK).unwrap_or(sample);
    let mut candidates = Vec::new();
    for &separator in separators {
        candidates.extend(find_header(text, at_end, separator, names)?);
    }
    let rank = |header: &Header| (header.row_count, Reverse(header.fields.len()));
    let Some(header) = candidates.into_iter().min_by_key(rank) else {
        if at_end && text.trim_ascii().is_empty() {
            return Ok(None);
        }
        let first_line = text.trim_ascii().split(|byte| b"\r\n".contains(byte)).next();
        bail!(
            "no header in its first {MAX_HEADER_ROW_COUNT} rows has the columns {}; it starts with \
             \"{}\". Check the names, --delimiter and --encoding",
            names.join(", "),
            format_excerpt(first_line.unwrap_or_default())
        );
    };
    let mut dialect = Dialect::new(header.separator, header.fields.len(), max_row_size);
    if header.is_quoted {
        dialect.quotings.retain(|&quoting| quoting != Quoting::Literal);
    }
    dialect.rank_quotings(&text[header.rows_start..], at_end);
    let size = sample.len() - text.len() + header.rows_start;
    let table = Table { dialect, header: header.fields, column_indexes: header.column_indexes };
    Ok(Some((table, HeaderExtent { row_count: header.row_count, size })))
}

struct Header {
    separator: u8,
    fields: Vec<Vec<u8>>,
    is_quoted: bool,
    column_indexes: Vec<usize>,
    row_count: u64,
    rows_start: usize,
}

fn find_header(
    text: &[u8],
    at_end: bool,
    separator: u8,
    names: &[String],
) -> Result<Option<Header>> {
    let mut start = 0;
    for row_count in 1..=MAX_HEADER_ROW_COUNT {
        let rest = &text[start..];
        let Some((line_end, _)) = LineSplitter.find_first_record(rest, at_end) else { break };
        let (quoting, end) = [Quoting::Doubled, Quoting::Backslash]
            .into_iter()
            .find_map(|quoting| Some((quoting, quoting.find_row_end(rest, separator).ok()?)))
            .unwrap_or((Quoting::Literal, line_end));
        let Some(next) = LineSplitter::skip_line_end(rest, end, at_end) else { break };
        start += next;

        let mut row = rest[..end].to_vec();
        let mut fields = Vec::new();
        let mut is_quoted = false;
        quoting.for_each_field(&rest[..end], separator, |field| {
            is_quoted |= field.closing_quote.is_some();
            let [start, end] = quoting.unquote_field(&mut row, field);
            fields.push(row[start..end].to_vec());
        })?;
        let columns: Vec<_> = fields.iter().map(|field| String::from_utf8_lossy(field)).collect();
        if let Some(column_indexes) = find_column_indexes(&columns, names)? {
            let rows_start = start;
            let header =
                Header { separator, fields, is_quoted, column_indexes, row_count, rows_start };
            return Ok(Some(header));
        }
    }
    Ok(None)
}
