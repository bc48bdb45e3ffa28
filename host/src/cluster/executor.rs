//! The driver's side: turns each stage into task sets, and merges their reports.

use super::backend::{ClusterBackend, TaskSet, WorkerRequirements};
use super::descriptors::{
    JOB_FILE, JobDescriptor, MARKER_FILE, Routing, StageDescriptor, TaskDescriptor, TaskKind,
    TaskReport, format_side_file_name, format_stage_file_name, truncate_lines,
};
use super::{input::InputDescriptor, shards::plan_shards, timeline::record_tasks};
use crate::executor::{StageExecutor, StageResult};
use crate::limits::{MAX_PRINTED_BYTES, check_named_output_count};
use crate::metrics::{Counters, JobCounters, Skew, Unit};
use crate::plan::{ReducerKind, ShufflePlan};
use crate::storage::{Address, FileKind, Location};
use crate::task::{InputRecords, JobContext, StageContext, StageInput, StageOutput};
use crate::util::working_directory::to_absolute_path;
use crate::util::{text::Size, usage::bail_usage};
use crate::{config::JobConfig, output::is_part_name, runtime::JobBinary};
use anyhow::{Result, ensure};
use rayon::prelude::*;
use std::{collections::BTreeMap, io::Read};

const DEFAULT_TASK_MEMORY: Size = Size(1 << 30);
/// Large enough to amortize a task's start-up, and small enough to fit in its memory.
const TASK_INPUT_SIZE: u64 = 256 << 20;
const MAX_MAP_TASKS: usize = 100_000;
/// One task merges all of their samples.
const MAX_SAMPLE_TASKS: usize = 2000;
const MIN_SAMPLED_SPLITS: usize = 8;
/// Each map task has a buffer for each shard.
const MAX_SHARDS: usize = 20_000;
/// A sliced partition is written twice, so a smaller one is sliced only to fill idle slots.
const LARGE_PARTITION_SIZE: u64 = 8 << 30;
/// For all tasks of a task set together, because the driver holds their reports at once.
const MAX_REPORTED_PRINT_BYTES: u64 = 64 << 20;

type Boundaries = Vec<Vec<u8>>;

/// Returns the configuration for the driver's own process. `--spill-dir` applies to the workers.
pub fn create_driver_config(config: &JobConfig) -> Result<JobConfig> {
    if config.writes_standard_output() {
        bail_usage!("a cluster cannot write to standard output; give a directory");
    }
    let mut config = config.clone();
    config.resources.spill_directory = None;
    Ok(config)
}

pub struct ClusterExecutor<B> {
    backend: B,
    descriptor: JobDescriptor,
    workspace: Location,
    /// The fragments, in order, of each file that no single task could write.
    fragments: BTreeMap<String, Vec<Address>>,
    printed_bytes: u64,
}

impl<B: ClusterBackend> ClusterExecutor<B> {
    /// `task_config` is the configuration that the user gave.
    pub fn launch(
        binary: &JobBinary,
        task_config: &JobConfig,
        job: &JobContext,
        input: &StageInput,
        launch_backend: impl FnOnce(WorkerRequirements) -> Result<B>,
    ) -> Result<Self> {
        if let Some(pipe) = input.files().find(|file| file.status.kind == FileKind::Pipe) {
            bail_usage!("a cluster cannot read the pipe {}; save it to a file", pipe.location);
        }
        let workspace = job.output.create_workspace()?;
        let marker = workspace.join(MARKER_FILE).create_staging()?;
        marker.create("")?.close().and_then(|()| marker.commit(false))?;

        // Tasks get their input as splits, and their files from the backend.
        let mut config = JobConfig { paths: Vec::new(), ..task_config.clone() };
        let task_memory = *config.resources.memory.get_or_insert(DEFAULT_TASK_MEMORY);
        let descriptor = JobDescriptor {
            job_name: binary.name.clone(),
            config,
            plan: job.plan.clone(),
            side_file_names: job.side_files.iter().map(|(name, _)| name.to_owned()).collect(),
            current_directory: to_absolute_path(".".as_ref())?,
            target: job.output.target.address(),
            workspace: workspace.address(),
            start_time: job.environment.sandbox.start_time,
            max_data: job.max_data,
        };
        let mut files: Vec<(_, Box<dyn Read>)> =
            vec![(JOB_FILE.into(), Box::new(&binary.bytes[..]))];
        for (index, (_, file)) in job.side_files.iter().enumerate() {
            files.push((format_side_file_name(index), Box::new(file)));
        }

        job.environment.progress.begin_phase("start", None, Unit::Tasks);
        let backend = launch_backend(WorkerRequirements { files, task_memory })?;
        job.recorder.lock().end_phase("start");
        Ok(Self { backend, descriptor, workspace, fragments: BTreeMap::new(), printed_bytes: 0 })
    }

    /// How many tasks should process `input`.
    fn count_tasks(&self, input: &StageInput) -> usize {
        let size = input.estimate_bytes().unwrap_or_default();
        self.backend.slot_count().max(size.div_ceil(TASK_INPUT_SIZE) as usize)
    }

