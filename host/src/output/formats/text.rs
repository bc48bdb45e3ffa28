//! Lines of text, as Hadoop's `TextOutputFormat` writes them.

use crate::output::encoder::PairEncoder;
use crate::output::format::{BLOCK_SIZE, BlockEncoder, BlockTask, OutputFormat};
use crate::{codec::Codec, plan::OutputPlan, record::TextRenderer};
use std::io;

pub struct TextFormat;

impl OutputFormat for TextFormat {
    fn name(&self) -> &'static str {
        "text"
    }

    fn help(&self) -> Option<&'static str> {
        None
    }

    fn is_concatenable(&self) -> bool {
        true
    }

    fn get_suffix(&self, codec: Option<Codec>) -> Option<&'static str> {
        codec.map(Codec::suffix)
    }

    fn create_pair_encoder(&self, plan: &OutputPlan) -> Box<dyn PairEncoder> {
        Box::new(plan.create_renderer(&plan.layout))
    }

    fn create_block_encoder(
        &self,
        _plan: &OutputPlan,
        codec: Option<Codec>,
    ) -> Option<Box<dyn BlockEncoder>> {
        Some(Box::new(StreamCompressor { codec: codec?, has_blocks: false }))
    }
}

impl PairEncoder for TextRenderer {
    #[inline(always)]
    fn encode_pair(
        &mut self,
        key: &[u8],
        value: &[u8],
        output: &mut Vec<u8>,
    ) -> anyhow::Result<()> {
        self.render(key, value, output)
    }
}

/// Compresses each block as an independent stream.
struct StreamCompressor {
    codec: Codec,
    has_blocks: bool,
}

impl BlockEncoder for StreamCompressor {
    fn find_block_end(&self, bytes: &[u8]) -> Option<usize> {
        (bytes.len() >= BLOCK_SIZE).then_some(BLOCK_SIZE)
    }

    fn create_task(&mut self, block: Vec<u8>) -> BlockTask {
        self.has_blocks = true;
        let codec = self.codec;
        Box::new(move || {
            let mut compressed = Vec::new();
            codec.compress(&block, &mut compressed).map(|()| compressed)
        })
    }

    /// A valid compressed file has at least one stream.
    fn finish_file(self: Box<Self>) -> io::Result<Vec<u8>> {
        let mut output = Vec::new();
        if !self.has_blocks {
            self.codec.compress(&[], &mut output)?;
        }
        Ok(output)
    }
}
