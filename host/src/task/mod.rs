//! Runs the map and reduce tasks of one stage on this process's threads.

mod bad_records;
mod batch_size;
mod environment;
mod error_context;
mod job_context;
mod map;
mod map_context;
mod map_feeder;
mod output_buffer;
mod output_collector;
mod reduce;
mod reduce_context;
mod shared_stream;
mod stage_context;
mod stage_input;
mod stage_output;

pub use environment::ExecutionEnvironment;
pub use job_context::{JobContext, LoadedJob};
pub use map::{MapResult, MapRouting, run_map_phase};
pub use reduce::run_reduce_phase;
pub use stage_context::StageContext;
pub use stage_input::{ESTIMATED_ROW_SIZE, InputRecords, StageInput};
pub use stage_output::{StageOutput, StageOutputDescriptor};
