//! Reads a file up to the length that its status had, and fails if those bytes have changed.
//!
//! A file's version is the ID and generation stamp of the block that holds its last byte. Rewriting
//! the file changes the ID. Both appending and truncating change the stamp, so only the content can
//! tell those two apart: see [`TailChecksums`].

use super::datanode;
use super::messages::{ExtendedBlock, HdfsFileStatus, LocatedBlocks};
use super::name_service::{NameService, convert_error};
use crate::storage::file_status::{FileKind, FileStatus};
use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use parking_lot::Mutex;
use std::collections::HashMap;
use std::time::{Duration, SystemTime};
use std::{ops::Range, sync::Arc};

const TAIL_SIZE: u64 = 16 << 10;
/// The size of one request for a block that is being written.
const OPEN_BLOCK_READ_SIZE: u64 = 1 << 20;
/// The version of an open file whose DataNodes did not answer. It can be listed and deleted, not read.
const UNKNOWN_LENGTH: &str = "unknown-length";

/// For each version that a job is about to read, the range and the checksum of the file's last bytes.
pub type TailChecksums = Mutex<HashMap<String, (Range<u64>, u32)>>;

#[derive(Clone)]
pub struct FileReader {
    pub service: Arc<NameService>,
    pub path: String,
    pub tail_checksums: Arc<TailChecksums>,
}

impl FileReader {
    /// Converts the file's entry in a listing. An open file has the length that its writer has flushed.
    pub async fn convert_status(&self, entry: HdfsFileStatus) -> FileStatus {
        let mut status = create_status(entry.is_directory(), entry.length, entry.modification_time);
        let Some(blocks) = entry.locations else { return status };
        let measured = async {
            // A listing has no block tokens, which a DataNode may require.
            let blocks = match blocks.get_open_block() {
                Some(_) => {
                    self.service
                        .locate_block(&self.path, blocks.file_length.saturating_sub(1))
                        .await?
                }
                None => blocks,
            };
            self.get_length_and_version(&blocks).await
        };
        (status.len, status.version) = measured.await.unwrap_or_else(|_| {
            // An empty file would never be read, so nothing would report the failure.
            (entry.length.max(1), Some(UNKNOWN_LENGTH.into()))
        });
        status
    }

    /// Returns the readable length of the file, and its version.
    async fn get_length_and_version(
        &self,
        blocks: &LocatedBlocks,
    ) -> Result<(u64, Option<String>)> {
        let length = match blocks.get_open_block() {
            Some(block) => {
                block.offset
                    + datanode::get_visible_length(block, &self.service.configuration).await?
            }
            None => blocks.file_length,
        };
        let last_block = length.checked_sub(1).and_then(|offset| blocks.find_block(offset));
        Ok((length, last_block.map(|block| format_version(&block.block))))
    }

    pub async fn record_tail_checksum(&self) -> Result<()> {
        let blocks = self.service.locate_block(&self.path, 0).await?;
        let blocks = match blocks.get_open_block() {
            Some(block) => {
                self.service.locate_block(&self.path, block.offset.saturating_sub(1)).await?
            }
            None => blocks,
        };
        if let (length, Some(version)) = self.get_length_and_version(&blocks).await? {
            let tail = length.saturating_sub(TAIL_SIZE)..length;
            let checksum = self.compute_checksum(tail.clone()).await?;
            self.tail_checksums.lock().insert(version, (tail, checksum));
        }
        Ok(())
    }

