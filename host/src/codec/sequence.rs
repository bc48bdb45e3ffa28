//! Hadoop's SequenceFile, version 6.
//!
//! ```text
//! header: | SEQ 6 | key class | value class | compressed? | in blocks? | codec class | metadata | sync |
//! record: | length of both, u32 | key length, u32 | key | value, compressed if the file is |
//! block:  | -1 | sync | count | key lengths | keys | value lengths | values |   each compressed
//! ```
//!
//! Between records there may be a -1 and the sync marker, by which Hadoop splits a file.

use super::compression::Codec;
use super::stream::{append_exact, create_corruption_error, read_array};
use super::writable::{Writable, read_vlong, write_length, write_text};
use crate::record::{Value, frame};
use crate::util::limit_error::ensure_limit;
use crate::util::text::{Size, format_excerpt};
use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};
use std::io::{self, BufRead, Cursor, Read};
use std::ops::Range;

pub const MAGIC: &[u8] = b"SEQ\x06";
const SYNC_ESCAPE: [u8; 4] = [0xFF; 4];
const CODEC_PACKAGE: &str = "org.apache.hadoop.io.compress.";

/// How [`Header::render_line`] writes a `BytesWritable`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BinaryFormat {
    /// The bytes unchanged, as a job receives them.
    Raw,
    /// Hexadecimal bytes separated by spaces, as `hadoop fs -text` prints them.
    Hex,
}

#[derive(Clone, Copy)]
pub struct Header {
    pub key: Writable,
    pub value: Writable,
    pub codec: Option<Codec>,
    pub is_block_compressed: bool,
    pub sync: [u8; 16],
}

impl Header {
    /// Derives the sync marker from `first_frames`. It is reproducible, and differs from the marker
    /// of any SequenceFile that is embedded in those frames.
    pub fn with_sync_marker(self, first_frames: &[u8]) -> Self {
        Self {
            sync: *Sha256::digest(first_frames).first_chunk().expect("SHA-256 has 32 bytes"),
            ..self
        }
    }

    /// Appends a serialized pair to `output` as key, tab, value and newline. A `NullWritable` is
    /// omitted, and the tab with it. Returns the ranges of the key and the value in `output`.
    #[inline]
    pub fn render_line(
        &self,
        [key, value]: &[Vec<u8>; 2],
        binary_format: BinaryFormat,
        output: &mut Vec<u8>,
    ) -> io::Result<[Range<usize>; 2]> {
        let render_field = |field: Option<Value<'_>>, output: &mut Vec<u8>| {
            let start = output.len();
            match field {
                Some(Value::Binary(bytes)) if binary_format == BinaryFormat::Raw => {
                    output.extend_from_slice(bytes);
                }
                Some(field) => field.write_text(output),
                None => {}
            }
            start..output.len()
        };
        let key_range = render_field(self.key.read(key)?, output);
        if self.key != Writable::Null && self.value != Writable::Null {
            output.push(b'\t');
        }
        let value_range = render_field(self.value.read(value)?, output);
        output.push(b'\n');
        Ok([key_range, value_range])
    }

    pub fn write(&self, output: &mut Vec<u8>) {
        output.extend(MAGIC);
        [self.key, self.value]
            .iter()
            .for_each(|writable| write_text(writable.class_name().as_bytes(), output));
        output.extend([self.codec.is_some(), self.is_block_compressed].map(u8::from));
        if let Some(codec) = self.codec {
            write_text(format!("{CODEC_PACKAGE}{}", codec.names().1).as_bytes(), output);
        }
        output.extend([0; 4].iter().chain(&self.sync));
    }

    /// Appends a sync marker, then frames of serialized keys and values as records or as one block.
    pub fn write_pairs(&self, frames: &[u8], output: &mut Vec<u8>) -> io::Result<()> {
        output.extend(SYNC_ESCAPE.iter().chain(&self.sync));
        let pairs =
            frame::iterate(frames).map(|(_, frame)| [&frames[frame.key()], &frames[frame.value()]]);
        let mut compressed = Vec::new();
        let Some(codec) = self.codec.filter(|_| self.is_block_compressed) else {
            for [key, mut value] in pairs {
                if let Some(codec) = self.codec {
                    compressed.clear();
                    codec.compress(value, &mut compressed)?;
                    value = &compressed;
                }
                let lengths =
                    [key.len() + value.len(), key.len()].map(|len| (len as u32).to_be_bytes());
                [lengths.as_flattened(), key, value]
                    .iter()
                    .for_each(|bytes| output.extend_from_slice(bytes));
            }
            return Ok(());
        };
        let mut columns = <[[Vec<u8>; 2]; 2]>::default();
        let mut count = 0;
        for pair in pairs {
            for ([lengths, bytes], item) in columns.iter_mut().zip(pair) {
                write_length(item.len(), lengths);
                bytes.extend_from_slice(item);
            }
            count += 1;
        }
        write_length(count, output);
        for section in columns.as_flattened() {
            compressed.clear();
            codec.compress(section, &mut compressed)?;
            write_text(&compressed, output);
        }
        Ok(())
    }
}

