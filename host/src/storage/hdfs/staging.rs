//! Commits an output to HDFS by renaming.
//!
//! Each run stages in its own directory, `.OUTPUT.mapwasm-ID`. It renames an old output to `replaced`
//! in that directory, and then `staged` to OUTPUT, which the NameNode allows only one run to do.
//! A directory that holds both therefore belongs to a run that is, or was killed, between the two
//! renames. Any run may move that `replaced` back: its owner, if alive, repeats the first rename.

use super::namespace::{DIRECTORY_MODE, Namespace};
use crate::storage::names::format_staging_name;
use crate::storage::staging::{PendingCommit, Staging, TARGET_CREATED_CONCURRENTLY, Upload};
use crate::util::random::generate_suffix;
use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use hdfs_native::{WriteOptions, file::FileWriter};
use parking_lot::Mutex;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

const STAGED: &str = "staged";
const REPLACED: &str = "replaced";
const PRIVATE_MODE: u32 = 0o700;
const MAX_COMMIT_ATTEMPTS: usize = 5;

pub struct HdfsStaging {
    namespace: Namespace,
    target: PathBuf,
    directory: PathBuf,
    staged_files: Mutex<BTreeSet<PathBuf>>,
    is_committed: AtomicBool,
}

impl HdfsStaging {
    pub fn create(namespace: Namespace, target: &Path) -> Result<Self> {
        namespace.mounts.check_modifiable(target)?;
        let directory = generate_directory_path(target)?;
        namespace.create_directory(&directory, DIRECTORY_MODE, true)?;
        Ok(Self {
            namespace,
            target: target.to_owned(),
            directory,
            staged_files: Mutex::default(),
            is_committed: false.into(),
        })
    }

    /// Restores an output that a killed run had moved, and hides what is staged to replace an output,
    /// which may be private.
    pub fn prepare_target(&self) -> Result<()> {
        if !self.namespace.exists(&self.target)? {
            for directory in self.list_other_directories()? {
                // Another user's directory may be unreadable, and must not block this run.
                let _ = self.restore_replaced(&directory);
            }
        }
        if self.namespace.exists(&self.target)? {
            self.namespace.call(&self.directory, async |client, path| {
                client.set_permission(path, PRIVATE_MODE).await
            })?;
        }
        Ok(())
    }

    /// Returns the path for the file `name`, and creates its parents inside the staging directory.
    fn register_file(&self, name: &str) -> Result<PathBuf> {
        let mut path = self.directory.join(STAGED);
        for component in Path::new(name) {
            self.namespace.create_directory(&path, DIRECTORY_MODE, false).with_context(|| {
                format!(
                    "cannot stage in {}, which another run may have removed",
                    self.directory.display()
                )
            })?;
            path.push(component);
        }
        self.staged_files.lock().insert(path.clone());
        Ok(path)
    }

    fn check_staged_files(&self) -> Result<()> {
        let mut missing = self.staged_files.lock().clone();
        let mut directories = vec![self.directory.join(STAGED)];
        while let Some(directory) = directories.pop() {
            if !self.namespace.exists(&directory)? {
                continue;
            }
            for (path, status) in self.namespace.list(&directory)? {
                if status.isdir {
                    directories.push(path);
                } else {
                    missing.remove(&path);
                }
            }
        }
        match missing.first() {
            Some(path) => anyhow::bail!(
                "the staged file {} was removed before the commit, by a user or by another run for this output; rerun",
                path.display()
            ),
            None => Ok(()),
        }
    }

    /// Gives the staged output the group, ACL and mode of the one that it replaces.
    fn copy_permissions(&self) -> Result<()> {
        let staged = self.directory.join(STAGED);
        let (Some(old), Some(new)) =
            (self.namespace.get_status(&self.target)?, self.namespace.get_status(&staged)?)
        else {
            return Ok(());
        };
        if old.isdir != new.isdir {
            return Ok(());
        }
        // This fails on a NameNode that has ACLs disabled.
        let acl = self
            .namespace
            .call(&self.target, async |client, path| client.get_acl_status(path).await);
        self.namespace.call(&staged, async |client, path| {
            // Only a member may set the group.
            let _ = client.set_owner(path, None, Some(&old.group)).await;
            if let Some(acl) = acl.ok().filter(|acl| !acl.entries.is_empty()) {
                client.modify_acl_entries(path, acl.entries).await?;
            }
            client.set_permission(path, old.permission.into()).await
        })
    }

