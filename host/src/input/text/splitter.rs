//! Finds the boundaries of records in a buffer.

use super::search::for_each_position;
use memchr::{memchr2, memmem::Finder};

/// In both methods `data` starts with a record, and `at_end` means that no bytes follow it.
pub trait RecordSplitter: Send {
    /// Returns the end of the first record and the start of the second, if `data` determines them.
    fn find_first_record(&self, data: &[u8], at_end: bool) -> Option<(usize, usize)>;

    /// Adds the start and end of each complete record to `bounds`, which is empty. Returns the start
    /// of the next record.
    fn split_records(&self, data: &[u8], at_end: bool, bounds: &mut Vec<u32>) -> usize {
        let mut start = 0;
        while let Some((end, next)) = self.find_first_record(&data[start..], at_end) {
            bounds.extend_from_slice(&[start as u32, (start + end) as u32]);
            start += next;
            if start == data.len() {
                break;
            }
        }
        start
    }

    /// The number of bytes before an offset that determine whether a record starts there.
    fn look_behind_size(&self) -> usize {
        0
    }

    /// Returns the offset to read from, to find the first record at or after `start`.
    fn find_read_offset(&self, start: u64) -> u64 {
        start.saturating_sub(self.look_behind_size() as u64)
    }

    /// Whether the reader removes a UTF-8 byte order mark from a file's first record.
    fn removes_byte_order_mark(&self) -> bool {
        false
    }

    /// A likely cause of a record that is over the size limit, to append to the message.
    fn explain_long_record(&self) -> &'static str {
        ""
    }
}

/// Records end at LF, CRLF or CR.
pub struct LineSplitter;

impl LineSplitter {
    /// Returns the start of the line after the one that ends at `end`, if `data` determines it.
    pub fn skip_line_end(data: &[u8], end: usize, at_end: bool) -> Option<usize> {
        match data[end..] {
            [b'\r', b'\n', ..] => Some(end + 2),
            // A last CR may be the first half of a CRLF.
            [] | [b'\r'] => at_end.then_some(data.len()),
            _ => Some(end + 1),
        }
    }
}

impl RecordSplitter for LineSplitter {
    fn find_first_record(&self, data: &[u8], at_end: bool) -> Option<(usize, usize)> {
        let end = memchr2(b'\n', b'\r', data).unwrap_or(data.len());
        Self::skip_line_end(data, end, at_end).filter(|&next| next > 0).map(|next| (end, next))
    }

    fn split_records(&self, data: &[u8], at_end: bool, bounds: &mut Vec<u32>) -> usize {
        let data = if at_end { data } else { data.strip_suffix(b"\r").unwrap_or(data) };
        let mut start = 0;
        for_each_position(data, *b"\n\r", |end| {
            if end >= start {
                bounds.extend_from_slice(&[start as u32, end as u32]);
                start = end + if data[end..].starts_with(b"\r\n") { 2 } else { 1 };
            }
        });
        if at_end && start < data.len() {
            bounds.extend([start as u32, data.len() as u32]);
            return data.len();
        }
        start
    }

    fn look_behind_size(&self) -> usize {
        1
    }

    fn removes_byte_order_mark(&self) -> bool {
        true
    }
}

/// Records end at a sequence of bytes.
pub struct DelimiterSplitter(Finder<'static>);

impl DelimiterSplitter {
    pub fn new(delimiter: &[u8]) -> Self {
        Self(Finder::new(delimiter).into_owned())
    }
}

impl RecordSplitter for DelimiterSplitter {
    #[inline]
    fn find_first_record(&self, data: &[u8], at_end: bool) -> Option<(usize, usize)> {
        match self.0.find(data) {
            Some(end) => Some((end, end + self.0.needle().len())),
            None => (at_end && !data.is_empty()).then_some((data.len(), data.len())),
        }
    }

    fn look_behind_size(&self) -> usize {
        self.0.needle().len()
    }

    fn removes_byte_order_mark(&self) -> bool {
        true
    }
}
