//! Messages on a pipe or a socket: a big-endian `i32` tag, a big-endian `u32` length, and the payload.

use std::io::{self, Read, Write};

/// Ends a task's input.
pub const END: i32 = -2;
/// In a task's output, instead of a receiver's index.
pub const TO_DRIVER: i32 = -1;

pub fn write_message(writer: &mut impl Write, tag: i32, buffers: &[&[u8]]) -> io::Result<()> {
    let length = buffers.iter().map(|buffer| buffer.len()).sum::<usize>();
    let length = u32::try_from(length).map_err(io::Error::other)?;
    writer.write_all([tag.to_be_bytes(), length.to_be_bytes()].as_flattened())?;
    buffers.iter().try_for_each(|buffer| writer.write_all(buffer))
}

pub fn read_message(reader: &mut impl Read) -> io::Result<(i32, Vec<u8>)> {
    let mut header = [[0; 4]; 2];
    reader.read_exact(header.as_flattened_mut())?;
    let mut bytes = vec![0; u32::from_be_bytes(header[1]) as usize];
    reader.read_exact(&mut bytes)?;
    Ok((i32::from_be_bytes(header[0]), bytes))
}