    fn rename_to_target(&self, replace: bool) -> Result<()> {
        let namespace = self.namespace.without_cancellation();
        let [staged, replaced] = [STAGED, REPLACED].map(|name| self.directory.join(name));
        let mut attempt = 1;
        loop {
            if namespace.exists(&self.target)? {
                ensure!(replace, TARGET_CREATED_CONCURRENTLY);
                // It exists if another run committed after this one's first rename.
                namespace.delete(&replaced)?;
                namespace.rename(&self.target, &replaced)?;
            }
            match namespace.rename(&staged, &self.target) {
                Err(_) if attempt < MAX_COMMIT_ATTEMPTS && namespace.exists(&staged)? => {
                    attempt += 1
                }
                result => return result,
            }
        }
    }

    fn list_other_directories(&self) -> Result<Vec<PathBuf>> {
        let prefix = format_staging_name(&self.target)? + "-";
        let entries =
            self.namespace.list(self.directory.parent().expect("it is beside the target"))?;
        // The length excludes the directories of a target whose own name starts with the prefix.
        let is_other = |path: &PathBuf| {
            *path != self.directory
                && path.as_os_str().len() == self.directory.as_os_str().len()
                && path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(&prefix))
        };
        Ok(entries.into_iter().map(|(path, _)| path).filter(is_other).collect())
    }

    fn restore_replaced(&self, directory: &Path) -> Result<()> {
        let namespace = self.namespace.without_cancellation();
        let [staged, replaced] = [STAGED, REPLACED].map(|name| directory.join(name));
        if namespace.exists(&replaced)?
            && namespace.exists(&staged)?
            && !namespace.exists(&self.target)?
        {
            namespace.rename(&replaced, &self.target)?;
        }
        Ok(())
    }

    /// Removes the directory of a run that is dead or has lost the race.
    fn remove_other_directory(&self, directory: &Path) -> Result<()> {
        // After this rename its owner cannot move the output into it.
        let fenced = generate_directory_path(&self.target)?;
        self.namespace.rename(directory, &fenced)?;
        self.restore_replaced(&fenced)?;
        self.namespace.without_cancellation().delete(&fenced)
    }
}

fn generate_directory_path(target: &Path) -> Result<PathBuf> {
    Ok(target.with_file_name(format_staging_name(target)? + &generate_suffix()))
}

impl Staging for HdfsStaging {
    fn create(&self, name: &str) -> Result<Box<dyn Upload>> {
        let options = WriteOptions::default().create_parent(false);
        let path = self.register_file(name)?;
        let writer =
            self.namespace.call(&path, async |client, path| client.create(path, options).await)?;
        Ok(Box::new(HdfsUpload { writer, namespace: self.namespace.clone() }))
    }

    fn create_workspace(&self) -> Result<PathBuf> {
        Ok(self.directory.join("work"))
    }

    fn add_task_files(
        &self,
        PendingCommit { staging_path, names, .. }: &PendingCommit,
    ) -> Result<()> {
        names.iter().try_for_each(|name| {
            self.namespace.rename(&staging_path.join(name), &self.register_file(name)?)
        })
    }

    fn commit(&self, replace: bool) -> Result<()> {
        self.check_staged_files()?;
        if replace {
            self.copy_permissions().context("cannot copy the permissions of the old output")?;
        }
        self.rename_to_target(replace)?;
        self.is_committed.store(true, Ordering::Relaxed);
        // The output is committed, so a failure to clean up does not fail the run.
        for directory in self.list_other_directories().unwrap_or_default() {
            let _ = self.remove_other_directory(&directory);
        }
        Ok(())
    }
}

impl Drop for HdfsStaging {
    /// Keeps the directory if it holds an old output that cannot be restored now.
    fn drop(&mut self) {
        let (Ok((service, directory)), Ok((_, target))) =
            (self.namespace.resolve(&self.directory), self.namespace.resolve(&self.target))
        else {
            return;
        };
        let replaced = format!("{directory}/{REPLACED}");
        let is_committed = *self.is_committed.get_mut();
        self.namespace.runtime.clean_up(async {
            let exists = async |path| service.get_status(path).await.map(|status| status.is_some());
            if !is_committed && exists(&replaced).await? && !exists(&target).await? {
                service.client.rename(&replaced, &target, false).await?;
            }
            anyhow::Ok(service.client.delete(&directory, true).await?)
        });
    }
}

struct HdfsUpload {
    writer: FileWriter,
    namespace: Namespace,
}

impl Upload for HdfsUpload {
    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.namespace.wait(self.writer.write_bytes(Bytes::copy_from_slice(bytes))).map(drop)
    }

    fn close(mut self: Box<Self>) -> Result<()> {
        self.namespace.wait(self.writer.close())
    }
}