pub struct Reader<R> {
    source: R,
    pub header: Header,
    /// No record or section of a block may be longer.
    max_size: usize,
    /// Of the current block: the keys' lengths and bytes, then the values'.
    block: [[Cursor<Vec<u8>>; 2]; 2],
    /// How many pairs of the current block are unread.
    block_remaining: i64,
    pair: [Vec<u8>; 2],
}

impl<R: BufRead> Reader<R> {
    pub fn new(mut source: R, max_size: usize) -> Result<Self> {
        ensure!(read_array::<4>(&mut source)? == MAGIC, "it is not a SequenceFile of version 6");
        let mut writable = || {
            let class = read_text(&mut source, max_size)?;
            Writable::from_class_name(&class).with_context(|| {
                format!("it holds {}, which only Java can read", format_excerpt(class))
            })
        };
        let (key, value) = (writable()?, writable()?);
        let [is_compressed, is_block_compressed] = read_array(&mut source)?.map(|flag| flag != 0);
        let codec =
            is_compressed.then(|| read_text(&mut source, max_size)).transpose()?.map(|class| {
                let name = class
                    .strip_prefix(CODEC_PACKAGE.as_bytes())
                    .map(|name| if name == b"DeflateCodec" { b"DefaultCodec" } else { name });
                let known = Codec::all().find(|codec| Some(codec.names().1.as_bytes()) == name);
                known.with_context(|| format!("its codec {} is unknown", format_excerpt(&class)))
            });
        for _ in 0..2 * u64::from(u32::from_be_bytes(read_array(&mut source)?)) {
            read_text(&mut source, max_size)?;
        }
        let header = Header {
            key,
            value,
            codec: codec.transpose()?,
            is_block_compressed,
            sync: read_array(&mut source)?,
        };
        Ok(Self {
            source,
            header,
            max_size,
            block: Default::default(),
            block_remaining: 0,
            pair: Default::default(),
        })
    }

    /// The next key and value, still serialized.
    pub fn next(&mut self) -> Result<Option<&[Vec<u8>; 2]>> {
        self.pair.iter_mut().for_each(Vec::clear);
        while self.block_remaining <= 0 {
            if self.source.fill_buf()?.is_empty() {
                return Ok(None);
            }
            match read_array(&mut self.source)? {
                SYNC_ESCAPE if read_array(&mut self.source)? != self.header.sync => {
                    Err(create_corruption_error("a sync marker differs from the header's"))?
                }
                SYNC_ESCAPE if self.header.is_block_compressed => self.read_block()?,
                SYNC_ESCAPE => {}
                _ if self.header.is_block_compressed => {
                    Err(create_corruption_error("a block has no sync marker"))?
                }
                len => return self.read_record(u32::from_be_bytes(len)).map(|()| Some(&self.pair)),
            }
        }
        self.block_remaining -= 1;
        for ([lengths, bytes], item) in self.block.iter_mut().zip(&mut self.pair) {
            append_exact(bytes, validate_length(read_vlong(lengths)?, self.max_size)?, item)?;
        }
        Ok(Some(&self.pair))
    }

    fn read_record(&mut self, len: u32) -> Result<()> {
        let key_len = i64::from(u32::from_be_bytes(read_array(&mut self.source)?));
        for (item, len) in self.pair.iter_mut().zip([key_len, i64::from(len) - key_len]) {
            append_exact(&mut self.source, validate_length(len, self.max_size)?, item)?;
        }
        if self.header.codec.is_some() {
            self.pair[1] = self.decompress(&self.pair[1])?;
        }
        Ok(())
    }

    fn read_block(&mut self) -> Result<()> {
        // A file may end with a sync marker.
        if self.source.fill_buf()?.is_empty() {
            return Ok(());
        }
        self.block_remaining = read_vlong(&mut self.source)?;
        for section in 0..4 {
            let compressed = read_text(&mut self.source, self.max_size)?;
            self.block.as_flattened_mut()[section] = Cursor::new(self.decompress(&compressed)?);
        }
        Ok(())
    }

    fn decompress(&self, compressed: &[u8]) -> Result<Vec<u8>> {
        let codec = self
            .header
            .codec
            .ok_or_else(|| create_corruption_error("it has blocks but no codec"))?;
        let mut uncompressed = Vec::new();
        codec.decoder(compressed)?.take(self.max_size as u64 + 1).read_to_end(&mut uncompressed)?;
        validate_length(uncompressed.len() as i64, self.max_size).map(|_| uncompressed)
    }
}

fn validate_length(len: i64, max_size: usize) -> Result<usize> {
    let len = usize::try_from(len).map_err(|_| create_corruption_error("a length is negative"))?;
    ensure_limit!(
        len <= max_size,
        "--max-record-size",
        "it is corrupt, or has a record over {}",
        Size::of(max_size)
    );
    Ok(len)
}

fn read_text(source: &mut impl Read, max_size: usize) -> Result<Vec<u8>> {
    let len = validate_length(read_vlong(source)?, max_size)?;
    let mut text = Vec::new();
    append_exact(source, len, &mut text)?;
    Ok(text)
}
