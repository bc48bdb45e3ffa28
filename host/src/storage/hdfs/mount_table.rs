//! Maps the paths of a ViewFS to paths on name services. Plain HDFS is a single mount at `/`.

use crate::storage::hadoop::configuration::HadoopConfiguration;
use anyhow::{Result, bail, ensure};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// The target URI of each mount point. The fallback is the mount at `/`.
pub struct MountTable(BTreeMap<PathBuf, String>);

impl MountTable {
    pub fn with_root(uri: &str) -> Self {
        Self(BTreeMap::from([("/".into(), uri.to_owned())]))
    }

    /// Loads the table `viewfs://NAME` from the properties that start with `prefix`.
    pub fn load(prefix: &str, configuration: &HadoopConfiguration) -> Result<Self> {
        let mut mounts = BTreeMap::new();
        for (name, uri) in configuration.iter() {
            let Some(kind) = name.strip_prefix(prefix).and_then(|rest| rest.strip_prefix(".link"))
            else {
                continue;
            };
            let mount_point = match (kind, kind.strip_prefix('.')) {
                ("Fallback" | "MergeSlash", _) => "/",
                (_, Some(mount_point)) => mount_point,
                // To ignore it would send its paths to the fallback.
                _ => bail!("{name} is an unsupported kind of link; use the hdfs:// path"),
            };
            mounts.insert(Path::new("/").join(mount_point), uri.to_owned());
        }
        ensure!(!mounts.is_empty(), "the Hadoop configuration has no {prefix}.link properties");
        Ok(Self(mounts))
    }

    /// Returns the target URI of the innermost mount that holds `path`, and the path below it.
    pub fn resolve<'a>(&self, path: &'a Path) -> Option<(&str, &'a Path)> {
        path.ancestors().find_map(|mount_point| {
            Some((self.0.get(mount_point)?.as_str(), path.strip_prefix(mount_point).ok()?))
        })
    }

    /// Returns the mount point of the innermost mount that holds `path`.
    pub fn find_mount_point<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        path.ancestors().find(|ancestor| self.0.contains_key(*ancestor))
    }

    /// Returns the entries of `directory` that are mount points or lead to one.
    pub fn list_children(&self, directory: &Path) -> BTreeSet<PathBuf> {
        let below = self.0.keys().filter_map(|path| path.strip_prefix(directory).ok());
        below.filter_map(|path| Some(directory.join(path.iter().next()?))).collect()
    }

    /// The table's own directories are read-only, as in Hadoop: deleting one would delete its targets.
    pub fn check_modifiable(&self, path: &Path) -> Result<()> {
        ensure!(
            !self.0.keys().any(|mount_point| mount_point.starts_with(path)),
            "it is a mount point or contains one, so it is read-only; name a path below the mount point"
        );
        Ok(())
    }
}
