//! Selects the quoting of a file, and finds the ends of its rows.
//!
//! A sample from the start of the file ranks the quoting conventions. Each row is then read with the
//! first convention that fits it, so the result depends only on the file and not on the batch size.

use super::quoting::{QUOTE, Quoting, SyntaxError};
use crate::input::text::{BYTE_ORDER_MARK, LineSplitter, RecordSplitter};
use memchr::{memchr, memchr_iter, memchr2, memmem, memrchr2};

/// Programs that write these separators always quote, so an irregular quote is an error.
const ALWAYS_QUOTED_SEPARATORS: &[u8] = b",;";

#[derive(Clone)]
pub struct Dialect {
    pub separator: u8,
    /// The number of fields in the header.
    pub column_count: usize,
    /// In order of preference.
    pub quotings: Vec<Quoting>,
    max_row_size: usize,
}

impl Dialect {
    /// The dialect of a file without evidence against RFC 4180.
    pub fn new(separator: u8, column_count: usize, max_row_size: usize) -> Self {
        let mut quotings = vec![Quoting::Doubled, Quoting::Backslash];
        if !ALWAYS_QUOTED_SEPARATORS.contains(&separator) {
            quotings.push(Quoting::Literal);
        }
        Self { separator, column_count, quotings, max_row_size }
    }

    /// Orders the quotings by the number of rows of `sample` that they do not fit.
    pub fn rank_quotings(&mut self, sample: &[u8], at_end: bool) {
        let has_escaped_quote = memmem::find(sample, b"\\\"").is_some();
        if !has_escaped_quote && !self.quotings.contains(&Quoting::Literal) {
            return;
        }
        let doubled_count = self.count_invalid_rows(Quoting::Doubled, sample, at_end);
        let count_errors = |&quoting| match quoting {
            Quoting::Doubled => (doubled_count, quoting),
            Quoting::Backslash if !has_escaped_quote => (doubled_count, quoting),
            _ => (self.count_invalid_rows(quoting, sample, at_end), quoting),
        };
        let mut ranking: Vec<_> = self.quotings.iter().map(count_errors).collect();
        ranking.sort_by_key(|&(error_count, _)| error_count);
        // A quoted separator or line end proves that the file has quoting.
        let min_error_count = ranking[0].0;
        ranking.retain(|&(count, quoting)| quoting != Quoting::Literal || count == min_error_count);
        self.quotings = ranking.into_iter().map(|(_, quoting)| quoting).collect();
    }

    fn count_invalid_rows(&self, quoting: Quoting, mut sample: &[u8], at_end: bool) -> usize {
        let mut count = 0;
        // A line without a quote is the same under every quoting.
        while let Some(quote) = memchr(QUOTE, sample) {
            sample = &sample[memrchr2(b'\n', b'\r', &sample[..quote]).map_or(0, |end| end + 1)..];
            let Some((line_end, _)) = LineSplitter.find_first_record(sample, at_end) else { break };
            let end = match quoting.find_row_end(sample, self.separator) {
                Ok(end) if end == sample.len() && !at_end => break,
                // The quote may close after the sample.
                Err(SyntaxError::UnclosedQuote) if !at_end => break,
                Ok(end) if self.is_valid_row(quoting, &sample[..end]) => end,
                _ => {
                    count += 1;
                    line_end
                }
            };
            sample = sample.get(end + 1..).unwrap_or_default();
        }
        count
    }

    /// Whether `row` is blank, or has the header's number of fields and then only blank ones.
    pub fn is_valid_row(&self, quoting: Quoting, row: &[u8]) -> bool {
        let mut field_count = 0;
        let mut last_nonblank = None;
        let result = quoting.for_each_field(row, self.separator, |field| {
            if !field.is_blank(row) {
                last_nonblank = Some(field_count);
            }
            field_count += 1;
        });
        let is_in_columns = |index| index < self.column_count && self.column_count <= field_count;
        result.is_ok() && last_nonblank.is_none_or(is_in_columns) && !self.spans_literal_rows(row)
    }

