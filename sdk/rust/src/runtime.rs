//! The component's exports. Public only for `#[job]`.

use crate::bindings::{Guest, wit};
use crate::collector::{HostSink, OutputCollector, Sink};
use crate::error::{Result, fail_task, set_current_item};
use crate::flow::Job;
use crate::input::InputBatch;
use crate::runner::TaskRunner;
use crate::task::Task;
use anyhow::anyhow;
use std::{cell::RefCell, fmt::Display, marker::PhantomData, str::FromStr};

pub trait Definition {
    const PARAMETERS: &[Parameter];

    fn build(arguments: Arguments) -> Result<Job>;
}

pub struct Parameter {
    pub name: &'static str,
    pub type_name: &'static str,
    pub help: &'static str,
    pub default: Option<&'static str>,
}

pub struct Arguments(
    std::iter::Zip<std::slice::Iter<'static, Parameter>, std::vec::IntoIter<String>>,
);

impl Arguments {
    pub fn parse_next<T: FromStr<Err: Display>>(&mut self) -> Result<T> {
        let (Parameter { name, type_name, .. }, text) = self.0.next().expect("one per parameter");
        text.parse()
            .map_err(|error| anyhow!("-D {name}={text} is not a valid {type_name}: {error}"))
    }
}

#[diagnostic::on_unimplemented(
    message = "a `#[job]` function returns `Job` or `Result<Job>`",
    note = "end the chain of steps with `.write()`"
)]
pub trait IntoJob {
    fn into_job(self) -> Result<Job>;
}

impl IntoJob for Job {
    fn into_job(self) -> Result<Job> {
        Ok(self)
    }
}

impl IntoJob for Result<Job> {
    fn into_job(self) -> Result<Job> {
        self
    }
}

thread_local! {
    static JOB: RefCell<Option<Job>> = const { RefCell::new(None) };
    static RUNNING_TASK: RefCell<Option<(Box<dyn TaskRunner>, OutputCollector)>> = const { RefCell::new(None) };
}

fn process_batch(batch: InputBatch) {
    RUNNING_TASK.with_borrow_mut(|running| {
        let (runner, collector) = running.as_mut().expect("the host calls `start` first");
        runner.process_batch(batch, collector).unwrap_or_else(|error| fail_task(error));
        set_current_item(None);
        collector.flush();
    });
}

pub struct Component<D>(PhantomData<D>);

impl<D: Definition> Guest for Component<D> {
    fn parameters() -> Vec<wit::Parameter> {
        let declare = |parameter: &Parameter| wit::Parameter {
            name: parameter.name.into(),
            type_name: parameter.type_name.into(),
            help: parameter.help.into(),
            default: parameter.default.map(Into::into),
        };
        D::PARAMETERS.iter().map(declare).collect()
    }

    fn configure(arguments: Vec<String>) -> std::result::Result<wit::Plan, String> {
        std::panic::set_hook(Box::new(|panic| {
            let message = panic.payload_as_str().unwrap_or("no message");
            match panic.location() {
                Some(location) => fail_task(format_args!("{message} (panic at {location})")),
                None => fail_task(message),
            }
        }));
        let arguments = Arguments(D::PARAMETERS.iter().zip(arguments));
        let job = D::build(arguments).map_err(|error| format!("{error:#}"))?;
        let plan = job.plan();
        JOB.set(Some(job));
        Ok(plan)
    }

    fn start(task: wit::Task) {
        let mut job = JOB.take().expect("the host calls `configure` first");
        let stage = job.stages.swap_remove(task.stage as usize);
        let counters = task.counters.into_iter().map(|counter| (counter.name, counter.value));
        let context = Task { round: task.round, index: task.index, counters: counters.collect() };
        let (create_runner, collector) = match task.phase {
            wit::Phase::MapPhase => {
                let partitioner = stage.partitioner.map(|create| create(task.parts));
                let mut sink: Box<dyn Sink> = Box::new(HostSink::new(partitioner));
                if let Some(create_combiner) = stage.combiner.filter(|_| task.combine_allowance > 0)
                {
                    sink = create_combiner(task.combine_allowance as usize, sink);
                }
                (
                    stage.mapper,
                    OutputCollector {
                        terminates_keys: stage.terminates_keys,
                        ..OutputCollector::new(context, sink)
                    },
                )
            }
            wit::Phase::ReducePhase => {
                let collector = OutputCollector::new(context, Box::new(HostSink::new(None)));
                (stage.reducer.expect("the plan has a reducer"), collector)
            }
        };
        let runner = create_runner(&collector.task).unwrap_or_else(|error| fail_task(error));
        RUNNING_TASK.set(Some((runner, collector)));
    }

    fn map(records: wit::Records) {
        process_batch(InputBatch::Records(records));
    }

    fn generate(first: u64, count: u32) {
        process_batch(InputBatch::Rows(first..first + u64::from(count)));
    }

    fn reduce(groups: wit::Groups) {
        process_batch(InputBatch::Groups(groups));
    }

    fn finish() -> u64 {
        let (runner, mut collector) = RUNNING_TASK.take().expect("the host calls `start` first");
        runner.finish(&mut collector).unwrap_or_else(|error| fail_task(error));
        collector.flush();
        collector.sink.finish()
    }
}
