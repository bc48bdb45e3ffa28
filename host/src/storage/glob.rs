//! Finds the paths that match a glob, the same way on every store.

use super::file_status::{FileKind, FileStatus};
use super::{braces::expand_groups_with_slashes, data_names::is_data_name, location::Location};
use anyhow::{Result, ensure};
use globset::GlobBuilder;
use std::path::{Path, PathBuf};

/// A path that matches if it exists, with its status if a listing has shown it.
type Candidate = (Location, Option<FileStatus>);

/// Returns the matches of a glob, sorted by path. A component is a pattern only if nothing has that
/// exact name, so `[x].txt` can be an ordinary file.
pub fn expand_glob(pattern: &Location) -> Result<Vec<(Location, FileStatus)>> {
    if let Some(status) = pattern.stat()? {
        return Ok(vec![(pattern.clone(), status)]);
    }
    let mut candidates = find_candidates(pattern.with_path(PathBuf::new()), pattern.path())?;
    candidates.sort_by(|a, b| a.0.path().cmp(b.0.path()));
    let mut matches = Vec::<(Location, FileStatus)>::new();
    for (location, known_status) in candidates {
        // `**` and braces can match both a directory and its contents.
        if matches.last().is_some_and(|(previous, _)| location.path().starts_with(previous.path()))
        {
            continue;
        }
        let status = if known_status.is_some() { known_status } else { location.stat()? };
        matches.extend(status.map(|status| (location, status)));
    }
    Ok(matches)
}

fn find_candidates(base: Location, pattern: &Path) -> Result<Vec<Candidate>> {
    let mut complete = Vec::new();
    let mut partial = vec![(base, None)];
    let mut components = pattern.iter();
    while let (remainder, Some(component)) = (components.as_path(), components.next()) {
        let glob = component.to_str().filter(|text| text.contains(['*', '?', '[', '{']));
        let is_last = components.as_path().as_os_str().is_empty();
        for (parent, _) in std::mem::take(&mut partial) {
            let literal = parent.join(component);
            let Some(glob) = glob else {
                partial.push((literal, None));
                continue;
            };
            if let Some(status) = literal.stat()? {
                partial.push((literal, Some(status)));
            } else if glob == "**" && !is_last {
                add_directories(parent, &mut partial)?;
            } else if let Some(alternatives) = expand_braces(glob, remainder)? {
                for alternative in alternatives {
                    complete.extend(find_candidates(parent.clone(), &alternative)?);
                }
            } else {
                partial.extend(list_matches(&parent, glob)?);
            }
        }
    }
    complete.extend(partial);
    Ok(complete)
}

/// If a group with a `/` starts in `component`, the first of `remainder`, returns the alternatives.
fn expand_braces(component: &str, remainder: &Path) -> Result<Option<Vec<PathBuf>>> {
    if component.matches('{').count() <= component.matches('}').count() {
        return Ok(None);
    }
    let remainder = remainder.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
    let patterns = expand_groups_with_slashes(&remainder)?;
    // The start of the whole path has already selected the store.
    ensure!(
        !patterns.iter().any(|pattern| pattern.starts_with('/')),
        "an alternative of {remainder} starts with /; write the / before the brace"
    );
    Ok((patterns != [remainder]).then(|| patterns.into_iter().map(PathBuf::from).collect()))
}

/// As in a shell, `**` follows no link: it could loop, or lead `rm` out of the tree.
fn add_directories(directory: Location, candidates: &mut Vec<Candidate>) -> Result<()> {
    for (entry, status) in list_matches(&directory, "*")? {
        if status.is_some_and(|status| status.kind == FileKind::Directory) && !entry.is_link() {
            add_directories(entry, candidates)?;
        }
    }
    candidates.push((directory, None));
    Ok(())
}

/// Returns the entries of `directory` that match. A name that is not data matches only a glob that
/// has such a name too, as `_*` does.
fn list_matches(directory: &Location, glob: &str) -> Result<Vec<Candidate>> {
    let matcher = GlobBuilder::new(glob).empty_alternates(true).build()?.compile_matcher();
    let is_directory = directory.path().as_os_str().is_empty()
        || directory.stat()?.is_some_and(|status| status.kind == FileKind::Directory);
    let mut entries = if is_directory { directory.list()? } else { Vec::new() };
    let matches_only_data = is_data_name(glob.as_ref());
    entries.retain(|(entry, _)| {
        let name = entry.path().file_name().unwrap_or_default();
        matcher.is_match(name) && (!matches_only_data || is_data_name(name))
    });
    Ok(entries.into_iter().map(|(entry, status)| (entry, Some(status))).collect())
}
