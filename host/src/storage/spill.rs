//! Stores a job's intermediate data: in memory while the budget lasts, then on disk.
//!
//! Spill files are unlinked, so they are freed however the process exits. A spillable buffer on disk is:
//!
//! ```text
//! | segment 0 | segment 1 | .. | for each segment: its start, its length and its checksum, u32 each |
//! ```

use crate::util::budget::{Budget, Reservation};
use crate::util::limit_error::reserve_spill_space;
use crate::util::platform;
use crate::util::text::KIB;
use anyhow::{Context, Result, ensure};
use parking_lot::{Mutex, RwLock};
use std::io::{BufWriter, Seek, SeekFrom, Write};
use std::sync::Arc;
use std::{fs::File, path::Path};

type IndexEntry = [u32; 3];

/// Its disk space is freed once it and all its spillable buffers are dropped.
pub struct SpillManager {
    memory: Budget,
    disk: Budget,
    directory: Arc<Path>,
    /// One file for each thread, since file systems lock a file to write it.
    files: Vec<Mutex<Option<Arc<SpillFile>>>>,
}

struct SpillFile {
    file: File,
    space: Mutex<Reservation>,
}

impl SpillManager {
    pub fn new(memory: Budget, disk: Budget, directory: &Path, thread_count: usize) -> Self {
        Self {
            memory,
            disk,
            directory: directory.into(),
            files: (0..thread_count).map(|_| Mutex::default()).collect(),
        }
    }

    /// Stores `segments`, whose total size must be under 4 GiB.
    pub fn store(&self, segments: &[&[u8]]) -> Result<SpillableBuffer> {
        let mut offsets = vec![0];
        segments
            .iter()
            .for_each(|segment| offsets.push(offsets[offsets.len() - 1] + segment.len() as u32));
        let len = offsets[segments.len()] as usize;
        let mut reservation = self.memory.new_reservation();
        let storage = if reservation.try_grow(len + size_of_val(&offsets[..])) {
            let contents = MemoryBuffer {
                bytes: segments.concat(),
                released_size: 0,
                _reservation: reservation,
            };
            BufferStorage::Memory { contents: RwLock::new(Some(contents)), offsets }
        } else {
            self.spill(segments, &offsets)
                .with_context(|| describe_failure("write", &self.directory))?
        };
        Ok(SpillableBuffer { storage, len })
    }

    fn spill(&self, segments: &[&[u8]], offsets: &[u32]) -> Result<BufferStorage> {
        let thread = rayon::current_thread_index().unwrap_or(0);
        let mut slot = self.files[thread % self.files.len()].lock();
        let spill = match &mut *slot {
            Some(open) => open,
            None => {
                let file = tempfile::tempfile_in(&self.directory)?;
                let space = self.disk.new_reservation();
                slot.insert(Arc::new(SpillFile { file, space: Mutex::new(space) }))
            }
        };
        reserve_spill_space(&mut spill.space.lock(), offsets[segments.len()] as usize)?;
        platform::check_free_space(&spill.file)?;
        let start = (&spill.file).seek(SeekFrom::End(0))?;
        let mut writer = BufWriter::with_capacity(256 * KIB, &spill.file);
        let mut index = Vec::<IndexEntry>::with_capacity(segments.len());
        for (segment_index, (segment, &start)) in segments.iter().zip(offsets).enumerate() {
            index.push([start, segment.len() as u32, compute_checksum(segment_index, segment)]);
            writer.write_all(segment)?;
        }
        writer.write_all(bytemuck::cast_slice(&index))?;
        writer.flush()?;
        Ok(BufferStorage::Disk { spill: spill.clone(), start, directory: self.directory.clone() })
    }
}

/// It is nonzero for an empty segment, so that a zeroed index is detected.
fn compute_checksum(segment_index: usize, segment: &[u8]) -> u32 {
    crc32fast::hash(segment) ^ !(segment_index as u32)
}

fn describe_failure(verb: &str, directory: &Path) -> String {
    format!(
        "cannot {verb} a spill file in {} (--spill-dir sets the directory)",
        directory.display()
    )
}

enum BufferStorage {
    Memory { contents: RwLock<Option<MemoryBuffer>>, offsets: Vec<u32> },
    Disk { spill: Arc<SpillFile>, start: u64, directory: Arc<Path> },
}

struct MemoryBuffer {
    bytes: Vec<u8>,
    /// The total size of the released segments.
    released_size: usize,
    _reservation: Reservation,
}

/// An immutable sequence of byte segments, in memory or in a spill file.
pub struct SpillableBuffer {
    storage: BufferStorage,
    len: usize,
}

