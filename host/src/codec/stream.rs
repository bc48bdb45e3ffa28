//! Reads from streams whose contents may be corrupt.

use std::io::{self, Cursor, Read};

pub type Stream<'a> = Box<dyn Read + Send + 'a>;

/// Returns up to `len` bytes from the start of `source`, and a reader of all of `source`.
pub fn peek<R: Read>(mut source: R, len: u64) -> io::Result<(Vec<u8>, impl Read + use<R>)> {
    // An empty vector would be filled by several small reads.
    let mut start = Vec::with_capacity(len as usize);
    source.by_ref().take(len).read_to_end(&mut start)?;
    Ok((start.clone(), Cursor::new(start).chain(source)))
}

pub fn create_corruption_error(cause: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, format!("it is corrupt: {cause}"))
}

pub fn create_truncation_error() -> io::Error {
    create_corruption_error("it is truncated")
}

/// Appends exactly `len` bytes. The buffer grows as they arrive, so a corrupt `len` allocates nothing.
pub fn append_exact(source: &mut impl Read, len: usize, output: &mut Vec<u8>) -> io::Result<()> {
    if source.take(len as u64).read_to_end(output)? < len {
        Err(create_truncation_error())
    } else {
        Ok(())
    }
}

pub fn read_array<const N: usize>(source: &mut impl Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    match source.read_exact(&mut bytes) {
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
            Err(create_truncation_error())
        }
        result => result.map(|()| bytes),
    }
}
