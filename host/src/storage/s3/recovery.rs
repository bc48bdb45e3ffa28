//! Resolves the commit of a run that died or stalled while it held the lock.
//!
//! A commit that has removed the old `_SUCCESS` is finished, because the old output may be partly
//! replaced. Any other is rolled back, so that the same command can run again. A file that is
//! neither the commit's nor one that it was replacing is never changed.

use super::commit::{Committer, TOMBSTONE_LABEL};
use super::keys::{is_record_key, to_prefix};
use super::listing::Object;
use super::lock::CommitState;
use super::manifest::Manifest;
use super::multipart::{MultipartUpload, UploadLost, abort_recorded_upload, get_label};
use crate::util::random::generate_suffix;
use anyhow::Result;
use std::collections::{BTreeMap, BTreeSet};
use std::time::SystemTime;

/// What is stored under a key that a manifest names.
#[derive(Clone, Copy, PartialEq)]
enum FileState {
    Absent,
    /// The file that the commit replaces.
    Old,
    /// The commit's own file.
    New,
    Tombstone,
    /// A file that someone else has written since the manifest.
    Foreign,
}

#[derive(PartialEq)]
pub enum Outcome {
    Published,
    NotPublished,
}

/// Makes the target consistent, and leaves the lock idle.
pub fn recover(committer: &mut Committer) -> Result<Outcome> {
    let read_manifest = |commit_id| Manifest::read(&committer.client, committer.keys, commit_id);
    let mut outcome = Outcome::NotPublished;
    match committer.lock.get_state().clone() {
        CommitState::Idle => return Ok(outcome),
        CommitState::CleaningUp => {}
        CommitState::Publishing { commit_id } => {
            // A run that has lost the lock may find the manifest deleted.
            committer.lock.renew()?;
            let manifest = read_manifest(&commit_id)?;
            outcome = resolve_commit(committer, &manifest)?;
        }
        CommitState::RollingBack { commit_id, removes_old_files } => {
            let manifest = read_manifest(&commit_id)?;
            roll_back(committer, &manifest, removes_old_files)?;
        }
        CommitState::PublishingWithoutManifest { end_time } => {
            let manifest = infer_manifest(committer, end_time)?;
            manifest.write(&committer.client, committer.keys)?;
            roll_back(committer, &manifest, true)?;
        }
    }
    let temporary_keys = committer.end_commit()?;
    committer.clean_up(temporary_keys)?;
    Ok(outcome)
}

fn resolve_commit(committer: &mut Committer, manifest: &Manifest) -> Result<Outcome> {
    use FileState::*;
    // The uploads of a directory stay open, in case the commit is finished.
    let target = &committer.keys.target;
    let is_single_file = manifest.uploads.iter().any(|upload| upload.key == *target);
    abort_uploads_except(committer, if is_single_file { &[] } else { &manifest.uploads })?;
    let states = read_file_states(committer, manifest)?;
    let success_key = committer.keys.get_success_key();
    if states[if is_single_file { target } else { &success_key }] == New {
        return Ok(Outcome::Published);
    }
    let is_replacing = manifest.old_files.contains_key(&success_key)
        && matches!(states[&success_key], Absent | Tombstone);
    // A commit never deletes a key that it uploads, so someone else has removed such an old file.
    let has_conflict = manifest.uploads.iter().any(|MultipartUpload { key, .. }| {
        states[key] == Foreign || states[key] == Absent && manifest.old_files.contains_key(key)
    });
    if is_replacing && !has_conflict {
        let old_keys = select_keys(states, |state| matches!(state, Old | Tombstone));
        match committer.publish(manifest, old_keys) {
            Err(error) if error.is::<UploadLost>() => {}
            result => return result.map(|()| Outcome::Published),
        }
    }
    roll_back(committer, manifest, is_replacing)?;
    Ok(Outcome::NotPublished)
}

