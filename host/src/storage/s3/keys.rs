//! Maps paths to object keys, and names the objects that a commit keeps beside its target.

use crate::storage::names::{SUCCESS_FILE, format_staging_name};
use crate::storage::path_syntax::to_slash_path;
use crate::util::{random::generate_suffix, text::Printable};
use anyhow::{Context, Result};
use object_store::path::Path as ObjectPath;
use std::path::{Path, PathBuf};

/// Returns the key of `path`, which is empty for the bucket's root.
pub fn to_key(path: &Path) -> String {
    let text = to_slash_path(path);
    let text = text.strip_prefix('/').unwrap_or(&text);
    text.strip_suffix('/').unwrap_or(text).to_owned()
}

pub fn to_path(key: &str) -> PathBuf {
    format!("/{}", key.strip_suffix('/').unwrap_or(key)).into()
}

/// Returns the prefix of every key in the directory `key`.
pub fn to_prefix(key: &str) -> String {
    if key.is_empty() { String::new() } else { format!("{key}/") }
}

/// Fails for a key that `object_store` rejects, or would change into another object's key.
pub fn parse_key(key: &str) -> Result<ObjectPath> {
    ObjectPath::parse(key).ok().filter(|path| path.as_ref() == key).with_context(|| {
        format!(
            "the key {} has a control character or an empty, `.` or `..` segment; rename the object",
            Printable(key.as_bytes())
        )
    })
}

pub fn is_success_key(key: &str) -> bool {
    key.rsplit('/').next() == Some(SUCCESS_FILE)
}

/// Whether `key` is an upload record of any target.
pub fn is_record_key(key: &str) -> bool {
    key.rsplit_once(".mapwasm-upload").is_some_and(|(_, suffix)| is_generated_suffix(suffix))
}

fn is_generated_suffix(text: &str) -> bool {
    text.strip_prefix('-').is_some_and(|digits| u64::from_str_radix(digits, 16).is_ok())
}

/// The keys of a target and of its bookkeeping objects:
///
/// ```text
/// .OUTPUT.mapwasm-lock         held while OUTPUT changes
/// .OUTPUT.mapwasm-manifest-ID  the uploads that a commit completes and the files that it replaces
/// .OUTPUT.mapwasm-upload-ID    an upload record: the key and ID of one open multipart upload
/// .OUTPUT.mapwasm-work/ID/     the intermediate files of a run on a cluster
/// ```
#[derive(Clone)]
pub struct TargetKeys {
    pub target: String,
    /// `.OUTPUT.mapwasm-`, with its parent directories.
    pub bookkeeping_prefix: String,
}

impl TargetKeys {
    pub fn new(target: &Path) -> Result<Self> {
        let bookkeeping_prefix = to_key(&target.with_file_name(format_staging_name(target)? + "-"));
        Ok(Self { target: to_key(target), bookkeeping_prefix })
    }

    /// An empty `name` stands for the target itself.
    pub fn get_file_key(&self, name: &str) -> String {
        to_key(&to_path(&self.target).join(name))
    }

    pub fn get_success_key(&self) -> String {
        self.get_file_key(SUCCESS_FILE)
    }

    pub fn get_lock_key(&self) -> String {
        format!("{}lock", self.bookkeeping_prefix)
    }

    pub fn get_manifest_key(&self, commit_id: &str) -> String {
        format!("{}manifest{commit_id}", self.bookkeeping_prefix)
    }

    pub fn get_work_prefix(&self) -> String {
        format!("{}work/", self.bookkeeping_prefix)
    }

    pub fn generate_record_key(&self) -> String {
        format!("{}upload{}", self.bookkeeping_prefix, generate_suffix())
    }

    /// Whether `key` is a manifest, upload record or intermediate file of this target.
    pub fn is_temporary(&self, key: &str) -> bool {
        key.strip_prefix(&self.bookkeeping_prefix).is_some_and(|name| {
            let suffix = name.strip_prefix("upload").or(name.strip_prefix("manifest"));
            suffix.is_some_and(is_generated_suffix) || name.starts_with("work/")
        })
    }
}
