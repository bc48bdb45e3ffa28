//! Records of one length, with nothing between them.

use crate::input::file::InputFile;
use crate::input::format::{ContentKind, InputFormat, OpenSplit, SplitInput};
use crate::input::text::{RecordSplitter, open_records};
use anyhow::{Context, Result};

pub struct FixedLength;

impl InputFormat for FixedLength {
    fn name(&self) -> &'static str {
        "fixed"
    }

    fn content_kind(&self) -> ContentKind {
        ContentKind::Raw
    }

    fn requires_record_length(&self) -> bool {
        true
    }

    fn is_splittable(&self, _: &InputFile) -> bool {
        true
    }

    fn open_split(&self, input: SplitInput<'_>) -> Result<OpenSplit> {
        let length = input.file.settings.format.record_length.context("no record length is set")?;
        Ok(open_records(input, FixedLengthSplitter { length }, "record"))
    }
}

struct FixedLengthSplitter {
    length: u32,
}

impl RecordSplitter for FixedLengthSplitter {
    fn find_first_record(&self, data: &[u8], _: bool) -> Option<(usize, usize)> {
        let length = self.length as usize;
        (data.len() >= length).then_some((length, length))
    }

    fn find_read_offset(&self, start: u64) -> u64 {
        start.next_multiple_of(self.length.into())
    }
}
