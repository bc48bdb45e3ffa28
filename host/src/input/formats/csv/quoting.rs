//! The conventions for quoting a field, and a parser for each.

use memchr::{memchr, memchr2, memchr3};

pub const QUOTE: u8 = b'"';
const BACKSLASH: u8 = b'\\';

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quoting {
    /// RFC 4180: inside quotes, `""` is a quote.
    Doubled,
    /// Spark's default: inside quotes, `\"` is a quote and `\\` is a backslash.
    Backslash,
    /// Plain TSV: a quote is an ordinary character.
    Literal,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SyntaxError {
    #[error("a quote is not closed; close it, or quote the field and write the quote as \"\"")]
    UnclosedQuote,
    #[error("text follows a closing quote; write a quote inside a quoted field as \"\"")]
    TextAfterQuote,
    #[error("a line end is outside quotes")]
    UnquotedLineEnd,
}

/// A field's range in its row, including any quotes.
#[derive(Clone, Copy)]
pub struct RawField {
    pub start: usize,
    pub end: usize,
    /// The position of the closing quote of a quoted field. Only spaces follow it.
    pub closing_quote: Option<usize>,
    pub has_escapes: bool,
}

impl RawField {
    pub fn is_blank(&self, row: &[u8]) -> bool {
        let content = self.closing_quote.map_or(self.start..self.end, |end| self.start + 1..end);
        row[content].trim_ascii_start().is_empty()
    }
}

impl Quoting {
    /// Returns the position of the first line end outside quotes, or else the length of `data`.
    pub fn find_row_end(self, data: &[u8], separator: u8) -> Result<usize, SyntaxError> {
        let mut position = 0;
        while let Some(distance) = memchr3(QUOTE, b'\n', b'\r', &data[position..]) {
            position += distance;
            if data[position] != QUOTE {
                return Ok(position);
            }
            let starts_field = position == 0 || data[position - 1] == separator;
            position = match starts_field && self != Self::Literal {
                true => self.parse_quoted_field(data, position, separator)?.end,
                false => position + 1,
            };
        }
        Ok(data.len())
    }

    /// Calls `visit` with each field of `row`, which has no terminator.
    #[inline]
    pub fn for_each_field(
        self,
        row: &[u8],
        separator: u8,
        mut visit: impl FnMut(RawField),
    ) -> Result<(), SyntaxError> {
        let mut start = 0;
        loop {
            let field = if row.get(start) == Some(&QUOTE) && self != Self::Literal {
                self.parse_quoted_field(row, start, separator)?
            } else {
                let size = memchr3(separator, b'\n', b'\r', &row[start..]);
                let end = size.map_or(row.len(), |size| start + size);
                RawField { start, end, closing_quote: None, has_escapes: false }
            };
            visit(field);
            match row.get(field.end) {
                None => return Ok(()),
                Some(&byte) if byte == separator => start = field.end + 1,
                Some(_) => return Err(SyntaxError::UnquotedLineEnd),
            }
        }
    }

    /// Parses the field whose opening quote is at `start`.
    #[inline]
    fn parse_quoted_field(
        self,
        data: &[u8],
        start: usize,
        separator: u8,
    ) -> Result<RawField, SyntaxError> {
        let mut position = start + 1;
        let mut has_escapes = false;
        loop {
            let distance = match self {
                Self::Backslash => memchr2(QUOTE, BACKSLASH, &data[position..]),
                _ => memchr(QUOTE, &data[position..]),
            };
            position += distance.ok_or(SyntaxError::UnclosedQuote)?;
            if self.starts_with_escape(&data[position..]) {
                has_escapes = true;
                position += 2;
            } else if data[position] == QUOTE {
                break;
            } else {
                position += 1;
            }
        }
        let is_padding = |&&byte: &&u8| byte == b' ' && byte != separator;
        let end = position + 1 + data[position + 1..].iter().take_while(is_padding).count();
        match data.get(end) {
            Some(byte) if ![separator, b'\n', b'\r'].contains(byte) => {
                Err(SyntaxError::TextAfterQuote)
            }
            _ => Ok(RawField { start, end, closing_quote: Some(position), has_escapes }),
        }
    }

    /// Whether `bytes` start with a sequence of two bytes that stands for the second.
    #[inline]
    fn starts_with_escape(self, bytes: &[u8]) -> bool {
        matches!(
            (self, bytes),
            (Self::Doubled, [QUOTE, QUOTE, ..])
                | (Self::Backslash, [BACKSLASH, QUOTE | BACKSLASH, ..])
        )
    }

    /// Removes the quotes and escapes of `field` in place. Returns the start and end of its value.
    #[inline]
    pub fn unquote_field(self, row: &mut [u8], field: RawField) -> [usize; 2] {
        let Some(closing_quote) = field.closing_quote else { return [field.start, field.end] };
        let start = field.start + 1;
        let mut end = closing_quote;
        if field.has_escapes {
            let mut position = start;
            end = start;
            while position < closing_quote {
                position += usize::from(self.starts_with_escape(&row[position..closing_quote]));
                row[end] = row[position];
                position += 1;
                end += 1;
            }
        }
        // The spaces after the closing quote are part of the value.
        let padding = field.end - closing_quote - 1;
        if padding > 0 {
            row[end..end + padding].fill(b' ');
        }
        [start, end + padding]
    }
}
