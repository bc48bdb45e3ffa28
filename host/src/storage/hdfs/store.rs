//! The [`Store`] for `hdfs://` and `viewfs://` URIs.

use super::file_reader::{FileReader, TailChecksums, create_status};
use super::mount_table::MountTable;
use super::namespace::{DIRECTORY_MODE, Namespace};
use super::staging::HdfsStaging;
use crate::storage::file_status::FileStatus;
use crate::storage::hadoop::configuration::HadoopConfiguration;
use crate::storage::{remote::BlockingRuntime, staging::Staging, store::Store};
use anyhow::{Context, Result};
use std::path::{Path, PathBuf};
use std::{io::Read, ops::Range, sync::Arc};

/// How many files' tails are read at once.
const TAIL_READ_CONCURRENCY: usize = 32;
const TRASH_MODE: u32 = 0o700;

pub struct Hdfs {
    namespace: Namespace,
    home_property: String,
    tail_checksums: Arc<TailChecksums>,
}

/// What HDFS records of a file beyond its [`FileStatus`].
pub struct FileAttributes {
    pub mode: u32,
    pub replication: u32,
    pub owner: String,
    pub group: String,
}

impl Hdfs {
    /// `root` is `hdfs://AUTHORITY` or `viewfs://TABLE`. Connections open on demand.
    pub fn new(
        root: &str,
        configuration: Arc<HadoopConfiguration>,
        runtime: BlockingRuntime,
    ) -> Result<Self> {
        let (mounts, home_property) = match root.strip_prefix("viewfs://") {
            Some(table) => {
                let default_table = configuration.get("fs.viewfs.mounttable.default.name.key");
                let table =
                    if table.is_empty() { default_table.unwrap_or("default") } else { table };
                let prefix = format!("fs.viewfs.mounttable.{table}");
                (MountTable::load(&prefix, &configuration)?, format!("{prefix}.homedir"))
            }
            None => (MountTable::with_root(root), "dfs.user.home.dir.prefix".into()),
        };
        let namespace = Namespace::new(mounts, configuration, runtime);
        Ok(Self { namespace, home_property, tail_checksums: Arc::default() })
    }

    pub fn get_home_directory(&self) -> PathBuf {
        self.namespace.configuration.get_home_directory(Some(&self.home_property))
    }

    /// Returns the attributes of the entries of a directory, or of a file itself.
    pub fn list_attributes(&self, path: &Path) -> Result<Vec<(PathBuf, FileAttributes)>> {
        if !self.namespace.exists(path)? {
            return Ok(Vec::new());
        }
        let entries = self.namespace.list(path)?.into_iter();
        Ok(entries.map(|(path, status)| (path, status.into())).collect())
    }

    pub fn get_attributes(&self, path: &Path) -> Result<Option<FileAttributes>> {
        Ok(self.namespace.get_status(path)?.map(FileAttributes::from))
    }

    /// Returns the size of all files below `path`, without and with their replicas.
    pub fn get_content_size(&self, path: &Path) -> Result<Option<(u64, u64)>> {
        if !self.namespace.mounts.list_children(path).is_empty() {
            return Ok(None);
        }
        let summary = self
            .namespace
            .call(path, async |client, path| client.get_content_summary(path).await)?;
        Ok(Some((summary.length, summary.space_consumed)))
    }

    /// Returns `None` if the trash is disabled. Otherwise returns a store for just the name service
    /// that holds `path`, the path on that store, and the trash directory for it.
    pub fn find_trash(&self, path: &Path) -> Result<Option<(Self, PathBuf, PathBuf)>> {
        let Namespace { mounts, configuration, runtime, .. } = &self.namespace;
        mounts.check_modifiable(path)?;
        let (service, resolved_path) = self.namespace.resolve(path)?;
        if !runtime.wait(service.is_trash_enabled())? && !configuration.is_trash_enabled()? {
            return Ok(None);
        }
        let store = Self {
            namespace: self.namespace.enter_name_service(path)?,
            home_property: "dfs.user.home.dir.prefix".into(),
            tail_checksums: Arc::default(),
        };
        // A file cannot be renamed out of an encryption zone, so each zone has its own trash.
        let parent =
            resolved_path.rsplit_once('/').map(|(parent, _)| parent).filter(|it| !it.is_empty());
        let trash = match runtime.wait(service.find_encryption_zone(parent.unwrap_or("/"))) {
            Ok(Some(zone)) => Path::new(&zone).join(".Trash").join(configuration.get_user_name()),
            _ => store.get_home_directory().join(".Trash"),
        };
        Ok(Some((store, resolved_path.into(), trash)))
    }

    pub fn create_trash_directory(&self, path: &Path) -> Result<()> {
        self.namespace.create_directory(path, TRASH_MODE, true)
    }

    fn create_reader(&self, path: &Path) -> Result<FileReader> {
        let (service, path) = self.namespace.resolve(path)?;
        Ok(FileReader { service, path, tail_checksums: self.tail_checksums.clone() })
    }

