//! The shuffle between tasks: byte streams in compressed blocks that may arrive in any order.

use super::descriptors::TaskReport;
use super::wire::{self, read_message, write_message};
use crate::storage::{SpillManager, SpillableBuffer};
use crate::util::text::KIB;
use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::io::{Read, Write};

/// PySpark buffers up to a thousand blocks before it checks their size.
const BLOCK_SIZE: usize = 128 * KIB;

/// Precedes the payload of a message to a receiver.
#[derive(Serialize, Deserialize)]
enum Header {
    Block {
        sender_index: usize,
        block_index: usize,
    },
    /// A sender's report travels with its blocks, so that both come from the same attempt.
    Report,
}

/// One sender's stream to one receiver.
pub struct BlockSender<'a, W> {
    writer: &'a mut W,
    sender_index: usize,
    receiver_index: usize,
    block_count: usize,
    pub buffer: Vec<u8>,
}

impl<'a, W: Write> BlockSender<'a, W> {
    pub fn new(writer: &'a mut W, sender_index: usize, receiver_index: usize) -> Self {
        Self { writer, sender_index, receiver_index, block_count: 0, buffer: Vec::new() }
    }

    pub fn send_full_blocks(&mut self) -> Result<()> {
        self.send_prefix(self.buffer.len() / BLOCK_SIZE * BLOCK_SIZE)
    }

    pub fn finish(mut self) -> Result<()> {
        self.send_prefix(self.buffer.len())
    }

    fn send_prefix(&mut self, size: usize) -> Result<()> {
        for block in self.buffer[..size].chunks(BLOCK_SIZE) {
            let header =
                Header::Block { sender_index: self.sender_index, block_index: self.block_count };
            let compressed = lz4_flex::block::compress_prepend_size(block);
            let checksum = crc32fast::hash(&compressed).to_le_bytes();
            let buffers = [&postcard::to_vec(&header)?[..], &checksum, &compressed];
            write_message(self.writer, self.receiver_index as i32, &buffers)?;
            self.block_count += 1;
        }
        self.buffer.drain(..size);
        Ok(())
    }
}

/// Sends `report` to the driver: through a receiver, which forwards it, or else directly.
pub fn send_report(
    writer: &mut impl Write,
    receiver_index: Option<usize>,
    report: &TaskReport,
) -> Result<()> {
    let (tag, header) = match receiver_index {
        Some(index) => (index as i32, postcard::to_vec(&Header::Report)?),
        None => (wire::TO_DRIVER, Vec::new()),
    };
    Ok(write_message(writer, tag, &[&header, &postcard::to_vec(report)?])?)
}

#[derive(Default)]
pub struct BlockReceiver {
    /// By sender index and block index.
    blocks: BTreeMap<(usize, usize), SpillableBuffer>,
    pub reports: Vec<Vec<u8>>,
}

impl BlockReceiver {
    pub fn receive_all(reader: &mut impl Read, spill_manager: &SpillManager) -> Result<Self> {
        let mut receiver = Self::default();
        loop {
            let (tag, message) = read_message(reader)?;
            if tag == wire::END {
                return Ok(receiver);
            }
            match postcard::take_from_bytes(&message)? {
                (Header::Report, report) => receiver.reports.push(report.to_vec()),
                (Header::Block { sender_index, block_index }, block) => {
                    receiver
                        .blocks
                        .insert((sender_index, block_index), spill_manager.store(&[block])?);
                }
            }
        }
    }

    /// Appends each block to a buffer, in sender order, and lets `consume` drain what it can. Its
    /// second argument says whether that block was a sender's last.
    pub fn read_streams(
        mut self,
        mut consume: impl FnMut(&mut Vec<u8>, bool) -> Result<()>,
    ) -> Result<()> {
        let (mut block, mut buffer) = (Vec::new(), Vec::new());
        while let Some(((sender_index, _), stored)) = self.blocks.pop_first() {
            block.clear();
            stored.read(0, &mut block)?;
            let (checksum, compressed) = block.split_at(size_of::<u32>());
            ensure!(
                checksum == crc32fast::hash(compressed).to_le_bytes(),
                "a shuffle block has a wrong checksum; run the job again"
            );
            buffer.extend_from_slice(&lz4_flex::block::decompress_size_prepended(compressed)?);
            consume(
                &mut buffer,
                self.blocks.keys().next().is_none_or(|next| next.0 != sender_index),
            )?;
        }
        Ok(())
    }
}
