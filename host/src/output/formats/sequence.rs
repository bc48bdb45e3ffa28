//! Hadoop's SequenceFile.

use super::writables::WritableEncoder;
use crate::codec::{Codec, sequence::Header};
use crate::output::encoder::PairEncoder;
use crate::output::format::{BLOCK_SIZE, BlockEncoder, BlockTask, OutputFormat};
use crate::{plan::OutputPlan, record::frame};
use std::io;

#[derive(PartialEq)]
pub enum SequenceFormat {
    BlockCompressed,
    RecordCompressed,
}

impl OutputFormat for SequenceFormat {
    fn name(&self) -> &'static str {
        match self {
            Self::BlockCompressed => "sequence",
            Self::RecordCompressed => "sequence-records",
        }
    }

    fn help(&self) -> Option<&'static str> {
        Some(match self {
            Self::BlockCompressed => "A SequenceFile; --compress applies to blocks",
            Self::RecordCompressed => "A SequenceFile; --compress applies to each value",
        })
    }

    fn is_concatenable(&self) -> bool {
        false
    }

    fn get_suffix(&self, _codec: Option<Codec>) -> Option<&'static str> {
        None
    }

    fn create_pair_encoder(&self, plan: &OutputPlan) -> Box<dyn PairEncoder> {
        Box::new(WritableEncoder::new(&plan.layout, &plan.separator))
    }

    fn create_block_encoder(
        &self,
        plan: &OutputPlan,
        codec: Option<Codec>,
    ) -> Option<Box<dyn BlockEncoder>> {
        let [key, value] = WritableEncoder::new(&plan.layout, "").get_writable_types();
        let is_block_compressed = *self == Self::BlockCompressed && codec.is_some();
        let header = Header { key, value, codec, is_block_compressed, sync: [0; 16] };
        Some(Box::new(SequenceEncoder { header, has_written_header: false }))
    }
}

/// Takes frames of serialized keys and values.
struct SequenceEncoder {
    header: Header,
    has_written_header: bool,
}

impl SequenceEncoder {
    /// Returns the header, if it is not written yet. Its sync marker derives from the first `block`.
    fn take_header(&mut self, block: &[u8]) -> Vec<u8> {
        let mut output = Vec::new();
        if !std::mem::replace(&mut self.has_written_header, true) {
            self.header = self.header.with_sync_marker(block);
            self.header.write(&mut output);
        }
        output
    }
}

impl BlockEncoder for SequenceEncoder {
    fn find_block_end(&self, bytes: &[u8]) -> Option<usize> {
        if bytes.len() < BLOCK_SIZE {
            return None;
        }
        frame::iterate_complete_ends(bytes).find(|&end| end >= BLOCK_SIZE)
    }

    fn create_task(&mut self, block: Vec<u8>) -> BlockTask {
        let mut output = self.take_header(&block);
        let header = self.header;
        Box::new(move || header.write_pairs(&block, &mut output).map(|()| output))
    }

    fn finish_file(mut self: Box<Self>) -> io::Result<Vec<u8>> {
        Ok(self.take_header(&[]))
    }
}