    /// Lists a directory, or a file itself, on its name service. Returns `None` if it does not exist.
    fn list_with_versions(&self, path: &Path) -> Result<Option<Vec<(PathBuf, FileStatus)>>> {
        let Namespace { runtime, mounts, .. } = &self.namespace;
        if mounts.resolve(path).is_none() {
            return Ok(None);
        }
        let directory = self.create_reader(path)?;
        let mut entries = Vec::new();
        let mut last_name = String::new();
        while let Some((page, has_more)) =
            runtime.wait(directory.service.list_page(&directory.path, &last_name))?
        {
            for entry in page {
                last_name.clone_from(&entry.name);
                let entry_path = path.join(&entry.name);
                let mut reader = directory.clone();
                if !entry.name.is_empty() {
                    reader.path = format!("{}/{}", reader.path.trim_end_matches('/'), entry.name);
                }
                let status =
                    runtime.wait(async { anyhow::Ok(reader.convert_status(entry).await) })?;
                entries.push((entry_path, status));
            }
            if !has_more {
                return Ok(Some(entries));
            }
        }
        Ok(None)
    }
}

impl From<hdfs_native::client::FileStatus> for FileAttributes {
    fn from(status: hdfs_native::client::FileStatus) -> Self {
        Self {
            mode: status.permission.into(),
            replication: status.replication.unwrap_or_default(),
            owner: status.owner,
            group: status.group,
        }
    }
}

impl Store for Hdfs {
    fn stat(&self, path: &Path) -> Result<Option<FileStatus>> {
        if !self.namespace.mounts.list_children(path).is_empty() {
            return Ok(Some(FileStatus::DIRECTORY));
        }
        Ok(match self.namespace.get_status(path)? {
            Some(status) if status.isdir => Some(create_status(true, 0, status.modification_time)),
            Some(_) => {
                let mut entries = self.list_with_versions(path)?.into_iter().flatten();
                entries.find(|(listed, _)| listed == path).map(|(_, status)| status)
            }
            None => None,
        })
    }

    /// A mount point hides an entry of the same name in the directory that it is mounted on.
    fn list(&self, directory: &Path) -> Result<Vec<(PathBuf, FileStatus)>> {
        let mounted = self.namespace.mounts.list_children(directory);
        let entries = self.list_with_versions(directory)?;
        let mut entries = entries
            .or_else(|| (!mounted.is_empty()).then(Vec::new))
            .context("it does not exist")?;
        entries.retain(|(path, _)| !mounted.contains(path) && path != directory);
        for path in mounted {
            // A mount that cannot be used is listed, so that reading it reports the cause.
            let status = self.stat(&path).unwrap_or(Some(FileStatus::DIRECTORY));
            entries.extend(status.map(|status| (path, status)));
        }
        Ok(entries)
    }

    fn read(
        &self,
        path: &Path,
        status: &FileStatus,
        range: Range<u64>,
    ) -> Result<Box<dyn Read + Send>> {
        let runtime = &self.namespace.runtime;
        Ok(runtime.reader(runtime.wait(self.create_reader(path)?.read(status.clone(), range))?))
    }

    fn delete(&self, path: &Path) -> Result<()> {
        self.namespace.delete(path)
    }

    fn rename(&self, from: &Path, to: &Path) -> Result<()> {
        self.namespace.rename(from, to)
    }

    fn create_directory(&self, path: &Path) -> Result<()> {
        if !self.namespace.mounts.list_children(path).is_empty() {
            return Ok(());
        }
        self.namespace.create_directory(path, DIRECTORY_MODE, true)
    }

    fn create_staging(&self, target: &Path) -> Result<Box<dyn Staging>> {
        let staging = HdfsStaging::create(self.namespace.clone(), target)?;
        staging.prepare_target()?;
        Ok(Box::new(staging))
    }

    fn create_task_staging(&self, _: &Path, staging_path: &Path) -> Result<Box<dyn Staging>> {
        Ok(Box::new(HdfsStaging::create(self.namespace.clone(), staging_path)?))
    }

    /// Commits are atomic, so this only records the checksums that let a job read a growing file.
    fn check_committed(&self, files: &[&Path]) -> Result<()> {
        for paths in files.chunks(TAIL_READ_CONCURRENCY) {
            let readers =
                paths.iter().map(|path| self.create_reader(path)).collect::<Result<Vec<_>>>()?;
            let requests =
                futures::future::join_all(readers.iter().map(FileReader::record_tail_checksum));
            // If a file cannot be read, the task that reads it reports the cause.
            self.namespace.runtime.wait(async { anyhow::Ok(requests.await) })?;
        }
        Ok(())
    }

    fn canonicalize_path(&self, path: &Path) -> PathBuf {
        self.namespace.resolve(path).map_or_else(|_| path.to_owned(), |(_, path)| path.into())
    }
}
