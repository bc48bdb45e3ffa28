//! The pairs that one stage passes to the next, locally or on a cluster.

use crate::record::{Records, frame};
use crate::storage::{Address, Location, SpillManager, SpillableBuffer, Stores};
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use std::{io::Read, ops::Range};

/// One stream of frames, stored in extents that each start at a frame. Where extents end depends
/// on scheduling. Splits are ranges of stream offsets, which do not.
#[derive(Default)]
pub struct StageOutput {
    extents: Vec<Extent>,
}

struct Extent {
    range: Range<u64>,
    storage: ExtentStorage,
}

enum ExtentStorage {
    /// In this process's memory or spill files.
    Local(SpillableBuffer),
    /// In a file that a cluster task wrote.
    File(Location),
}

/// The files that hold a range of a [`StageOutput`], each with its range in the stream.
#[derive(Serialize, Deserialize)]
pub struct StageOutputDescriptor(Vec<(Range<u64>, Address)>);

impl StageOutput {
    /// The offset of the end of the stream.
    pub fn size(&self) -> u64 {
        self.extents.last().map_or(0, |extent| extent.range.end)
    }

    pub fn push_buffer(&mut self, stored: SpillableBuffer) {
        self.push(stored.len(), ExtentStorage::Local(stored));
    }

    pub fn push_file(&mut self, location: Location, size: u64) {
        self.push(size, ExtentStorage::File(location));
    }

    fn push(&mut self, size: u64, storage: ExtentStorage) {
        self.extents.push(Extent { range: self.size()..self.size() + size, storage });
    }

    pub fn files(&self) -> impl Iterator<Item = &Location> {
        self.extents.iter().filter_map(Extent::file)
    }

    /// Describes the files that overlap `range`, for a cluster task.
    pub fn describe(&self, range: Range<u64>) -> StageOutputDescriptor {
        let describe = |extent: &Extent| Some((extent.range.clone(), extent.file()?.address()));
        StageOutputDescriptor(self.find_extents(range).filter_map(describe).collect())
    }

    /// Copies the described files into `spill_manager`, because several splits may read each.
    pub fn load(
        descriptor: StageOutputDescriptor,
        stores: &Stores,
        spill_manager: &SpillManager,
    ) -> Result<Self> {
        let load_extent = |(range, address)| {
            let storage = ExtentStorage::File(stores.resolve_address(&address)?);
            let stored = storage.visit(|bytes| spill_manager.store(&[bytes]))?;
            Ok(Extent { range, storage: ExtentStorage::Local(stored) })
        };
        Ok(Self { extents: descriptor.0.into_iter().map(load_extent).collect::<Result<_>>()? })
    }

    /// Passes the bytes of each extent to `visit`, in order.
    pub fn for_each_extent(&self, mut visit: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        self.extents.iter().try_for_each(|extent| extent.storage.visit(&mut visit))
    }

    /// Passes the pairs that start in `range` to `consume`, in batches of about `batch_size` bytes.
    pub(super) fn read(
        &self,
        range: Range<u64>,
        batch_size: usize,
        mut consume: impl FnMut(&mut Records) -> Result<()>,
    ) -> Result<()> {
        let mut batch = Records::default();
        self.find_extents(range.clone()).try_for_each(|extent| {
            extent.storage.visit(|bytes| {
                let mut frames = frame::iterate(bytes)
                    .filter(|(start, _)| range.contains(&(extent.range.start + *start as u64)))
                    .peekable();
                while let Some(&(start, _)) = frames.peek() {
                    batch.bounds.clear();
                    let mut end = start;
                    while let Some((_, frame)) = frames.next_if(|_| end - start < batch_size) {
                        let bounds =
                            [frame.key_start, frame.value_start, frame.value_start, frame.end];
                        batch.bounds.extend(bounds.map(|bound| (bound - start) as u32));
                        end = frame.end;
                    }
                    batch.data.clear();
                    batch.data.extend_from_slice(&bytes[start..end]);
                    consume(&mut batch)?;
                }
                Ok(())
            })
        })
    }

    fn find_extents(&self, range: Range<u64>) -> impl Iterator<Item = &Extent> {
        let first = self.extents.partition_point(|extent| extent.range.end <= range.start);
        self.extents[first..].iter().take_while(move |extent| extent.range.start < range.end)
    }
}

impl Extent {
    fn file(&self) -> Option<&Location> {
        match &self.storage {
            ExtentStorage::File(location) => Some(location),
            ExtentStorage::Local(_) => None,
        }
    }
}

impl ExtentStorage {
    fn visit<T>(&self, visit: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
        match self {
            Self::Local(stored) => stored.visit(0, visit)?,
            Self::File(location) => {
                let unreadable = || format!("cannot read {location}, which an earlier stage wrote");
                let status = location.stat()?.with_context(unreadable)?;
                let mut bytes = Vec::new();
                location
                    .read(&status, 0..status.len)
                    .read_to_end(&mut bytes)
                    .with_context(unreadable)?;
                visit(&bytes)
            }
        }
    }
}
