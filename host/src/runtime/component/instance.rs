//! One instance of a component.

use super::{bindings::Job, imports::HostState};
use crate::concurrency::TaskCancellation;
use crate::runtime::traits::{SharedTaskContext, TaskInput, TaskInstance};
use crate::sandbox::{GuestState, GuestStore};
use anyhow::Result;
use wasmtime::Store;

pub struct ComponentInstance {
    pub store: GuestStore<HostState>,
    pub exports: Job,
}

impl ComponentInstance {
    fn call_with_context<T>(
        &mut self,
        context: SharedTaskContext,
        cancellation: &TaskCancellation,
        call: impl FnOnce(&Job, &mut Store<GuestState<HostState>>) -> wasmtime::Result<T>,
    ) -> Result<T> {
        let state = self.store.state_mut();
        state.host.context = Some(context);
        state.cancellation = cancellation.clone();
        let result = self.store.call(|store| call(&self.exports, store));
        self.store.state_mut().host.context = None;
        result
    }
}

impl TaskInstance for ComponentInstance {
    fn process_batch(
        &mut self,
        input: TaskInput<'_>,
        context: SharedTaskContext,
        cancellation: &TaskCancellation,
    ) -> Result<()> {
        self.call_with_context(context, cancellation, |exports, store| match input {
            TaskInput::Records(batch) => with_wit_batch(batch, |it| exports.call_map(store, it)),
            TaskInput::Groups(batch) => with_wit_batch(batch, |it| exports.call_reduce(store, it)),
            TaskInput::Rows { first, count } => exports.call_generate(store, first, count),
        })
    }

    fn finish_task(
        &mut self,
        context: SharedTaskContext,
        cancellation: &TaskCancellation,
    ) -> Result<u64> {
        self.call_with_context(context, cancellation, |exports, store| exports.call_finish(store))
    }

    fn has_random_state(&self) -> bool {
        let random = &self.store.state().random;
        random.has_drawn_numbers || random.has_read_hash_seed
    }

    fn reseed(&mut self, seed: u64) {
        self.store.state_mut().random.reseed(seed);
    }
}

/// Moves the buffers of `batch` into the generated type for the duration of `call`.
fn with_wit_batch<Batch: Default + From<WitBatch>, WitBatch: From<Batch>, T>(
    batch: &mut Batch,
    call: impl FnOnce(&WitBatch) -> T,
) -> T {
    let wit_batch = WitBatch::from(std::mem::take(batch));
    let result = call(&wit_batch);
    *batch = wit_batch.into();
    result
}
