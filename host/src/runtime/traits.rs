//! The interface between tasks and a kind of guest. Every call covers a batch, never one record.

use super::side_files::SideFiles;
use crate::concurrency::TaskCancellation;
use crate::plan::{JobPlan, Parameter, TaskSpec};
use crate::record::{Groups, PairLayout, Pairs, Records, Values};
use crate::{limits::Limits, sandbox::SandboxEnvironment, util::budget::Budget};
use anyhow::Result;
use parking_lot::Mutex;
use std::sync::Arc;

/// What a runtime is loaded with.
pub struct RuntimeResources<'a> {
    pub limits: &'a Limits,
    /// For all instances together.
    pub guest_memory: Budget,
    pub side_files: Arc<SideFiles>,
    pub environment: &'a SandboxEnvironment,
}

/// A compiled job, shared by all workers.
pub trait TaskRuntime: Send + Sync {
    fn list_parameters(&self) -> Result<Vec<Parameter>>;

    /// Takes one value per parameter. Fails with a `UsageError` if the job rejects them. The caller
    /// validates the plan.
    fn create_plan(&self, arguments: Vec<String>) -> Result<JobPlan>;

    /// Creates an instance that is ready for the input of `spec`.
    fn start_task(
        &self,
        spec: &TaskSpec,
        cancellation: &TaskCancellation,
    ) -> Result<Box<dyn TaskInstance>>;

    /// The host interfaces that the job imports, for `mapwasm inspect`.
    fn list_imports(&self) -> Vec<String>;

    /// How many bytes the job printed beyond the limit.
    fn dropped_print_bytes(&self) -> u64;
}

/// A mapper or reducer. After an error it must be dropped.
pub trait TaskInstance: Send {
    fn process_batch(
        &mut self,
        input: TaskInput<'_>,
        context: SharedTaskContext,
        cancellation: &TaskCancellation,
    ) -> Result<()>;

    /// Emits what the instance has buffered. Returns how many pairs its combiner eliminated.
    fn finish_task(
        &mut self,
        context: SharedTaskContext,
        cancellation: &TaskCancellation,
    ) -> Result<u64>;

    /// Whether the guest may hold the state of a random generator. Its further output then depends
    /// on its earlier input, even if the plan declares it stateless.
    fn has_random_state(&self) -> bool;

    /// Restarts the random numbers that the host provides from `seed`.
    fn reseed(&mut self, seed: u64);
}

/// The batches are mutable only so that a runtime can borrow their buffers without a copy.
pub enum TaskInput<'a> {
    Records(&'a mut Records),
    Rows { first: u64, count: u32 },
    Groups(&'a mut Groups),
}

/// A Wasmtime store cannot borrow, so a worker shares its context with the instance for each call.
pub type SharedTaskContext = Arc<Mutex<dyn TaskContext>>;

/// Receives an instance's output. An error ends the guest's call, and is returned from it unchanged.
pub trait TaskContext: Send {
    /// `partitions` has one entry per pair if the job has a custom partitioner, and otherwise none.
    fn emit(&mut self, pairs: Pairs<'_>, partitions: &[u32]) -> Result<()>;

    fn write_named(&mut self, name: &str, layout: &PairLayout, pairs: Pairs<'_>) -> Result<()>;

    fn increment_counter(&mut self, name: String, amount: i64) -> Result<()>;

    /// Returns more values of the last group of the current batch.
    fn read_more_values(&mut self) -> Result<Values> {
        anyhow::bail!("the job asked for values outside a reducer")
    }
}
