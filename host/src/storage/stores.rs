//! Resolves a path or URI from the user to a [`Location`].

use super::confined::{self, Confined, WriteMeter};
use super::hadoop::configuration::HadoopConfiguration;
use super::hdfs::store::Hdfs;
use super::local::{Local, Rooted};
use super::location::{Address, Location};
use super::path_syntax::split_uri;
use super::{remote::BlockingRuntime, s3::S3, store::Store};
use crate::util::cancellation::CancellationToken;
use anyhow::{Context, Result, bail, ensure};
use parking_lot::Mutex;
use std::path::{Path, PathBuf};
use std::{collections::HashMap, sync::Arc};

/// The store of an absolute path that has no scheme, such as `/input`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DefaultScheme {
    Local,
    /// That of `fs.defaultFS`, if there is a Hadoop configuration.
    Configured,
}

/// Connects to each store once, on first use.
pub struct Stores {
    local: Arc<dyn Store>,
    runtime: BlockingRuntime,
    scope: Scope,
    /// By the scheme and authority of their URIs.
    remote_stores: Mutex<HashMap<String, RemoteStore>>,
    /// Loaded on first use, so that a run on local files does not depend on it.
    configuration: Mutex<Option<Arc<HadoopConfiguration>>>,
}

enum Scope {
    Unrestricted,
    /// This store replaces `fs.defaultFS`, for relative paths too.
    DefaultStore(Arc<dyn Store>),
    /// Every path is on this store.
    SingleStore(Arc<dyn Store>),
}

#[derive(Clone)]
enum RemoteStore {
    Hdfs(Arc<Hdfs>),
    S3(Arc<S3>),
}

impl Stores {
    pub fn new(cancellation: &CancellationToken) -> Self {
        let local = Arc::new(Local(cancellation.clone()));
        Self::with_scope(local, BlockingRuntime::new(cancellation.clone()), Scope::Unrestricted)
    }

    fn with_scope(local: Arc<dyn Store>, runtime: BlockingRuntime, scope: Scope) -> Self {
        Self {
            local,
            runtime,
            scope,
            remote_stores: Mutex::default(),
            configuration: Mutex::default(),
        }
    }

    pub fn with_default(self, store: impl Store + 'static) -> Self {
        Self { scope: Scope::DefaultStore(Arc::new(store)), ..self }
    }

    /// Returns stores in which `/` is the directory `root`, and nothing outside it is reachable.
    pub fn confined_to(&self, root: &str, meter: WriteMeter) -> Result<Self> {
        let root = self.locate(root.as_ref(), DefaultScheme::Local)?;
        let store = Arc::new(match root.is_local() {
            true => {
                Confined { inner: Arc::new(Rooted::open(&root.path)?), root: ".".into(), meter }
            }
            false => Confined { inner: root.store, root: root.path.components().collect(), meter },
        });
        Ok(Self::with_scope(store.clone(), self.runtime.clone(), Scope::SingleStore(store)))
    }

    /// Reverses [`Location::address`], possibly on another machine.
    pub fn resolve_address(&self, Address { root, path }: &Address) -> Result<Location> {
        self.create_location(root, path.clone())
    }

    pub fn locate(&self, path: &Path, default_scheme: DefaultScheme) -> Result<Location> {
        let text = path.to_string_lossy();
        if let Some(store) = self.find_scoped_store(&text, default_scheme)? {
            let path =
                confined::normalize_path(path).with_context(|| format!("cannot use {text}"))?;
            return Ok(Location { store: store.clone(), root: "".into(), path });
        }
        let uses_default = default_scheme == DefaultScheme::Configured
            && text.starts_with('/')
            && !text.starts_with("/dev/");
        let (root, uri_path) = match split_uri(&text) {
            Some(("file", authority, uri_path)) if !["", "localhost"].contains(&authority) => {
                return self.create_location("", format!("{authority}{uri_path}").into());
            }
            Some((scheme, authority, uri_path)) => {
                let root = self.resolve_root(scheme, authority);
                (root.with_context(|| format!("cannot use {text}"))?, Path::new(uri_path))
            }
            None if uses_default => {
                (self.get_default_root().with_context(|| format!("cannot use {text}"))?, path)
            }
            None => (String::new(), path),
        };
        if root.is_empty() {
            return self.create_location("", uri_path.into());
        }
        ensure!(path.to_str().is_some(), "cannot use {text}: a path on {root} must be Unicode");
        let mut location =
            self.create_location(&root, Path::new("/").join(uri_path).components().collect())?;
        // On S3, `data/` is only the prefix, and not also the object `data`.
        if location.is_s3() && text.ends_with('/') {
            location.path.push("");
        }
        Ok(location)
    }

    /// Like [`Self::locate`], but a relative path is in the user's home directory on a remote default
    /// file system, as it is for `hadoop fs`.
    pub fn locate_from_home(&self, path: &Path) -> Result<Location> {
        let text = path.to_string_lossy();
        if path.is_relative()
            && split_uri(&text).is_none()
            && matches!(self.scope, Scope::Unrestricted)
        {
            let root = self.locate("/".as_ref(), DefaultScheme::Configured)?;
            if !root.is_local() {
                let home = self.get_home_directory(&root)?;
                return self.locate(&home.join(path), DefaultScheme::Configured);
            }
        }
        self.locate(path, DefaultScheme::Configured)
    }

