//! `fs du`.

use super::context::{Entry, FsContext, is_directory, list_entries};
use anyhow::{Context, Result};
use std::{io::Write, path::PathBuf};

#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub struct DiskUsageArguments {
    /// Print a directory's total, not a line for each of its entries
    #[arg(long, short)]
    summary: bool,
    /// Print sizes such as 1.5 K
    #[arg(long, short)]
    human_readable: bool,
    /// Print help
    #[arg(long, action = clap::ArgAction::Help)]
    help: Option<bool>,
    #[arg(default_value = ".")]
    paths: Vec<PathBuf>,
}

impl DiskUsageArguments {
    pub fn execute(&self, context: &FsContext, output: &mut impl Write) -> Result<()> {
        let mut rows = Vec::new();
        for pattern in &self.paths {
            for parent in context.find_existing(std::slice::from_ref(pattern))? {
                for entry in if self.summary { vec![parent] } else { list_entries(parent)? } {
                    let path = context.format_path(&entry.0, pattern)?;
                    let sizes = compute_sizes(context, entry)?;
                    rows.push((sizes.map(|size| format_size(size, self.human_readable)), path));
                }
            }
        }
        let [size_width, total_width] = [0, 1]
            .map(|column| rows.iter().map(|(sizes, _)| sizes[column].len()).max().unwrap_or(0));
        for ([size, total], path) in rows {
            writeln!(output, "{size:size_width$}  {total:total_width$}  {path}")?;
        }
        Ok(())
    }
}

/// Returns the size of the files at or below an entry, without and with their replicas.
fn compute_sizes(context: &FsContext, (location, status): Entry) -> Result<[u64; 2]> {
    context.cancellation.check_cancelled()?;
    if let Some(hdfs) = context.stores.get_hdfs(&location)
        && let Some(sizes) = hdfs
            .get_content_size(location.path())
            .with_context(|| format!("cannot read {location}"))?
    {
        return Ok(sizes.into());
    }
    if !is_directory(&status) {
        return Ok([status.len; 2]);
    }
    // A link to a directory could form a cycle.
    let entries = location.list()?.into_iter();
    entries
        .filter(|(location, status)| !(is_directory(status) && location.is_link()))
        .try_fold([0; 2], |[size, total], entry| {
            compute_sizes(context, entry).map(|[a, b]| [size + a, total + b])
        })
}

/// The human-readable form is Hadoop's: `1023`, `1 K`, `1.5 K`, `2.0 M`.
pub fn format_size(size: u64, is_human_readable: bool) -> String {
    if !is_human_readable || size < 1024 {
        return size.to_string();
    }
    let format_in_unit = |power: u32| {
        let unit = 1u128 << (10 * power);
        let prefix = char::from(b"KMGTPE"[power as usize - 1]);
        let tenths = (u128::from(size) * 10 + unit / 2) / unit;
        match u128::from(size) % unit {
            0 => Some(format!("{} {prefix}", tenths / 10)),
            _ => (tenths < 10240).then(|| format!("{}.{} {prefix}", tenths / 10, tenths % 10)),
        }
    };
    (size.ilog2() / 10..).find_map(format_in_unit).expect("a larger unit fits")
}
