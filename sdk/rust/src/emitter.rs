//! The typed interface of an [`OutputCollector`].

use crate::collector::{NamedOutput, OutputCollector};
use crate::column::PairBuffer;
use crate::data::{Data, Flat, describe_pair};
use crate::error::Result;
use crate::task::Task;
use std::{fmt, marker::PhantomData};

/// The bytes that all named outputs together may buffer before a flush.
const NAMED_OUTPUT_BUFFER_SIZE: usize = 512 * 1024;

/// Collects a mapper's or reducer's output: pairs with keys `K` and values `V`, and counters.
pub struct Emitter<'a, K, V> {
    collector: &'a mut OutputCollector,
    batch: &'a [u8],
    types: PhantomData<fn(K, V)>,
}

impl<'a, K: Data, V: Data> Emitter<'a, K, V> {
    pub(crate) fn new(collector: &'a mut OutputCollector, batch: &'a [u8]) -> Self {
        Self { collector, batch, types: PhantomData }
    }

    /// Passes a pair to the job's next step. Use `()` for a key or a value that is not needed.
    #[inline(always)]
    pub fn emit(&mut self, key: K::View<'_>, value: V::View<'_>) {
        self.collector.pairs.push_key::<K>(&key, self.batch, !self.collector.terminates_keys);
        self.collector.pairs.push_value::<V>(&value, self.batch);
        self.flush_if_full();
    }

    #[inline(always)]
    fn flush_if_full(&mut self) {
        if self.collector.pairs.is_full() {
            self.collector.flush_pairs();
        }
    }

    /// Writes a pair of any types straight to the file `NAME-m-00000` or `NAME-r-00000` in the
    /// output. The name may contain directories, as in `dt=2027-01-02/part`.
    pub fn write_to<'k, 'v, Key, Value>(&mut self, name: &str, key: Key, value: Value)
    where
        Key: Flat<View<'k> = Key>,
        Value: Flat<View<'v> = Value>,
    {
        let type_name = std::any::type_name::<(Key, Value)>();
        let collector = &mut *self.collector;
        let has_same_types =
            collector.named_outputs.get(name).map(|output| output.type_name == type_name);
        if has_same_types == Some(false) {
            collector.flush_named_outputs();
        }
        if has_same_types != Some(true) {
            let layout = describe_pair::<Key, Value>();
            let output = NamedOutput { layout, type_name, pairs: PairBuffer::default() };
            collector.named_output_size += size_of::<NamedOutput>() + name.len();
            collector.named_outputs.insert(name.to_owned(), output);
        }
        let pairs = &mut collector.named_outputs.get_mut(name).expect("just inserted").pairs;
        let previous_size = pairs.size();
        pairs.push_key::<Key>(&key, self.batch, true);
        pairs.push_value::<Value>(&value, self.batch);
        collector.named_output_size += pairs.size() - previous_size;
        if collector.named_output_size >= NAMED_OUTPUT_BUFFER_SIZE {
            collector.flush_named_outputs();
        }
    }

    /// Adds to a counter, which the run's summary shows and later stages can read. A total that
    /// does not fit in an `i64` fails the run.
    pub fn count(&mut self, name: &str, amount: i64) {
        self.collector.counters.add(name, amount);
    }

    /// The current task.
    pub fn task(&self) -> &Task {
        &self.collector.task
    }
}

impl Emitter<'_, &str, ()> {
    /// Lets `write!(out, "...")?` emit one formatted line, without an allocation.
    pub fn write_fmt(&mut self, line: fmt::Arguments<'_>) -> Result {
        let pairs = &mut self.collector.pairs;
        fmt::write(&mut pairs.data, line)?;
        pairs.push_value::<()>(&(), &[]);
        self.flush_if_full();
        Ok(())
    }
}
