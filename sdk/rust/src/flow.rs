//! The builder that defines a job's stages and checks that their types match.

use crate::bindings::wit;
use crate::collector::{Partitioner, Sink};
use crate::combine::Combiner;
use crate::data::{Data, Flat, describe_fields, describe_pair};
use crate::emitter::Emitter;
use crate::encoding::Decoder;
use crate::error::Result;
use crate::input::{Groups, Input, Pairs};
use crate::runner::{RunnerFactory, create_runner_factory};
use crate::task::Task;
use crate::values::Values;
use std::marker::PhantomData;

/// Wraps a sink in a combiner with the given memory limit.
type CombinerFactory = Box<dyn FnOnce(usize, Box<dyn Sink>) -> Box<dyn Sink>>;
/// Takes the partition count.
type PartitionerFactory = Box<dyn FnOnce(u32) -> Partitioner>;

pub(crate) struct Stage {
    pub plan: wit::Stage,
    pub mapper: RunnerFactory,
    pub terminates_keys: bool,
    pub combiner: Option<CombinerFactory>,
    pub partitioner: Option<PartitionerFactory>,
    pub reducer: Option<RunnerFactory>,
}

/// A job whose next step is a mapper over `I`.
#[must_use]
pub struct Flow<I> {
    source: wit::Source,
    stages: Vec<Stage>,
    input: I,
}

impl<I: Input> Flow<I> {
    pub(crate) fn new(source: wit::Source, input: I) -> Self {
        Self { source, stages: Vec::new(), input }
    }

    /// Starts a stage with a mapper that treats each record on its own.
    pub fn map<K: Data + 'static, V: Data + 'static>(
        self,
        map: impl Fn(I::Item<'_>, &mut Emitter<'_, K, V>) -> Result + Sync + 'static,
    ) -> Mapped<K, V> {
        let mut mapped = self.map_with(no_setup, move |(), item, out| map(item, out), no_finish);
        mapped.stage.plan.independent_records = true;
        mapped
    }

    /// Starts a stage with a mapper that keeps state. For each split of the input, `setup` makes
    /// the state, `map` sees the records in order, and `finish` may emit more.
    pub fn map_with<S: 'static, K: Data + 'static, V: Data + 'static>(
        self,
        setup: impl FnOnce(&Task) -> Result<S> + 'static,
        map: impl FnMut(&mut S, I::Item<'_>, &mut Emitter<'_, K, V>) -> Result + 'static,
        finish: impl FnOnce(S, &mut Emitter<'_, K, V>) -> Result + 'static,
    ) -> Mapped<K, V> {
        let stage = Stage {
            plan: wit::Stage { independent_records: false, shuffle: None, repeat: None },
            mapper: create_runner_factory(self.input, setup, map, finish),
            terminates_keys: false,
            combiner: None,
            partitioner: None,
            reducer: None,
        };
        Mapped { source: self.source, previous_stages: self.stages, stage, types: PhantomData }
    }
}

fn no_setup(_: &Task) -> Result {
    Ok(())
}

fn no_finish<K, V>((): (), _: &mut Emitter<'_, K, V>) -> Result {
    Ok(())
}

impl<K: Data + 'static, V: Data + 'static> Flow<Pairs<K, V>> {
    /// Runs the stages that `round` adds, and runs them again on their own output for as long as a
    /// round adds to `counter`, `max_rounds` times at most.
    pub fn repeat_while(
        self,
        counter: &str,
        max_rounds: u32,
        round: impl FnOnce(Self) -> Self,
    ) -> Self {
        let first = self.stages.len();
        let mut flow = round(self);
        if let Some(last) = flow.stages[first..].last_mut() {
            let (first, counter) = (first as u32, counter.to_owned());
            last.plan.repeat = Some(wit::Repeat { first, counter, max_rounds });
        }
        flow
    }
}

