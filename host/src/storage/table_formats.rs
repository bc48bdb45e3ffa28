//! Refuses directories that a table format manages. They also contain deleted and uncommitted rows,
//! which only the table's metadata tells from the current ones.

use super::data_names::{TABLE_LOGS, find_log_format, is_data_name};
use super::location::Location;
use anyhow::{Result, bail};
use std::collections::HashSet;
use std::path::{Path, PathBuf};

const ICEBERG: &str = "Iceberg";
const HIVE_ACID: &str = "Hive ACID";

/// Fails if the part of `file`'s path below `directory` shows that it belongs to a table.
pub fn check_listed_file(directory: &Location, file: &Location) -> Result<()> {
    if is_iceberg_metadata(file.path()) {
        let root = file.path().ancestors().nth(2).unwrap_or(file.path());
        // An input that is the metadata directory itself contains no rows of the table.
        if root.starts_with(directory.path()) {
            return refuse_table(file, root, ICEBERG);
        }
    }
    for path in file.path().ancestors().skip(1).take_while(|&path| path != directory.path()) {
        let (Some(root), Some(name)) = (path.parent(), path.file_name()) else { break };
        if let Some(format) = find_log_format(name).or(is_hive_acid(path).then_some(HIVE_ACID)) {
            return refuse_table(file, root, format);
        }
    }
    Ok(())
}

/// Finds tables above an input, such as above a partition directory.
#[derive(Default)]
pub struct AncestorChecker {
    checked_paths: HashSet<PathBuf>,
}

impl AncestorChecker {
    /// Fails if `location` lies among the data files of a table.
    pub fn check_location(&mut self, location: &Location) -> Result<()> {
        let canonical_path = location.store.canonicalize_path(location.path());
        for path in canonical_path.ancestors() {
            let (Some(parent), Some(name)) = (path.parent(), path.file_name()) else { break };
            // What lies below a name such as `_delta_log` or `_staging` is not the table's data.
            if !is_data_name(name) {
                break;
            }
            let directory = location.with_path(parent.into());
            if is_hive_acid(path) {
                return refuse_table(location, parent, HIVE_ACID);
            }
            if name == "data" && has_iceberg_metadata(&directory) {
                return refuse_table(location, parent, ICEBERG);
            }
            if !self.checked_paths.insert(parent.into()) {
                break;
            }
            if let Some(format) = find_table_log(&directory) {
                return refuse_table(location, parent, format);
            }
        }
        Ok(())
    }
}

/// The user may lack permission above the input, so a failed request counts as no table.
fn find_table_log(directory: &Location) -> Option<&'static str> {
    // A glob can match in thousands of partition directories, and none of them has a log.
    let name = directory.path().file_name().unwrap_or_default();
    if name.as_encoded_bytes().contains(&b'=') {
        return None;
    }
    let exists = |name| directory.join(name).stat().is_ok_and(|status| status.is_some());
    TABLE_LOGS.into_iter().find(|&(log_name, _)| exists(log_name)).map(|(_, format)| format)
}

fn has_iceberg_metadata(directory: &Location) -> bool {
    let entries = directory.join("metadata").list().unwrap_or_default();
    entries.iter().any(|(entry, _)| is_iceberg_metadata(entry.path()))
}

/// Matches `metadata/v1.metadata.json` and `metadata/00001-UUID.metadata.json`, compressed or not.
fn is_iceberg_metadata(path: &Path) -> bool {
    let name = get_file_name(path);
    name.trim_end_matches(".gz").ends_with(".metadata.json")
        && name.trim_start_matches('v').starts_with(|it: char| it.is_ascii_digit())
        && path.parent().is_some_and(|parent| parent.ends_with("metadata"))
}

/// Matches `base_0000005` and `delta_0000001_0000002_0000`. Hive pads a write ID to seven digits,
/// which tells it from a date, as in `base_20270108`.
fn is_hive_acid(path: &Path) -> bool {
    let is_write_id = |text: &str| text.len() == 7 && text.bytes().all(|it| it.is_ascii_digit());
    let mut parts = get_file_name(path).trim_start_matches("delete_").split('_');
    match [parts.next(), parts.next(), parts.next()] {
        [Some("base"), Some(id), _] => is_write_id(id),
        [Some("delta"), Some(first), Some(last)] => is_write_id(first) && is_write_id(last),
        _ => false,
    }
}

fn get_file_name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// `root` is on the same store as `location`.
fn refuse_table(location: &Location, root: &Path, format: &str) -> Result<()> {
    bail!(
        "{} is managed by {format}, so its files may include deleted or uncommitted rows; export \
         the table to plain files, or name each file to read",
        location.with_path(root.into())
    )
}