    fn create_map_tasks(&self, input: &StageInput, max_count: usize) -> Vec<TaskKind> {
        let split_count = input.split_indexes.len();
        let splits_per_task = split_count.div_ceil(self.count_tasks(input).min(max_count));
        let describe =
            |first| InputDescriptor::new(input, first..split_count.min(first + splits_per_task));
        (0..split_count).step_by(splits_per_task).map(describe).map(TaskKind::Map).collect()
    }

    fn map_and_reduce(
        &mut self,
        stage: &StageContext,
        plan: &ShufflePlan,
        input: &StageInput,
        may_slice: bool,
    ) -> Result<Vec<TaskReport>> {
        let (size, partition_count) =
            (input.estimate_bytes().unwrap_or_default(), plan.partition_count);
        // A large stream is one split, but needs as many shards as any file of its size.
        let split_count = input
            .split_indexes
            .len()
            .max(input.size().unwrap_or_default().div_ceil(input.split_size) as usize);
        let shard_count = self.count_tasks(input).min(split_count).min(MAX_SHARDS);
        let has_few_partitions = (partition_count as usize) < self.backend.slot_count()
            || size / u64::from(partition_count) > LARGE_PARTITION_SIZE;
        let should_slice =
            may_slice && shard_count > partition_count as usize && has_few_partitions;

        let counts = [partition_count, shard_count as u32];
        let [partition_boundaries, slice_boundaries] = match stage.get_fixed_boundaries(plan) {
            // The partitions must equal those of a local run, which samples every pair.
            None => {
                let tasks = self.create_map_tasks(input, MAX_SAMPLE_TASKS);
                self.sample_boundaries(stage, tasks, partition_count, counts)?
            }
            Some(fixed) if should_slice => {
                let task_count = (shard_count / 4).clamp(MIN_SAMPLED_SPLITS, MAX_SAMPLE_TASKS);
                let step = input.split_indexes.len().div_ceil(task_count);
                let describe = |index| TaskKind::Map(InputDescriptor::new(input, index..index + 1));
                let tasks = input.split_indexes.clone().step_by(step).map(describe).collect();
                let [_, sampled] =
                    self.sample_boundaries(stage, tasks, shard_count as u32, counts)?;
                [fixed, sampled]
            }
            Some(fixed) => [fixed, Vec::new()],
        };
        let step = (partition_count as usize).div_ceil(shard_count);
        let boundaries = partition_boundaries.iter().skip(step - 1).step_by(step).cloned();
        let boundaries =
            boundaries.chain(slice_boundaries.into_iter().filter(|_| should_slice)).collect();
        let (boundaries, shards) = plan_shards(&partition_boundaries, boundaries);

        let reduce_tasks = shards.into_iter().map(TaskKind::Reduce).collect();
        let tasks = [self.create_map_tasks(input, MAX_MAP_TASKS), reduce_tasks];
        self.run_task_set(stage, ["map", "reduce"], Routing::Shards { boundaries }, tasks)
    }

    /// Samples the keys of `map_tasks`, and divides them into each of `range_counts` ranges.
    fn sample_boundaries(
        &mut self,
        stage: &StageContext,
        map_tasks: Vec<TaskKind>,
        partition_count: u32,
        range_counts: [u32; 2],
    ) -> Result<[Boundaries; 2]> {
        let tasks = [map_tasks, vec![TaskKind::SelectBoundaries(range_counts.into())]];
        let reports =
            self.run_task_set(stage, ["sample"; 2], Routing::Sample { partition_count }, tasks)?;
        let mut boundaries = reports.into_iter().flat_map(|report| report.boundaries);
        Ok(std::array::from_fn(|_| boundaries.next().unwrap_or_default()))
    }

    /// Runs senders and receivers as two phases, and returns their reports in task order.
    fn run_task_set(
        &mut self,
        stage: &StageContext,
        phases: [&str; 2],
        routing: Routing,
        tasks: [Vec<TaskKind>; 2],
    ) -> Result<Vec<TaskReport>> {
        let counts = tasks.each_ref().map(Vec::len);
        let task_count = counts[0] + counts[1];
        let shared = postcard::to_vec(&StageDescriptor {
            job: self.descriptor.clone(),
            stage_index: stage.index,
            round: stage.round,
            counters: stage.counters.clone(),
            routing,
            max_printed_bytes: (MAX_PRINTED_BYTES - self.printed_bytes)
                .min(MAX_REPORTED_PRINT_BYTES / task_count as u64),
        })?;
        let descriptors = tasks.into_iter().flatten().enumerate();
        let mut senders = descriptors
            .map(|(index, kind)| postcard::to_vec(&TaskDescriptor { index, kind }))
            .collect::<Result<Vec<_>, _>>()?;
        let receivers = senders.split_off(counts[0]);

        let begin_phase = |phase: usize| {
            stage.begin_phase(phases[phase], Some(counts[phase] as u64), Unit::Tasks)
        };
        let (mut phase, mut reported_count) = (0, 0);
        begin_phase(phase);
        let reports =
            self.backend.run_task_set(TaskSet { shared, senders, receivers }, &mut |finished| {
                if phase == 0 && finished[0] >= counts[0] as u64 && counts[1] > 0 {
                    stage.end_phase(phases[0]);
                    (phase, reported_count) = (1, 0);
                    begin_phase(phase);
                }
                stage
                    .job
                    .environment
                    .progress
                    .advance(finished[phase].saturating_sub(reported_count));
                reported_count = reported_count.max(finished[phase]);
            })?;
        stage.end_phase(phases[phase]);

        let mut reports: Vec<TaskReport> =
            reports.iter().map(|report| postcard::from_bytes(report)).collect::<Result<_, _>>()?;
        reports.sort_by_key(|report| report.index);
        let is_complete = reports.iter().map(|report| report.index).eq(0..task_count);
        ensure!(is_complete, "the cluster lost or repeated a task's report; run the job again");
        record_tasks(stage, phases[0], &reports[..counts[0]]);
        record_tasks(stage, phases[1], &reports[counts[0]..]);
        Ok(reports)
    }

