//! The state that all tasks of a job share.

use super::environment::ExecutionEnvironment;
use crate::config::{JobConfig, MemoryBudgets};
use crate::input::ReadOptions;
use crate::output::{OutputCommitter, OutputSettings};
use crate::runtime::{JobBinary, RuntimeResources, SideFiles, TaskRuntime, load_runtime};
use crate::{limits::DataQuota, metrics::StatsRecorder, plan::JobPlan, storage::SpillManager};
use anyhow::Result;
use parking_lot::Mutex;
use std::sync::{Arc, atomic::AtomicU64};

/// A compiled job with its side files and memory.
pub struct LoadedJob {
    pub runtime: Box<dyn TaskRuntime>,
    pub side_files: Arc<SideFiles>,
    pub memory: MemoryBudgets,
}

impl LoadedJob {
    pub fn load(
        binary: &JobBinary,
        config: &JobConfig,
        environment: &ExecutionEnvironment,
        memory: MemoryBudgets,
    ) -> Result<Self> {
        let side_files = Arc::new(SideFiles::open(
            &config.side_files,
            &environment.stores,
            &config.temp_directory(),
            &memory.spill_space,
        )?);
        let resources = RuntimeResources {
            limits: &config.limits,
            guest_memory: memory.guest_memory.clone(),
            side_files: side_files.clone(),
            environment: &environment.sandbox,
        };
        Ok(Self { runtime: load_runtime(binary, resources)?, side_files, memory })
    }

    pub fn create_output_settings(&self, config: &JobConfig, plan: &JobPlan) -> OutputSettings {
        OutputSettings {
            overwrite: config.output.overwrite,
            plan: plan.output.clone(),
            format: config.output.output_format,
            writes_fragments: false,
            codec: config.output.compress,
            max_named_outputs: config.limits.max_named_outputs,
            thread_count: self.memory.worker_count,
            scratch_directory: config.resources.spill_directory.clone(),
            scratch_space: self.memory.spill_space.clone(),
        }
    }
}

pub struct JobContext<'a> {
    pub config: &'a JobConfig,
    pub environment: &'a ExecutionEnvironment,
    pub runtime: Box<dyn TaskRuntime>,
    pub side_files: Arc<SideFiles>,
    pub memory: MemoryBudgets,
    pub plan: JobPlan,
    pub output: Arc<OutputCommitter>,
    /// The resolved `--max-data`, in bytes.
    pub max_data: u64,
    /// For the bytes that all stages write to the output.
    pub output_quota: Arc<DataQuota>,
    pub skipped_record_count: AtomicU64,
    pub recorder: Mutex<StatsRecorder>,
}

impl<'a> JobContext<'a> {
    pub fn new(
        config: &'a JobConfig,
        environment: &'a ExecutionEnvironment,
        LoadedJob { runtime, side_files, memory }: LoadedJob,
        plan: JobPlan,
        output: OutputCommitter,
        max_data: u64,
        recorder: StatsRecorder,
    ) -> Self {
        Self {
            config,
            environment,
            runtime,
            side_files,
            memory,
            plan,
            output: Arc::new(output),
            max_data,
            output_quota: Arc::new(DataQuota::new(max_data)),
            skipped_record_count: AtomicU64::new(0),
            recorder: Mutex::new(recorder),
        }
    }

    pub fn check_cancelled(&self) -> Result<()> {
        Ok(self.environment.cancellation().check_cancelled()?)
    }

    pub fn read_options(&self) -> ReadOptions {
        ReadOptions {
            batch_size: self.memory.batch_size,
            max_record_size: self.config.limits.max_record_size.bytes(),
        }
    }

    pub fn create_spill_manager(&self) -> SpillManager {
        SpillManager::new(
            self.memory.intermediate_memory.clone(),
            self.memory.spill_space.clone(),
            self.output.scratch_directory(),
            self.memory.worker_count,
        )
    }

    /// Creates a quota for the bytes that the job emits in one phase.
    pub fn create_phase_quota(&self) -> Arc<DataQuota> {
        Arc::new(DataQuota::new(self.max_data))
    }
}
