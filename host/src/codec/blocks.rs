//! Hadoop's own framing of snappy and lz4. Lengths are big-endian, 32 bits.
//!
//! ```text
//! block: | uncompressed length | chunks that decompress to that length |
//! chunk: | compressed length | compressed bytes |
//! ```

use super::stream::{append_exact, create_corruption_error, read_array};
use std::io::{self, BufRead, Read};

/// A chunk must fit Hadoop's buffer of 256 KiB, even if it does not shrink.
const WRITE_CHUNK_SIZE: usize = 128 << 10;
/// Far above any realistic setting of Hadoop's buffer size.
const MAX_CHUNK_SIZE: usize = 64 << 20;
/// Neither codec exceeds this compression ratio.
const MAX_COMPRESSION_RATIO: usize = 256;

pub trait BlockCodec {
    fn compress(&self, uncompressed: &[u8]) -> io::Result<Vec<u8>>;

    /// Returns the uncompressed length, or `None` if the bytes are not valid or do not fit.
    fn decompress(&self, compressed: &[u8], uncompressed: &mut [u8]) -> Option<usize>;
}

pub struct Snappy;
pub struct Lz4;

impl BlockCodec for Snappy {
    fn compress(&self, uncompressed: &[u8]) -> io::Result<Vec<u8>> {
        Ok(snap::raw::Encoder::new().compress_vec(uncompressed)?)
    }

    fn decompress(&self, compressed: &[u8], uncompressed: &mut [u8]) -> Option<usize> {
        snap::raw::Decoder::new().decompress(compressed, uncompressed).ok()
    }
}

impl BlockCodec for Lz4 {
    fn compress(&self, uncompressed: &[u8]) -> io::Result<Vec<u8>> {
        Ok(lz4_flex::block::compress(uncompressed))
    }

    fn decompress(&self, compressed: &[u8], uncompressed: &mut [u8]) -> Option<usize> {
        lz4_flex::block::decompress_into(compressed, uncompressed).ok()
    }
}

pub fn write(codec: impl BlockCodec, bytes: &[u8], output: &mut Vec<u8>) -> io::Result<()> {
    if bytes.is_empty() {
        output.extend([0; 4]);
    }
    for uncompressed in bytes.chunks(WRITE_CHUNK_SIZE) {
        let compressed = codec.compress(uncompressed)?;
        output.extend(
            [uncompressed.len(), compressed.len()]
                .map(|len| (len as u32).to_be_bytes())
                .as_flattened(),
        );
        output.extend(compressed);
    }
    Ok(())
}

pub struct BlockReader<R, C> {
    source: R,
    codec: C,
    /// The uncompressed bytes of the block after the current chunk.
    block_remaining: usize,
    compressed: Vec<u8>,
    uncompressed: Vec<u8>,
    unread: std::ops::Range<usize>,
}

impl<R: BufRead, C: BlockCodec> BlockReader<R, C> {
    pub fn new(source: R, codec: C) -> Self {
        Self {
            source,
            codec,
            block_remaining: 0,
            compressed: Vec::new(),
            uncompressed: Vec::new(),
            unread: 0..0,
        }
    }

    fn read_length(&mut self) -> io::Result<usize> {
        Ok(u32::from_be_bytes(read_array(&mut self.source)?) as usize)
    }

    fn read_chunk(&mut self) -> io::Result<()> {
        let len = self.read_length()?;
        if len > MAX_CHUNK_SIZE {
            return Err(create_corruption_error("a chunk's length is over 64 MiB"));
        }
        self.compressed.clear();
        append_exact(&mut self.source, len, &mut self.compressed)?;
        let capacity = self.block_remaining.min(len * MAX_COMPRESSION_RATIO).min(MAX_CHUNK_SIZE);
        self.uncompressed.resize(capacity.max(self.uncompressed.len()), 0);
        let chunk_len = self.codec.decompress(&self.compressed, &mut self.uncompressed[..capacity]);
        self.unread = 0..chunk_len
            .ok_or_else(|| create_corruption_error("a chunk cannot be decompressed"))?;
        self.block_remaining -= self.unread.len();
        Ok(())
    }
}

impl<R: BufRead, C: BlockCodec> Read for BlockReader<R, C> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.unread.is_empty() {
            if self.block_remaining > 0 {
                self.read_chunk()?;
            } else if self.source.fill_buf()?.is_empty() {
                return Ok(0);
            } else {
                self.block_remaining = self.read_length()?;
            }
        }
        let read = (&self.uncompressed[self.unread.clone()]).read(buffer)?;
        self.unread.start += read;
        Ok(read)
    }
}
