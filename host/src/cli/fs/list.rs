//! `fs ls`.

use super::context::{Dialect, Entry, FsContext, is_directory, list_entries};
use super::disk_usage::format_size;
use crate::storage::{FileAttributes, FileStatus, Location};
use anyhow::{Context, Result};
use chrono::{DateTime, Local};
use std::path::{Path, PathBuf};
use std::{collections::HashMap, io::Write, time::UNIX_EPOCH};

#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub struct ListArguments {
    /// List subdirectories too
    #[arg(long, short = 'R')]
    recursive: bool,
    /// List a directory itself, not its contents
    #[arg(long, short)]
    directory: bool,
    /// Print only the paths
    #[arg(long, short = 'C')]
    paths_only: bool,
    /// Print sizes such as 1.5 K
    #[arg(long, short)]
    human_readable: bool,
    /// Print help
    #[arg(long, action = clap::ArgAction::Help)]
    help: Option<bool>,
    #[arg(default_value = ".")]
    paths: Vec<PathBuf>,
}

impl ListArguments {
    pub fn execute(&self, context: &FsContext, output: &mut impl Write) -> Result<()> {
        for pattern in &self.paths {
            for entry in context.find_existing(std::slice::from_ref(pattern))? {
                self.print_listing(context, pattern, entry, output)?;
            }
        }
        Ok(())
    }

    fn print_listing(
        &self,
        context: &FsContext,
        pattern: &Path,
        parent: Entry,
        output: &mut impl Write,
    ) -> Result<()> {
        context.cancellation.check_cancelled()?;
        let lists_contents = is_directory(&parent.1) && !self.directory;
        let has_hadoop_columns = context.dialect == Dialect::Hadoop && !self.paths_only;
        let mut attributes = HashMap::new();
        if has_hadoop_columns {
            attributes = load_hdfs_attributes(context, &parent.0, lists_contents)
                .with_context(|| format!("cannot list {}", parent.0))?;
        }
        let entries = if lists_contents { list_entries(parent)? } else { vec![parent] };
        if has_hadoop_columns && lists_contents && !self.recursive && !entries.is_empty() {
            writeln!(output, "Found {} items", entries.len())?;
        }
        for (location, status) in entries {
            let path = context.format_path(&location, pattern)?;
            if self.paths_only {
                writeln!(output, "{path}")?;
            } else if has_hadoop_columns {
                let attributes = attributes.remove(location.path());
                let attributes =
                    attributes.unwrap_or_else(|| derive_attributes(context, &location, &status));
                writeln!(output, "{} {path}", self.format_hadoop_columns(&status, attributes))?;
            } else {
                let slash = if is_directory(&status) && !path.ends_with('/') { "/" } else { "" };
                writeln!(output, "{}  {path}{slash}", self.format_native_columns(&status))?;
            }
            if self.recursive && lists_contents && is_directory(&status) && !location.is_link() {
                self.print_listing(context, pattern, (location, status), output)?;
            }
        }
        Ok(())
    }

    fn format_native_columns(&self, status: &FileStatus) -> String {
        let size = if is_directory(status) {
            "-".into()
        } else {
            format_size(status.len, self.human_readable)
        };
        let time = status.modified.filter(|time| *time >= UNIX_EPOCH);
        let time =
            time.map_or("-".into(), |time| humantime::format_rfc3339_seconds(time).to_string());
        format!("{size:>14}  {time:<20}")
    }

    /// Permissions, replication, owner, group, size, date and time.
    fn format_hadoop_columns(&self, status: &FileStatus, attributes: FileAttributes) -> String {
        let FileAttributes { mode, replication, owner, group } = attributes;
        let (kind, replication, size) = match is_directory(status) {
            true => ('d', "-".into(), 0),
            false => ('-', replication.to_string(), status.len),
        };
        let size = format_size(size, self.human_readable);
        let time = DateTime::<Local>::from(status.modified.unwrap_or(UNIX_EPOCH)).format("%F %R");
        format!("{kind}{} {replication:>3} {owner} {group} {size:>10} {time}", format_mode(mode))
    }
}

fn load_hdfs_attributes(
    context: &FsContext,
    location: &Location,
    lists_contents: bool,
) -> Result<HashMap<PathBuf, FileAttributes>> {
    let path = location.path();
    Ok(match context.stores.get_hdfs(location) {
        Some(hdfs) if lists_contents => HashMap::from_iter(hdfs.list_attributes(path)?),
        Some(hdfs) => {
            HashMap::from_iter(hdfs.get_attributes(path)?.map(|it| (path.to_owned(), it)))
        }
        None => HashMap::new(),
    })
}

/// For a file that is not on HDFS. A local file has numeric IDs, and an object has S3A's defaults.
fn derive_attributes(
    context: &FsContext,
    location: &Location,
    status: &FileStatus,
) -> FileAttributes {
    #[cfg(unix)]
    if location.is_local()
        && !context.stores.is_scoped(location)
        && let Ok(metadata) = location.path().metadata()
    {
        use std::os::unix::fs::MetadataExt;
        let [owner, group] = [metadata.uid(), metadata.gid()].map(|id| id.to_string());
        return FileAttributes { mode: metadata.mode(), replication: 1, owner, group };
    }
    let mode = if is_directory(status) { 0o777 } else { 0o666 };
    FileAttributes { mode, replication: 1, owner: "-".into(), group: "-".into() }
}

fn format_mode(mode: u32) -> String {
    let has_sticky_bit = mode & 0o1000 != 0;
    let format_bit = |(index, letter): (usize, char)| match (mode & 0o400 >> index != 0, index) {
        (true, 8) if has_sticky_bit => 't',
        (false, 8) if has_sticky_bit => 'T',
        (true, _) => letter,
        (false, _) => '-',
    };
    "rwxrwxrwx".char_indices().map(format_bit).collect()
}