    /// Whether `row` has several lines that are each a complete row without quoting. Its quotes are
    /// then unrelated characters, as in `"rush` on one line and `5"` on a later one.
    fn spans_literal_rows(&self, row: &[u8]) -> bool {
        let is_complete =
            |line: &[u8]| memchr_iter(self.separator, line).count() + 1 == self.column_count;
        let mut lines = row.split(|byte| b"\r\n".contains(byte)).filter(|line| !line.is_empty());
        self.column_count > 1
            && self.quotings.contains(&Quoting::Literal)
            && memchr2(b'\n', b'\r', row).is_some()
            && lines.all(is_complete)
    }

    /// Returns the end of the row at the start of `data`, whose first line ends at `line_end`.
    /// Returns `None` if more data is needed, or if the row is over the size limit.
    fn find_row_end(&self, data: &[u8], line_end: usize, at_end: bool) -> Option<usize> {
        let start = if data.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
        // A fixed limit on the search makes its result independent of the size of `data`.
        let is_truncated = data.len() > self.max_row_size;
        let window = &data[start..data.len().min(self.max_row_size + 1).max(start)];
        // An invalid row is returned too, and fails when its fields are extracted.
        let mut invalid_end = None;
        let mut is_over_limit = false;
        for &quoting in &self.quotings {
            let result = quoting.find_row_end(window, self.separator);
            let reaches_window_end =
                result == Ok(window.len()) || result == Err(SyntaxError::UnclosedQuote);
            match result {
                _ if reaches_window_end && is_truncated => is_over_limit = true,
                _ if reaches_window_end && !at_end => return None,
                Ok(size) if start + size == line_end => return Some(line_end),
                Ok(size) if self.is_valid_row(quoting, &window[..size]) => {
                    return Some(start + size);
                }
                Ok(size) => invalid_end = invalid_end.or(Some(start + size)),
                Err(_) => {}
            }
        }
        (!is_over_limit).then(|| invalid_end.unwrap_or(line_end))
    }
}

impl RecordSplitter for Dialect {
    fn find_first_record(&self, data: &[u8], at_end: bool) -> Option<(usize, usize)> {
        let (line_end, _) = LineSplitter.find_first_record(data, at_end)?;
        let end = self.find_row_end(data, line_end, at_end)?;
        Some((end, LineSplitter::skip_line_end(data, end, at_end)?))
    }

    /// Splits `data` into lines, and then joins those whose ends are inside quotes.
    fn split_records(&self, data: &[u8], at_end: bool, bounds: &mut Vec<u32>) -> usize {
        let mut next = LineSplitter.split_records(data, at_end, bounds);
        let Some(mut next_quote) = memchr(QUOTE, data) else { return next };
        let lines = bounds.as_chunks_mut().0;
        let mut row_count = 0;
        let mut line_index = 0;
        while let Some(&[start, line_end]) = lines.get(line_index) {
            if next_quote < line_end as usize {
                let size = (line_end - start) as usize;
                let row_end = self.find_row_end(&data[start as usize..], size, at_end);
                let extra_line_count = row_end.and_then(|size| {
                    lines[line_index..].iter().position(|line| line[1] >= start + size as u32)
                });
                let Some(extra_line_count) = extra_line_count else {
                    next = start as usize;
                    break;
                };
                line_index += extra_line_count;
                let end = lines[line_index][1] as usize;
                next_quote = memchr(QUOTE, &data[end..]).map_or(usize::MAX, |it| end + it);
            }
            lines[row_count] = [start, lines[line_index][1]];
            row_count += 1;
            line_index += 1;
        }
        bounds.truncate(2 * row_count);
        next
    }

    fn look_behind_size(&self) -> usize {
        1
    }

    fn explain_long_record(&self) -> &'static str {
        ", or has a quote that is not closed"
    }
}
