//! A lease on a target, held through conditional writes of one object.
//!
//! The holder rewrites the object every second. Another run takes over a lock that has not changed
//! for [`LEASE_DURATION`], and inherits its [`CommitState`]. Every write has unique content, and so
//! a unique ETag: a former holder's delayed write or delete cannot match.

use super::{client::Client, error::convert_error, keys::parse_key, listing::Object};
use crate::util::random::generate_suffix;
use anyhow::{Context, Result, bail};
use object_store::{Error, ObjectStore, PutMode, UpdateVersion};
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};
use tokio::{sync::Mutex, task::JoinHandle};

const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(1);
const POLL_INTERVAL: Duration = Duration::from_millis(200);
const LEASE_DURATION: Duration = Duration::from_secs(10);

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CommitState {
    /// No commit is in progress.
    Idle,
    /// The target may hold some of the commit's files.
    Publishing { commit_id: String },
    /// The commit's files are being removed, and with `removes_old_files` those that it replaces.
    RollingBack { commit_id: String, removes_old_files: bool },
    /// The target is consistent, and temporary objects are being deleted.
    CleaningUp,
    /// A release that writes no manifest was publishing a job's output until `end_time` at the latest.
    PublishingWithoutManifest { end_time: SystemTime },
}

#[derive(Serialize, Deserialize)]
struct LockContent {
    owner: String,
    sequence_number: u64,
    state: CommitState,
}

/// A lock as it was read from the server.
pub struct StoredLock {
    pub state: CommitState,
    owner: Option<String>,
    e_tag: String,
}

impl StoredLock {
    pub async fn read(client: &Client, key: &str) -> Result<Option<Self>> {
        let Some((Object { e_tag, modified, .. }, content)) = client.get_object(key).await? else {
            return Ok(None);
        };
        let (state, owner) = match serde_json::from_slice::<LockContent>(&content) {
            Ok(content) => (content.state, Some(content.owner)),
            Err(_) if content.starts_with(b"success") => {
                let end_time = modified + LEASE_DURATION;
                (CommitState::PublishingWithoutManifest { end_time }, None)
            }
            Err(_) => (CommitState::Idle, None),
        };
        Ok(Some(Self { state, owner, e_tag: e_tag.context(NO_E_TAG)? }))
    }
}

const NO_E_TAG: &str = "the S3 server sent no ETag, which conditional writes need";

struct Lease {
    client: Client,
    key: String,
    content: LockContent,
    /// The ETag that the next write expects. `None` if it expects no object.
    e_tag: Option<String>,
}

impl Lease {
    /// Returns `false` if another run has written the lock.
    async fn try_write(&mut self) -> Result<bool> {
        loop {
            self.content.sequence_number += 1;
            let mode = match self.e_tag.clone() {
                None => PutMode::Create,
                e_tag => PutMode::Update(UpdateVersion { e_tag, version: None }),
            };
            let path = parse_key(&self.key)?;
            let content = serde_json::to_vec(&self.content)?;
            match self.client.bucket.put_opts(&path, content.into(), mode.into()).await {
                Ok(response) => {
                    self.e_tag = Some(response.e_tag.context(NO_E_TAG)?);
                    return Ok(true);
                }
                Err(Error::AlreadyExists { .. } | Error::Precondition { .. }) => {}
                Err(error) => return Err(convert_error(error)),
            }
            // The conflict may be with an earlier write of this run, whose response was lost.
            match StoredLock::read(&self.client, &self.key).await? {
                Some(lock) if lock.owner.as_ref() == Some(&self.content.owner) => {
                    self.e_tag = Some(lock.e_tag)
                }
                _ => return Ok(false),
            }
        }
    }
}

/// Dropping it releases the lock if the state is `Idle`, and otherwise leaves it for recovery.
pub struct CommitLock {
    client: Client,
    lease: Arc<Mutex<Lease>>,
    heartbeat: JoinHandle<()>,
    state: CommitState,
}

impl CommitLock {
    /// Waits until the lock is released or its lease expires.
    pub fn acquire(client: &Client, key: String) -> Result<Self> {
        let content =
            LockContent { owner: generate_suffix(), sequence_number: 0, state: CommitState::Idle };
        let mut lease = Lease { client: client.clone(), key, content, e_tag: None };
        let mut last_change = Instant::now();
        loop {
            let stored = client.wait(StoredLock::read(client, &lease.key))?;
            let (e_tag, state) = stored.map(|lock| (lock.e_tag, lock.state)).unzip();
            if e_tag != lease.e_tag {
                lease.e_tag = e_tag;
                last_change = Instant::now();
            }
            lease.content.state = state.unwrap_or(CommitState::Idle);
            let is_available = lease.e_tag.is_none() || last_change.elapsed() > LEASE_DURATION;
            if is_available && client.wait(lease.try_write())? {
                return Ok(Self::start_heartbeat(client, lease));
            }
            std::thread::sleep(POLL_INTERVAL);
        }
    }

    fn start_heartbeat(client: &Client, lease: Lease) -> Self {
        let state = lease.content.state.clone();
        let lease = Arc::new(Mutex::new(lease));
        let shared_lease = lease.clone();
        let heartbeat = client.runtime.handle().spawn(async move {
            loop {
                tokio::time::sleep(HEARTBEAT_INTERVAL).await;
                if let Ok(false) = shared_lease.lock().await.try_write().await {
                    return;
                }
            }
        });
        Self { client: client.without_cancellation(), lease, heartbeat, state }
    }

    pub fn get_state(&self) -> &CommitState {
        &self.state
    }

    /// Stores `state`. Success proves that no other run has held the lock since it was acquired.
    pub fn set_state(&mut self, state: CommitState) -> Result<()> {
        self.state = state;
        self.renew()
    }

    /// Fails if another run has taken over the lock.
    pub fn renew(&self) -> Result<()> {
        let is_held = self.client.wait(async {
            let mut lease = self.lease.lock().await;
            lease.content.state = self.state.clone();
            lease.try_write().await
        })?;
        if !is_held {
            bail!(
                "this run stalled for more than {} seconds, and another run took over its lock; \
                 rerun the command",
                LEASE_DURATION.as_secs()
            );
        }
        Ok(())
    }

    /// Sets the state to `Idle` without a request, so that dropping the lock releases it.
    pub fn mark_idle(&mut self) {
        self.state = CommitState::Idle;
    }
}

impl Drop for CommitLock {
    fn drop(&mut self) {
        if self.state == CommitState::Idle {
            self.client.runtime.clean_up(async {
                // Waits for a heartbeat in flight, which changes the ETag.
                let lease = self.lease.lock().await;
                self.heartbeat.abort();
                self.client.delete_if_match(&lease.key, lease.e_tag.as_deref()?).await.ok()
            });
        }
        self.heartbeat.abort();
    }
}
