//! Resolves paths against the working directory, which may have been deleted.

use anyhow::{Context, Result};
use std::path::{self, Path, PathBuf};

pub fn to_absolute_path(path: &Path) -> Result<PathBuf> {
    path::absolute(path).with_context(|| {
        format!("cannot resolve {path:?} against the working directory; change to one that exists")
    })
}
