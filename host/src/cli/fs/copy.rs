//! `fs get` and `fs put`.

use super::context::{Dialect, Entry, FsContext, has_trailing_slash, is_directory};
use crate::storage::{DefaultScheme, FileKind, FileStatus, Location, for_each_block};
use crate::util::{cancellation::CancellationToken, usage::bail_usage};
use anyhow::{Context, Result, bail, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use rayon::prelude::*;
use std::path::{Path, PathBuf};

/// Copying a small file is bound by the store's latency, not by the CPU.
const THREAD_COUNT: usize = 16;

#[derive(clap::Args)]
pub struct CopyArguments {
    /// Replace files that exist
    #[arg(long, short = 'f')]
    overwrite: bool,
    /// The sources, and then a new name or a directory to copy into
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
}

pub enum Direction {
    Download,
    Upload,
}

/// A file or a directory tree, which is committed atomically.
struct Transfer {
    target: Location,
    /// Each with its path relative to `target`.
    files: Vec<(Location, FileStatus, String)>,
    /// Relative to `target`. Staging holds only files, so these are created after the commit.
    empty_directories: Vec<PathBuf>,
}

impl CopyArguments {
    pub fn execute(&self, context: &FsContext, direction: Direction) -> Result<()> {
        let mut transfers = self.plan_transfers(context, direction)?;
        transfers.sort_by(|a, b| a.target.path().cmp(b.target.path()));
        if let Some([first, _]) =
            transfers.array_windows().find(|[a, b]| a.target.path() == b.target.path())
        {
            bail!("two sources would both become {}; copy them one by one", first.target);
        }
        let files = transfers.iter().flat_map(|transfer| &transfer.files);
        let style =
            ProgressStyle::with_template("{wide_bar} {bytes}/{total_bytes} {bytes_per_sec} {eta}")?;
        let progress =
            ProgressBar::new(files.map(|(_, status, _)| status.len).sum()).with_style(style);
        let pool = rayon::ThreadPoolBuilder::new().num_threads(THREAD_COUNT).build();
        pool.context("cannot start the threads that copy")?.install(|| {
            transfers.par_iter().try_for_each(|transfer| {
                transfer.execute(self.overwrite, &progress, &context.cancellation)
            })
        })
    }

    fn plan_transfers(&self, context: &FsContext, direction: Direction) -> Result<Vec<Transfer>> {
        let (patterns, destination_path) = match &self.paths[..] {
            [_] if context.dialect == Dialect::Hadoop => (&self.paths[..], Path::new(".")),
            [patterns @ .., destination] if !patterns.is_empty() => {
                (patterns, destination.as_path())
            }
            _ => bail_usage!("the destination is missing; give it after the sources"),
        };
        let (source_scheme, destination_scheme) = match direction {
            Direction::Download => (DefaultScheme::Configured, DefaultScheme::Local),
            Direction::Upload => (DefaultScheme::Local, DefaultScheme::Configured),
        };
        let sources = context.find_existing_on(patterns, source_scheme)?;
        let destination = context.locate(destination_path, destination_scheme)?;
        let copies_into = sources.len() > 1
            || has_trailing_slash(destination_path)
            || destination_path == "."
            || destination.stat()?.is_some_and(|status| is_directory(&status));
        let mut transfers = Vec::new();
        for source in sources {
            let target = match source.0.path().file_name().filter(|_| copies_into) {
                Some(name) => destination.join(name),
                None => destination.clone(),
            };
            self.add_transfers(context, source, target, &mut transfers)?;
        }
        Ok(transfers)
    }

    fn add_transfers(
        &self,
        context: &FsContext,
        (source, status): Entry,
        target: Location,
        transfers: &mut Vec<Transfer>,
    ) -> Result<()> {
        match target.stat()?.map(|existing| (existing.kind, status.kind)) {
            Some((FileKind::Pipe, _)) => {
                bail!("{target} is not a regular file; use `mapwasm fs cat`")
            }
            // Hadoop merges a directory into an existing one.
            Some((FileKind::Directory, FileKind::Directory))
                if context.dialect == Dialect::Hadoop =>
            {
                return list_copyable(&source)?.into_iter().try_for_each(|entry| {
                    let target = target.join(entry.0.path().file_name().unwrap_or_default());
                    self.add_transfers(context, entry, target, transfers)
                });
            }
            Some((FileKind::Directory, _) | (_, FileKind::Directory)) => {
                bail!("{target} already exists; remove it, or choose another name")
            }
            Some(_) => {
                ensure!(self.overwrite, "{target} already exists; add --overwrite to replace it")
            }
            None => {}
        }
        let mut transfer = Transfer { target, files: Vec::new(), empty_directories: Vec::new() };
        transfer.add_tree((source, status), Path::new(""))?;
        transfers.push(transfer);
        Ok(())
    }
}

/// Lists hidden files too, so that an output keeps its `_SUCCESS`.
fn list_copyable(directory: &Location) -> Result<Vec<Entry>> {
    let entries = directory.list()?;
    for (location, status) in &entries {
        ensure!(
            status.kind == FileKind::File || is_directory(status) && !location.is_link(),
            "{location} is a pipe, a broken link or a link to a directory; copy the other entries by name"
        );
    }
    Ok(entries)
}

impl Transfer {
    fn add_tree(&mut self, (source, status): Entry, name: &Path) -> Result<()> {
        if !is_directory(&status) {
            let name =
                name.to_str().with_context(|| format!("the name of {source} is not Unicode"))?;
            self.files.push((source, status, name.to_owned()));
            return Ok(());
        }
        let entries = list_copyable(&source)?;
        if entries.is_empty() {
            self.empty_directories.push(name.to_owned());
        }
        entries.into_iter().try_for_each(|entry| {
            let name = name.join(entry.0.path().file_name().unwrap_or_default());
            self.add_tree(entry, &name)
        })
    }

    fn execute(
        &self,
        overwrite: bool,
        progress: &ProgressBar,
        cancellation: &CancellationToken,
    ) -> Result<()> {
        let create_directories = || {
            self.empty_directories
                .iter()
                .try_for_each(|name| self.target.join(name).create_directory())
        };
        if self.files.is_empty() {
            return create_directories();
        }
        let describe_error = || format!("cannot write {}", self.target);
        let staging = self.target.create_staging()?;
        self.files.par_iter().try_for_each(|(source, status, name)| {
            let mut upload = staging.create(name).with_context(describe_error)?;
            let reader = progress.wrap_read(source.read(status, 0..u64::MAX));
            for_each_block(reader, source, cancellation, |block| {
                upload.write(block).with_context(describe_error)
            })?;
            upload.close().with_context(describe_error)
        })?;
        staging.commit(overwrite).with_context(describe_error)?;
        // A server has no empty directories, and the files are complete without them.
        let _ = create_directories();
        Ok(())
    }
}
