//! Resolves the paths on an `fs` command line.

use crate::client::{self, Client, ServerStore};
use crate::storage::{self, DefaultScheme, FileKind, FileStatus, Location, Stores};
use crate::util::{cancellation::CancellationToken, text::Printable};
use anyhow::{Result, ensure};
use std::path::{Path, PathBuf};

pub type Entry = (Location, FileStatus);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Native,
    /// The operation was spelled with a dash, so a script expects what `hadoop fs` does.
    Hadoop,
}

pub struct FsContext {
    pub stores: Stores,
    pub dialect: Dialect,
    pub cancellation: CancellationToken,
}

impl FsContext {
    pub fn new(dialect: Dialect, cancellation: &CancellationToken) -> Result<Self> {
        let mut stores = Stores::new(cancellation);
        if std::env::var_os(client::SERVER_VARIABLE).is_some_and(|server| !server.is_empty()) {
            stores = stores.with_default(ServerStore(Client::from_environment(cancellation)?));
        }
        Ok(Self { stores, dialect, cancellation: cancellation.clone() })
    }

    pub fn locate(&self, path: &Path, default_scheme: DefaultScheme) -> Result<Location> {
        match (self.dialect, default_scheme) {
            (Dialect::Hadoop, DefaultScheme::Configured) => self.stores.locate_from_home(path),
            _ => self.stores.locate(path, default_scheme),
        }
    }

    /// Expands globs on the default file system. Each must have a match.
    pub fn find_existing(&self, patterns: &[PathBuf]) -> Result<Vec<Entry>> {
        self.find_existing_on(patterns, DefaultScheme::Configured)
    }

    pub fn find_existing_on(
        &self,
        patterns: &[PathBuf],
        default_scheme: DefaultScheme,
    ) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        for pattern in patterns {
            let pattern = self.locate(pattern, default_scheme)?;
            let matches = expand_glob(&pattern)?;
            ensure!(!matches.is_empty(), "{pattern} does not exist");
            entries.extend(matches);
        }
        Ok(entries)
    }

    /// Expands a glob that may have no match.
    pub fn find_matches(&self, pattern: &Path) -> Result<Vec<Entry>> {
        expand_glob(&self.locate(pattern, DefaultScheme::Configured)?)
    }

    /// Formats a location that `pattern` led to. Hadoop keeps the pattern's scheme, or its absence.
    pub fn format_path(&self, location: &Location, pattern: &Path) -> Result<String> {
        let path = storage::to_slash_path(location.path());
        let pattern_text = pattern.to_string_lossy();
        let text = match (self.dialect, pattern_text.split_once("://")) {
            (Dialect::Native, _) => location.to_string(),
            (Dialect::Hadoop, Some((scheme, rest))) => {
                format!("{scheme}://{}{path}", rest.split('/').next().unwrap_or_default())
            }
            (Dialect::Hadoop, None) if pattern.is_relative() => {
                let base = self.locate(".".as_ref(), DefaultScheme::Configured)?;
                match location.path().strip_prefix(base.path()) {
                    Ok(relative) if relative.as_os_str().is_empty() => ".".into(),
                    Ok(relative) => storage::to_slash_path(relative),
                    Err(_) => path,
                }
            }
            (Dialect::Hadoop, None) => path,
        };
        Ok(Printable(text.replace('\n', "\\n").as_bytes()).to_string())
    }
}

/// On S3 a pattern with a trailing slash matches only prefixes, and its matches keep the slash.
fn expand_glob(pattern: &Location) -> Result<Vec<Entry>> {
    let matches = storage::expand_glob(pattern)?;
    if !(pattern.is_s3() && has_trailing_slash(pattern.path())) {
        return Ok(matches);
    }
    let mut prefixes = Vec::new();
    for (location, _) in matches {
        let prefix = location.join("");
        let status = prefix.stat()?.filter(is_directory);
        prefixes.extend(status.map(|status| (prefix, status)));
    }
    Ok(prefixes)
}

/// Returns the entries of a directory, or a file itself.
pub fn list_entries((location, status): Entry) -> Result<Vec<Entry>> {
    if is_directory(&status) { location.list() } else { Ok(vec![(location, status)]) }
}

pub fn is_directory(status: &FileStatus) -> bool {
    status.kind == FileKind::Directory
}

pub fn has_trailing_slash(path: &Path) -> bool {
    path.as_os_str().as_encoded_bytes().ends_with(b"/")
}
