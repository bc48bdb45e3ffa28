//! Caches native code. Write access to the cache allows running code in the host, so it is private.

use crate::util::platform;
use anyhow::{Context, Result};
use sha2::{Digest, Sha256};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{cmp::Reverse, fs, io, io::Write};
use wasmtime::Engine;

/// Beyond this size the oldest entries are evicted.
const CAPACITY: u64 = 1 << 30;

/// The file that holds one component's native code, followed by its CRC-32.
pub struct CacheEntry {
    directory: PathBuf,
    path: PathBuf,
}

impl CacheEntry {
    pub fn open(engine: &Engine, wasm: &[u8], directory: Option<&Path>) -> Result<Self> {
        let get_default = || Some(dirs::cache_dir()?.join("mapwasm").join("compiled"));
        let directory =
            directory.map(Path::to_owned).or_else(get_default).context("this user has no home")?;
        platform::create_trusted_directory(&directory)
            .with_context(|| format!("cannot use {}", directory.display()))?;
        let directory = directory.canonicalize()?;
        let mut compiler = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut compiler);
        let job = hex::encode(Sha256::digest(wasm));
        Ok(Self { path: directory.join(format!("{job}-{:016x}", compiler.finish())), directory })
    }

    pub fn load(&self) -> Option<Vec<u8>> {
        let mut code = fs::read(&self.path).ok()?;
        let checksum = code.split_off(code.len().checked_sub(size_of::<u32>())?);
        (checksum == crc32fast::hash(&code).to_le_bytes()).then_some(code)
    }

    /// Ignores errors: the next run compiles again.
    pub fn store(&self, code: &[u8]) {
        let _ = evict_oldest(&self.directory).and_then(|()| {
            let mut file = tempfile::NamedTempFile::new_in(&self.directory)?;
            file.write_all(code)?;
            file.write_all(&crc32fast::hash(code).to_le_bytes())?;
            Ok(file.persist(&self.path)?)
        });
    }
}

fn evict_oldest(directory: &Path) -> io::Result<()> {
    let mut entries = Vec::new();
    for entry in directory.read_dir()? {
        let (path, metadata) = entry.and_then(|entry| Ok((entry.path(), entry.metadata()?)))?;
        entries.push((Reverse(metadata.modified()?), metadata.len(), path));
    }
    entries.sort();
    let mut total_size = 0;
    entries.into_iter().try_for_each(|(_, size, path)| {
        total_size += size;
        if total_size > CAPACITY { fs::remove_file(path) } else { Ok(()) }
    })
}
