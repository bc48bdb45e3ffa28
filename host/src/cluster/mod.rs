//! Executes stages on a cluster. The cluster schedules tasks, retries them and transports their
//! blocks, and treats all of them as opaque bytes.
//!
//! ```text
//!  map task (some splits)                 reduce task (one shard)          concatenation task
//!  map, partition by shard  -- blocks ->  sort, reduce  -- fragments -->  concatenate, compress
//!                                              |                                |
//!                                              +-- whole parts -->  OUTPUT  <---+
//! ```
//!
//! A shard is a key range: some whole partitions, or a slice of one. Every task attempt writes to a
//! directory of its own, and the driver commits only the files of the attempts whose reports the
//! cluster returns.

mod attempt;
mod backend;
mod blocks;
mod descriptors;
mod executor;
mod input;
mod shards;
mod task;
mod timeline;
pub mod wire;

pub use attempt::run_task_attempt;
pub use backend::{ClusterBackend, TaskSet, WorkerRequirements};
pub use executor::{ClusterExecutor, create_driver_config};
