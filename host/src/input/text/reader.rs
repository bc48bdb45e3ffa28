//! Reads a stream as batches of whole records, wherever its buffers and its range end.

use super::splitter::RecordSplitter;
use crate::codec::Stream;
use crate::input::source::{ReadOptions, RecordSource};
use crate::record::Records;
use crate::util::limit_error::ensure_limit;
use crate::util::text::{MIB, Size};
use anyhow::{Result, ensure};
use std::{collections::VecDeque, io::Read, ops::Range};

pub const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";
/// How many bytes to read past the end of the range at first, to complete its last record.
const OVERRUN_SIZE: u64 = 1024;
/// A buffer that outgrows this size is allocated once for the longest permitted record. Its unused
/// pages cost no memory, whereas each reallocation would hold two copies.
const MAX_REALLOCATED_SIZE: usize = 8 * MIB;

/// Reads the records that start in a range.
pub struct TextReader<S> {
    stream: Stream<'static>,
    is_stream_exhausted: bool,
    /// Bytes that were read from `stream` and are not yet part of a batch.
    pending: VecDeque<u8>,
    /// The offset of `pending`. A record starts there, unless `is_in_foreign_record`.
    offset: u64,
    /// `offset` is inside a record that belongs to the previous range.
    is_in_foreign_record: bool,
    end_offset: u64,
    splitter: S,
    options: ReadOptions,
}

impl<S: RecordSplitter> TextReader<S> {
    /// `stream` starts at `offset`. See [`RecordSplitter::find_read_offset`].
    pub fn new(
        stream: Stream<'static>,
        offset: u64,
        splitter: S,
        range: Range<u64>,
        options: ReadOptions,
    ) -> Self {
        Self {
            stream,
            is_stream_exhausted: false,
            pending: VecDeque::new(),
            offset,
            is_in_foreign_record: offset < range.start,
            end_offset: range.end,
            splitter,
            options,
        }
    }

    fn is_at_end(&self) -> bool {
        self.is_stream_exhausted && self.pending.is_empty()
    }

    /// Replaces what follows the first `filled_size` bytes of `data` with up to `size` new bytes.
    fn read_bytes(
        &mut self,
        data: &mut Vec<u8>,
        mut filled_size: usize,
        size: usize,
    ) -> Result<()> {
        data.resize(filled_size + size, 0);
        while filled_size < data.len() && !self.is_at_end() {
            let buffer = &mut data[filled_size..];
            if self.pending.is_empty() {
                let read_size = self.stream.read(buffer)?;
                self.is_stream_exhausted = read_size == 0;
                filled_size += read_size;
            } else {
                filled_size += self.pending.read(buffer)?;
            }
        }
        data.truncate(filled_size);
        if self.pending.is_empty() {
            self.pending.shrink_to(self.options.batch_size);
        }
        Ok(())
    }

    /// Reads about one batch, or one longer record. Returns the start of the next record.
    fn read_and_split(&mut self, records: &mut Records, end_offset: u64) -> Result<usize> {
        let Records { data, bounds, .. } = records;
        let look_behind_size = self.splitter.look_behind_size();
        let remaining_size = (end_offset - self.offset).saturating_add(OVERRUN_SIZE);
        let read_size = remaining_size.min(self.options.batch_size as u64) as usize;
        let read_size = read_size.max(look_behind_size + 1);
        self.read_bytes(data, 0, read_size)?;
        let next = self.splitter.split_records(data, self.is_at_end(), bounds);
        if !bounds.is_empty() || self.is_in_foreign_record {
            return Ok(next);
        }

        // The longest record, its terminator, and a byte that shows whether a CR is part of a CRLF.
        let max_size = self.options.max_record_size + look_behind_size + 2;
        while !self.is_at_end() && data.len() < max_size {
            // Geometric growth keeps the repeated search linear.
            let growth = (data.len() / 4).max(read_size).min(max_size - data.len());
            if data.len() + growth > MAX_REALLOCATED_SIZE {
                data.reserve_exact(max_size - data.len());
            }
            self.read_bytes(data, data.len(), growth)?;
            // The bounds of the short records after it could be several times the size of the data.
            if let Some((end, next)) = self.splitter.find_first_record(data, self.is_at_end()) {
                bounds.extend([0, end as u32]);
                return Ok(next);
            }
        }
        Ok(0)
    }

    /// Leaves in `records` those that start in the range and before `end_offset`, and moves the bytes
    /// after them to `pending`. `next` is the start of the first incomplete record.
    fn retain_owned_records(
        &mut self,
        Records { data, bounds, offset, .. }: &mut Records,
        mut next: usize,
        end_offset: u64,
    ) -> Result<()> {
        *offset = self.offset;
        // The last bytes may be the start of a terminator.
        let undecided_size = if self.is_at_end() { 0 } else { self.splitter.look_behind_size() };
        let searched_size = data.len().saturating_sub(undecided_size);
        if self.is_in_foreign_record && bounds.is_empty() {
            next = searched_size;
        } else if std::mem::take(&mut self.is_in_foreign_record) {
            bounds.drain(..2);
        } else if bounds.is_empty() {
            self.check_record_size(0, searched_size)?;
            ensure!(
                data.is_empty(),
                "it ends with {} bytes that are not a whole record; is it truncated?",
                data.len()
            );
        } else if self.offset == 0 && self.splitter.removes_byte_order_mark() {
            remove_byte_order_mark(data, bounds);
        }

        let is_owned = |&[start, _]: &[u32; 2]| self.offset + u64::from(start) < end_offset;
        let owned_count = bounds.as_chunks().0.partition_point(is_owned);
        next = bounds.get(2 * owned_count).map_or(next, |&start| start as usize);
        bounds.truncate(2 * owned_count);
        if data.len() > self.options.max_record_size {
            for &[start, end] in bounds.as_chunks().0 {
                self.check_record_size(start, (end - start) as usize)?;
            }
        }

        self.offset += next as u64;
        self.pending.extend(&data[next..]);
        self.pending.rotate_right(data.len() - next);
        data.truncate(bounds.last().map_or(0, |&end| end as usize));
        Ok(())
    }

    fn check_record_size(&self, start: u32, size: usize) -> Result<()> {
        ensure_limit!(
            size <= self.options.max_record_size,
            "--max-record-size",
            "the record at byte {} is over {}{}",
            self.offset + u64::from(start),
            Size::of(self.options.max_record_size),
            self.splitter.explain_long_record()
        );
        Ok(())
    }
}

impl<S: RecordSplitter> RecordSource for TextReader<S> {
    fn read_records(&mut self, records: &mut Records, end_offset: u64) -> Result<usize> {
        let end_offset = end_offset.min(self.end_offset);
        while records.bounds.is_empty() && self.offset < end_offset && !self.is_at_end() {
            let next = self.read_and_split(records, end_offset)?;
            self.retain_owned_records(records, next, end_offset)?;
        }
        Ok(records.bounds.len() / 2)
    }

    fn is_exhausted(&self) -> bool {
        self.is_at_end() || self.offset >= self.end_offset
    }
}

/// Moves the first record over the mark, so that its offset is 0 and the other offsets are unchanged.
fn remove_byte_order_mark(data: &mut [u8], bounds: &mut Vec<u32>) {
    if data == BYTE_ORDER_MARK {
        bounds.clear();
    } else if let [0, end @ (3..), ..] = &mut bounds[..]
        && data.starts_with(BYTE_ORDER_MARK)
    {
        data[..*end as usize].rotate_left(BYTE_ORDER_MARK.len());
        *end -= BYTE_ORDER_MARK.len() as u32;
    }
}