impl SpillableBuffer {
    /// The total size of its segments in bytes.
    pub fn len(&self) -> u64 {
        self.len as u64
    }

    pub fn is_on_disk(&self) -> bool {
        matches!(self.storage, BufferStorage::Disk { .. })
    }

    /// Appends the segment at `segment_index` to `buffer`.
    pub fn read(&self, segment_index: usize, buffer: &mut Vec<u8>) -> Result<()> {
        match &self.storage {
            BufferStorage::Memory { .. } => {
                self.visit(segment_index, |bytes| buffer.extend_from_slice(bytes))
            }
            BufferStorage::Disk { spill, start, directory } => self
                .read_spilled(&spill.file, *start, segment_index, buffer)
                .with_context(|| describe_failure("read", directory)),
        }
    }

    /// Passes a segment to `visit`, without copying it if it is in memory.
    pub fn visit<T>(&self, segment_index: usize, visit: impl FnOnce(&[u8]) -> T) -> Result<T> {
        let BufferStorage::Memory { contents, offsets } = &self.storage else {
            let mut buffer = Vec::new();
            return self.read(segment_index, &mut buffer).map(|()| visit(&buffer));
        };
        let range = offsets[segment_index] as usize..offsets[segment_index + 1] as usize;
        let contents = contents.read();
        Ok(visit(if range.is_empty() {
            &[]
        } else {
            &contents.as_ref().expect("not released").bytes[range]
        }))
    }

    /// Declares that a segment will not be read again, at most once for each. The memory is freed
    /// when all non-empty segments are released.
    pub fn release(&self, segment_index: usize) {
        if let BufferStorage::Memory { contents, offsets } = &self.storage {
            contents.write().take_if(|contents| {
                contents.released_size +=
                    (offsets[segment_index + 1] - offsets[segment_index]) as usize;
                contents.released_size == self.len
            });
        }
    }

    fn read_spilled(
        &self,
        file: &File,
        blob_offset: u64,
        segment_index: usize,
        buffer: &mut Vec<u8>,
    ) -> Result<()> {
        const CORRUPT: &str = "it is corrupt; check the disk";
        let mut entry = IndexEntry::default();
        let filled = buffer.len();
        let offset = blob_offset + (self.len + segment_index * size_of::<IndexEntry>()) as u64;
        platform::read_exact_at(file, bytemuck::bytes_of_mut(&mut entry), offset)?;
        let [start, len, expected] = entry;
        ensure!(len as usize <= self.len, CORRUPT);
        buffer.resize(filled + len as usize, 0);
        platform::read_exact_at(file, &mut buffer[filled..], blob_offset + u64::from(start))?;
        ensure!(compute_checksum(segment_index, &buffer[filled..]) == expected, CORRUPT);
        Ok(())
    }
}

#[test]
fn corruption_of_any_byte_of_a_spill_file_is_an_error() {
    let segments: [&[u8]; 3] = [b"one", b"", b"three"];
    for offset in 0..3 * size_of::<IndexEntry>() + 8 {
        let stored =
            SpillManager::new(Budget::new(0), Budget::new(usize::MAX), &std::env::temp_dir(), 1)
                .store(&segments)
                .unwrap();
        let BufferStorage::Disk { spill, .. } = &stored.storage else { panic!("it has no memory") };
        let mut file = &spill.file;
        let mut byte = [0];
        let mut contents = Vec::new();
        platform::read_exact_at(file, &mut byte, offset as u64).unwrap();
        file.seek(SeekFrom::Start(offset as u64))
            .and_then(|_| file.write_all(&[!byte[0]]))
            .unwrap();
        let result = (0..3).try_for_each(|index| stored.read(index, &mut contents));
        let is_start_of_empty_segment = (20..24).contains(&offset);
        assert!(
            result.is_err() || is_start_of_empty_segment && contents == b"onethree",
            "byte {offset}"
        );
    }
}

#[test]
fn releasing_every_non_empty_segment_frees_the_memory() {
    let spill_manager =
        SpillManager::new(Budget::new(30), Budget::new(usize::MAX), &std::env::temp_dir(), 1);
    let store = || spill_manager.store(&[b"one", b"", b"three"]).unwrap();
    let stored = store();
    stored.release(0);
    assert!(store().is_on_disk());
    assert_eq!(stored.visit(2, <[u8]>::to_vec).unwrap(), b"three");
    stored.release(2);
    assert!(!store().is_on_disk());
    assert_eq!(stored.visit(1, <[u8]>::len).unwrap(), 0);
}
