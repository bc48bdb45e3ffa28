//! Records the state of input files when a job is planned.

use super::{file_status::FileStatus, location::Location};
use anyhow::{Context, Result};
use rayon::prelude::*;

/// Applies `Store::pin_version` to `files` in parallel, because it may read from each.
pub fn pin_versions(files: Vec<(Location, FileStatus)>) -> Result<Vec<(Location, FileStatus)>> {
    let pin_file = |(file, status): (Location, FileStatus)| {
        let pinned = file.store.pin_version(&file.path, &status);
        let status = pinned.with_context(|| format!("cannot read the input {file}"))?;
        Ok((file, status))
    };
    // Collected in two steps, so that the error is always that of the first unreadable file.
    files.into_par_iter().map(pin_file).collect::<Vec<_>>().into_iter().collect()
}
