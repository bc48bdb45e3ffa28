//! The record of a commit, from which another run can finish it or roll it back.

use super::{client::Client, keys::TargetKeys, listing::ObjectVersion, multipart::MultipartUpload};
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Default, Serialize, Deserialize)]
pub struct Manifest {
    /// Also the label of the `_SUCCESS` file that the commit writes.
    pub commit_id: String,
    /// The new files, except `_SUCCESS`.
    pub uploads: Vec<MultipartUpload>,
    /// The content of `_SUCCESS`, if the new files include it.
    pub success_content: Option<Vec<u8>>,
    /// The files that the commit replaces, by key.
    pub old_files: BTreeMap<String, ObjectVersion>,
}

impl Manifest {
    pub fn write(&self, client: &Client, keys: &TargetKeys) -> Result<()> {
        let key = keys.get_manifest_key(&self.commit_id);
        client.wait(client.put_object(&key, serde_json::to_vec(self)?))
    }

    pub fn read(client: &Client, keys: &TargetKeys, commit_id: &str) -> Result<Self> {
        let key = keys.get_manifest_key(commit_id);
        let object = client.wait(client.get_object(&key))?;
        object.and_then(|(_, content)| serde_json::from_slice(&content).ok()).with_context(|| {
            format!(
                "the manifest {key} of an unfinished commit is missing or malformed; remove {} and \
                 the lock {}",
                keys.target,
                keys.get_lock_key()
            )
        })
    }
}