    /// Returns the store of `location`, if it is HDFS or ViewFS.
    pub fn get_hdfs(&self, location: &Location) -> Option<Arc<Hdfs>> {
        match self.remote_stores.lock().get(&*location.root)? {
            RemoteStore::Hdfs(hdfs) => Some(hdfs.clone()),
            RemoteStore::S3(_) => None,
        }
    }

    /// Whether `location` is on a server or inside a tenant's root, where Hadoop's rules do not apply.
    pub fn is_scoped(&self, location: &Location) -> bool {
        matches!(&self.scope, Scope::DefaultStore(store) | Scope::SingleStore(store)
            if Arc::ptr_eq(store, &location.store))
    }

    /// Returns the user's home directory on the store of `location`.
    pub(super) fn get_home_directory(&self, location: &Location) -> Result<PathBuf> {
        match self.get_hdfs(location) {
            Some(hdfs) => Ok(hdfs.get_home_directory()),
            None if location.is_local() => std::env::home_dir().context("HOME is not set"),
            None => Ok(self.get_configuration()?.get_home_directory(None)),
        }
    }

    pub(super) fn get_configuration(&self) -> Result<Arc<HadoopConfiguration>> {
        let mut cached = self.configuration.lock();
        match &*cached {
            Some(configuration) => Ok(configuration.clone()),
            None => Ok(cached.insert(Arc::new(HadoopConfiguration::load()?)).clone()),
        }
    }

    /// Returns the normalized scheme and authority of a URI, which are empty for a local file.
    fn resolve_root(&self, scheme: &str, authority: &str) -> Result<String> {
        let scheme = scheme.to_ascii_lowercase();
        let root = format!("{scheme}://{authority}");
        match (scheme.as_str(), authority) {
            ("file", _) => Ok(String::new()),
            ("hdfs" | "viewfs", "") => {
                let default_uri = self.get_configuration()?.get_default_uri()?;
                match split_uri(&default_uri) {
                    Some((default_scheme, authority, _))
                        if default_scheme.eq_ignore_ascii_case(&scheme)
                            && !authority.is_empty() =>
                    {
                        Ok(root + authority)
                    }
                    _ if scheme == "viewfs" => Ok(root),
                    _ => bail!(
                        "it names no host; write hdfs://HOST:PORT/PATH, or set HADOOP_CONF_DIR"
                    ),
                }
            }
            ("hdfs" | "viewfs", _) => Ok(root),
            ("s3" | "s3a", "") => bail!("it names no bucket; write s3://BUCKET/PATH"),
            ("s3" | "s3a", _) => Ok(format!("s3://{authority}")),
            _ => bail!(
                "{scheme}:// is an unknown kind of store; there are file://, hdfs://, viewfs:// and s3://"
            ),
        }
    }

    /// As in Hadoop, the path in `fs.defaultFS` is ignored.
    fn get_default_root(&self) -> Result<String> {
        let uri = self.get_configuration()?.get_default_uri()?;
        let root = split_uri(&uri)
            .context("it has no scheme")
            .and_then(|(scheme, authority, _)| self.resolve_root(scheme, authority));
        root.with_context(|| format!("fs.defaultFS is {uri} (write file:///PATH for a local file)"))
    }

    fn find_scoped_store(
        &self,
        text: &str,
        default_scheme: DefaultScheme,
    ) -> Result<Option<&Arc<dyn Store>>> {
        let is_path = split_uri(text).is_none();
        Ok(match &self.scope {
            Scope::Unrestricted => None,
            Scope::DefaultStore(store) => {
                (is_path && default_scheme == DefaultScheme::Configured).then_some(store)
            }
            Scope::SingleStore(store) => {
                ensure!(
                    is_path && text != "-",
                    "{text} is not a path in your root, such as /input"
                );
                Some(store)
            }
        })
    }

    fn create_location(&self, root: &str, path: PathBuf) -> Result<Location> {
        let store: Arc<dyn Store> = match root {
            "" => self.local.clone(),
            _ => match self.connect(root).with_context(|| format!("cannot use {root}"))? {
                RemoteStore::Hdfs(hdfs) => hdfs,
                RemoteStore::S3(s3) => s3,
            },
        };
        Ok(Location { store, root: root.into(), path })
    }

    fn connect(&self, root: &str) -> Result<RemoteStore> {
        let mut stores = self.remote_stores.lock();
        if !stores.contains_key(root) {
            let runtime = self.runtime.clone();
            let store = match root.strip_prefix("s3://") {
                Some(bucket) => RemoteStore::S3(Arc::new(S3::connect(bucket, runtime)?)),
                None => RemoteStore::Hdfs(Arc::new(Hdfs::new(
                    root,
                    self.get_configuration()?,
                    runtime,
                )?)),
            };
            stores.insert(root.to_owned(), store);
        }
        Ok(stores[root].clone())
    }
}
