//! Loads and plans a job, executes its stages, and commits its output.

use super::stages::run_stages;
use crate::config::JobConfig;
use crate::executor::{LocalExecutor, StageExecutor, run_on_workers};
use crate::metrics::{Stats, StatsRecorder, Unit};
use crate::planner::{StandardOutput, plan_input, plan_job, set_up_output};
use crate::runtime::JobBinary;
use crate::task::{ExecutionEnvironment, InputRecords, JobContext, LoadedJob, StageInput};
use anyhow::Result;

/// A generator chooses its own row count, so that may raise the default `--max-data` only this far.
const MAX_GENERATED_INPUT_SIZE: u64 = 1 << 30;

/// Runs a job on this machine. A job that fails or is cancelled leaves nothing behind.
pub fn run_job(
    binary: &JobBinary,
    config: &JobConfig,
    environment: &ExecutionEnvironment,
) -> Result<Stats> {
    run_job_with(binary, config, environment, |_, _| Ok(LocalExecutor))
}

/// Like [`run_job`], on the executor that `create_executor` returns once the job is planned.
pub fn run_job_with<E: StageExecutor>(
    binary: &JobBinary,
    config: &JobConfig,
    environment: &ExecutionEnvironment,
    create_executor: impl FnOnce(&JobContext, &StageInput) -> Result<E> + Send,
) -> Result<Stats> {
    let mut recorder = StatsRecorder::start();
    run_on_workers(config, environment.cancellation(), |memory| {
        let loaded = LoadedJob::load(binary, config, environment, memory)?;
        let plan = plan_job(&*loaded.runtime, config)?;
        let input = plan_input(&plan.source, config, environment)?;
        let (output, standard_output) =
            set_up_output(binary, config, environment, &loaded, &plan, &input)?;
        let max_data = config.limits.resolve_max_data(match input.records {
            InputRecords::Rows { .. } => input.estimate_bytes().min(Some(MAX_GENERATED_INPUT_SIZE)),
            _ => input.size(),
        });
        recorder.end_phase("load");

        let job = JobContext::new(config, environment, loaded, plan, output, max_data, recorder);
        let mut executor = create_executor(&job, &input)?;
        run_stages(&job, &mut executor, input)?;
        executor.finish_job(&job)?;
        drop(executor);

        let mut recorder = commit_job(job)?;
        standard_output.map(StandardOutput::print).transpose()?;
        recorder.end_phase("commit");
        Ok(recorder.stats)
    })
}

fn commit_job(job: JobContext) -> Result<StatsRecorder> {
    job.environment.progress.begin_phase("commit", None, Unit::Bytes);
    job.output.finish_files(|| job.check_cancelled())?;
    let mut recorder = job.recorder.into_inner();
    recorder.stats.counters.dropped_prints += job.runtime.dropped_print_bytes();
    (job.environment.before_commit)(&recorder.stats)?;
    job.output.commit()?;
    Ok(recorder)
}
