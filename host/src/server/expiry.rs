//! Deletes old jobs, logs and components.

use super::state::{State, Tenant};
use super::tenant::{Account, Accounts};
use crate::util::cancellation::{CancellationToken, POLL_INTERVAL};
use anyhow::{Error, Result};
use std::time::{Duration, Instant};
use std::{cmp::Reverse, fs};

const EXPIRY_INTERVAL: Duration = Duration::from_secs(60);
/// Components count against the quota, and a tenant cannot delete them.
const MAX_UNUSED_COMPONENTS: usize = 20;

pub fn run_expiry_loop(
    state: &State,
    accounts: &Accounts,
    retention: Duration,
    cancellation: &CancellationToken,
) {
    let log_error = |error: &Error| {
        tracing::error!(error = format!("{error:#}"), "cannot delete expired jobs or components")
    };
    let mut next_run = Instant::now();
    while cancellation.check_cancelled().is_ok() {
        if next_run <= Instant::now() {
            for tenant in state.list_tenants().inspect_err(log_error).unwrap_or_default() {
                let account = accounts.get(&tenant);
                let _ = expire_jobs(state, &tenant, &account, retention)
                    .and_then(|()| expire_components(state, &tenant, &account, retention))
                    .inspect_err(log_error);
            }
            next_run = Instant::now() + EXPIRY_INTERVAL.min(retention);
        }
        std::thread::sleep(5 * POLL_INTERVAL);
    }
}

fn expire_jobs(
    state: &State,
    tenant: &Tenant,
    account: &Account,
    retention: Duration,
) -> Result<()> {
    for id in state.delete_expired_jobs(&tenant.name, retention)? {
        // A job that never started has no log.
        let _ = fs::remove_file(account.directory.get_log_path(id));
    }
    Ok(())
}

fn expire_components(
    state: &State,
    tenant: &Tenant,
    account: &Account,
    retention: Duration,
) -> Result<()> {
    let _lock = account.components_lock.lock().unwrap();
    let in_use = state.list_components_in_use(&tenant.name)?;
    let mut unused = Vec::new();
    for entry in account.directory.get_components_path().read_dir()? {
        let entry = entry?;
        if let Ok(last_used) = entry.metadata().and_then(|metadata| metadata.modified())
            && !in_use.contains(&*entry.file_name().to_string_lossy())
        {
            unused.push((Reverse(last_used), entry.path()));
        }
    }
    unused.sort();
    for (index, (Reverse(last_used), path)) in unused.into_iter().enumerate() {
        let age = last_used.elapsed().unwrap_or_default();
        if age > retention || index >= MAX_UNUSED_COMPONENTS && age > EXPIRY_INTERVAL {
            if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }?;
            account.storage_usage.invalidate();
        }
    }
    Ok(())
}
