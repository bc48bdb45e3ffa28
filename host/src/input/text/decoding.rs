//! Converts text to UTF-8. A malformed byte sequence is an error, never U+FFFD.

use encoding_rs::{Decoder, DecoderResult, Encoding};
use std::io::{self, BufRead, BufReader, Read};

pub fn decode_to_utf_8(source: impl Read, encoding: &'static Encoding) -> impl Read {
    let source = BufReader::with_capacity(64 << 10, source);
    let decoder = encoding.new_decoder_with_bom_removal();
    // The decoder needs space for a whole character, and the caller's buffer may be smaller.
    BufReader::new(DecodingReader { source, decoder: Some(decoder), offset: 0 })
}

struct DecodingReader<R> {
    source: BufReader<R>,
    /// `None` after the end of the source.
    decoder: Option<Decoder>,
    offset: u64,
}

impl<R: Read> Read for DecodingReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(decoder) = &mut self.decoder {
            let bytes = self.source.fill_buf()?;
            let at_end = bytes.is_empty();
            let (result, read_size, written_size) =
                decoder.decode_to_utf8_without_replacement(bytes, buffer, at_end);
            self.source.consume(read_size);
            self.offset += read_size as u64;
            if let DecoderResult::Malformed(len, after) = result {
                let offset = self.offset - u64::from(len + after);
                let name = decoder.encoding().name();
                return Err(io::Error::other(format!(
                    "byte {offset} is not {name}; check --encoding"
                )));
            }
            if at_end && result == DecoderResult::InputEmpty {
                self.decoder = None;
            }
            if written_size > 0 {
                return Ok(written_size);
            }
        }
        Ok(0)
    }
}
