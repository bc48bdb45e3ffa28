//! The files passed with `--file`, which a job reads by name: Hadoop's distributed cache.

use crate::storage::{CheckedFile, DefaultScheme, FileKind, Location, Stores};
use crate::util::budget::{Budget, Reservation};
use crate::util::text::MIB;
use crate::util::{limit_error::reserve_spill_space, text::format_excerpt, usage::bail_usage};
use anyhow::{Context, Result, ensure};
use std::io::Read;
use std::{collections::BTreeMap, fs::File, path::Path};

/// Each file is opened once, so every task reads the same contents even if it is replaced.
/// A read fails if the file was rewritten in place.
pub struct SideFiles(BTreeMap<String, SideFile>);

struct SideFile {
    location: Location,
    file: CheckedFile,
    _spill_space: Reservation,
}

impl SideFiles {
    /// Each argument is `PATH` or `PATH#NAME`. Remote files are copied to `temp_directory`.
    pub fn open(
        arguments: &[String],
        stores: &Stores,
        temp_directory: &Path,
        spill_space: &Budget,
    ) -> Result<Self> {
        let mut files = BTreeMap::new();
        for argument in arguments {
            let (path, name) = split_argument(argument, stores);
            let location = stores.locate(path.as_ref(), DefaultScheme::Local)?;
            let mut reservation = spill_space.new_reservation();
            let file = open_or_download(&location, temp_directory, &mut reservation)
                .and_then(CheckedFile::new)
                .with_context(|| format!("cannot read the side file {location}"))?;
            let side_file = SideFile { location, file, _spill_space: reservation };
            if files.insert(name.clone(), side_file).is_some() {
                bail_usage!("two side files are named {name}; rename one with --file PATH#NAME");
            }
        }
        Ok(Self(files))
    }

    pub fn locations(&self) -> impl Iterator<Item = &Location> {
        self.0.values().map(|side_file| &side_file.location)
    }

    /// Iterates over the names, each with its open file.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &File)> {
        self.0.iter().map(|(name, side_file)| (name.as_str(), side_file.file.file()))
    }

    /// Reads up to `length` bytes. The inner error is for the job to handle.
    pub fn read(&self, name: &str, offset: u64, length: usize) -> Result<Result<Vec<u8>, String>> {
        let Some(SideFile { file, .. }) = self.0.get(name) else {
            let name = format_excerpt(name);
            return Ok(Err(format!(
                "the job needs the side file `{name}`; add --file PATH#{name}"
            )));
        };
        let mut bytes = vec![0; file.size().saturating_sub(offset).min(length as u64) as usize];
        file.read_exact_at(&mut bytes, offset)
            .with_context(|| format!("cannot read the side file {name}"))?;
        Ok(Ok(bytes))
    }
}

/// Splits an argument into a path and a name. Either may contain `#`, so an existing path decides.
fn split_argument<'a>(argument: &'a str, stores: &Stores) -> (&'a str, String) {
    let exists = |path: &str| {
        let location = stores.locate(path.as_ref(), DefaultScheme::Local);
        location.is_ok_and(|location| matches!(location.stat(), Ok(Some(_))))
    };
    let mut candidates =
        argument.rmatch_indices('#').map(|(index, _)| (&argument[..index], &argument[index + 1..]));
    match candidates.clone().find(|(path, _)| exists(path)).or(candidates.next()) {
        Some((path, name)) if !exists(argument) => (path, name.to_owned()),
        _ => (argument, Path::new(argument).file_name().unwrap_or_default().display().to_string()),
    }
}

/// Returns the local file itself or an anonymous copy.
fn open_or_download(
    location: &Location,
    temp_directory: &Path,
    spill_space: &mut Reservation,
) -> Result<File> {
    let status = location.stat()?.context("it does not exist")?;
    ensure!(status.kind != FileKind::Directory, "it is a directory");
    if status.kind == FileKind::File
        && let Some(file) = location.open()?
    {
        return Ok(file);
    }
    let mut copy = tempfile::tempfile_in(temp_directory)
        .with_context(|| format!("cannot write in {}", temp_directory.display()))?;
    // A pipe has no size to reserve in advance.
    let mut reader = location.read(&status, 0..u64::MAX);
    while let size @ 1.. = std::io::copy(&mut reader.by_ref().take(MIB as u64), &mut copy)? {
        reserve_spill_space(spill_space, size as usize)?;
    }
    std::io::Seek::rewind(&mut copy)?;
    Ok(copy)
}
