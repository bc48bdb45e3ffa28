//! Compression formats, in the framing that Hadoop uses.

use super::blocks::{self, BlockReader};
use super::stream::{Stream, create_truncation_error, peek};
use flate2::{Compression, bufread as flate};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;

const BUFFER_SIZE: usize = 64 << 10;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, serde::Serialize, serde::Deserialize,
)]
pub enum Codec {
    #[value(alias = "gz")]
    Gzip,
    #[value(alias = "bz2")]
    Bzip2,
    #[value(alias = "zst")]
    Zstd,
    Deflate,
    Snappy,
    Lz4,
}

impl Codec {
    pub(super) fn all() -> impl Iterator<Item = Self> {
        <Self as clap::ValueEnum>::value_variants().iter().copied()
    }

    /// Its suffix, and its class in `org.apache.hadoop.io.compress`.
    pub(super) fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Gzip => ("gz", "GzipCodec"),
            Self::Bzip2 => ("bz2", "BZip2Codec"),
            Self::Zstd => ("zst", "ZStandardCodec"),
            Self::Deflate => ("deflate", "DefaultCodec"),
            Self::Snappy => ("snappy", "SnappyCodec"),
            Self::Lz4 => ("lz4", "Lz4Codec"),
        }
    }

    pub fn suffix(self) -> &'static str {
        self.names().0
    }

    /// The codec that the extension of `path` names.
    pub fn from_path(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            // BGZF is a sequence of gzip members.
            "bgz" | "gzip" => Some(Self::Gzip),
            "bzip2" => Some(Self::Bzip2),
            "zstd" => Some(Self::Zstd),
            suffix => Self::all().find(|codec| codec.suffix() == suffix),
        }
    }

    /// Detects a codec by the magic number in a stream's first five bytes. Deflate, and Hadoop's
    /// framing of snappy and lz4, have none.
    pub fn from_magic(start: &[u8]) -> Option<Self> {
        match start {
            [0x1F, 0x8B, 8, ..] => Some(Self::Gzip),
            [b'B', b'Z', b'h', b'1'..=b'9', b'1', ..] => Some(Self::Bzip2),
            [0x28, 0xB5, 0x2F, 0xFD, ..] => Some(Self::Zstd),
            [0xFF, 6, 0, 0, ..] => Some(Self::Snappy),
            [0x04, 0x22, 0x4D, 0x18, ..] => Some(Self::Lz4),
            _ => None,
        }
    }

    /// Decompresses any number of concatenated streams. A truncated stream is an error.
    pub fn decoder<'a>(self, source: impl Read + Send + 'a) -> io::Result<Stream<'a>> {
        let (start, source) = peek(source, 4)?;
        let source = BufReader::with_capacity(BUFFER_SIZE, source);
        let is_framed = Self::from_magic(&start) == Some(self);
        Ok(match self {
            _ if start.is_empty() => Box::new(io::empty()),
            Self::Gzip => Box::new(flate::MultiGzDecoder::new(source)),
            Self::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(source)),
            Self::Zstd => Box::new(zstd::Decoder::with_buffer(source)?),
            Self::Deflate => MultiStreamDecoder::boxed(
                source,
                flate::ZlibDecoder::new,
                flate::ZlibDecoder::into_inner,
            ),
            Self::Snappy if is_framed => Box::new(snap::read::FrameDecoder::new(source)),
            Self::Lz4 if is_framed => {
                let open = |source| lz4_flex::frame::FrameDecoder::new(FailOnEof(source));
                MultiStreamDecoder::boxed(source, open, |frame| frame.into_inner().0)
            }
            Self::Snappy => Box::new(BlockReader::new(source, blocks::Snappy)),
            Self::Lz4 => Box::new(BlockReader::new(source, blocks::Lz4)),
        })
    }

    /// Appends one complete stream, in the framing that Hadoop reads.
    pub fn compress(self, bytes: &[u8], output: &mut Vec<u8>) -> io::Result<()> {
        match self {
            Self::Gzip => {
                flate::GzEncoder::new(bytes, Compression::default()).read_to_end(output).map(drop)
            }
            Self::Deflate => {
                flate::ZlibEncoder::new(bytes, Compression::default()).read_to_end(output).map(drop)
            }
            Self::Bzip2 => bzip2::bufread::BzEncoder::new(bytes, bzip2::Compression::best())
                .read_to_end(output)
                .map(drop),
            Self::Zstd => {
                let mut encoder = zstd::Encoder::new(output, zstd::DEFAULT_COMPRESSION_LEVEL)?;
                encoder.include_checksum(true)?;
                encoder.write_all(bytes).and_then(|()| encoder.finish()).map(drop)
            }
            Self::Snappy => blocks::write(blocks::Snappy, bytes, output),
            Self::Lz4 => blocks::write(blocks::Lz4, bytes, output),
        }
    }
}

/// Decompresses `stored` with the codec that the extension of `path` names, if any.
pub fn decompress_by_extension<'a>(path: &Path, stored: Stream<'a>) -> io::Result<Stream<'a>> {
    match Codec::from_path(path) {
        Some(codec) => codec.decoder(stored),
        None => Ok(stored),
    }
}

/// Reads concatenated streams with a decoder that stops after one.
struct MultiStreamDecoder<R, D> {
    /// `None` after the last stream.
    decoder: Option<D>,
    open: fn(R) -> D,
    close: fn(D) -> R,
}

impl<R: BufRead + Send, D: Read + Send> MultiStreamDecoder<R, D> {
    fn boxed<'a>(source: R, open: fn(R) -> D, close: fn(D) -> R) -> Stream<'a>
    where
        Self: 'a,
    {
        Box::new(Self { decoder: Some(open(source)), open, close })
    }
}

impl<R: BufRead, D: Read> Read for MultiStreamDecoder<R, D> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(decoder) = &mut self.decoder {
            let read = decoder.read(buffer)?;
            if read > 0 || buffer.is_empty() {
                return Ok(read);
            }
            let mut source = (self.close)(self.decoder.take().expect("the loop matched it"));
            self.decoder = (!source.fill_buf()?.is_empty()).then(|| (self.open)(source));
        }
        Ok(0)
    }
}

/// Fails at the end of its source, which the lz4 decoder would treat as the end of a frame.
struct FailOnEof<R>(R);

impl<R: Read> Read for FailOnEof<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.0.read(buffer)? {
            0 if !buffer.is_empty() => Err(create_truncation_error()),
            read => Ok(read),
        }
    }
}
