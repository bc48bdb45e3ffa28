//! A job's stages, inputs and output. `wit/job.wit` specifies the meaning of each field.

use crate::record::{Field, PairLayout, TextRenderer};
use serde::{Deserialize, Serialize};
use std::fmt;

/// A setting that the user passes as `-D name=value`.
pub struct Parameter {
    pub name: String,
    pub type_name: String,
    pub help: String,
    /// Without a default, the parameter is required.
    pub default: Option<String>,
}

impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, type_name, help, default } = self;
        write!(f, "-D {name}=<{type_name}>  {help}")?;
        default.iter().try_for_each(|value| write!(f, " [default: {value}]"))
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct JobPlan {
    /// The value of each parameter, from which the guest derived this plan.
    pub arguments: Vec<String>,
    pub source: SourcePlan,
    pub stages: Vec<StagePlan>,
    pub output: OutputPlan,
}

/// The input of the first stage.
#[derive(Clone, Serialize, Deserialize)]
pub enum SourcePlan {
    Files(Vec<InputPlan>),
    /// The numbers below `count`.
    Rows {
        count: u64,
        rows_per_task: u64,
    },
}

#[derive(Clone, Serialize, Deserialize)]
pub struct InputPlan {
    /// The user writes `label=PATH`. Empty if the job has a single input.
    pub label: String,
    pub record_type: RecordType,
}

/// What the mapper receives as one record.
#[derive(Clone, Serialize, Deserialize)]
pub enum RecordType {
    Line,
    FixedLength(u32),
    WholeFile,
    KeyValue,
    Columns(Vec<String>),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct StagePlan {
    /// A stateful mapper gets a new instance for each split.
    pub is_mapper_stateful: bool,
    /// `None` for a map-only stage.
    pub shuffle: Option<ShufflePlan>,
    pub repeat: Option<RepeatPlan>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct ShufflePlan {
    pub key_fields: Vec<Field>,
    /// How many leading key fields identify a group. The others are a secondary sort key.
    pub group_field_count: usize,
    pub has_combiner: bool,
    pub partitioner: PartitionerKind,
    pub partition_count: u32,
    /// Whether `--reducers` is forbidden to change `partition_count`.
    pub is_partition_count_fixed: bool,
    pub reducer: ReducerKind,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum PartitionerKind {
    /// Hadoop's `HashPartitioner`.
    Hash,
    /// The mapper emits each pair's partition.
    Custom,
    /// Sampled key ranges, so that the concatenated partitions are sorted.
    TotalOrder,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum ReducerKind {
    /// The sorted pairs are the output, and never enter the guest.
    Identity,
    /// Any instance may reduce any group.
    Stateless,
    /// One instance reduces all groups of a partition, in order.
    Stateful,
}

/// Loops back to `first_stage` while a round increases `counter`.
#[derive(Clone, Serialize, Deserialize)]
pub struct RepeatPlan {
    pub first_stage: usize,
    pub counter: String,
    pub max_rounds: u32,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct OutputPlan {
    pub layout: PairLayout,
    pub separator: String,
    pub terminator: String,
}

impl OutputPlan {
    /// Creates a renderer for pairs of `layout`, with this output's separator and terminator.
    pub fn create_renderer(&self, layout: &PairLayout) -> TextRenderer {
        TextRenderer::new(layout.clone(), &self.separator, &self.terminator)
    }
}
