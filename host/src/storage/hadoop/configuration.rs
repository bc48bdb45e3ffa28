//! Finds the configuration directory, and merges its files into resolved properties.

use super::resource::{Property, read_properties};
use super::variables::expand_variables;
use anyhow::{Context, Result, bail, ensure};
use hadoop_native::security::user::User;
use quick_xml::escape::escape;
use std::collections::{BTreeMap, HashSet};
use std::env;
use std::path::{Path, PathBuf};

const DEFAULT_FS: &str = "fs.defaultFS";
const TRASH_INTERVAL: &str = "fs.trash.interval";
pub const AUTHENTICATION: &str = "hadoop.security.authentication";

/// In load order: a later file overrides an earlier one.
const SITE_FILES: [&str; 2] = ["core-site.xml", "hdfs-site.xml"];

/// The deprecated names of the properties that a client reads, each with its current name.
const DEPRECATED_NAMES: [(&str, &str); 4] = [
    ("fs.default.name", DEFAULT_FS),
    ("dfs.umaskmode", "fs.permissions.umask-mode"),
    ("dfs.block.size", "dfs.blocksize"),
    ("dfs.socket.timeout", "dfs.client.socket-timeout"),
];

pub fn find_hadoop_configuration_directory() -> Option<PathBuf> {
    env::var_os("HADOOP_CONF_DIR").map(PathBuf::from).or_else(|| {
        let home = get_hadoop_home()?;
        // Hadoop's scripts prefer the layout of version 1, if they find it.
        let is_version_1 = home.join("conf/hadoop-env.sh").exists();
        Some(home.join(if is_version_1 { "conf" } else { "etc/hadoop" }))
    })
}

fn get_hadoop_home() -> Option<PathBuf> {
    env::var_os("HADOOP_HOME").filter(|home| !home.is_empty()).map(PathBuf::from)
}

/// Renders the resolved configuration as a `core-site.xml` that needs no other file and no
/// environment variable. Returns `None` if there are no properties.
pub fn render_hadoop_configuration() -> Result<Option<String>> {
    let configuration = HadoopConfiguration::load()?;
    let elements = String::from_iter(configuration.iter().map(|(name, value)| {
        let [name, value] = [name, value].map(escape);
        format!("  <property><name>{name}</name><value>{value}</value></property>\n")
    }));
    Ok((!elements.is_empty()).then(|| format!("<configuration>\n{elements}</configuration>\n")))
}

/// Properties under their current names, with variables expanded and values trimmed.
#[derive(Default)]
pub struct HadoopConfiguration(BTreeMap<String, String>);

impl HadoopConfiguration {
    /// Is empty if the environment names no directory. A variable that names a wrong directory is an
    /// error, because an empty configuration would redirect paths to the local disk.
    pub fn load() -> Result<Self> {
        let Some(directory) = find_hadoop_configuration_directory() else {
            return Ok(Self::default());
        };
        let mut files = Vec::from_iter(SITE_FILES.map(|name| directory.join(name)));
        // A broken link is kept, so that reading it fails.
        files.retain(|file| directory != Path::new("") && file.symlink_metadata().is_ok());
        if files.is_empty() {
            ensure!(
                env::var_os("HADOOP_CONF_DIR").is_none(),
                "HADOOP_CONF_DIR is {directory:?}, which has no readable core-site.xml or hdfs-site.xml; correct it or unset it"
            );
            if let Some(home) = get_hadoop_home().filter(|home| !home.is_dir()) {
                bail!("HADOOP_HOME is {home:?}, which is not a directory; correct it or unset it");
            }
        }
        let files = files.iter().map(|file| read_properties(file)).collect::<Result<Vec<_>>>();
        Ok(Self::merge(files.context("invalid Hadoop configuration")?.into_iter().flatten()))
    }

    fn merge(properties: impl Iterator<Item = Property>) -> Self {
        let mut values = BTreeMap::new();
        let mut final_names = HashSet::new();
        for Property { name, value, is_final } in properties {
            let renamed = DEPRECATED_NAMES.iter().find(|(deprecated, _)| *deprecated == name);
            let name = renamed.map_or(name, |(_, current)| (*current).to_owned());
            if let Some(value) = value.filter(|_| !final_names.contains(&name)) {
                values.insert(name.clone(), value);
            }
            if is_final {
                final_names.insert(name);
            }
        }
        let mut variables = values.clone();
        for (deprecated, current) in DEPRECATED_NAMES {
            variables.extend(values.get(current).map(|value| (deprecated.into(), value.clone())));
        }
        for value in values.values_mut() {
            *value = expand_variables(value, &variables).trim().to_owned();
        }
        Self(values)
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// Returns what `FileSystem.getDefaultUri` does.
    pub fn get_default_uri(&self) -> Result<String> {
        let uri = self.get(DEFAULT_FS).unwrap_or("file:///");
        ensure!(
            !uri.is_empty() && !uri.contains(|c: char| c.is_whitespace() || "{}".contains(c)),
            "{DEFAULT_FS} is {uri:?}, which is not a URI; correct it, or define its variables"
        );
        Ok(match uri {
            "local" => "file:///".to_owned(),
            _ if !uri.contains('/') => format!("hdfs://{uri}"),
            _ => uri.to_owned(),
        })
    }

    pub fn is_trash_enabled(&self) -> Result<bool> {
        let Some(interval) = self.get(TRASH_INTERVAL) else { return Ok(false) };
        let minutes: f32 = interval.parse().with_context(|| {
            format!("{TRASH_INTERVAL} is {interval:?}; set it to a number of minutes")
        })?;
        Ok(minutes != 0.0)
    }

    pub fn get_user_name(&self) -> String {
        let is_secure =
            self.get(AUTHENTICATION).is_some_and(|it| !it.eq_ignore_ascii_case("simple"));
        let user = User::get_user_info(None, is_secure);
        user.effective_user.or(user.real_user).unwrap_or_default()
    }

    /// Returns the user's home directory, below the value of `prefix_property` or else `/user`.
    pub fn get_home_directory(&self, prefix_property: Option<&str>) -> PathBuf {
        let prefix = prefix_property.and_then(|name| self.get(name));
        Path::new(prefix.unwrap_or("/user")).join(self.get_user_name())
    }
}
