//! File names and paths that have a special meaning on every store.

use super::data_names::{find_log_format, is_data_name};
use anyhow::{Context, Result};
use std::{ffi::OsStr, path::Path};

/// The empty file that marks an output as complete.
pub const SUCCESS_FILE: &str = "_SUCCESS";

/// Whether `path` names its store. A local path is displayed without a scheme.
pub fn is_url(path: &str) -> bool {
    path.contains("://")
}

/// Whether a recursive listing omits `name`. It includes a table's log, which identifies the table.
pub fn is_hidden(name: &OsStr) -> bool {
    !is_data_name(name) && find_log_format(name).is_none()
}

/// The name, or the prefix of the name, of the staging directory beside `target`.
pub fn format_staging_name(target: &Path) -> Result<String> {
    let name = target.file_name().context("the path does not end in a file name")?;
    Ok(format!(".{}.mapwasm", name.display()))
}

pub fn is_staging(name: &OsStr) -> bool {
    let name = name.to_string_lossy();
    name.starts_with('.') && (name.ends_with(".mapwasm") || name.contains(".mapwasm-"))
}
