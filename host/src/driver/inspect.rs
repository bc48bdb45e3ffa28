//! `mapwasm inspect`: describes a job without running it.

use crate::config::JobConfig;
use crate::executor::run_on_workers;
use crate::plan::{
    InputPlan, JobPlan, OutputPlan, PartitionerKind, RecordType, ReducerKind, RepeatPlan,
    ShufflePlan, SourcePlan, StagePlan,
};
use crate::planner::{apply_config, resolve_arguments};
use crate::task::{ExecutionEnvironment, LoadedJob};
use crate::{record::Field, runtime::JobBinary, util::usage::UsageError};
use anyhow::Result;

/// Returns lines that quote the job, and so must be escaped before they are printed.
pub fn inspect_job(
    binary: &JobBinary,
    config: &JobConfig,
    environment: &ExecutionEnvironment,
) -> Result<Vec<String>> {
    run_on_workers(config, environment.cancellation(), |memory| {
        let runtime = LoadedJob::load(binary, config, environment, memory)?.runtime;
        let parameters = runtime.list_parameters()?;
        let mut lines = format_section("Parameters", parameters.iter().map(ToString::to_string));
        let arguments = resolve_arguments(&parameters, &config.definitions);
        lines.extend(match arguments.and_then(|arguments| runtime.create_plan(arguments)) {
            Ok(plan) => describe_plan(&apply_config(plan, config)?),
            Err(error) if error.is::<UsageError>() => {
                format_section("Stages", [format!("unknown, as {error}")])
            }
            Err(error) => return Err(error),
        });
        lines.extend(format_section("Imports", runtime.list_imports()));
        Ok(lines)
    })
}

fn format_section(title: &str, entries: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut entries = entries.into_iter().peekable();
    let placeholder = entries.peek().is_none().then(|| "none".to_owned());
    let entries = entries.chain(placeholder).map(|entry| format!("  {entry}"));
    [title.to_owned()].into_iter().chain(entries).collect()
}

fn describe_plan(JobPlan { source, stages, output, .. }: &JobPlan) -> Vec<String> {
    let inputs = match source {
        SourcePlan::Rows { count, rows_per_task } => {
            vec![format!("{count} rows, {rows_per_task} in a task")]
        }
        SourcePlan::Files(inputs) => inputs.iter().map(describe_input).collect(),
    };
    let OutputPlan { layout, separator, terminator } = output;
    let output = [
        format!("key: {}", describe_fields(&layout.key)),
        format!("value: {}", describe_fields(&layout.value)),
        format!("{separator:?} between fields, {terminator:?} after each pair"),
    ];
    let stages = (1..).zip(stages).flat_map(|(number, stage)| {
        format_section(&format!("Stage {number}"), describe_stage(stage))
    });
    [format_section("Input", inputs), stages.collect(), format_section("Output", output)].concat()
}

fn describe_input(InputPlan { label, record_type }: &InputPlan) -> String {
    let records = match record_type {
        RecordType::Line => "lines".to_owned(),
        RecordType::FixedLength(length) => format!("records of {length} bytes"),
        RecordType::WholeFile => "whole files".to_owned(),
        RecordType::KeyValue => "keys and values".to_owned(),
        RecordType::Columns(names) => format!("the columns {}", names.join(", ")),
    };
    if label.is_empty() { records } else { format!("{label}=PATH: {records}") }
}

fn describe_stage(StagePlan { is_mapper_stateful, shuffle, repeat }: &StagePlan) -> Vec<String> {
    let mapper = if *is_mapper_stateful { "each split, with state" } else { "each record alone" };
    let mut lines = vec![format!("map: {mapper}")];
    lines.extend(shuffle.iter().flat_map(describe_shuffle));
    lines.extend(repeat.iter().map(|RepeatPlan { first_stage, counter, max_rounds }| {
        let number = first_stage + 1;
        format!("back to stage {number} while {counter:?} grows, {max_rounds} rounds at most")
    }));
    lines
}

fn describe_shuffle(shuffle: &ShufflePlan) -> impl Iterator<Item = String> {
    let (group, order) = shuffle.key_fields.split_at(shuffle.group_field_count);
    let exactly = if shuffle.is_partition_count_fixed { "exactly " } else { "" };
    let partitioner = match shuffle.partitioner {
        PartitionerKind::Hash => "Hadoop's hash",
        PartitionerKind::Custom => "the job's partitioner",
        PartitionerKind::TotalOrder => "total order",
    };
    let reducer = match shuffle.reducer {
        ReducerKind::Identity => "none, the pairs are only sorted",
        ReducerKind::Stateless => "each key alone",
        ReducerKind::Stateful => "each part, with state",
    };
    let lines = [
        shuffle.has_combiner.then(|| "combine".to_owned()),
        Some(format!("group by: {}", describe_fields(group))),
        (!order.is_empty()).then(|| format!("order values by: {}", describe_fields(order))),
        Some(format!("parts: {exactly}{}, by {partitioner}", shuffle.partition_count)),
        Some(format!("reduce: {reducer}")),
    ];
    lines.into_iter().flatten()
}

fn describe_fields(fields: &[Field]) -> String {
    let describe = |field: &Field| {
        let kind = format!("{:?}", field.kind).to_lowercase();
        if field.descending { format!("{kind} descending") } else { kind }
    };
    match fields {
        [] => "nothing".into(),
        _ => Vec::from_iter(fields.iter().map(describe)).join(", "),
    }
}
