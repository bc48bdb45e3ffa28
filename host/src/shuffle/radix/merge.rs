//! An external merge sort, for a large bucket that splitters cannot divide.

use super::sort::Sorter;
use crate::record::frame::{self, Frame};
use crate::storage::{SpillManager, SpillableBuffer};
use crate::util::text::MIB;
use anyhow::Result;
use std::cmp::Ordering;
use std::collections::{BinaryHeap, binary_heap::PeekMut};

/// How many blocks fit in the memory of a merge, unless their pairs are larger than a block.
const BLOCKS_PER_MERGE: usize = 16;
const MAX_BLOCK_SIZE: usize = MIB;

/// Frames in key order.
#[derive(Default)]
pub struct SortedRun {
    /// Each has one segment of at least one frame.
    pub blocks: Vec<SpillableBuffer>,
    /// How many of the pairs are on disk.
    pub spilled_count: u64,
}

#[derive(Clone, Copy)]
pub struct MergeSort<'a> {
    /// How many bytes of frames one thread may hold.
    pub memory_limit: usize,
    pub spill_manager: &'a SpillManager,
    pub check_cancelled: &'a (dyn Fn() -> Result<()> + Sync),
}

impl MergeSort<'_> {
    /// Sorts the segments at `segment_index` of `stored_buffers`, as many at a time as fit in memory, and
    /// releases them. Input that is already sorted, such as one hot key, becomes a single run.
    pub fn create_runs(
        self,
        stored_buffers: &[SpillableBuffer],
        segment_index: usize,
    ) -> Result<Vec<SortedRun>> {
        let mut runs = Vec::new();
        let mut writer = SortedRunWriter::new(self);
        let mut sorter = Sorter::default();
        let mut frames = Vec::new();
        let mut last_key = Vec::new();
        let mut stored_buffers = stored_buffers.iter().peekable();
        while stored_buffers.peek().is_some() {
            frames.clear();
            // The next segment may be as large as the other half.
            while let Some(stored) =
                stored_buffers.next_if(|_| frames.len() <= self.memory_limit / 2)
            {
                (self.check_cancelled)()?;
                stored.read(segment_index, &mut frames)?;
                stored.release(segment_index);
            }
            sorter.sort(&frames, frame::iterate(&frames), 0);
            let Some([first, last]) = sorter.get_first_and_last_keys(&frames) else { continue };
            if first < &last_key[..] {
                runs.push(writer.finish_run()?);
            }
            last.clone_into(&mut last_key);
            for prefix in &sorter.prefixes {
                writer.write(&frames, Frame::read(&frames, prefix.offset()))?;
            }
        }
        runs.push(writer.finish_run()?);
        Ok(runs)
    }

    /// Returns how many of `runs` can be merged at a time, with one block of each in memory.
    pub fn get_fan_in(self, runs: &[SortedRun]) -> usize {
        let largest_block = runs.iter().flat_map(|run| &run.blocks).map(SpillableBuffer::len).max();
        (self.memory_limit / largest_block.unwrap_or(1) as usize).max(2)
    }

    /// Merges `runs` into one. Of equal keys, those of an earlier run come first.
    pub fn merge_runs(self, runs: Vec<SortedRun>) -> Result<SortedRun> {
        let mut cursors = BinaryHeap::new();
        for (run_index, run) in runs.into_iter().enumerate() {
            let blocks = run.blocks.into_iter();
            let mut cursor =
                Cursor { run_index, blocks, block: Vec::new(), frame: Frame::default() };
            if cursor.advance()? {
                cursors.push(cursor);
            }
        }
        let mut writer = SortedRunWriter::new(self);
        while let Some(mut cursor) = cursors.peek_mut() {
            writer.write(&cursor.block, cursor.frame)?;
            if !cursor.advance()? {
                PeekMut::pop(cursor);
            }
        }
        writer.finish_run()
    }
}

struct SortedRunWriter<'a> {
    sort: MergeSort<'a>,
    run: SortedRun,
    block: Vec<u8>,
    block_pair_count: u64,
}

impl<'a> SortedRunWriter<'a> {
    fn new(sort: MergeSort<'a>) -> Self {
        Self { sort, run: SortedRun::default(), block: Vec::new(), block_pair_count: 0 }
    }

    fn write(&mut self, data: &[u8], frame: Frame) -> Result<()> {
        frame::write(&mut self.block, &data[frame.key()], &data[frame.value()]);
        self.block_pair_count += 1;
        let block_size = (self.sort.memory_limit / BLOCKS_PER_MERGE).min(MAX_BLOCK_SIZE);
        if self.block.len() >= block_size { self.flush_block() } else { Ok(()) }
    }

    /// The next pair starts a new run.
    fn finish_run(&mut self) -> Result<SortedRun> {
        if !self.block.is_empty() {
            self.flush_block()?;
        }
        Ok(std::mem::take(&mut self.run))
    }

    fn flush_block(&mut self) -> Result<()> {
        (self.sort.check_cancelled)()?;
        let stored = self.sort.spill_manager.store(&[&self.block])?;
        self.run.spilled_count += if stored.is_on_disk() { self.block_pair_count } else { 0 };
        self.run.blocks.push(stored);
        self.block.clear();
        self.block_pair_count = 0;
        Ok(())
    }
}

/// The current pair of a run that is being merged.
struct Cursor {
    run_index: usize,
    blocks: std::vec::IntoIter<SpillableBuffer>,
    block: Vec<u8>,
    frame: Frame,
}

impl Cursor {
    /// Returns false at the end of the run.
    fn advance(&mut self) -> Result<bool> {
        let mut offset = self.frame.end;
        if offset == self.block.len() {
            let Some(stored) = self.blocks.next() else { return Ok(false) };
            self.block.clear();
            stored.read(0, &mut self.block)?;
            offset = 0;
        }
        self.frame = Frame::read(&self.block, offset);
        Ok(true)
    }

    fn sort_key(&self) -> (&[u8], usize) {
        (&self.block[self.frame.key()], self.run_index)
    }
}

/// Reversed, because [`BinaryHeap`] is a max-heap.
impl Ord for Cursor {
    fn cmp(&self, other: &Self) -> Ordering {
        other.sort_key().cmp(&self.sort_key())
    }
}

impl PartialOrd for Cursor {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Cursor {
    fn eq(&self, other: &Self) -> bool {
        self.sort_key() == other.sort_key()
    }
}

impl Eq for Cursor {}
