//! Writes one output file, encoding its blocks in parallel.

use super::compression_pool::{CompressionPool, PendingBlock};
use super::format::BlockEncoder;
use crate::storage::Upload;
use anyhow::{Context, Result};
use std::{collections::VecDeque, sync::Arc};

pub struct PartWriter {
    upload: Box<dyn Upload>,
    error_context: String,
    /// `None` if the bytes are written unchanged.
    encoder: Option<Box<dyn BlockEncoder>>,
    pool: Arc<CompressionPool>,
    partial_block: Vec<u8>,
    pending_blocks: VecDeque<PendingBlock>,
}

impl PartWriter {
    pub(super) fn new(
        upload: Box<dyn Upload>,
        error_context: String,
        encoder: Option<Box<dyn BlockEncoder>>,
        pool: Arc<CompressionPool>,
    ) -> Self {
        Self {
            upload,
            error_context,
            encoder,
            pool,
            partial_block: Vec::new(),
            pending_blocks: VecDeque::new(),
        }
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        if self.encoder.is_none() {
            return self.upload_bytes(bytes);
        }
        let mut buffer = std::mem::take(&mut self.partial_block);
        buffer.extend_from_slice(bytes);
        let mut remaining = &buffer[..];
        while let Some(encoder) = &mut self.encoder
            && let Some(length) = encoder.find_block_end(remaining)
        {
            let task = encoder.create_task(remaining[..length].to_vec());
            remaining = &remaining[length..];
            self.pending_blocks.push_back(self.pool.submit_block(task)?);
            self.upload_blocks_while(CompressionPool::is_saturated)?;
        }
        self.partial_block = remaining.to_vec();
        Ok(())
    }

    /// The file is durable only after [`CompressionPool::wait_until_closed`].
    pub fn close(mut self) -> Result<()> {
        if let Some(mut encoder) = self.encoder.take() {
            if !self.partial_block.is_empty() {
                let task = encoder.create_task(std::mem::take(&mut self.partial_block));
                self.pending_blocks.push_back(self.pool.submit_block(task)?);
            }
            self.upload_blocks_while(|_| true)?;
            self.upload_bytes(&encoder.finish_file()?)?;
        }
        let Self { upload, error_context, pool, .. } = self;
        pool.close_in_background(move || upload.close().context(error_context))
    }

    /// Uploads this file's pending blocks, oldest first, while `condition` holds.
    fn upload_blocks_while(&mut self, condition: fn(&CompressionPool) -> bool) -> Result<()> {
        while condition(&self.pool)
            && let Some(block) = self.pending_blocks.pop_front()
        {
            self.upload_bytes(&self.pool.wait_for_block(block)?)?;
        }
        Ok(())
    }

    fn upload_bytes(&mut self, bytes: &[u8]) -> Result<()> {
        self.upload.write(bytes).with_context(|| self.error_context.clone())
    }
}
