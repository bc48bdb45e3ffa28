//! Determines a file's compression, format and encoding from its name and its first bytes.

use super::file::InputFile;
use super::format::{ContentKind, InputFormat};
use super::registry::{FORMATS, get_format};
use super::signatures::{check_not_binary, check_not_utf_32};
use super::text::decode_to_utf_8;
use crate::codec::{self, Codec, Stream};
use anyhow::Result;
use encoding_rs::Encoding;

/// One block of a tar archive, whose signature lies furthest from the start.
const HEADER_SIZE: u64 = 512;

/// A file that is open at its start.
pub struct DetectedContent {
    pub format: &'static dyn InputFormat,
    /// Decompressed and decoded.
    pub stream: Stream<'static>,
    pub is_compressed: bool,
    pub is_empty: bool,
}

/// Opens `file` for a split that ends at `end_offset`.
pub fn open_content(file: &InputFile, end_offset: u64) -> Result<DetectedContent> {
    let (mut header, mut stream) = peek_header(file.open_stream(0..end_offset))?;
    let codec = detect_codec(file, &header);
    if let Some(codec) = codec {
        (header, stream) = peek_header(codec.decoder(stream)?)?;
    }
    let (format, encoding) = detect_format(file, &header)?;
    if let Some(encoding) = encoding {
        stream = Box::new(decode_to_utf_8(stream, encoding));
    }
    let is_compressed = codec.is_some();
    Ok(DetectedContent { format, stream, is_compressed, is_empty: header.is_empty() })
}

/// Returns the format of a regular file if it can be split, and otherwise `None`.
pub fn detect_splittable_format(file: &InputFile) -> Result<Option<&'static dyn InputFormat>> {
    let (header, _) = codec::peek(file.location.read(&file.status, 0..0), HEADER_SIZE)?;
    if detect_codec(file, &header).is_some() {
        return Ok(None);
    }
    let (format, encoding) = detect_format(file, &header)?;
    Ok((encoding.is_none() && format.is_splittable(file)).then_some(format))
}

fn peek_header(stream: Stream<'static>) -> Result<(Vec<u8>, Stream<'static>)> {
    let (header, stream) = codec::peek(stream, HEADER_SIZE)?;
    Ok((header, Box::new(stream)))
}

/// The suffix of a container such as `x.parquet.gz` often names its internal compression.
fn detect_codec(file: &InputFile, stored_header: &[u8]) -> Option<Codec> {
    Codec::from_path(file.location.path())
        .filter(|_| find_format_by_header(stored_header).is_none())
}

fn find_format_by_header(header: &[u8]) -> Option<&'static dyn InputFormat> {
    FORMATS.iter().copied().find(|format| format.matches_header(header))
}

/// Returns the format, and the encoding to decode from unless the bytes are used as they are.
fn detect_format(
    file: &InputFile,
    header: &[u8],
) -> Result<(&'static dyn InputFormat, Option<&'static Encoding>)> {
    let settings = &file.settings;
    let mut format = get_format(&settings.format);
    if format.content_kind() == ContentKind::Text && !settings.is_format_explicit {
        match find_format_by_header(header) {
            Some(detected) => format = detected,
            None => check_not_binary(header, file.location.path())?,
        }
    }
    let encoding = match (format.content_kind(), settings.encoding) {
        (ContentKind::Container, _) | (ContentKind::Raw, None) => None,
        (_, default) => {
            check_not_utf_32(header)?;
            Encoding::for_bom(header).map(|(encoding, _)| encoding).or(default)
        }
    };
    Ok((format, encoding.filter(|&encoding| encoding != encoding_rs::UTF_8)))
}
