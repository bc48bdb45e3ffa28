//! Divides large files and groups small ones. Splits depend only on the files and the split size, so
//! that a job's output does not depend on the machine.

use super::{detection::detect_splittable_format, file::InputFile, format::InputFormat};
use crate::codec::Codec;
use crate::limits::MAX_SPLITS;
use crate::storage::{Address, FileKind, FileStatus};
use crate::util::limit_error::ensure_limit;
use anyhow::{Context, Result};
use rayon::prelude::*;
use std::{ops::Range, sync::Arc};

/// The cost of opening a file, in bytes. It limits the number of small files in one split.
const OPEN_COST: u64 = 4096;
/// A compressed file above this size may have enough records for several workers.
const MIN_COMPRESSED_STREAM_SIZE: u64 = 1 << 20;

/// The records that start in a byte range of a file. A file's last range is not limited to the
/// stored size, because the decoded content may be longer.
#[derive(Clone)]
pub struct FileSplit {
    pub file: Arc<InputFile>,
    pub range: Range<u64>,
    /// The file is large and can only be read sequentially, so workers share one reader.
    pub is_stream: bool,
    /// The detected format of a file that is divided. Other files are detected when they are opened,
    /// which saves a read for each small file.
    pub(super) format: Option<&'static dyn InputFormat>,
}

/// A [`FileSplit`] that can be sent to another process.
#[derive(serde::Serialize, serde::Deserialize)]
pub struct FileSplitDescriptor {
    pub address: Address,
    pub status: FileStatus,
    pub input_index: u32,
    range: Range<u64>,
    is_stream: bool,
    format: Option<&'static dyn InputFormat>,
}

impl FileSplitDescriptor {
    pub fn into_split(self, file: Arc<InputFile>) -> FileSplit {
        FileSplit { file, range: self.range, is_stream: self.is_stream, format: self.format }
    }
}

impl FileSplit {
    pub fn describe(&self) -> FileSplitDescriptor {
        FileSplitDescriptor {
            address: self.file.location.address(),
            status: self.file.status.clone(),
            input_index: self.file.input_index,
            range: self.range.clone(),
            is_stream: self.is_stream,
            format: self.format,
        }
    }

    pub fn stored_size(&self) -> u64 {
        self.range.end.min(self.file.status.len).saturating_sub(self.range.start)
    }
}

/// Returns the file splits of each map task.
pub fn plan_splits(files: Vec<InputFile>, split_size: u64) -> Result<Vec<Vec<FileSplit>>> {
    let total_size = files.iter().map(InputFile::planned_size).sum::<u64>();
    ensure_limit!(
        total_size / split_size <= MAX_SPLITS,
        "--split-size",
        "the input makes over {MAX_SPLITS} splits"
    );
    // Collected as results, so that the first file's error is reported at any thread count.
    let splits_by_file: Vec<_> =
        files.into_par_iter().map(|file| split_file(Arc::new(file), split_size)).collect();
    let mut groups = Vec::<Vec<FileSplit>>::new();
    let mut remaining_capacity = 0;
    for splits in splits_by_file {
        let splits = splits?;
        let size = splits[0].file.planned_size().div_ceil(splits.len() as u64);
        for split in splits {
            let cost = if split.is_stream { u64::MAX } else { size + OPEN_COST };
            match groups.last_mut() {
                Some(group) if cost <= remaining_capacity => group.push(split),
                _ => {
                    groups.push(vec![split]);
                    remaining_capacity = split_size;
                }
            }
            remaining_capacity = remaining_capacity.saturating_sub(cost);
        }
    }
    Ok(groups)
}

/// Returns one or more splits of equal size.
fn split_file(file: Arc<InputFile>, split_size: u64) -> Result<Vec<FileSplit>> {
    let max_small_size = match Codec::from_path(file.location.path()) {
        Some(_) => MIN_COMPRESSED_STREAM_SIZE.min(split_size),
        None => split_size,
    };
    let (format, is_stream) = if file.status.kind == FileKind::Pipe {
        (None, true)
    } else if file.status.len > max_small_size {
        let format =
            detect_splittable_format(&file).with_context(|| file.describe_read_failure())?;
        (format, format.is_none())
    } else {
        (None, false)
    };
    let count = if is_stream { 1 } else { file.planned_size().div_ceil(split_size).max(1) };
    let size = file.planned_size().div_ceil(count);
    let create_split = |index| {
        let end = if index + 1 == count { file.end_offset } else { (index + 1) * size };
        FileSplit { file: file.clone(), range: index * size..end, is_stream, format }
    };
    Ok((0..count).map(create_split).collect())
}
