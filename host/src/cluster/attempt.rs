//! The process of one task attempt: its configuration, its output directories and its report.

use super::blocks::send_report;
use super::descriptors::{
    JOB_FILE, JobDescriptor, MARKER_FILE, Routing, StageDescriptor, TaskDescriptor, TaskKind,
    TaskReport, format_side_file_name, truncate_lines,
};
use super::{input::format_unshared_path_error, task::run_task, wire::read_message};
use crate::output::{OutputCommitter, OutputSettings};
use crate::task::{ExecutionEnvironment, JobContext, LoadedJob, StageContext};
use crate::util::{cancellation::CancellationToken, console::Console, platform, random, text::MIB};
use crate::{config::JobConfig, executor::run_on_workers, metrics::StatsRecorder};
use crate::{runtime::JobBinary, sandbox::SandboxEnvironment, storage::Location};
use anyhow::{Result, ensure};
use parking_lot::Mutex;
use std::io::{self, BufWriter, Write};
use std::{path::Path, sync::Arc, time::SystemTime};

/// Reads its descriptors from standard input, and writes messages to standard output.
/// `files_directory` has the files of the [`WorkerRequirements`](super::WorkerRequirements).
pub fn run_task_attempt(
    files_directory: &Path,
    thread_count: usize,
    cancellation: &CancellationToken,
) -> Result<()> {
    let start_time = SystemTime::now();
    let stage: StageDescriptor = postcard::from_bytes(&read_message(&mut io::stdin())?.1)?;
    let task: TaskDescriptor = postcard::from_bytes(&read_message(&mut io::stdin())?.1)?;
    let receiver_index = match (&task.kind, &stage.routing) {
        (TaskKind::Map(_), Routing::Shards { boundaries }) => {
            Some(task.index % (boundaries.len() + 1))
        }
        (TaskKind::Map(_), Routing::Sample { .. }) => Some(0),
        _ => None,
    };
    let printed_lines = Arc::<Mutex<Vec<String>>>::default();
    let lines = printed_lines.clone();
    let environment = ExecutionEnvironment::new(SandboxEnvironment {
        console: Console::new(move |line| lines.lock().push(line.to_owned())),
        cache_directory: Some(files_directory.join("compiled")),
        start_time: stage.job.start_time,
        ..SandboxEnvironment::new(cancellation.clone())
    });
    let config = localize_config(&stage.job, files_directory, thread_count);

    let mut writer = BufWriter::with_capacity(MIB, io::stdout());
    let mut report = execute_task(&stage, task, &config, &environment, &mut writer)?;
    report.printed_lines = std::mem::take(&mut printed_lines.lock());
    report.counters.dropped_prints +=
        truncate_lines(&mut report.printed_lines, stage.max_printed_bytes);
    report.interval = Some(start_time..SystemTime::now());
    report.peak_memory = platform::get_peak_memory();
    send_report(&mut writer, receiver_index, &report)?;
    Ok(writer.flush()?)
}

/// Points the driver's configuration at this worker's copies of the files.
fn localize_config(job: &JobDescriptor, files_directory: &Path, thread_count: usize) -> JobConfig {
    let format_argument = |(index, name)| {
        format!("{}#{name}", files_directory.join(format_side_file_name(index)).display())
    };
    let mut config = JobConfig {
        job_path: files_directory.join(JOB_FILE),
        side_files: job.side_file_names.iter().enumerate().map(format_argument).collect(),
        ..job.config.clone()
    };
    config.resources.threads = Some(thread_count);
    config.resources.spill_directory.get_or_insert_with(|| files_directory.to_owned());
    config
}

fn execute_task(
    StageDescriptor { job: descriptor, stage_index, round, counters, routing, .. }: &StageDescriptor,
    task: TaskDescriptor,
    config: &JobConfig,
    environment: &ExecutionEnvironment,
    writer: &mut (impl Write + Send),
) -> Result<TaskReport> {
    let stores = &environment.stores;
    let binary = JobBinary::read(&config.job_path, config.limits.max_job_size, stores)?;
    let binary = JobBinary { name: descriptor.job_name.clone(), ..binary };
    // If this fails, relative paths are missing too, and their errors say more.
    let _ = std::env::set_current_dir(&descriptor.current_directory);
    let target = stores.resolve_address(&descriptor.target)?;
    let workspace = stores.resolve_address(&descriptor.workspace)?;
    ensure!(
        matches!(workspace.join(MARKER_FILE).stat(), Ok(Some(_))),
        format_unshared_path_error(&target)
    );

    let is_last_stage = stage_index + 1 == descriptor.plan.stages.len();
    let writes_output_files = match &task.kind {
        TaskKind::Map(_) => is_last_stage && matches!(routing, Routing::MapOnly),
        TaskKind::Reduce(shard) => is_last_stage && !shard.is_slice,
        TaskKind::SelectBoundaries(_) => false,
        TaskKind::Concatenate(_) => true,
    };
    run_on_workers(config, environment.cancellation(), |memory| {
        let loaded = LoadedJob::load(&binary, config, environment, memory)?;
        let outputs = AttemptOutputs {
            target,
            directory: workspace.join(format!("task-{}{}", task.index, random::generate_suffix())),
            settings: loaded.create_output_settings(config, &descriptor.plan),
            writes_output_files,
        };
        let (plan, output) = (descriptor.plan.clone(), outputs.create_main_committer()?);
        let recorder = StatsRecorder::start();
        let job = JobContext::new(
            config,
            environment,
            loaded,
            plan,
            output,
            descriptor.max_data,
            recorder,
        );
        let stage = StageContext::new(&job, *stage_index, *round, counters);
        let mut report = run_task(&stage, task, routing, writer)?;
        if !matches!(routing, Routing::Sample { .. }) {
            outputs.prepare_commit(&job, &mut report)?;
        }
        report.counters.dropped_prints = job.runtime.dropped_print_bytes();
        report.skew = job.recorder.lock().stats.shuffles.pop();
        Ok(report)
    })
}

/// Where one attempt writes. No other attempt writes there.
struct AttemptOutputs {
    target: Location,
    directory: Location,
    settings: OutputSettings,
    /// Whether its parts are complete files of the output, and not intermediate files.
    writes_output_files: bool,
}

impl AttemptOutputs {
    fn create_main_committer(&self) -> Result<OutputCommitter> {
        if !self.writes_output_files {
            return self.create_intermediate_committer();
        }
        let staging = self.target.create_task_staging(self.output_directory().path())?;
        Ok(OutputCommitter::new(self.target.clone(), staging, self.settings.clone()))
    }

    fn create_intermediate_committer(&self) -> Result<OutputCommitter> {
        let settings = OutputSettings { writes_fragments: true, ..self.settings.clone() };
        let directory = self.directory.join("intermediate");
        Ok(OutputCommitter::new(directory.clone(), directory.create_staging()?, settings))
    }

    fn output_directory(&self) -> Location {
        self.directory.join("output")
    }

    /// Named outputs are always fragments, because another task or stage may append to any of them.
    fn prepare_commit(&self, job: &JobContext, report: &mut TaskReport) -> Result<()> {
        let mut intermediate = job.output.clone();
        if self.writes_output_files {
            report.output_files = job.output.prepare_commit(self.output_directory().path())?;
            if !job.output.has_named_outputs() {
                return Ok(());
            }
            intermediate = Arc::new(self.create_intermediate_committer()?);
        }
        job.output.write_named_outputs(&intermediate, || job.check_cancelled())?;
        report.intermediate_files = intermediate.commit_fragments()?;
        Ok(())
    }
}
