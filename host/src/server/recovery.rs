//! Determines the outcome of a job whose worker or server died.
//!
//! Before a worker may commit, the database records the status of the output's `_SUCCESS` file. If
//! that file is different after a crash, the job has succeeded and must not run again.

use super::state::{JobKey, JobOutcome, State};
use super::tenant::{Accounts, TenantRoot};
use crate::protocol::Status;
use crate::storage::{FileStatus, SUCCESS_FILE};
use anyhow::{Context, Result};
use std::{fs, path::Path};

/// Finishes or requeues the jobs that the previous server left running.
pub fn recover_running_jobs(state: &State, accounts: &Accounts) -> Result<()> {
    for (key, submission) in state.list_submissions(Status::Running)? {
        let root = &accounts.get(&state.get_tenant(&key.tenant)?).root;
        let output_path = submission.paths.last().context("a stored job has no output path")?;
        let outcome =
            recover_outcome(state, root, &key, output_path.as_ref(), JobOutcome::Interrupted);
        let status = outcome.status().name();
        tracing::info!(tenant = key.tenant, job = key.id, status, "recovered");
        state.finish_job(&key, &outcome)?;
    }
    for tenant in state.list_tenants()? {
        let _ = fs::remove_dir_all(state.tenant_directory(&tenant.name).get_scratch_path());
    }
    Ok(())
}

/// Returns success if the job committed its output, and `fallback` if it did not.
pub fn recover_outcome(
    state: &State,
    root: &TenantRoot,
    key: &JobKey,
    output_path: &Path,
    fallback: JobOutcome,
) -> JobOutcome {
    // On failure, the next job that writes this output cleans up instead.
    let _ = clean_up_staging(root, output_path);
    let has_committed = || {
        let Some(previous) = state.get_commit_intent(key)? else { return anyhow::Ok(false) };
        let current = stat_success_file(root, output_path)?;
        Ok(current.is_some() && current != previous)
    };
    match has_committed() {
        Ok(true) => JobOutcome::Succeeded(None),
        Ok(false) => fallback,
        Err(error) => JobOutcome::from_error(
            error.context("cannot determine whether the job committed its output"),
        ),
    }
}

/// Creating a staging area deletes a dead run's files, and restores an output that it had renamed.
fn clean_up_staging(root: &TenantRoot, output_path: &Path) -> Result<()> {
    let output = root.locate_unmetered(output_path)?;
    if let Some(parent) = output.path().parent()
        && output.with_path(parent.to_owned()).stat()?.is_some()
    {
        output.create_staging()?;
    }
    Ok(())
}

pub fn stat_success_file(root: &TenantRoot, output_path: &Path) -> Result<Option<FileStatus>> {
    root.locate_unmetered(output_path)?.join(SUCCESS_FILE).stat()
}
