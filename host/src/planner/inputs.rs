//! Matches the user's paths to the inputs that the job declares, and divides them into splits.

use super::paths::resolve_path;
use crate::config::{CheckConfig, JobConfig};
use crate::input::{InputFile, plan_splits};
use crate::plan::{InputPlan, SourcePlan};
use crate::storage::{self, FileKind};
use crate::task::{ESTIMATED_ROW_SIZE, ExecutionEnvironment, InputRecords, StageInput};
use crate::util::usage::bail_usage;
use anyhow::{Result, bail};
use std::path::Path;

/// How many files of each path `mapwasm check` samples.
const MAX_SAMPLED_FILES: usize = 8;

/// Returns the input of the first stage.
pub fn plan_input(
    source: &SourcePlan,
    config: &JobConfig,
    environment: &ExecutionEnvironment,
) -> Result<StageInput> {
    match source {
        SourcePlan::Rows { count, rows_per_task } if config.input_paths().is_empty() => {
            let sample = config.check.map(|check| check.sample_size.div_ceil(ESTIMATED_ROW_SIZE));
            let count = sample.unwrap_or(u64::MAX).min(*count);
            Ok(StageInput::new(InputRecords::Rows { count }, *rows_per_task))
        }
        SourcePlan::Rows { .. } => bail_usage!("the job generates its input; give only an OUTPUT"),
        SourcePlan::Files(inputs) => {
            let files = list_input_files(inputs, config, environment)?;
            let split_size =
                config.resolve_split_size(files.iter().map(|file| file.status.len).sum());
            Ok(StageInput::new(InputRecords::Files(plan_splits(files, split_size)?), split_size))
        }
    }
}

/// Returns the files of all inputs, in input order.
fn list_input_files(
    inputs: &[InputPlan],
    config: &JobConfig,
    environment: &ExecutionEnvironment,
) -> Result<Vec<InputFile>> {
    let (mut files, mut missing) = (Vec::new(), Vec::new());
    for (input_index, path) in assign_paths(inputs, config)? {
        let settings = config.input.format_options.resolve(&inputs[input_index].record_type)?;
        let pattern = resolve_path(path, environment)?;
        let matches = storage::expand_glob(&pattern)?;
        if matches.is_empty() {
            let exists_locally = !pattern.is_local() && path.has_root() && path.exists();
            let hint =
                exists_locally.then(|| format!(" (the local one is file://{})", path.display()));
            missing.push(format!("{pattern}{}", hint.unwrap_or_default()));
            continue;
        }
        let mut path_files = Vec::new();
        let data_files = storage::list_matched_data_files(&pattern, matches)?;
        for (location, status) in storage::pin_versions(data_files)? {
            path_files.push(InputFile::new(location, status, input_index as u32, settings.clone()));
        }
        pattern
            .check_committed(&Vec::from_iter(path_files.iter().map(|file| file.location.path())))?;
        if path_files.is_empty() {
            environment
                .console()
                .print_line(format!("warning: the input {pattern} has no data files"));
        }
        if let Some(check) = config.check {
            limit_to_sample(&mut path_files, check)?;
        }
        files.extend(path_files);
    }
    match missing.as_slice() {
        [] => Ok(files),
        [path] => bail!("the input {path} does not exist"),
        paths => bail!("the inputs {} do not exist", paths.join(" and ")),
    }
}

/// Returns each path with the index of its input, ordered by that index.
fn assign_paths<'a>(inputs: &[InputPlan], config: &'a JobConfig) -> Result<Vec<(usize, &'a Path)>> {
    let paths = config.input_paths().iter().map(|path| split_label(path, inputs));
    let mut paths = paths.collect::<Result<Vec<_>>>()?;
    paths.sort_by_key(|&(input_index, _)| input_index);
    for (index, InputPlan { label, .. }) in inputs.iter().enumerate() {
        match (paths.iter().any(|&(input_index, _)| input_index == index), label.as_str()) {
            (true, _) => {}
            (false, "") => {
                bail_usage!("the job reads files; give at least one INPUT before the OUTPUT")
            }
            (false, _) => bail_usage!("the job needs the input {label}=PATH before the OUTPUT"),
        }
    }
    if paths.iter().filter(|(_, path)| *path == "-").count() > 1 {
        bail_usage!("standard input can only be read once");
    }
    Ok(paths)
}

/// Returns the index of the input that `argument` belongs to, and the path without its label.
fn split_label<'a>(argument: &'a Path, inputs: &[InputPlan]) -> Result<(usize, &'a Path)> {
    if inputs[0].label.is_empty() {
        return Ok((0, argument));
    }
    let (label, path) = argument.to_str().and_then(|text| text.split_once('=')).unwrap_or_default();
    let Some(index) = inputs.iter().position(|input| input.label == label) else {
        let forms: Vec<_> = inputs.iter().map(|input| format!("{}=PATH", input.label)).collect();
        let (argument, forms) = (argument.display(), forms.join(" or "));
        bail_usage!("{argument} has no label that the job knows; write {forms}");
    };
    Ok((index, Path::new(path)))
}

fn limit_to_sample(files: &mut Vec<InputFile>, check: CheckConfig) -> Result<()> {
    files.truncate(MAX_SAMPLED_FILES);
    if let Some(pipe) = files.iter().find(|file| file.status.kind == FileKind::Pipe) {
        bail_usage!("a check reads its input several times, so save {} to a file", pipe.location);
    }
    let size_per_file = (check.sample_size / files.len().max(1) as u64).max(1);
    files.iter_mut().for_each(|file| file.limit_to_sample(size_per_file));
    Ok(())
}
