//! Obtains the job's plan, and applies the user's flags to it.

use crate::config::{JobConfig, OutputConfig};
use crate::plan::{JobPlan, Parameter, PartitionerKind, ShufflePlan, SourcePlan, validate_plan};
use crate::runtime::TaskRuntime;
use crate::util::usage::{UsageError, bail_usage};
use anyhow::{Context, Result};

pub fn plan_job(runtime: &dyn TaskRuntime, config: &JobConfig) -> Result<JobPlan> {
    let parameters = runtime.list_parameters()?;
    let arguments = resolve_arguments(&parameters, &config.definitions).map_err(|error| {
        let list = String::from_iter(parameters.iter().map(|parameter| format!("\n  {parameter}")));
        UsageError(format!(
            "{error}; it takes{}{list}",
            if list.is_empty() { " none" } else { ":" }
        ))
    })?;
    apply_config(runtime.create_plan(arguments)?, config)
}

/// Returns a value for each parameter: its last `-D` definition, or else its default.
pub fn resolve_arguments(
    parameters: &[Parameter],
    definitions: &[(String, String)],
) -> Result<Vec<String>> {
    for (name, _) in definitions {
        if !parameters.iter().any(|parameter| parameter.name == *name) {
            let hint = match name.starts_with("mapred") {
                true => " (Hadoop's settings are flags here, such as --reducers)",
                false => "",
            };
            bail_usage!("the job has no parameter `{name}`{hint}");
        }
    }
    let resolve = |parameter: &Parameter| {
        let definition = definitions.iter().rfind(|(name, _)| *name == parameter.name);
        match definition.map(|(_, value)| value).or(parameter.default.as_ref()) {
            Some(value) => Ok(value.clone()),
            None => bail_usage!("the job needs -D {}=VALUE", parameter.name),
        }
    };
    parameters.iter().map(resolve).collect()
}

/// Validates `plan`, and overrides it with the flags of `config`.
pub fn apply_config(mut plan: JobPlan, config: &JobConfig) -> Result<JobPlan> {
    validate_plan(&plan).context("the job's plan is not valid")?;
    if config.input.skip_bad_records.is_some() {
        if matches!(plan.source, SourcePlan::Rows { .. }) {
            bail_usage!(
                "the job generates its input, so it has no bad records; drop --skip-bad-records"
            );
        }
        if plan.stages[0].is_mapper_stateful {
            bail_usage!(
                "the job's mapper keeps state, which a failure would corrupt; drop --skip-bad-records"
            );
        }
    }
    let output = &config.output;
    if let Some(separator) = &output.separator {
        plan.output.separator.clone_from(separator);
    }
    match plan.stages.last_mut().and_then(|stage| stage.shuffle.as_mut()) {
        Some(shuffle) => override_partitioning(shuffle, output)?,
        None if output.reducers.is_some() => bail_usage!("the job is map-only; drop --reducers"),
        None if output.total_order => bail_usage!("the job is map-only; drop --total-order"),
        None => {}
    }
    Ok(plan)
}

fn override_partitioning(shuffle: &mut ShufflePlan, output: &OutputConfig) -> Result<()> {
    let planned_count = shuffle.partition_count;
    shuffle.partition_count = output.reducers.unwrap_or(planned_count);
    if shuffle.is_partition_count_fixed && shuffle.partition_count != planned_count {
        bail_usage!("the job fixes its number of reducers at {planned_count}; drop --reducers");
    }
    if output.total_order {
        if shuffle.partitioner == PartitionerKind::Custom {
            bail_usage!("the job has its own partitioner; drop --total-order");
        }
        shuffle.partitioner = PartitionerKind::TotalOrder;
    }
    Ok(())
}
