//! Resolves OUTPUT, and refuses one that would destroy data.

use super::paths::{check_report_paths, resolve_path};
use crate::config::JobConfig;
use crate::output::{self, OutputCommitter};
use crate::plan::{JobPlan, SourcePlan};
use crate::storage::{DefaultScheme, Location, SUCCESS_FILE};
use crate::task::{ExecutionEnvironment, LoadedJob, StageInput};
use crate::util::{temp_directory::TempDirectory, usage::bail_usage};
use crate::{codec::Codec, runtime::JobBinary};
use anyhow::{Context, Result, bail, ensure};
use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use walkdir::WalkDir;

/// Also returns the buffer for OUTPUT `-`, if that is the output.
pub fn set_up_output(
    binary: &JobBinary,
    config: &JobConfig,
    environment: &ExecutionEnvironment,
    job: &LoadedJob,
    plan: &JobPlan,
    input: &StageInput,
) -> Result<(OutputCommitter, Option<StandardOutput>)> {
    let standard_output = config.writes_standard_output().then(|| StandardOutput::create(config));
    let standard_output = standard_output.transpose()?;
    let target = match &standard_output {
        Some(buffer) => environment.stores.locate(&buffer.output_path(), DefaultScheme::Local)?,
        None => resolve_path(config.output_path(), environment)?,
    };
    let list_read_files = || {
        let input_files = input.files().map(|file| &file.location);
        input_files.chain(job.side_files.locations()).chain(&binary.location)
    };
    check_report_paths(&environment.report_paths, list_read_files())?;
    check_reports_are_outside(&target, config, environment)?;
    if config.output.overwrite
        && let Some(file) = list_read_files().find(|file| target.contains(file))
    {
        bail_usage!("--overwrite would remove {file}, which the job reads; choose another output");
    }
    let committer =
        OutputCommitter::set_up(target.clone(), job.create_output_settings(config, plan))?;
    // After `set_up`, which restores an output that a killed run had moved.
    if config.output.overwrite {
        check_inputs_have_files(&plan.source, config, input, &target)?;
    }
    Ok((committer, standard_output))
}

/// A report inside the output could replace a part, and would block the next `--overwrite`.
fn check_reports_are_outside(
    target: &Location,
    config: &JobConfig,
    environment: &ExecutionEnvironment,
) -> Result<()> {
    for path in &environment.report_paths {
        if path == "-" {
            if config.writes_standard_output() {
                bail_usage!(
                    "OUTPUT and a report are both standard output; give one of them a path"
                );
            }
        } else if target.contains(&environment.stores.locate(path, DefaultScheme::Local)?) {
            bail_usage!("the report {} is inside the output; write it elsewhere", path.display());
        }
    }
    Ok(())
}

/// An input that has not arrived yet must not replace a good output with an empty one.
fn check_inputs_have_files(
    source: &SourcePlan,
    config: &JobConfig,
    input: &StageInput,
    target: &Location,
) -> Result<()> {
    let SourcePlan::Files(inputs) = source else { return Ok(()) };
    let has_files = |index| input.files().any(|file| file.input_index as usize == index);
    let Some(index) = (0..inputs.len()).find(|&index| !has_files(index)) else { return Ok(()) };
    if target.stat()?.is_none() {
        return Ok(());
    }
    let label = &inputs[index].label;
    let paths = config.input_paths().iter().map(|path| path.display().to_string());
    let paths = paths.filter(|path| label.is_empty() || path.starts_with(&format!("{label}=")));
    bail!(
        "the input {} has no data files, so {target} is not overwritten; check the input, or \
         remove the output with `mapwasm fs rm -r`",
        Vec::from_iter(paths).join(" ")
    )
}

/// Holds the output of a job that writes to standard output, until the job has succeeded.
pub struct StandardOutput(TempDirectory);

impl StandardOutput {
    fn create(config: &JobConfig) -> Result<Self> {
        if !config.output.output_format.is_concatenable() {
            bail_usage!(
                "--output-format {} cannot go to standard output; give a directory",
                config.output.output_format.name()
            );
        }
        TempDirectory::create(&config.temp_directory()).map(Self)
    }

    fn output_path(&self) -> PathBuf {
        self.0.path().join("output")
    }

    /// Writes the parts to standard output, in order.
    pub fn print(self) -> Result<()> {
        let mut parts = Vec::new();
        for entry in WalkDir::new(self.output_path()).min_depth(1) {
            let entry = entry.context("cannot list the buffered output")?;
            let name = Path::new(entry.file_name());
            let stem = Codec::from_path(name).and(name.file_stem()).unwrap_or(entry.file_name());
            let is_part =
                entry.file_type().is_file() && output::is_part_name(&stem.to_string_lossy());
            ensure!(
                is_part || name == SUCCESS_FILE,
                "the job wrote the named output {}, so give a directory as OUTPUT",
                name.display()
            );
            // By length first, because a part's number may outgrow five digits.
            parts.push((entry.file_name().len(), entry.into_path()));
        }
        parts.sort();
        let mut stdout = io::stdout().lock();
        for (_, part) in parts {
            let mut file = File::open(&part)
                .with_context(|| format!("cannot read the buffered output {}", part.display()))?;
            match io::copy(&mut file, &mut stdout).and_then(|_| stdout.flush()) {
                // Returned without context, so that the command ends quietly, as after `| head`.
                Err(error) if error.kind() == ErrorKind::BrokenPipe => return Err(error.into()),
                result => result.context("cannot write to standard output")?,
            }
        }
        Ok(())
    }
}
