//! Measures a tenant's files against its storage quota.

use super::file_status::{FileKind, FileStatus};
use super::{confined::ENTRY_OVERHEAD, location::Location};
use anyhow::Result;

/// Sums the sizes below `directory`, including hidden files and excluding staged ones.
pub fn compute_disk_usage(directory: &Location) -> Result<u64> {
    let compute_size = |(entry, status): &(Location, FileStatus)| match status.kind {
        _ if entry.is_link() => Ok(ENTRY_OVERHEAD),
        FileKind::Directory => match compute_disk_usage(entry) {
            // The directory was deleted concurrently.
            Err(_) if entry.stat()?.is_none() => Ok(0),
            usage => Ok(ENTRY_OVERHEAD + usage?),
        },
        _ => Ok(ENTRY_OVERHEAD + status.len),
    };
    directory.list()?.iter().map(compute_size).sum()
}
