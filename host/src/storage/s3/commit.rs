//! The commit protocol. S3 cannot rename, so files are staged as open multipart uploads.
//!
//! Under the target's lock, a commit:
//!
//! 1. checks that its uploads are open, writes a [`Manifest`], and sets the state `Publishing`;
//! 2. removes the old `_SUCCESS`;
//! 3. completes the uploads, each of which atomically replaces the old file with its key;
//! 4. removes the other old files;
//! 5. verifies every new file, and writes `_SUCCESS`;
//! 6. sets the state `CleaningUp`, and aborts all other uploads for the target.
//!
//! A run succeeds only if step 6 finds the lock still its own. If it dies or stalls, the next run
//! takes over the lock and finishes or rolls back the commit (`recovery.rs`).
//!
//! # Fencing
//!
//! Any request of a former holder may arrive at any later time, so each one is made harmless:
//!
//! - Every write in the target, even of an empty file, completes a multipart upload whose record
//!   was written before a successful renewal of the lock. The next holder therefore sees the record,
//!   and completes or aborts the upload before it releases the lock or starts a commit.
//! - A delete cannot depend on the old file's ETag, because another run may write the same bytes,
//!   and every `_SUCCESS` is empty. The file is first replaced with a tombstone, an upload with
//!   unique content, and the delete is conditional on the tombstone's ETag.
//! - Uploads and temporary objects are listed before a renewal, and discarded after it. The next
//!   holder discards them too, so no later commit can depend on them.
//!
//! # Requirements on the server
//!
//! - Reads and listings are strongly consistent, and objects keep their user metadata.
//! - `PutObject` honours `If-None-Match` and `If-Match`.
//! - A multipart upload ends once: after it is completed or aborted, completing it changes nothing.
//! - `DeleteObject` honours `If-Match`. Without this, only a delayed delete is not fenced.
//!
//! Amazon documents all of these, and SeaweedFS 4.18 is tested. Amazon also documents that a write
//! or delete of a key may take precedence over an upload that was initiated earlier, and SeaweedFS
//! then reports success without storing the upload. Hence no key is deleted while the commit has an
//! upload open for it, step 5 reads back each file's label, and step 6 fails concurrent runs.

use super::client::Client;
use super::keys::TargetKeys;
use super::lock::{CommitLock, CommitState};
use super::manifest::Manifest;
use super::multipart::{MultipartUpload, UploadLost, abort_recorded_upload, get_label};
use crate::util::random::generate_suffix;
use anyhow::{Context, Result};
use futures::FutureExt;
use object_store::Attributes;
use std::collections::BTreeSet;

pub const TOMBSTONE_LABEL: &str = "tombstone";

/// The holder of a target's lock.
pub struct Committer<'a> {
    /// Ignores interrupts, so that they leave no commit unfinished.
    pub client: Client,
    pub keys: &'a TargetKeys,
    pub lock: CommitLock,
    /// The records of uploads that this run has completed, which need no abort.
    completed_records: BTreeSet<String>,
}

impl<'a> Committer<'a> {
    pub fn acquire(client: &Client, keys: &'a TargetKeys) -> Result<Self> {
        Ok(Self {
            lock: CommitLock::acquire(client, keys.get_lock_key())?,
            client: client.without_cancellation(),
            keys,
            completed_records: BTreeSet::new(),
        })
    }

    /// Runs steps 2 to 5. `old_keys` are the manifest's old files that still exist.
    pub fn publish(&mut self, manifest: &Manifest, mut old_keys: BTreeSet<String>) -> Result<()> {
        let success_key = self.keys.get_success_key();
        for upload in &manifest.uploads {
            old_keys.remove(&upload.key);
        }
        self.remove_files(old_keys.take(&success_key))?;
        self.complete_uploads(&manifest.uploads)?;
        self.remove_files(old_keys)?;
        self.verify_uploads(&manifest.uploads)?;
        let success_file = manifest.success_content.clone().map(|content| (success_key, content));
        let uploads = self.write_files(success_file, &manifest.commit_id)?;
        self.verify_uploads(&uploads)
    }