impl<K: Flat + 'static, V: Flat + 'static> Flow<Pairs<K, V>> {
    /// Ends the job, writing each pair as a line of tab-separated fields.
    pub fn write(self) -> Job {
        if self.stages.last().is_some_and(|stage| stage.plan.repeat.is_some()) {
            // The last round is not known in advance, so an extra stage writes the output.
            let copy = |(key, value): (K::View<'_>, V::View<'_>), out: &mut Emitter<'_, K, V>| {
                out.emit(key, value);
                Ok(())
            };
            return self.map(copy).write();
        }
        let layout = describe_pair::<K, V>();
        let output = wit::Output { layout, separator: "\t".into(), terminator: "\n".into() };
        Job { source: self.source, stages: self.stages, output }
    }
}

/// A stage that has its mapper. Its reducer will get keys `K` and values `V`.
///
/// `AS_EMITTED` is false after [`group_by_first`](Self::group_by_first).
#[must_use]
pub struct Mapped<K, V, const AS_EMITTED: bool = true> {
    source: wit::Source,
    previous_stages: Vec<Stage>,
    stage: Stage,
    types: PhantomData<fn(K, V)>,
}

impl<K: Flat + 'static, V: Data + 'static> Mapped<K, V> {
    /// Merges values of equal keys before the shuffle, any number of times and in any order. So
    /// `merge` must be associative and commutative, which the sum of floats is not.
    pub fn combine(mut self, merge: impl Fn(&mut V, V) + 'static) -> Self
    where
        V: for<'v> Data<View<'v> = V>,
    {
        self.get_or_insert_shuffle().combines = true;
        self.stage.combiner =
            Some(Box::new(|memory_limit, sink| Box::new(Combiner::new(merge, memory_limit, sink))));
        self
    }

    /// Ends the stage with no reducer: the pairs come out as they are, sorted by key.
    pub fn sort(mut self) -> Flow<Pairs<K, V>> {
        self.get_or_insert_shuffle();
        self.end_stage()
    }
}

impl<K: Flat + 'static, V: Flat + 'static> Mapped<K, V> {
    /// Ends the job as map-only: the pairs are written unsorted, one part for each split.
    ///
    /// # Panics
    /// If the stage was given a combiner, a partitioner or a number of reducers.
    pub fn write(self) -> Job {
        assert!(self.stage.plan.shuffle.is_none(), "call `reduce` or `sort` before `write`");
        self.end_stage::<K, V>().write()
    }
}

impl<G: Flat + 'static, O: Flat + 'static, V: Data + 'static> Mapped<(G, O), V> {
    /// A secondary sort. The reducer is called for each `G`, and gets `(O, V)` sorted by `O`.
    ///
    /// # Panics
    /// If the stage has a partitioner already: one that used the whole key could split a group.
    pub fn group_by_first(mut self) -> Mapped<G, (O, V), false> {
        assert!(self.stage.partitioner.is_none(), "call `partition` after `group_by_first`");
        let shuffle = self.get_or_insert_shuffle();
        shuffle.group_fields = describe_fields::<G>(false).len() as u32;
        shuffle.key = describe_fields::<(G, O)>(false);
        self.stage.terminates_keys = true;
        Mapped {
            source: self.source,
            previous_stages: self.previous_stages,
            stage: self.stage,
            types: PhantomData,
        }
    }
}

impl<K: Flat + 'static, V: Data + 'static, const AS_EMITTED: bool> Mapped<K, V, AS_EMITTED> {
    /// Sets the partition count, 1 by default. In the last stage `--reducers` overrides it.
    pub fn reducers(mut self, count: u32) -> Self {
        self.get_or_insert_shuffle().parts = wit::Parts { count, fixed: false };
        self
    }

    /// Sets a partition count that `--reducers` cannot override, as a global top ten needs.
    pub fn exactly_reducers(mut self, count: u32) -> Self {
        self.get_or_insert_shuffle().parts = wit::Parts { count, fixed: true };
        self
    }

    /// Divides the keys so that the parts, concatenated, are sorted.
    pub fn total_order(mut self) -> Self {
        self.get_or_insert_shuffle().partitioner = wit::Partitioner::TotalOrder;
        self.stage.partitioner = None;
        self
    }

