//! Encodes pairs on the worker that produced them.

use crate::record::{frame, frame::Frame};
use anyhow::Result;

pub trait PairEncoder: Send {
    fn encode_pair(&mut self, key: &[u8], value: &[u8], output: &mut Vec<u8>) -> Result<()>;

    /// Encodes the pairs at `frames` in `data`, at least one, until `output` has `size_limit` bytes.
    /// Returns how many it encoded. Callers use this, so that dynamic dispatch is per batch.
    fn encode_batch(
        &mut self,
        data: &[u8],
        frames: &[Frame],
        output: &mut Vec<u8>,
        size_limit: usize,
    ) -> Result<usize> {
        for (index, frame) in frames.iter().enumerate() {
            self.encode_pair(&data[frame.key()], &data[frame.value()], output)?;
            if output.len() >= size_limit {
                return Ok(index + 1);
            }
        }
        Ok(frames.len())
    }
}

/// Writes each pair unchanged as a frame, for the next stage.
pub struct FrameEncoder;

impl PairEncoder for FrameEncoder {
    #[inline(always)]
    fn encode_pair(&mut self, key: &[u8], value: &[u8], output: &mut Vec<u8>) -> Result<()> {
        frame::write(output, key, value);
        Ok(())
    }
}
