//! Each file is one record.

use crate::input::format::{ContentKind, InputFormat, OpenSplit, SplitInput};
use crate::input::text::{RecordSplitter, open_records};
use anyhow::Result;

pub struct WholeFile;

impl InputFormat for WholeFile {
    fn name(&self) -> &'static str {
        "whole"
    }

    fn content_kind(&self) -> ContentKind {
        ContentKind::Raw
    }

    fn open_split(&self, input: SplitInput<'_>) -> Result<OpenSplit> {
        Ok(open_records(input, WholeFileSplitter, "record"))
    }
}

struct WholeFileSplitter;

impl RecordSplitter for WholeFileSplitter {
    fn find_first_record(&self, data: &[u8], at_end: bool) -> Option<(usize, usize)> {
        at_end.then_some((data.len(), data.len()))
    }
}
