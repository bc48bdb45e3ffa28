//! `fs test`.

use super::context::{Entry, FsContext, is_directory};
use anyhow::Result;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct TestArguments {
    #[command(flatten)]
    condition: Condition,
    path: PathBuf,
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
struct Condition {
    /// The path exists
    #[arg(short)]
    exists: bool,
    /// The path is a directory
    #[arg(short)]
    directory: bool,
    /// The path is a file
    #[arg(short)]
    file: bool,
    /// The size is not zero
    #[arg(short = 's')]
    non_empty: bool,
    /// The size is zero, as that of a directory is
    #[arg(short)]
    zero_size: bool,
}

impl TestArguments {
    /// Exits the process if the condition is false, because that is a result and has no message.
    pub fn execute(&self, context: &FsContext) -> Result<()> {
        let matches = context.find_matches(&self.path)?;
        if matches.is_empty() || !matches.iter().all(|entry| self.condition.holds_for(entry)) {
            std::process::exit(1);
        }
        Ok(())
    }
}

impl Condition {
    fn holds_for(&self, (_, status): &Entry) -> bool {
        let is_empty = is_directory(status) || status.len == 0;
        self.exists
            || self.directory && is_directory(status)
            || self.file && !is_directory(status)
            || self.non_empty && !is_empty
            || self.zero_size && is_empty
    }
}
