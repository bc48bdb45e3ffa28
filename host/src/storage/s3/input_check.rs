//! Detects input files that belong to an unfinished commit, by the lock beside their directory.

use super::client::{Client, MAX_CONCURRENT_REQUESTS};
use super::error::allow_status;
use super::keys::{TargetKeys, to_key, to_prefix};
use super::listing::Depth;
use super::lock::{CommitState, StoredLock};
use anyhow::{Result, ensure};
use reqwest::StatusCode;
use std::collections::BTreeSet;
use std::path::Path;

/// A page of a listing is assumed to cost as much as reading this many locks.
const LOCK_READS_PER_PAGE: usize = 8;

pub fn check_committed(client: &Client, files: &[&Path]) -> Result<()> {
    let directories = BTreeSet::from_iter(files.iter().flat_map(|file| file.ancestors().skip(1)));
    let mut targets = Vec::from_iter(directories.iter().flat_map(|path| TargetKeys::new(path)));
    if targets.len() > MAX_CONCURRENT_REQUESTS {
        let is_common = |directory: &&Path| files.iter().all(|file| file.starts_with(directory));
        let root = files[0].ancestors().skip(1).find(is_common).unwrap_or(Path::new("/"));
        drop_unlocked_targets(client, &to_prefix(&to_key(root)), &mut targets)?;
    }
    client.wait_all(targets.iter().map(|keys| check_target(client, keys))).map(drop)
}

/// Lists `prefix` once to rule out the targets in it. It keeps them all if the listing is denied,
/// or costs more than reading their locks.
fn drop_unlocked_targets(
    client: &Client,
    prefix: &str,
    targets: &mut Vec<TargetKeys>,
) -> Result<()> {
    let mut lock_keys = BTreeSet::from_iter(targets.iter().map(TargetKeys::get_lock_key));
    let max_page_count = targets.len() / LOCK_READS_PER_PAGE;
    for page in client.list_pages(prefix, Depth::Recursive).take(max_page_count) {
        let Some(page) = allow_status(page, StatusCode::FORBIDDEN)? else { break };
        for object in &page.objects {
            lock_keys.remove(&object.key);
        }
        if page.next_token.is_none() {
            let absent_keys = lock_keys;
            targets.retain(|keys| {
                let lock_key = keys.get_lock_key();
                !(lock_key.starts_with(prefix) && absent_keys.contains(&lock_key))
            });
            break;
        }
    }
    Ok(())
}

async fn check_target(client: &Client, keys: &TargetKeys) -> Result<()> {
    let lock_key = keys.get_lock_key();
    // A policy may grant access to a directory and not to its parent, which holds the lock.
    let lock = allow_status(StoredLock::read(client, &lock_key).await, StatusCode::FORBIDDEN)?;
    let is_consistent = match lock.flatten().map(|lock| lock.state) {
        None | Some(CommitState::Idle | CommitState::CleaningUp) => true,
        Some(CommitState::Publishing { .. } | CommitState::RollingBack { .. }) => false,
        Some(CommitState::PublishingWithoutManifest { .. }) => {
            client.head_object(&keys.get_success_key()).await?.is_some()
        }
    };
    ensure!(
        is_consistent,
        "/{} may be incomplete: a run began to commit it and has not finished (see /{lock_key}); \
         wait for that run, or rerun it if it has died",
        keys.target
    );
    Ok(())
}
