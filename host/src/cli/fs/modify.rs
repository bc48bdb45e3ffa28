//! `fs rm`, `fs mkdir` and `fs mv`. Each checks all its paths before it removes or moves any.

use super::context::{FsContext, has_trailing_slash, is_directory};
use crate::storage::{self, DefaultScheme, Location};
use crate::util::console::Console;
use anyhow::{Context, Result, ensure};
use std::{collections::HashSet, path::PathBuf};

#[derive(clap::Args)]
pub struct RemoveArguments {
    /// Remove directories too, with their contents
    #[arg(long, short, short_alias = 'R')]
    recursive: bool,
    /// Ignore paths that do not exist
    #[arg(long, short)]
    force: bool,
    /// Delete at once, even if the trash is enabled
    #[arg(long)]
    skip_trash: bool,
    #[arg(required = true)]
    paths: Vec<PathBuf>,
}

impl RemoveArguments {
    pub fn execute(&self, context: &FsContext) -> Result<()> {
        let entries = match self.force {
            true => self
                .paths
                .iter()
                .map(|path| context.find_matches(path))
                .collect::<Result<Vec<_>>>()?
                .concat(),
            false => context.find_existing(&self.paths)?,
        };
        for (location, status) in &entries {
            check_has_name(location)?;
            ensure!(
                self.recursive || !is_directory(status),
                "{location} is a directory; add -r to remove it"
            );
        }
        entries.iter().try_for_each(|(location, _)| self.remove(context, location))
    }

    fn remove(&self, context: &FsContext, location: &Location) -> Result<()> {
        // An earlier path may have contained this one.
        if self.paths.len() > 1 && !location.is_link() && location.stat()?.is_none() {
            return Ok(());
        }
        if !self.skip_trash
            && let Some(path) =
                storage::move_to_trash(&context.stores, location).with_context(|| {
                    format!("cannot remove {location} (--skip-trash bypasses the trash)")
                })?
        {
            Console::default()
                .print_line(format!("moved {location} to the trash at {}", path.display()));
            return Ok(());
        }
        location.delete()
    }
}

#[derive(clap::Args)]
pub struct CreateDirectoryArguments {
    /// Create missing parents, and accept an existing directory
    #[arg(long, short)]
    parents: bool,
    #[arg(required = true)]
    paths: Vec<PathBuf>,
}

impl CreateDirectoryArguments {
    pub fn execute(&self, context: &FsContext) -> Result<()> {
        for path in &self.paths {
            let location = context.locate(path, DefaultScheme::Configured)?;
            if let Some(status) = location.stat()? {
                ensure!(is_directory(&status), "{location} already exists, and is not a directory");
                ensure!(self.parents, "{location} already exists; add -p to accept that");
                continue;
            }
            ensure!(
                self.parents || has_parent_directory(&location)?,
                "the parent of {location} does not exist; add -p to create it"
            );
            location.create_directory()?;
        }
        Ok(())
    }
}

#[derive(clap::Args)]
pub struct MoveArguments {
    #[arg(required = true)]
    sources: Vec<PathBuf>,
    /// A new name, or a directory to move into
    destination: PathBuf,
}

impl MoveArguments {
    pub fn execute(&self, context: &FsContext) -> Result<()> {
        let sources = context.find_existing(&self.sources)?;
        let destination = context.locate(&self.destination, DefaultScheme::Configured)?;
        let moves_into = destination.stat()?.is_some_and(|status| is_directory(&status));
        ensure!(
            moves_into || sources.len() == 1 && !has_trailing_slash(&self.destination),
            "{destination} is not a directory; create it with `mapwasm fs mkdir -p`"
        );
        let mut moves = Vec::new();
        let mut target_paths = HashSet::new();
        for (source, _) in sources {
            let name = check_has_name(&source)?;
            let target = if moves_into { destination.join(name) } else { destination.clone() };
            ensure!(
                target.stat()?.is_none(),
                "{target} already exists; remove it, or choose another name"
            );
            ensure!(
                target_paths.insert(target.path().to_owned()),
                "two sources would both become {target}"
            );
            ensure!(!source.contains(&target), "cannot move {source} into itself");
            ensure!(
                has_parent_directory(&target)?,
                "the parent of {target} does not exist; create it with `mapwasm fs mkdir -p`"
            );
            moves.push((source, target));
        }
        moves.iter().try_for_each(|(source, target)| source.rename(target))
    }
}

fn check_has_name(location: &Location) -> Result<&std::ffi::OsStr> {
    location.path().file_name().with_context(|| {
        format!("{location} does not end in a file name; give the directory's own path")
    })
}

fn has_parent_directory(location: &Location) -> Result<bool> {
    match location.path().parent().filter(|parent| parent.file_name().is_some()) {
        Some(parent) => {
            Ok(location.with_path(parent.into()).stat()?.is_some_and(|it| is_directory(&it)))
        }
        None => Ok(true),
    }
}
