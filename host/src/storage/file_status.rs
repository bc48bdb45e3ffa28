//! File metadata, in the same form for every store.

use serde::{Deserialize, Serialize};
use std::time::SystemTime;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
#[schema(as = Kind)]
pub enum FileKind {
    File,
    Directory,
    /// Or whatever else has no length and can at best be read once, such as a link that is not followed.
    Pipe,
}

/// The server stores this as JSON, and takes equal values to mean the same file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileStatus {
    pub kind: FileKind,
    pub len: u64,
    pub modified: Option<SystemTime>,
    /// An inode number or entity tag. A read fails if the file no longer has this version.
    pub version: Option<String>,
}

impl FileStatus {
    pub(super) const DIRECTORY: Self =
        Self { kind: FileKind::Directory, len: 0, modified: None, version: None };
}