    /// Checks the version after opening the file, and again before yielding the end of `range`.
    pub async fn read(
        self,
        status: FileStatus,
        range: Range<u64>,
    ) -> Result<BoxStream<'static, Result<Bytes>>> {
        let chunks = self.read_unchecked(range.clone()).await?;
        self.check_version(&status).await?;
        let mut remaining_size = range.end - range.start;
        let checked_chunks = chunks.and_then(move |chunk| {
            remaining_size -= chunk.len() as u64;
            let final_check = (remaining_size == 0).then(|| (self.clone(), status.clone()));
            async move {
                if let Some((reader, status)) = final_check {
                    reader.check_version(&status).await?;
                }
                Ok(chunk)
            }
        });
        Ok(checked_chunks.boxed())
    }

    async fn check_version(&self, status: &FileStatus) -> Result<()> {
        let Some(expected) = &status.version else { return Ok(()) };
        ensure!(
            expected != UNKNOWN_LENGTH,
            "it is open for writing, and no DataNode reported the length of its last block"
        );
        let last_offset = status.len.saturating_sub(1);
        let blocks = self.service.locate_block(&self.path, last_offset).await?;
        let is_unchanged = match blocks.find_block(last_offset).map(|located| &located.block) {
            Some(block) if format_version(block) == *expected => true,
            Some(block) if expected.starts_with(&format!("{}-", block.id)) => {
                self.has_same_tail(expected).await
            }
            _ => false,
        };
        ensure!(is_unchanged, "it changed while it was being read; rerun when it is complete");
        Ok(())
    }

    async fn has_same_tail(&self, version: &str) -> bool {
        let Some((tail, expected)) = self.tail_checksums.lock().get(version).cloned() else {
            return false;
        };
        self.compute_checksum(tail).await.is_ok_and(|checksum| checksum == expected)
    }

    async fn compute_checksum(&self, range: Range<u64>) -> Result<u32> {
        let chunks: Vec<Bytes> = self.read_unchecked(range).await?.try_collect().await?;
        Ok(crc32fast::hash(&chunks.concat()))
    }

    async fn read_unchecked(&self, range: Range<u64>) -> Result<BoxStream<'static, Result<Bytes>>> {
        let file = self.service.client.read(&self.path).await.map_err(convert_error)?;
        // The client sees only complete blocks, and panics past their end.
        let complete_length = file.file_length() as u64;
        let [start, end] =
            [range.start, range.end].map(|offset| offset.min(complete_length) as usize);
        let complete_chunks = file.read_range_stream(start, end - start).map_err(convert_error);

        let remaining = range.start.max(complete_length)..range.end;
        let open_chunks =
            stream::try_unfold((self.clone(), remaining), async |(reader, remaining)| {
                if remaining.is_empty() {
                    return Ok(None);
                }
                let chunk = reader.read_open_block(remaining.clone()).await?;
                let remaining = remaining.start + chunk.len() as u64..remaining.end;
                Ok(Some((chunk, (reader, remaining))))
            });
        Ok(complete_chunks.chain(open_chunks).boxed())
    }

    /// Reads the start of `range`, from a block that was incomplete when the file was opened.
    async fn read_open_block(&self, range: Range<u64>) -> Result<Bytes> {
        let blocks = self.service.locate_block(&self.path, range.start).await?;
        let configuration = &self.service.configuration;
        ensure!(
            blocks.encryption_info.is_none()
                && configuration.get("dfs.data.transfer.protection").is_none(),
            "it is open for writing, which is unsupported with encryption or dfs.data.transfer.protection; rerun when it is closed"
        );
        let block =
            blocks.find_block(range.start).context("it was truncated while it was being read")?;
        let start = range.start - block.offset;
        let end = (range.end - block.offset).min(start + OPEN_BLOCK_READ_SIZE);
        datanode::read_block(block, start..end, configuration).await
    }
}

pub fn create_status(is_directory: bool, len: u64, modified_millis: u64) -> FileStatus {
    FileStatus {
        kind: if is_directory { FileKind::Directory } else { FileKind::File },
        len,
        modified: Some(SystemTime::UNIX_EPOCH + Duration::from_millis(modified_millis)),
        version: None,
    }
}

fn format_version(block: &ExtendedBlock) -> String {
    format!("{}-{}", block.id, block.generation_stamp)
}
