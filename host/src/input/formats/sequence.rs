//! Hadoop's SequenceFile. Numbers reach the job as decimal text, and bytes unchanged.

use crate::codec::{Stream, Writable, sequence};
use crate::input::format::{ContentKind, InputFormat, OpenSplit, SplitInput};
use crate::input::{settings::RecordShape, source::RecordSource};
use crate::record::{Records, Value};
use anyhow::{Result, bail};
use std::io::BufReader;

const BUFFER_SIZE: usize = 64 << 10;

pub struct SequenceFile;

impl InputFormat for SequenceFile {
    fn name(&self) -> &'static str {
        "sequence"
    }

    fn content_kind(&self) -> ContentKind {
        ContentKind::Container
    }

    fn matches_header(&self, header: &[u8]) -> bool {
        header.starts_with(sequence::MAGIC)
    }

    fn open_split(&self, mut input: SplitInput<'_>) -> Result<OpenSplit> {
        let field_count = match &input.file.settings.shape {
            RecordShape::Columns(_) => bail!("it is a SequenceFile, which has no named columns"),
            shape => shape.field_count(),
        };
        let stream = BufReader::with_capacity(BUFFER_SIZE, input.take_stream(0));
        let reader = SequenceFileReader {
            pairs: sequence::Reader::new(stream, input.options.max_record_size)?,
            field_count,
            batch_size: input.options.batch_size,
            offset: 0,
            end_offset: input.range.end,
            is_at_end: false,
        };
        Ok(OpenSplit::new(reader, "record"))
    }
}

struct SequenceFileReader {
    pairs: sequence::Reader<BufReader<Stream<'static>>>,
    /// With 1, a record is the key, a tab and the value.
    field_count: usize,
    batch_size: usize,
    offset: u64,
    end_offset: u64,
    is_at_end: bool,
}

impl RecordSource for SequenceFileReader {
    fn read_records(&mut self, records: &mut Records, end_offset: u64) -> Result<usize> {
        let Records { data, bounds, offset, .. } = records;
        let types = [self.pairs.header.key, self.pairs.header.value];
        data.clear();
        *offset = self.offset;
        while data.len() < self.batch_size && self.offset < end_offset.min(self.end_offset) {
            let Some(pair) = self.pairs.next()? else {
                self.is_at_end = true;
                break;
            };
            let mut fields = [[0; 2]; 2];
            for (index, (writable, bytes)) in types.iter().zip(pair).enumerate() {
                if index == 1 && !types.contains(&Writable::Null) {
                    data.push(b'\t');
                }
                let start = data.len() as u32;
                match writable.read(bytes)? {
                    Some(Value::Binary(bytes)) => data.extend_from_slice(bytes),
                    Some(value) => value.write_text(data),
                    None => {}
                }
                fields[index] = [start, data.len() as u32];
            }
            data.push(b'\n');
            match self.field_count {
                1 => bounds.extend([fields[0][0], fields[1][1]]),
                _ => bounds.extend(fields.as_flattened()),
            }
            self.offset = *offset + data.len() as u64;
        }
        Ok(bounds.len() / 2 / self.field_count)
    }

    fn is_exhausted(&self) -> bool {
        self.is_at_end || self.offset >= self.end_offset
    }
}
