//! Stages files as open multipart uploads, and commits them.

use super::client::{Client, MAX_CONCURRENT_REQUESTS};
use super::commit::{Committer, discard_objects};
use super::keys::{TargetKeys, parse_key, to_key, to_path, to_prefix};
use super::listing::{Depth, ObjectVersion};
use super::lock::CommitState;
use super::manifest::Manifest;
use super::multipart::{MultipartUpload, UploadLost};
use super::recovery::{Outcome, recover};
use super::writer::{ObjectWriter, StagingContext};
use crate::storage::staging::{PendingCommit, Staging, TARGET_CREATED_CONCURRENTLY, Upload};
use crate::util::random::generate_suffix;
use anyhow::{Context, Result, ensure};
use futures::{StreamExt, stream};
use object_store::ObjectStoreExt;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

pub struct S3Staging {
    pub context: Arc<StagingContext>,
    /// The key of the directory for a cluster's intermediate files.
    workspace: OnceLock<String>,
}

impl S3Staging {
    /// Creates a staging for a task, whose driver has prepared the target.
    pub fn new(client: &Client, target: &Path) -> Result<Self> {
        let keys = TargetKeys::new(target)?;
        let context = StagingContext { client: client.clone(), keys, files: Default::default() };
        Ok(Self { context: Arc::new(context), workspace: OnceLock::new() })
    }

    /// Waits for a commit in progress, or recovers from an unfinished one, and creates a staging.
    pub fn prepare(client: &Client, target: &Path) -> Result<Self> {
        check_ancestors(client, target.parent().unwrap_or(target))?;
        let staging = Self::new(client, target)?;
        let keys = &staging.context.keys;
        if client.wait(client.head_object(&keys.get_lock_key()))?.is_some() {
            recover_earlier_commit(&mut Committer::acquire(client, keys)?)?;
        }
        // Directory markers alone hold no data, so they do not make the target exist.
        let prefix = to_prefix(&keys.target);
        let mut marker_keys = Vec::new();
        for page in client.list_pages(&prefix, Depth::Recursive) {
            for object in page?.objects {
                if !object.is_directory_marker() {
                    return Ok(staging);
                }
                marker_keys.push(object.key);
            }
        }
        client.delete_objects(marker_keys)?;
        Ok(staging)
    }

    /// Lists the files that a commit would replace.
    fn list_old_files(&self) -> Result<BTreeMap<String, ObjectVersion>> {
        let StagingContext { client, keys, files } = &*self.context;
        let objects = if files.lock().uploads.contains_key(&keys.target) {
            Vec::from_iter(client.wait(client.head_object(&keys.target))?.map(|(object, _)| object))
        } else {
            client.list_objects(&to_prefix(&keys.target))?
        };
        let files = objects.into_iter().filter(|object| !object.is_directory_marker());
        files.map(|object| Ok((parse_key(&object.key)?.into(), object.get_version()))).collect()
    }

    /// Checks everything that can be checked before the target changes.
    fn check_can_commit(&self, committer: &Committer, manifest: &Manifest) -> Result<()> {
        let StagingContext { client, keys, .. } = &*self.context;
        // Another run's commit deletes this run's records.
        let temporary_keys = committer.list_temporary_keys()?;
        let has_records =
            manifest.uploads.iter().all(|upload| temporary_keys.contains(&upload.record_key));
        ensure!(
            has_records && self.list_old_files()? == manifest.old_files,
            TARGET_CREATED_CONCURRENTLY
        );
        // A file must not hide a directory of the same name, nor the reverse.
        if manifest.uploads.iter().any(|upload| upload.key == keys.target) {
            let is_shadowing = manifest.old_files.is_empty()
                && client.has_object(&to_prefix(&keys.target), |_| true)?;
            ensure!(!is_shadowing, TARGET_CREATED_CONCURRENTLY);
        } else {
            ensure!(!is_nonempty_object(client, &keys.target), TARGET_CREATED_CONCURRENTLY);
        }
        client.wait_all(manifest.uploads.iter().map(async |upload| {
            ensure!(upload.is_open(client).await?, UploadLost(upload.key.clone()));
            Ok(())
        }))?;
        Ok(())
    }
}

