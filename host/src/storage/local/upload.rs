//! Writes one staged file.

use crate::storage::staging::Upload;
use crate::util::platform;
use anyhow::Result;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::{fs::File, io::Write, sync::Arc};

/// How many bytes to write before starting their writeback.
const WRITEBACK_INTERVAL: u64 = 8 << 20;

pub struct LocalUpload {
    file: File,
    /// Shared with the staging, which verifies it at the commit.
    size: Arc<AtomicU64>,
    /// The file's size at the last two writebacks.
    writeback_offsets: [u64; 2],
}

impl LocalUpload {
    pub fn new(file: File, size: Arc<AtomicU64>) -> Self {
        Self { file, size, writeback_offsets: [0; 2] }
    }
}

impl Upload for LocalUpload {
    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        // In append mode a truncation shortens the file, and does not leave a hole of zeros.
        self.file.write_all(bytes)?;
        let size = self.size.fetch_add(bytes.len() as u64, Relaxed) + bytes.len() as u64;
        let [previous, last] = self.writeback_offsets;
        if size - last >= WRITEBACK_INTERVAL {
            platform::check_free_space(&self.file)?;
            platform::start_writeback(&self.file, previous..size);
            self.writeback_offsets = [last, size];
        }
        Ok(())
    }

    /// Syncing reports every error that closing could.
    fn close(self: Box<Self>) -> Result<()> {
        self.file.sync_all()?;
        platform::start_writeback(&self.file, self.writeback_offsets[0]..self.size.load(Relaxed));
        Ok(())
    }
}
