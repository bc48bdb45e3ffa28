//! One record of an input file.

use crate::data::Data;
use crate::emitter::Emitter;
use crate::error::Result;
use crate::scan::{self, Tokens};
use anyhow::anyhow;
use std::{borrow::Cow, cell::OnceCell, fmt::Display, ops::Deref, str::FromStr};

/// What the records of one batch share.
pub(crate) struct BatchContext<'a> {
    pub data: &'a [u8],
    pub label: &'a str,
    pub file: &'a str,
    pub file_name: &'a str,
    pub offset: u64,
    /// All of `data`, if it is UTF-8. One check of the batch is far cheaper than one per record.
    pub text: OnceCell<Option<&'a str>>,
}

/// A line without its terminator, another kind of record, or a field of one. It dereferences to its
/// bytes.
#[derive(Clone, Copy)]
pub struct Record<'a> {
    pub(crate) batch: &'a BatchContext<'a>,
    pub(crate) start: usize,
    pub(crate) end: usize,
}

impl<'a> Record<'a> {
    /// The bytes as they are in the file.
    #[inline]
    pub fn bytes(&self) -> &'a [u8] {
        &self.batch.data[self.start..self.end]
    }

    /// The record as text, or an error if it is not UTF-8.
    #[inline]
    pub fn text(&self) -> Result<&'a str> {
        let batch =
            self.batch.text.get_or_init(|| simdutf8::basic::from_utf8(self.batch.data).ok());
        match batch.and_then(|text| text.get(self.start..self.end)) {
            Some(text) => Ok(text),
            None => str::from_utf8(self.bytes()).map_err(|error| {
                let column = error.valid_up_to() + 1;
                anyhow!(
                    "byte {column} of the record is not UTF-8; name its encoding with --encoding"
                )
            }),
        }
    }

    /// The record as text, with U+FFFD for invalid UTF-8. Each replacement adds to the counter
    /// `replaced characters`.
    pub fn lossy_text<K: Data, V: Data>(&self, out: &mut Emitter<'_, K, V>) -> Cow<'a, str> {
        self.text().map(Cow::Borrowed).unwrap_or_else(|_| {
            let replaced = self.utf8_chunks().filter(|chunk| !chunk.invalid().is_empty());
            out.count("replaced characters", replaced.count() as i64);
            String::from_utf8_lossy(self.bytes())
        })
    }

    /// A line of JSON Lines as a `serde` type, which may borrow from it. `None` for a blank line.
    #[cfg(feature = "json")]
    pub fn json<T: serde::Deserialize<'a>>(&self) -> Result<Option<T>> {
        let text = Some(self.text()?).filter(|text| !text.trim_ascii().is_empty());
        let parsed = text.map(serde_json::from_str).transpose();
        parsed.map_err(|error| {
            anyhow!("{}", error.to_string().replace(" at line 1 column ", " at column "))
        })
    }

    /// The runs of bytes between ASCII whitespace, as Java's `StringTokenizer` splits them.
    #[inline]
    #[allow(
        clippy::redundant_closure,
        reason = "in wasm, a function with a target feature is not `Fn`"
    )]
    pub fn words(&self) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        self.tokenize::<false, _>(|bytes| scan::match_whitespace(bytes))
    }

    /// The fields between each `separator`, empty ones included. There is always at least one.
    #[inline]
    pub fn fields(&self, separator: u8) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        self.tokenize::<true, _>(move |bytes| scan::match_byte(bytes, separator))
    }

    #[inline(always)]
    fn tokenize<const KEEP_EMPTY: bool, F: Fn(&[u8; 16]) -> u16>(
        &self,
        find_separators: F,
    ) -> Tokens<'a, F, KEEP_EMPTY> {
        Tokens::new(&self.batch.data[self.start..], self.end - self.start, find_separators)
    }

    /// The label of the input that the record came from; see [`labelled_lines`](crate::labelled_lines).
    pub fn label(&self) -> &'a str {
        self.batch.label
    }

    /// The path of the record's file, starting as the user typed it.
    pub fn path(&self) -> &'a str {
        self.batch.file
    }

    /// The last component of [`path`](Self::path).
    pub fn file_name(&self) -> &'a str {
        self.batch.file_name
    }

    /// Where the record starts in its file, in bytes: the key that Hadoop gives a mapper.
    pub fn offset(&self) -> u64 {
        self.batch.offset + self.start as u64
    }
}

impl Deref for Record<'_> {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        self.bytes()
    }
}

/// Parses a word or a field, such as a number. The error shows the text.
#[inline]
pub fn parse<T: FromStr<Err: Display>>(bytes: &[u8]) -> Result<T> {
    let to_error =
        |cause: &dyn Display| anyhow!("cannot read \"{}\": {cause}", bytes.escape_ascii());
    let text = str::from_utf8(bytes).map_err(|error| to_error(&error))?;
    text.parse().map_err(|error| to_error(&error))
}
