//! Validates an untrusted plan against the rules in `wit/job.wit`.

use super::job_plan::{JobPlan, RecordType, ReducerKind, ShufflePlan, SourcePlan, StagePlan};
use crate::limits::{MAX_FIELDS, MAX_PARTITIONS, MAX_SEPARATOR_LENGTH, MAX_SPLITS, MAX_STAGES};
use crate::record::{Field, FieldKind, PairLayout};
use anyhow::{Context, Result, ensure};
use std::collections::BTreeSet;

pub fn validate_plan(JobPlan { source, stages, output, .. }: &JobPlan) -> Result<()> {
    validate_source(source)?;
    if let (SourcePlan::Rows { count, rows_per_task }, [StagePlan { shuffle: None, .. }]) =
        (source, &stages[..])
    {
        ensure!(
            count.div_ceil(*rows_per_task) <= MAX_PARTITIONS.into(),
            "its rows make over {MAX_PARTITIONS} parts; put more in each task"
        );
    }
    validate_stages(stages)?;
    ensure!(
        output.separator.len().max(output.terminator.len()) <= MAX_SEPARATOR_LENGTH,
        "a separator or terminator has at most {MAX_SEPARATOR_LENGTH} bytes"
    );
    validate_layout(&output.layout)
}

pub fn validate_layout(layout: &PairLayout) -> Result<()> {
    validate_fields(&layout.key).and(validate_fields(&layout.value))
}

fn validate_source(source: &SourcePlan) -> Result<()> {
    let inputs = match source {
        SourcePlan::Files(inputs) => inputs,
        SourcePlan::Rows { count, rows_per_task } => {
            let is_valid = count.checked_div(*rows_per_task).is_some_and(|n| n <= MAX_SPLITS);
            ensure!(is_valid, "its rows make over {MAX_SPLITS} tasks; put more in each");
            return Ok(());
        }
    };
    let mut labels: Vec<_> = inputs.iter().map(|input| input.label.as_str()).collect();
    labels.sort_unstable();
    let are_distinct = labels.array_windows().all(|[a, b]| a != b && !a.is_empty());
    ensure!(!labels.is_empty() && are_distinct, "each of several inputs needs its own label");
    inputs.iter().try_for_each(|input| validate_record_type(&input.record_type))
}

fn validate_record_type(record_type: &RecordType) -> Result<()> {
    match record_type {
        RecordType::FixedLength(length) => ensure!(*length > 0, "a fixed length is at least 1"),
        RecordType::Columns(names) => {
            ensure!(
                (1..=MAX_FIELDS).contains(&names.len()),
                "an input has from 1 to {MAX_FIELDS} columns"
            );
            let distinct: BTreeSet<_> = names.iter().map(|name| name.to_lowercase()).collect();
            ensure!(distinct.len() == names.len(), "an input names each column once");
        }
        RecordType::Line | RecordType::WholeFile | RecordType::KeyValue => {}
    }
    Ok(())
}

fn validate_stages(stages: &[StagePlan]) -> Result<()> {
    ensure!((1..=MAX_STAGES).contains(&stages.len()), "a job has from 1 to {MAX_STAGES} stages");
    let mut first_repeatable = 1;
    for (index, stage) in stages.iter().enumerate() {
        if let Some(shuffle) = &stage.shuffle {
            validate_shuffle(shuffle).with_context(|| format!("in stage {}", index + 1))?;
        }
        if let Some(repeat) = &stage.repeat {
            ensure!(
                (first_repeatable..=index).contains(&repeat.first_stage),
                "a repeat cannot contain the first stage or another repeat"
            );
            ensure!(index + 1 < stages.len(), "the last stage cannot repeat");
            ensure!(repeat.max_rounds > 0, "a repeat runs at least 1 round");
            first_repeatable = index + 1;
        }
    }
    Ok(())
}

fn validate_shuffle(shuffle: &ShufflePlan) -> Result<()> {
    let ShufflePlan { key_fields, group_field_count, .. } = shuffle;
    ensure!(
        (1..=MAX_PARTITIONS).contains(&shuffle.partition_count),
        "a stage has from 1 to {MAX_PARTITIONS} reducers"
    );
    ensure!(
        !shuffle.has_combiner || shuffle.reducer != ReducerKind::Identity,
        "a combiner needs a reducer to finish its work"
    );
    ensure!(*group_field_count <= key_fields.len(), "a group cannot have more fields than its key");
    ensure!(
        *group_field_count == key_fields.len() || key_fields.iter().all(|field| !field.bare),
        "a secondary sort has no bare field"
    );
    validate_fields(key_fields)
}

fn validate_fields(fields: &[Field]) -> Result<()> {
    ensure!(fields.len() <= MAX_FIELDS, "a key or a value has at most {MAX_FIELDS} fields");
    for (index, field) in fields.iter().enumerate().filter(|(_, field)| field.bare) {
        let is_string = matches!(field.kind, FieldKind::Text | FieldKind::Binary);
        let is_allowed = is_string && !field.descending && index + 1 == fields.len();
        ensure!(is_allowed, "only a last, ascending field of text or binary can be bare");
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::job_plan::RepeatPlan;

    /// Each entry is the stage that its stage loops back to, if any.
    fn validate_repeats(first_stages: &[Option<usize>]) -> Result<(), String> {
        let create_stage = |first_stage: &Option<usize>| StagePlan {
            is_mapper_stateful: false,
            shuffle: None,
            repeat: first_stage.map(|first_stage| RepeatPlan {
                first_stage,
                counter: "n".into(),
                max_rounds: 2,
            }),
        };
        let stages: Vec<_> = first_stages.iter().map(create_stage).collect();
        validate_stages(&stages).map_err(|error| error.to_string())
    }

    #[test]
    fn repeats_may_follow_each_other_but_not_overlap() {
        assert_eq!(validate_repeats(&[None, None, Some(1), Some(3), None]), Ok(()));
        for invalid in [
            &[None, Some(0), None][..],
            &[None, Some(2), None, None],
            &[None, Some(1), Some(1), None],
        ] {
            assert!(validate_repeats(invalid).unwrap_err().contains("cannot contain"));
        }
        assert!(validate_repeats(&[None, Some(1)]).unwrap_err().contains("last stage"));
    }

    #[test]
    fn only_a_last_ascending_string_field_can_be_bare() {
        let bare = Field { kind: FieldKind::Text, descending: false, bare: true };
        let terminated = Field { bare: false, ..bare };
        assert!(validate_fields(&[terminated, bare]).is_ok());
        assert!(validate_fields(&[bare, terminated]).is_err());
        assert!(validate_fields(&[Field { descending: true, ..bare }]).is_err());
        assert!(validate_fields(&[Field { kind: FieldKind::Int64, ..bare }]).is_err());
    }

    #[test]
    fn zero_rows_per_task_is_an_error_and_not_a_division_by_zero() {
        assert!(validate_source(&SourcePlan::Rows { count: 1, rows_per_task: 0 }).is_err());
    }
}
