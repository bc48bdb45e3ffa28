//! A mapper or reducer with its types erased, so that a job's stages fit in one list.

use crate::collector::OutputCollector;
use crate::data::Data;
use crate::emitter::Emitter;
use crate::error::Result;
use crate::input::{Input, InputBatch};
use crate::task::Task;
use std::marker::PhantomData;

pub(crate) trait TaskRunner {
    fn process_batch(&mut self, batch: InputBatch, collector: &mut OutputCollector) -> Result;
    fn finish(self: Box<Self>, collector: &mut OutputCollector) -> Result;
}

/// Runs the task's `setup`. An instance runs one task, so it is called once.
pub(crate) type RunnerFactory = Box<dyn FnOnce(&Task) -> Result<Box<dyn TaskRunner>>>;

pub(crate) fn create_runner_factory<I: Input, S: 'static, K: Data + 'static, V: Data + 'static>(
    input: I,
    setup: impl FnOnce(&Task) -> Result<S> + 'static,
    step: impl FnMut(&mut S, I::Item<'_>, &mut Emitter<'_, K, V>) -> Result + 'static,
    finish: impl FnOnce(S, &mut Emitter<'_, K, V>) -> Result + 'static,
) -> RunnerFactory {
    Box::new(move |task| {
        Ok(Box::new(TypedRunner { input, state: setup(task)?, step, finish, types: PhantomData }))
    })
}

struct TypedRunner<I, S, Step, Finish, K, V> {
    input: I,
    state: S,
    step: Step,
    finish: Finish,
    types: PhantomData<fn(K, V)>,
}

impl<I: Input, S, Step, Finish, K: Data, V: Data> TaskRunner
    for TypedRunner<I, S, Step, Finish, K, V>
where
    Step: FnMut(&mut S, I::Item<'_>, &mut Emitter<'_, K, V>) -> Result,
    Finish: FnOnce(S, &mut Emitter<'_, K, V>) -> Result,
{
    fn process_batch(&mut self, batch: InputBatch, collector: &mut OutputCollector) -> Result {
        self.input
            .for_each_item(batch, collector, |item, out| (self.step)(&mut self.state, item, out))
    }

    fn finish(self: Box<Self>, collector: &mut OutputCollector) -> Result {
        (self.finish)(self.state, &mut Emitter::new(collector, &[]))
    }
}