    fn complete_uploads(&mut self, uploads: &[MultipartUpload]) -> Result<()> {
        self.client.wait_all(uploads.iter().map(|upload| upload.complete(&self.client)))?;
        self.completed_records.extend(uploads.iter().map(|upload| upload.record_key.clone()));
        Ok(())
    }

    fn verify_uploads(&self, uploads: &[MultipartUpload]) -> Result<()> {
        self.client.wait_all(uploads.iter().map(|upload| upload.verify(&self.client))).map(drop)
    }

    /// Writes small files, given as key and content, in a way that the next holder can fence.
    fn write_files(
        &mut self,
        files: impl IntoIterator<Item = (String, Vec<u8>)>,
        label: &str,
    ) -> Result<Vec<MultipartUpload>> {
        let client = &self.client;
        let uploads = client.wait_all(files.into_iter().map(async |(key, content)| {
            let mut upload =
                MultipartUpload::initiate(client, self.keys, &key, label, Attributes::new())
                    .await?;
            upload.size = content.len() as u64;
            upload.part_ids = vec![upload.put_part(client, 0, content).await?];
            Ok(upload)
        }))?;
        if !uploads.is_empty() {
            self.lock.renew().inspect_err(|_| {
                let _ = discard_objects(client, uploads.iter().map(|it| it.record_key.clone()));
            })?;
            self.complete_uploads(&uploads)?;
        }
        Ok(uploads)
    }

    /// Deletes files in the target by way of tombstones.
    pub fn remove_files(&mut self, keys: impl IntoIterator<Item = String>) -> Result<()> {
        let files = keys.into_iter().map(|key| (key, generate_suffix().into_bytes()));
        let tombstones = self.write_files(files, TOMBSTONE_LABEL)?;
        let client = &self.client;
        client.wait_all(tombstones.iter().map(async |MultipartUpload { key, .. }| {
            match client.head_object(key).await? {
                Some((object, attributes)) if get_label(&attributes) == Some(TOMBSTONE_LABEL) => {
                    let e_tag = object.e_tag.with_context(|| format!("{key} has no ETag"))?;
                    client.delete_if_match(key, &e_tag).await
                }
                Some(_) => Err(UploadLost(key.clone()).into()),
                None => Ok(()),
            }
        }))?;
        Ok(())
    }

    /// Lists the manifests, upload records and intermediate files of every run for the target.
    pub fn list_temporary_keys(&self) -> Result<BTreeSet<String>> {
        let objects = self.client.list_objects(&self.keys.bookkeeping_prefix)?;
        let keys = objects.into_iter().map(|object| object.key);
        Ok(keys.filter(|key| self.keys.is_temporary(key)).collect())
    }

    /// Ends the commit, and returns the keys to pass to [`clean_up`](Self::clean_up).
    pub fn end_commit(&mut self) -> Result<BTreeSet<String>> {
        let temporary_keys = self.list_temporary_keys()?;
        self.lock.set_state(CommitState::CleaningUp)?;
        Ok(temporary_keys)
    }

    pub fn clean_up(&mut self, mut temporary_keys: BTreeSet<String>) -> Result<()> {
        abort_uploads(&self.client, temporary_keys.difference(&self.completed_records));
        // A server with real directories keeps the empty one otherwise.
        let work_prefix = self.keys.get_work_prefix();
        if temporary_keys.iter().any(|key| key.starts_with(&work_prefix)) {
            temporary_keys.insert(work_prefix);
        }
        self.client.delete_objects(temporary_keys)?;
        self.lock.mark_idle();
        Ok(())
    }
}

/// Deletes temporary objects, after aborting the uploads that any of them record.
pub fn discard_objects(client: &Client, keys: impl IntoIterator<Item = String>) -> Result<()> {
    let keys = Vec::from_iter(keys);
    abort_uploads(client, &keys);
    client.delete_objects(keys)
}

/// Ignores failures: a run whose record is deleted does not commit, so the abort only frees storage.
fn abort_uploads<'a>(client: &Client, keys: impl IntoIterator<Item = &'a String>) {
    let requests = keys.into_iter().map(|key| abort_recorded_upload(client, key).map(Ok));
    let _ = client.wait_all(requests);
}
