//! Lists the files that hold the data of a path, the same way on every store.

use super::data_names::{find_log_format, is_data_name};
use super::file_status::{FileKind, FileStatus};
use super::location::Location;
use super::table_formats::{AncestorChecker, check_listed_file};
use anyhow::{Result, bail};
use std::collections::{HashMap, hash_map::Entry};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

type Entries = Vec<(Location, FileStatus)>;

/// Returns each of `entries` that is a file, and the data files below each that is a directory. A
/// file that links make reachable by several paths is returned once.
pub fn list_data_files(entries: Entries) -> Result<Entries> {
    let mut checker = AncestorChecker::default();
    let mut files = Vec::new();
    for (location, status) in entries {
        if status.kind == FileKind::Directory {
            checker.check_location(&location)?;
            files.extend(list_files_below(&location)?);
        } else {
            files.push((location, status));
        }
    }
    Ok(remove_aliases(files))
}

/// Like [`list_data_files`], but a file of a table is accepted only if `pattern` is its exact name.
pub fn list_matched_data_files(pattern: &Location, matches: Entries) -> Result<Entries> {
    let mut checker = AncestorChecker::default();
    for (location, status) in &matches {
        if status.kind == FileKind::File && location.path() != pattern.path() {
            checker.check_location(location)?;
        }
    }
    list_data_files(matches)
}

/// Returns the data files below `directory`, sorted by path.
fn list_files_below(directory: &Location) -> Result<Entries> {
    let depth = directory.path().iter().count();
    let mut files = directory.in_order(directory.store.walk(directory.path()))?;
    let is_relevant = |name: &OsStr| is_data_name(name) || find_log_format(name).is_some();
    files.retain(|(file, _)| file.path().iter().skip(depth).all(is_relevant));
    for (file, status) in &files {
        check_listed_file(directory, file)?;
        // Reading a pipe or a device that the user did not name could block indefinitely.
        if status.kind == FileKind::Pipe {
            bail!("{file} is not a regular file; name it explicitly, or move it");
        }
    }
    files.retain(|(file, _)| file.path().file_name().is_some_and(is_data_name));
    Ok(files)
}

/// Of several paths to one file, keeps the first with the fewest links.
fn remove_aliases(files: Entries) -> Entries {
    let count_links = |index: usize| {
        let (location, _) = &files[index];
        location.path().ancestors().filter(|path| location.store.is_link(path)).count()
    };
    let mut canonical_parents = HashMap::new();
    let mut indexes_by_path = HashMap::new();
    for (index, (location, _)) in files.iter().enumerate() {
        match indexes_by_path.entry(canonicalize_file(location, &mut canonical_parents)) {
            Entry::Vacant(entry) => _ = entry.insert(index),
            Entry::Occupied(mut entry) if count_links(index) < count_links(*entry.get()) => {
                entry.insert(index);
            }
            Entry::Occupied(_) => {}
        }
    }
    let mut indexes = Vec::from_iter(indexes_by_path.into_values());
    indexes.sort_unstable();
    indexes.into_iter().map(|index| files[index].clone()).collect()
}

/// Resolves each local directory once, because that costs a system call for each component.
fn canonicalize_file<'a>(
    file: &'a Location,
    canonical_parents: &mut HashMap<&'a Path, PathBuf>,
) -> PathBuf {
    match (file.path().parent(), file.path().file_name()) {
        (Some(parent), Some(name)) if file.is_local() && !file.is_link() => canonical_parents
            .entry(parent)
            .or_insert_with(|| file.store.canonicalize_path(&parent.join(".")))
            .join(name),
        _ => file.store.canonicalize_path(file.path()),
    }
}
