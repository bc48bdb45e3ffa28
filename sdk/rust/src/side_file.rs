//! The files that a user gives with `--file`.

use crate::bindings::host;
use crate::error::Result;
use anyhow::Error;

/// The contents of the file given as `--file PATH#name`, or as `--file PATH` if `name` is its file
/// name. In a native test it reads the path `name`.
pub fn side_file(name: &str) -> Result<Vec<u8>> {
    if !cfg!(target_family = "wasm") {
        return Ok(std::fs::read(name)?);
    }
    let mut contents = Vec::new();
    loop {
        let chunk =
            host::read_side_file(name, contents.len() as u64, 1 << 20).map_err(Error::msg)?;
        if chunk.is_empty() {
            return Ok(contents);
        }
        contents.extend(chunk);
    }
}
