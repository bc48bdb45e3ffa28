//! Converts between the WIT's types and the host's.

use super::bindings::wit;
use crate::plan::{
    InputPlan, JobPlan, OutputPlan, Parameter, PartitionerKind, Phase, RecordType, ReducerKind,
    RepeatPlan, ShufflePlan, SourcePlan, StagePlan, TaskSpec,
};
use crate::record::{self, Field, FieldKind, PairLayout};

pub fn convert_plan(plan: wit::Plan, arguments: Vec<String>) -> JobPlan {
    let source = match plan.source {
        wit::Source::Files(inputs) => SourcePlan::Files(convert_all(inputs)),
        wit::Source::Rows(rows) => {
            SourcePlan::Rows { count: rows.count, rows_per_task: rows.per_task }
        }
    };
    let wit::Output { layout, separator, terminator } = plan.output;
    let output = OutputPlan { layout: layout.into(), separator, terminator };
    JobPlan { arguments, source, stages: convert_all(plan.stages), output }
}

pub fn convert_all<T: Into<U>, U>(items: Vec<T>) -> Vec<U> {
    items.into_iter().map(Into::into).collect()
}

impl From<wit::Parameter> for Parameter {
    fn from(wit::Parameter { name, type_name, help, default }: wit::Parameter) -> Self {
        Self { name, type_name, help, default }
    }
}

impl From<wit::Input> for InputPlan {
    fn from(wit::Input { label, format }: wit::Input) -> Self {
        let record_type = match format {
            wit::Format::Lines => RecordType::Line,
            wit::Format::FixedLength(length) => RecordType::FixedLength(length),
            wit::Format::WholeFile => RecordType::WholeFile,
            wit::Format::KeyValue => RecordType::KeyValue,
            wit::Format::Columns(names) => RecordType::Columns(names),
        };
        Self { label, record_type }
    }
}

impl From<wit::Stage> for StagePlan {
    fn from(stage: wit::Stage) -> Self {
        Self {
            is_mapper_stateful: !stage.independent_records,
            shuffle: stage.shuffle.map(Into::into),
            repeat: stage.repeat.map(|wit::Repeat { first, counter, max_rounds }| RepeatPlan {
                first_stage: first as usize,
                counter,
                max_rounds,
            }),
        }
    }
}

impl From<wit::Shuffle> for ShufflePlan {
    fn from(shuffle: wit::Shuffle) -> Self {
        Self {
            key_fields: convert_all(shuffle.key),
            group_field_count: shuffle.group_fields as usize,
            has_combiner: shuffle.combines,
            partitioner: match shuffle.partitioner {
                wit::Partitioner::Hash => PartitionerKind::Hash,
                wit::Partitioner::Custom => PartitionerKind::Custom,
                wit::Partitioner::TotalOrder => PartitionerKind::TotalOrder,
            },
            partition_count: shuffle.parts.count,
            is_partition_count_fixed: shuffle.parts.fixed,
            reducer: match shuffle.reducer {
                wit::Reducer::Absent => ReducerKind::Identity,
                wit::Reducer::Independent => ReducerKind::Stateless,
                wit::Reducer::WholePart => ReducerKind::Stateful,
            },
        }
    }
}

impl From<wit::PairLayout> for PairLayout {
    fn from(layout: wit::PairLayout) -> Self {
        Self { key: convert_all(layout.key), value: convert_all(layout.value) }
    }
}

impl From<wit::Field> for Field {
    fn from(wit::Field { kind, descending, bare }: wit::Field) -> Self {
        let kind = match kind {
            wit::Kind::Text => FieldKind::Text,
            wit::Kind::Binary => FieldKind::Binary,
            wit::Kind::Boolean => FieldKind::Boolean,
            wit::Kind::Int32 => FieldKind::Int32,
            wit::Kind::Int64 => FieldKind::Int64,
            wit::Kind::Uint32 => FieldKind::Uint32,
            wit::Kind::Uint64 => FieldKind::Uint64,
            wit::Kind::Float32 => FieldKind::Float32,
            wit::Kind::Float64 => FieldKind::Float64,
        };
        Self { kind, descending, bare }
    }
}

impl From<&TaskSpec<'_>> for wit::Task {
    fn from(spec: &TaskSpec) -> Self {
        let counters = spec.counters.iter();
        Self {
            stage: spec.stage_index as u32,
            round: spec.round,
            phase: match spec.phase {
                Phase::Map => wit::Phase::MapPhase,
                Phase::Reduce => wit::Phase::ReducePhase,
            },
            index: spec.index,
            parts: spec.partition_count,
            combine_allowance: spec.combiner_memory_limit,
            counters: counters
                .map(|(name, &value)| wit::Counter { name: name.clone(), value })
                .collect(),
        }
    }
}

/// Implements both directions for structs with the same fields. The buffers move without a copy.
macro_rules! convert_batches {
    ($($name:ident { $($field:ident),* })*) => {$(
        impl From<record::$name> for wit::$name {
            fn from(record::$name { $($field),* }: record::$name) -> Self {
                Self { $($field: $field.into()),* }
            }
        }

        impl From<wit::$name> for record::$name {
            fn from(wit::$name { $($field),* }: wit::$name) -> Self {
                Self { $($field: $field.into()),* }
            }
        }
    )*};
}

convert_batches! {
    Column { data, ends }
    Records { input, file, offset, data, bounds }
    Values { items, continued }
    Groups { keys, ends, values }
}
