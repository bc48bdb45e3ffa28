//! The directory tree of an `hdfs://` or `viewfs://` URI, with blocking operations on its paths.

use super::mount_table::MountTable;
use super::name_service::{NameService, convert_error};
use crate::storage::hadoop::configuration::HadoopConfiguration;
use crate::storage::path_syntax::{split_uri, to_slash_path};
use crate::storage::remote::BlockingRuntime;
use anyhow::{Context, Result, bail, ensure};
use hdfs_native::{Client, client::FileStatus};
use parking_lot::Mutex;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Before the umask.
pub const DIRECTORY_MODE: u32 = 0o777;

#[derive(Clone)]
pub struct Namespace {
    pub runtime: BlockingRuntime,
    pub mounts: Arc<MountTable>,
    pub configuration: Arc<HadoopConfiguration>,
    name_services: Arc<Mutex<HashMap<String, Arc<NameService>>>>,
}

impl Namespace {
    pub fn new(
        mounts: MountTable,
        configuration: Arc<HadoopConfiguration>,
        runtime: BlockingRuntime,
    ) -> Self {
        Self { runtime, mounts: Arc::new(mounts), configuration, name_services: Arc::default() }
    }

    pub fn without_cancellation(&self) -> Self {
        Self { runtime: self.runtime.without_cancellation(), ..self.clone() }
    }

    /// Returns the name service that holds `path`, and the path on it.
    pub fn resolve(&self, path: &Path) -> Result<(Arc<NameService>, String)> {
        let (authority, path) = self.resolve_mount(path)?;
        let mut name_services = self.name_services.lock();
        if !name_services.contains_key(authority) {
            let service = NameService::new(authority, &self.configuration, self.runtime.handle())?;
            name_services.insert(authority.to_owned(), Arc::new(service));
        }
        Ok((name_services[authority].clone(), to_slash_path(&path)))
    }

    /// Returns the whole tree of the name service that holds `path`, without other mounts.
    pub fn enter_name_service(&self, path: &Path) -> Result<Self> {
        let (authority, _) = self.resolve_mount(path)?;
        let mounts = MountTable::with_root(&format!("hdfs://{authority}"));
        Ok(Self { mounts: Arc::new(mounts), ..self.clone() })
    }

    fn resolve_mount(&self, path: &Path) -> Result<(&str, PathBuf)> {
        let (uri, relative_path) =
            self.mounts.resolve(path).context("it is below no mount point of the ViewFS")?;
        let Some(("hdfs", authority, target)) = split_uri(uri) else {
            bail!("it is mounted from {uri}, which is not HDFS; use that URI instead");
        };
        Ok((authority, Path::new("/").join(target).join(relative_path).components().collect()))
    }

    /// Waits for a request to the client that holds `path`.
    pub fn call<T>(
        &self,
        path: &Path,
        request: impl AsyncFnOnce(&Client, &str) -> hdfs_native::Result<T>,
    ) -> Result<T> {
        let (service, path) = self.resolve(path)?;
        self.wait(request(&service.client, &path))
    }

    pub fn wait<T>(&self, request: impl Future<Output = hdfs_native::Result<T>>) -> Result<T> {
        self.runtime.wait(async { request.await.map_err(convert_error) })
    }

    pub fn get_status(&self, path: &Path) -> Result<Option<FileStatus>> {
        if self.mounts.resolve(path).is_none() {
            return Ok(None);
        }
        let (service, path) = self.resolve(path)?;
        self.runtime.wait(service.get_status(&path))
    }

    pub fn exists(&self, path: &Path) -> Result<bool> {
        Ok(self.get_status(path)?.is_some())
    }

    /// Lists what the name service holds in `directory`, with paths in this namespace.
    pub fn list(&self, directory: &Path) -> Result<Vec<(PathBuf, FileStatus)>> {
        let (service, path) = self.resolve(directory)?;
        let pages = service.client.list_status_iter(&path, false);
        let mut entries = Vec::new();
        while let Some(status) = self.wait(async { pages.next().await.transpose() })? {
            entries.push((directory.join(Path::new(&status.path).strip_prefix(&path)?), status));
        }
        Ok(entries)
    }

    pub fn create_directory(&self, path: &Path, mode: u32, creates_parents: bool) -> Result<()> {
        self.call(path, async |client, path| client.mkdirs(path, mode, creates_parents).await)
    }

    /// Is atomic, and fails if `to` exists or its parent does not.
    pub fn rename(&self, from: &Path, to: &Path) -> Result<()> {
        self.mounts.check_modifiable(from)?;
        self.mounts.check_modifiable(to)?;
        ensure!(
            self.mounts.find_mount_point(from) == self.mounts.find_mount_point(to),
            "the paths are below different mount points; copy and remove instead"
        );
        let (_, to) = self.resolve(to)?;
        self.call(from, async |client, from| client.rename(from, &to, false).await)
    }

    pub fn delete(&self, path: &Path) -> Result<()> {
        self.mounts.check_modifiable(path)?;
        self.call(path, async |client, path| client.delete(path, true).await).map(drop)
    }
}
