//! Stages the files of an output, and publishes all of them at once.

use super::{compression_pool::CompressionPool, encoder::PairEncoder, formats::OutputFormatName};
use super::{named::NamedOutputs, overwrite::check_replaceable, part_writer::PartWriter};
use crate::storage::{Location, PendingCommit, SUCCESS_FILE, Staging};
use crate::{codec::Codec, plan::OutputPlan, util::budget::Budget};
use anyhow::{Context, Result};
use parking_lot::Mutex;
use rayon::prelude::*;
use std::path::{Path, PathBuf};
use std::sync::Arc;

#[derive(Clone)]
pub struct OutputSettings {
    pub overwrite: bool,
    pub plan: OutputPlan,
    /// The format of the parts. Named outputs are always text.
    pub format: OutputFormatName,
    /// The files hold encoded pairs without compression or container, for a later task to concatenate.
    pub writes_fragments: bool,
    pub codec: Option<Codec>,
    pub max_named_outputs: usize,
    pub thread_count: usize,
    /// Where named outputs are buffered, if not beside the target.
    pub scratch_directory: Option<PathBuf>,
    pub scratch_space: Budget,
}

/// Dropped before [`commit`](Self::commit), it deletes what it staged.
pub struct OutputCommitter {
    named: NamedOutputs,
    staging: Box<dyn Staging>,
    pub target: Location,
    settings: OutputSettings,
    pool: Arc<CompressionPool>,
    file_names: Mutex<Vec<String>>,
}

impl OutputCommitter {
    /// Fails if the target exists and may not be replaced.
    pub fn set_up(target: Location, settings: OutputSettings) -> Result<Self> {
        // Staging comes first, because it recovers from a dead run's unfinished commit.
        let staging = target.create_staging();
        check_replaceable(&target, settings.overwrite)?;
        Ok(Self::new(target, staging?, settings))
    }

    pub fn new(target: Location, staging: Box<dyn Staging>, settings: OutputSettings) -> Self {
        let scratch_directory =
            settings.scratch_directory.clone().unwrap_or_else(|| staging.scratch_directory());
        let named = NamedOutputs::new(
            scratch_directory,
            settings.max_named_outputs,
            settings.scratch_space.new_reservation(),
        );
        let pool = Arc::new(CompressionPool::new(settings.thread_count));
        Self { named, staging, target, settings, pool, file_names: Mutex::default() }
    }

    /// A local directory for spill files.
    pub fn scratch_directory(&self) -> &PathBuf {
        &self.named.parent
    }

    /// Creates an encoder for the bytes that [`create_part`](Self::create_part) takes.
    pub fn create_encoder(&self) -> Box<dyn PairEncoder> {
        self.settings.format.create_pair_encoder(&self.settings.plan)
    }

    pub fn create_part(&self, name: &str) -> Result<PartWriter> {
        self.create_file(name, self.settings.format, self.settings.codec)
    }

    pub fn create_named(&self, name: &str) -> Result<PartWriter> {
        self.create_file(name, OutputFormatName::TEXT, self.settings.codec)
    }

    fn create_file(
        &self,
        name: &str,
        format: OutputFormatName,
        codec: Option<Codec>,
    ) -> Result<PartWriter> {
        let (name, encoder) = match format.get_suffix(codec) {
            _ if self.settings.writes_fragments => (name.to_owned(), None),
            suffix => (
                suffix.map_or(name.to_owned(), |suffix| format!("{name}.{suffix}")),
                format.create_block_encoder(&self.settings.plan, codec),
            ),
        };
        let error_context = format!("cannot write {}", self.target.join(&name));
        let upload = self.staging.create(&name).context(error_context.clone())?;
        self.file_names.lock().push(name);
        Ok(PartWriter::new(upload, error_context, encoder, self.pool.clone()))
    }

    /// Appends to a named output. Thousands may be in progress, so none keeps a file open.
    pub fn append_named(&self, name: String, bytes: &[u8]) -> Result<()> {
        self.named.append(name, bytes)
    }

    pub fn has_named_outputs(&self) -> bool {
        !self.named.is_empty()
    }

    /// Moves the buffered named outputs to files of `destination`.
    pub fn write_named_outputs(
        &self,
        destination: &Self,
        check_cancelled: impl Fn() -> Result<()> + Sync,
    ) -> Result<()> {
        self.named.take().into_par_iter().try_for_each(|(name, buffer)| {
            let mut file = destination.create_named(&name)?;
            buffer.drain(|bytes| check_cancelled().and_then(|()| file.write(bytes)))?;
            file.close()
        })
    }

    /// Writes the named outputs and `_SUCCESS`, and waits until every file is durable.
    pub fn finish_files(&self, check_cancelled: impl Fn() -> Result<()> + Sync) -> Result<()> {
        self.write_named_outputs(self, &check_cancelled)?;
        self.create_file(SUCCESS_FILE, OutputFormatName::TEXT, None)?.close()?;
        self.pool.wait_until_closed()?;
        check_cancelled()
    }

    /// A directory beside the target in which other processes write their tasks' files.
    pub fn create_workspace(&self) -> Result<Location> {
        Ok(self.target.with_path(self.staging.create_workspace()?))
    }

    /// Ends a task's output at `staging_path`, for another process to [`add_task_files`](Self::add_task_files).
    pub fn prepare_commit(&self, staging_path: &Path) -> Result<Option<PendingCommit>> {
        self.finish_task(staging_path, || self.staging.prepare_commit())
    }

    /// Ends an output whose files other processes will read at its target.
    pub fn commit_fragments(&self) -> Result<Option<PendingCommit>> {
        self.finish_task(self.target.path(), || self.staging.commit(false).map(|()| Vec::new()))
    }

    fn finish_task(
        &self,
        staging_path: &Path,
        finish_staging: impl FnOnce() -> Result<Vec<u8>>,
    ) -> Result<Option<PendingCommit>> {
        self.pool.wait_until_closed()?;
        let names = std::mem::take(&mut *self.file_names.lock());
        let metadata_bytes = (!names.is_empty()).then(finish_staging).transpose()?;
        Ok(metadata_bytes.map(|metadata_bytes| PendingCommit {
            staging_path: staging_path.to_owned(),
            names,
            metadata_bytes,
        }))
    }

    pub fn add_task_files(&self, pending: &PendingCommit) -> Result<()> {
        self.staging
            .add_task_files(pending)
            .with_context(|| format!("cannot write {}", self.target))
    }

    pub fn commit(&self) -> Result<()> {
        let replaces = check_replaceable(&self.target, self.settings.overwrite)?;
        self.staging
            .commit(replaces)
            .with_context(|| format!("cannot publish the output {}", self.target))
    }
}

impl Drop for OutputCommitter {
    /// Waits for uploads that are closing, so that the staging can delete them.
    fn drop(&mut self) {
        let _ = self.pool.wait_until_closed();
    }
}