    /// Chooses each key's partition, given the partition count, instead of Hadoop's hash.
    pub fn partition(mut self, get_partition: impl Fn(K::View<'_>, u32) -> u32 + 'static) -> Self {
        self.get_or_insert_shuffle().partitioner = wit::Partitioner::Custom;
        self.stage.partitioner = Some(Box::new(|partition_count| {
            let mut scratch = Vec::new();
            Box::new(move |key| {
                get_partition(
                    K::decode(&mut Decoder::new(key, &mut scratch), AS_EMITTED),
                    partition_count,
                )
            })
        }));
        self
    }

    /// Ends the stage with a reducer that treats each key on its own, and so runs on every core.
    pub fn reduce<Key: Data + 'static, Value: Data + 'static>(
        self,
        reduce: impl Fn(K::View<'_>, Values<'_, V>, &mut Emitter<'_, Key, Value>) -> Result
        + Sync
        + 'static,
    ) -> Flow<Pairs<Key, Value>> {
        let step =
            move |(): &mut (), (key, values): Group<'_, K, V>, out: &mut Emitter<'_, _, _>| {
                reduce(key, values, out)
            };
        self.end_with_reducer(
            wit::Reducer::Independent,
            create_runner_factory(Self::GROUPS, no_setup, step, no_finish),
        )
    }

    /// Ends the stage with a reducer that keeps state. For each partition, `setup` makes the state,
    /// `reduce` sees all its keys in order, and `finish` may emit more.
    pub fn reduce_with<S: 'static, Key: Data + 'static, Value: Data + 'static>(
        self,
        setup: impl FnOnce(&Task) -> Result<S> + 'static,
        mut reduce: impl FnMut(
            &mut S,
            K::View<'_>,
            Values<'_, V>,
            &mut Emitter<'_, Key, Value>,
        ) -> Result
        + 'static,
        finish: impl FnOnce(S, &mut Emitter<'_, Key, Value>) -> Result + 'static,
    ) -> Flow<Pairs<Key, Value>> {
        let step =
            move |state: &mut S, (key, values): Group<'_, K, V>, out: &mut Emitter<'_, _, _>| {
                reduce(state, key, values, out)
            };
        self.end_with_reducer(
            wit::Reducer::WholePart,
            create_runner_factory(Self::GROUPS, setup, step, finish),
        )
    }

    const GROUPS: Groups<K, V> = Groups { has_terminated_keys: !AS_EMITTED, types: PhantomData };

    fn get_or_insert_shuffle(&mut self) -> &mut wit::Shuffle {
        self.stage.plan.shuffle.get_or_insert_with(|| {
            let key = describe_fields::<K>(true);
            wit::Shuffle {
                group_fields: key.len() as u32,
                key,
                combines: false,
                partitioner: wit::Partitioner::Hash,
                parts: wit::Parts { count: 1, fixed: false },
                reducer: wit::Reducer::Absent,
            }
        })
    }

    fn end_with_reducer<Key, Value>(
        mut self,
        kind: wit::Reducer,
        factory: RunnerFactory,
    ) -> Flow<Pairs<Key, Value>> {
        self.get_or_insert_shuffle().reducer = kind;
        self.stage.reducer = Some(factory);
        self.end_stage()
    }

    fn end_stage<Key, Value>(mut self) -> Flow<Pairs<Key, Value>> {
        self.previous_stages.push(self.stage);
        Flow { source: self.source, stages: self.previous_stages, input: Pairs(PhantomData) }
    }
}

type Group<'a, K, V> = (<K as Data>::View<'a>, Values<'a, V>);

/// A whole job, ready to be returned from the `#[job]` function.
#[must_use]
pub struct Job {
    source: wit::Source,
    pub(crate) stages: Vec<Stage>,
    output: wit::Output,
}

impl Job {
    /// Writes this between the fields of a line, instead of a tab. `--separator` overrides it.
    pub fn separator(mut self, separator: &str) -> Self {
        self.output.separator = separator.to_owned();
        self
    }

    /// Writes this after each pair, instead of a line feed.
    pub fn terminator(mut self, terminator: &str) -> Self {
        self.output.terminator = terminator.to_owned();
        self
    }

    pub(crate) fn plan(&self) -> wit::Plan {
        let stages = self.stages.iter().map(|stage| stage.plan.clone()).collect();
        wit::Plan { source: self.source.clone(), stages, output: self.output.clone() }
    }
}