fn roll_back(
    committer: &mut Committer,
    manifest: &Manifest,
    removes_old_files: bool,
) -> Result<()> {
    let commit_id = manifest.commit_id.clone();
    committer.lock.set_state(CommitState::RollingBack { commit_id, removes_old_files })?;
    abort_uploads_except(committer, &[])?;
    let keys = select_keys(read_file_states(committer, manifest)?, |state| match state {
        FileState::New | FileState::Tombstone => true,
        FileState::Old => removes_old_files,
        FileState::Absent | FileState::Foreign => false,
    });
    committer.remove_files(keys)
}

/// Fences the requests that former holders of the lock still have in flight.
fn abort_uploads_except(committer: &Committer, kept_uploads: &[MultipartUpload]) -> Result<()> {
    let mut keys = committer.list_temporary_keys()?;
    for upload in kept_uploads {
        keys.remove(&upload.record_key);
    }
    committer.lock.renew()?;
    let client = &committer.client;
    client.wait_all(keys.iter().map(|key| abort_recorded_upload(client, key))).map(drop)
}

/// Returns the state of `_SUCCESS` and of every key in `manifest`.
fn read_file_states(
    committer: &Committer,
    manifest: &Manifest,
) -> Result<BTreeMap<String, FileState>> {
    let success_key = committer.keys.get_success_key();
    let mut new_labels = BTreeMap::from_iter(manifest.old_files.keys().map(|key| (key, None)));
    new_labels.insert(&success_key, Some(&manifest.commit_id));
    new_labels.extend(manifest.uploads.iter().map(|upload| (&upload.key, Some(&upload.label))));
    let client = &committer.client;
    let states = client.wait_all(new_labels.into_iter().map(async |(key, new_label)| {
        let Some((object, attributes)) = client.head_object(key).await? else {
            return Ok((key.clone(), FileState::Absent));
        };
        let state = match get_label(&attributes) {
            Some(TOMBSTONE_LABEL) => FileState::Tombstone,
            Some(label) if new_label.is_some_and(|new_label| new_label == label) => FileState::New,
            _ if manifest.old_files.get(key) == Some(&object.get_version()) => FileState::Old,
            _ => FileState::Foreign,
        };
        Ok((key.clone(), state))
    }))?;
    Ok(states.into_iter().collect())
}

fn select_keys(
    states: BTreeMap<String, FileState>,
    predicate: impl Fn(FileState) -> bool,
) -> BTreeSet<String> {
    states.into_iter().filter(|&(_, state)| predicate(state)).map(|(key, _)| key).collect()
}

/// Returns a manifest whose old files are those that a run without a manifest had published: the
/// multipart objects whose recorded upload has ended, and empty part files, which had no record.
fn infer_manifest(committer: &Committer, end_time: SystemTime) -> Result<Manifest> {
    let Committer { client, keys, .. } = committer;
    let mut manifest = Manifest { commit_id: generate_suffix(), ..Manifest::default() };
    if client.wait(client.head_object(&keys.get_success_key()))?.is_some() {
        return Ok(manifest);
    }
    let record_keys = committer.list_temporary_keys()?.into_iter().filter(|key| is_record_key(key));
    let completed_keys = client.wait_all(record_keys.map(async |record_key| {
        Ok(match MultipartUpload::read_record(client, &record_key).await? {
            Some(upload) if !upload.is_open(client).await? => Some(upload.key),
            _ => None,
        })
    }))?;
    let completed_keys = BTreeSet::from_iter(completed_keys.into_iter().flatten());
    let part_prefixes = ["part-m-", "part-r-"].map(|name| keys.get_file_key(name));
    let is_published = |Object { key, size, e_tag, .. }: &Object| match size {
        0 => part_prefixes.iter().any(|prefix| key.starts_with(prefix)),
        // The ETag of a multipart object ends in `-` and its part count.
        _ => completed_keys.contains(key) && e_tag.as_ref().is_some_and(|tag| tag.contains('-')),
    };
    for object in client.list_objects(&to_prefix(&keys.target))? {
        if object.modified <= end_time && is_published(&object) {
            manifest.old_files.insert(object.key.clone(), object.get_version());
        }
    }
    Ok(manifest)
}
