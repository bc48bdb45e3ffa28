//! Text whose records end at a line end, or at `--delimiter`.

use crate::input::file::InputFile;
use crate::input::format::{ContentKind, InputFormat, OpenSplit, SplitInput};
use crate::input::text::{DelimiterSplitter, LineSplitter, open_records};
use crate::util::usage::bail_usage;
use anyhow::Result;

pub struct Lines;

impl InputFormat for Lines {
    fn name(&self) -> &'static str {
        "lines"
    }

    fn content_kind(&self) -> ContentKind {
        ContentKind::Text
    }

    fn check_delimiter(&self, delimiter: &[u8]) -> Result<()> {
        if delimiter.is_empty() {
            bail_usage!("--delimiter cannot be empty");
        }
        Ok(())
    }

    /// The matches of a delimiter that can overlap itself depend on where the search starts.
    fn is_splittable(&self, file: &InputFile) -> bool {
        let delimiter = file.settings.delimiter.as_deref().unwrap_or_default();
        !(1..delimiter.len()).any(|length| delimiter.ends_with(&delimiter[..length]))
    }

    fn open_split(&self, input: SplitInput<'_>) -> Result<OpenSplit> {
        Ok(match input.file.settings.delimiter.as_deref().map(DelimiterSplitter::new) {
            Some(splitter) => open_records(input, splitter, "record"),
            None => open_records(input, LineSplitter, "line"),
        })
    }
}
