//! Resolves the user's paths, and keeps reports from overwriting the job's files.

use crate::storage::{self, DefaultScheme, Location};
use crate::{task::ExecutionEnvironment, util::usage::bail_usage};
use anyhow::Result;
use same_file::Handle;
use std::path::{Path, PathBuf};

/// Resolves an input or the output, and tells the user if the Hadoop configuration decided its store.
pub fn resolve_path(path: &Path, environment: &ExecutionEnvironment) -> Result<Location> {
    let location = environment.stores.locate(path, DefaultScheme::Configured)?;
    let text = path.to_string_lossy();
    let has_authority = storage::is_url(&text) && !text.contains(":///");
    if !location.is_local() && !has_authority {
        environment.console().print_line(format!("{} is {location}", path.display()));
    }
    Ok(location)
}

/// Fails if one of `report_paths` is one of `read_files`, under any name.
pub fn check_report_paths<'a>(
    report_paths: &[PathBuf],
    read_files: impl Iterator<Item = &'a Location>,
) -> Result<()> {
    // Opening a pipe would block, and writing to one destroys nothing.
    let open = |path: &Path| path.is_file().then(|| Handle::from_path(path).ok()).flatten();
    let reports: Vec<_> = report_paths
        .iter()
        .filter(|path| *path != "-")
        .filter_map(|path| Some((path, open(path)?)))
        .collect();
    if reports.is_empty() {
        return Ok(());
    }
    for file in read_files.filter(|file| file.is_local()) {
        let handle = if file.path() == "-" { Handle::stdin().ok() } else { open(file.path()) };
        if let Some((path, _)) = reports.iter().find(|(_, report)| handle.as_ref() == Some(report))
        {
            bail_usage!(
                "the report would overwrite {}, which the run reads; give --stats or --report another file",
                path.display()
            );
        }
    }
    Ok(())
}
