//! Decides whether an existing output may be replaced: it must hold only what one job wrote.
//!
//! An output has no manifest, so the evidence is its file names and modification times.

use super::file_names::{DataFileName, is_job_directory, is_metadata_file};
use crate::storage::{FileKind, FileStatus, Location, SUCCESS_FILE, is_completion_time};
use anyhow::{Result, anyhow, bail, ensure};
use rayon::prelude::*;
use std::collections::HashMap;
use std::time::{Duration, SystemTime};

/// A copy of an output is assumed to pause for at most this long between two files.
const MAX_COPY_PAUSE: Duration = Duration::from_mins(10);
/// In bytes per second.
const MIN_COPY_RATE: u64 = 100_000;

struct OutputFile {
    /// Relative to the output.
    path: String,
    location: Location,
    status: FileStatus,
}

/// Returns whether `target` exists. Fails if it does and may not be replaced.
pub fn check_replaceable(target: &Location, overwrite: bool) -> Result<bool> {
    let Some(status) = target.stat()? else { return Ok(false) };
    let success_file = match status.kind {
        FileKind::Directory => target.join(SUCCESS_FILE).stat()?,
        _ => None,
    };
    let completed = match (success_file, overwrite) {
        (Some(success_file), true) => success_file.modified,
        (Some(_), false) => {
            bail!("the output {target} already exists; choose another, or add --overwrite")
        }
        (None, true) => {
            bail!("{target} has no {SUCCESS_FILE}, so it is not a job's output to overwrite")
        }
        (None, false) => bail!("the output {target} already exists; choose another"),
    };
    let files = list_data_files(target, target, "")?;
    check_names(target, &files)?;
    if let Some(file) = completed.and_then(|completed| find_later_file(&files, completed)) {
        bail!(
            "{} was written after the job that wrote {SUCCESS_FILE}, so {target} is not \
             overwritten; move that file, or remove the output with `mapwasm fs rm -r`",
            file.location
        );
    }
    Ok(true)
}

/// Lists the files below `directory` other than a job's metadata. `prefix` is its path in `target`.
fn list_data_files(
    target: &Location,
    directory: &Location,
    prefix: &str,
) -> Result<Vec<OutputFile>> {
    let entries = directory.list()?;
    ensure!(!entries.is_empty() || prefix.is_empty(), refuse_entry(target, directory, "directory"));
    let list_entry = |(location, status): (Location, FileStatus)| {
        let name = location.path().file_name().unwrap_or_default().display();
        let path = format!("{prefix}{name}");
        match status.kind {
            _ if location.is_link() => Err(refuse_entry(target, &location, "link")),
            FileKind::Directory if is_job_directory(&path) => {
                list_data_files(target, &location, &format!("{path}/"))
            }
            FileKind::Directory => Err(refuse_entry(target, &location, "directory")),
            FileKind::Pipe => Err(refuse_entry(target, &location, "file")),
            FileKind::File if is_metadata_file(&path) => Ok(Vec::new()),
            FileKind::File if location.path().ends_with(SUCCESS_FILE) => bail!(
                "{directory} is another job's output, so {target} is not overwritten; move that \
                 directory"
            ),
            FileKind::File => Ok(vec![OutputFile { path, location, status }]),
        }
    };
    // Each subdirectory costs a request on a remote store.
    let results: Vec<_> = entries.into_par_iter().map(list_entry).collect();
    Ok(results.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}

fn refuse_entry(target: &Location, entry: &Location, kind: &str) -> anyhow::Error {
    anyhow!("no job wrote {entry}, so {target} is not overwritten; move that {kind}")
}

/// Fails unless one job could have named all of `files`.
fn check_names(target: &Location, files: &[OutputFile]) -> Result<()> {
    let mut first_job = None;
    let mut first_by_base = HashMap::new();
    for OutputFile { path, location, .. } in files {
        let name =
            DataFileName::parse(path).ok_or_else(|| refuse_entry(target, location, "file"))?;
        let refuse_mixture = |other: &Location| {
            anyhow!(
                "one job did not write both {other} and {location}, so {target} is not \
                 overwritten; move one of them, or remove the output with `mapwasm fs rm -r`"
            )
        };
        let (job_id, other) = *first_job.get_or_insert((name.job_id, location));
        ensure!(job_id == name.job_id, refuse_mixture(other));
        // Both phases can write a named output, but only the last phase writes the parts.
        let pattern = (name.suffix, name.phase.filter(|_| name.base == "part"));
        let (expected, other) = *first_by_base.entry(name.base).or_insert((pattern, location));
        ensure!(pattern == expected, refuse_mixture(other));
    }
    Ok(())
}

/// Finds a file that was added or edited after the job, whose `_SUCCESS` has the time `completed`.
fn find_later_file(files: &[OutputFile], completed: SystemTime) -> Option<&OutputFile> {
    let mut later_files = Vec::from_iter(files.iter().filter_map(|file| {
        Some((file.status.modified.filter(|&modified| modified > completed)?, file))
    }));
    later_files.sort_by_key(|&(modified, _)| modified);
    if is_completion_time(completed) {
        return later_files.first().map(|&(_, file)| file);
    }
    // The output may be a copy, whose files were written in any order but in one operation.
    let mut previous = completed;
    for (modified, file) in later_files {
        let max_interval = MAX_COPY_PAUSE + Duration::from_secs(file.status.len / MIN_COPY_RATE);
        if modified.duration_since(previous).is_ok_and(|interval| interval > max_interval) {
            return Some(file);
        }
        previous = modified;
    }
    None
}
