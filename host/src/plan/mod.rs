//! What a job does, as serializable data that is independent of the kind of guest.

mod job_plan;
mod task_spec;
mod validation;

pub use job_plan::{
    InputPlan, JobPlan, OutputPlan, Parameter, PartitionerKind, RecordType, ReducerKind,
    RepeatPlan, ShufflePlan, SourcePlan, StagePlan,
};
pub use task_spec::{PartitionRange, Phase, TaskSpec};
pub use validation::{validate_layout, validate_plan};