    /// Takes over the files and counters of the tasks.
    fn accept_reports(
        &mut self,
        stage: &StageContext,
        reports: Vec<TaskReport>,
    ) -> Result<StageResult> {
        let (mut counters, mut output, mut skews) =
            (Counters::default(), StageOutput::default(), Vec::new());
        for report in reports {
            counters.merge(report.counters)?;
            counters.dropped_prints += self.print_lines(stage.job, report.printed_lines);
            skews.extend(report.skew);
            report
                .output_files
                .iter()
                .try_for_each(|files| stage.job.output.add_task_files(files))?;
            let Some(files) = report.intermediate_files else { continue };
            let directory = self.workspace.with_path(files.staging_path);
            for (index, size) in report.stage_file_sizes.into_iter().enumerate() {
                output.push_file(directory.join(format_stage_file_name(index)), size);
            }
            for name in files.names.into_iter().filter(|name| !name.starts_with('_')) {
                let fragment = directory.join(&name).address();
                self.fragments.entry(name).or_default().push(fragment);
            }
        }
        if !skews.is_empty() {
            stage.job.recorder.lock().record_skew(Skew::merge(stage.index + 1, skews));
        }
        self.check_total_limits(stage.job, &counters)?;
        Ok(StageResult { counters, output })
    }

    /// Each task enforces the limits on its own share. This enforces them on the sum.
    fn check_total_limits(&self, job: &JobContext, counters: &Counters) -> Result<()> {
        let (skipped, limit) = (counters.skipped, job.config.input.skip_bad_records.unwrap_or(0));
        ensure!(
            skipped <= limit,
            "{skipped} records are bad, which is more than --skip-bad-records {limit}"
        );
        let named_count = self.fragments.keys().filter(|name| !is_part_name(name)).count();
        check_named_output_count(named_count, job.config.limits.max_named_outputs)?;
        job.output_quota.charge(counters.bytes_written as usize)
    }

    /// Returns how many bytes exceeded the limit and were dropped.
    fn print_lines(&mut self, job: &JobContext, mut lines: Vec<String>) -> u64 {
        let dropped_size = truncate_lines(&mut lines, MAX_PRINTED_BYTES - self.printed_bytes);
        for line in lines {
            self.printed_bytes += line.len() as u64 + 1;
            job.environment.console().print_line(line);
        }
        dropped_size
    }
}

impl<B: ClusterBackend> StageExecutor for ClusterExecutor<B> {
    fn execute_stage(&mut self, stage: &StageContext, input: StageInput) -> Result<StageResult> {
        let reports = match &stage.plan.shuffle {
            None => {
                let tasks = [self.create_map_tasks(&input, MAX_MAP_TASKS), Vec::new()];
                self.run_task_set(stage, ["map", ""], Routing::MapOnly, tasks)?
            }
            Some(plan) => {
                let may_slice = plan.reducer != ReducerKind::Stateful;
                let reports = self.map_and_reduce(stage, plan, &input, may_slice)?;
                match reports.iter().any(|report| report.needs_whole_partitions) {
                    true => self.map_and_reduce(stage, plan, &input, false)?,
                    false => reports,
                }
            }
        };
        let result = self.accept_reports(stage, reports)?;
        if let InputRecords::Pairs(pairs) = &input.records {
            Vec::from_iter(pairs.files()).into_par_iter().try_for_each(Location::delete)?;
        }
        Ok(result)
    }

    fn finish_job(&mut self, job: &JobContext) -> Result<()> {
        let files = Vec::from_iter(std::mem::take(&mut self.fragments));
        if files.is_empty() {
            return Ok(());
        }
        let files_per_task = files.len().div_ceil(self.backend.slot_count());
        let tasks = files.chunks(files_per_task).map(|files| TaskKind::Concatenate(files.to_vec()));
        let counters = JobCounters::new();
        let stage = StageContext::new(job, job.plan.stages.len() - 1, 0, &counters);
        let reports = self.run_task_set(
            &stage,
            ["join", ""],
            Routing::MapOnly,
            [tasks.collect(), Vec::new()],
        )?;
        self.accept_reports(&stage, reports).map(drop)
    }
}
