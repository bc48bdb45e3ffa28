//! Reads a job's file.

use crate::storage::{DefaultScheme, FileKind, Location, Stores};
use crate::util::{limit_error::ensure_limit, text::Size};
use anyhow::{Context, Result};
use std::{io::Read, path::Path};

pub struct JobBinary {
    /// For messages.
    pub name: String,
    pub bytes: Vec<u8>,
    /// `None` if the file is outside the stores that the job can write to.
    pub location: Option<Location>,
}

impl JobBinary {
    pub fn read(path: &Path, max_size: Size, stores: &Stores) -> Result<Self> {
        let location = stores.locate(path, DefaultScheme::Local)?;
        let status = location
            .stat()?
            .filter(|status| status.kind != FileKind::Directory)
            .with_context(|| format!("there is no job {location}; the .wasm file comes first"))?;
        let mut bytes = Vec::new();
        let mut reader = location.read(&status, 0..max_size.0).take(max_size.0.saturating_add(1));
        reader
            .read_to_end(&mut bytes)
            .with_context(|| format!("cannot read the job {location}"))?;
        let is_within_limit = bytes.len() <= max_size.bytes();
        ensure_limit!(is_within_limit, "--max-job-size", "the job {location} is over {max_size}");
        Ok(Self { name: location.to_string(), bytes, location: Some(location) })
    }
}