fn recover_earlier_commit(committer: &mut Committer) -> Result<()> {
    recover(committer).map(drop).context("cannot recover from an earlier run's unfinished commit")
}

/// Fails if `directory` or one of its ancestors is an object, which some servers would drop in
/// order to create the directory.
pub fn check_ancestors(client: &Client, directory: &Path) -> Result<()> {
    for ancestor in directory.ancestors().filter(|path| path.file_name().is_some()) {
        let is_object = is_nonempty_object(client, &to_key(ancestor));
        ensure!(!is_object, "{} is an object, not a directory", ancestor.display());
    }
    Ok(())
}

/// Ignores errors, because a policy may hide `key`.
fn is_nonempty_object(client: &Client, key: &str) -> bool {
    matches!(client.wait(client.head_object(key)), Ok(Some((object, _))) if object.size > 0)
}

impl Staging for S3Staging {
    fn create(&self, name: &str) -> Result<Box<dyn Upload>> {
        let key = self.context.keys.get_file_key(name);
        parse_key(&key)?;
        Ok(Box::new(ObjectWriter::new(self.context.clone(), key)))
    }

    fn commit(&self, replace: bool) -> Result<()> {
        let StagingContext { client, keys, files } = &*self.context;
        // Listed before waiting for the lock, so that only what the caller has checked is replaced.
        let old_files = if replace { self.list_old_files()? } else { BTreeMap::new() };
        let manifest = {
            let files = files.lock();
            Manifest {
                commit_id: generate_suffix(),
                uploads: files.uploads.values().cloned().collect(),
                success_content: files.success_content.clone(),
                old_files,
            }
        };
        let mut committer = Committer::acquire(client, keys)?;
        recover_earlier_commit(&mut committer)?;
        self.check_can_commit(&committer, &manifest)?;
        manifest.write(&committer.client, keys)?;

        // From here on, recovery may need the uploads, so dropping the staging must not abort them.
        files.lock().uploads.clear();
        let commit_id = manifest.commit_id.clone();
        committer.lock.set_state(CommitState::Publishing { commit_id })?;
        match committer.publish(&manifest, manifest.old_files.keys().cloned().collect()) {
            Ok(()) => {
                let temporary_keys = committer.end_commit()?;
                // The output is complete, and the next run repeats a clean-up that fails.
                let _ = committer.clean_up(temporary_keys);
                Ok(())
            }
            Err(error) if error.is::<UploadLost>() => match recover(&mut committer)? {
                Outcome::Published => Ok(()),
                Outcome::NotPublished => Err(error),
            },
            Err(error) => Err(error.context("the commit is unfinished until the command is rerun")),
        }
    }

    fn create_workspace(&self) -> Result<PathBuf> {
        let work_prefix = self.context.keys.get_work_prefix();
        Ok(to_path(self.workspace.get_or_init(|| format!("{work_prefix}run{}", generate_suffix()))))
    }

    fn prepare_commit(&self) -> Result<Vec<u8>> {
        let uploads = std::mem::take(&mut self.context.files.lock().uploads);
        Ok(postcard::to_vec(&Vec::from_iter(uploads.into_values()))?)
    }

    fn add_task_files(&self, pending_commit: &PendingCommit) -> Result<()> {
        for upload in postcard::from_bytes::<Vec<MultipartUpload>>(&pending_commit.metadata_bytes)?
        {
            self.context.register_upload(upload);
        }
        Ok(())
    }
}

impl Drop for S3Staging {
    fn drop(&mut self) {
        let client = &self.context.client.without_cancellation();
        if let Some(prefix) = self.workspace.get().map(|key| to_prefix(key))
            && let Ok(objects) = client.list_objects(&prefix)
        {
            let keys = objects.into_iter().map(|object| object.key);
            let _ = discard_objects(client, keys.chain([prefix.clone()]));
        }
        let uploads = std::mem::take(&mut self.context.files.lock().uploads);
        client.runtime.clean_up(stream::iter(uploads.values()).for_each_concurrent(
            MAX_CONCURRENT_REQUESTS,
            async |upload| {
                // After a failed abort the record stays, so that a later run tries again.
                if upload.abort(client).await.is_ok()
                    && let Ok(record_path) = parse_key(&upload.record_key)
                {
                    let _ = client.bucket.delete(&record_path).await;
                }
            },
        ));
    }
}
