//! Runs a mapper or a reducer natively, for `cargo test`.
//!
//! ```
//! use mapwasm_sdk::{prelude::*, testing};
//!
//! fn lengths(line: Record, out: &mut Emitter<&str, u64>) -> Result {
//!     out.emit(line.text()?, line.len() as u64);
//!     Ok(())
//! }
//!
//! assert_eq!(testing::map(["to", "be or"], lengths)?.pairs(), [("to", 2), ("be or", 5)]);
//! # Result::Ok(())
//! ```
//!
//! For a function with state, pass a closure that borrows the state.

use crate::bindings::wit;
use crate::buffer::Buffer;
use crate::collector::{OutputCollector, Sink};
use crate::column::PairBuffer;
use crate::data::Data;
use crate::emitter::Emitter;
use crate::encoding::{Decoder, Encoder};
use crate::error::Result;
use crate::input::{Files, Groups, Input, InputBatch, Pairs, Table};
use crate::record::Record;
use crate::task::Task;
use crate::values::Values;
use std::{collections::BTreeMap, marker::PhantomData};

/// Maps the lines of a file named `input.txt`.
pub fn map<K: Data, V: Data>(
    lines: impl IntoIterator<Item: AsRef<[u8]>>,
    mapper: impl FnMut(Record<'_>, &mut Emitter<'_, K, V>) -> Result,
) -> Result<Emitted<K, V>> {
    map_labelled("", lines, mapper)
}

/// Maps the lines of a labelled input.
pub fn map_labelled<K: Data, V: Data>(
    label: &str,
    lines: impl IntoIterator<Item: AsRef<[u8]>>,
    mapper: impl FnMut(Record<'_>, &mut Emitter<'_, K, V>) -> Result,
) -> Result<Emitted<K, V>> {
    run_step(Files { labels: vec![label.to_owned()] }, create_field_batch(lines), mapper)
}

/// Maps rows of columns, or keys with values.
pub fn map_rows<const N: usize, K: Data, V: Data>(
    rows: impl IntoIterator<Item = [impl AsRef<[u8]>; N]>,
    mapper: impl FnMut([Record<'_>; N], &mut Emitter<'_, K, V>) -> Result,
) -> Result<Emitted<K, V>> {
    run_step(Table(()), create_field_batch(rows.into_iter().flatten()), mapper)
}

fn create_field_batch(fields: impl IntoIterator<Item: AsRef<[u8]>>) -> InputBatch {
    let (mut data, mut bounds) = (Vec::new(), Vec::new());
    for field in fields {
        bounds.push(data.len() as u32);
        data.extend(field.as_ref());
        bounds.push(data.len() as u32);
        data.push(b'\n');
    }
    create_record_batch(data, bounds)
}

/// Maps one pair, as a later stage does.
pub fn map_pair<Key: Literal, Value: Literal, K: Data, V: Data>(
    key: Key,
    value: Value,
    mapper: impl FnMut((Key::View<'_>, Value::View<'_>), &mut Emitter<'_, K, V>) -> Result,
) -> Result<Emitted<K, V>> {
    let (key, value) = (encode_column([key]).data, encode_column([value]).data);
    let (key_end, end) = (key.len() as u32, (key.len() + value.len()) as u32);
    let batch = create_record_batch([key, value].concat(), vec![0, key_end, key_end, end]);
    run_step(Pairs::<Key, Value>(PhantomData), batch, mapper)
}

/// Reduces one key.
pub fn reduce<Key: Literal, Value: Literal, K: Data, V: Data>(
    key: Key,
    values: impl IntoIterator<Item = Value>,
    mut reducer: impl FnMut(Key::View<'_>, Values<'_, Value>, &mut Emitter<'_, K, V>) -> Result,
) -> Result<Emitted<K, V>> {
    let values = wit::Values { items: encode_column(values), continued: false };
    let groups = wit::Groups {
        keys: encode_column([key]),
        ends: vec![values.items.ends.len() as u32],
        values,
    };
    let input = Groups::<Key, Value> { has_terminated_keys: false, types: PhantomData };
    run_step(input, InputBatch::Groups(groups), |(key, values), out| reducer(key, values, out))
}

/// What a function emitted, wrote and counted.
pub struct Emitted<K, V> {
    main: CapturedPairs,
    named: BTreeMap<String, CapturedPairs>,
    counters: BTreeMap<String, i64>,
    types: PhantomData<fn() -> (K, V)>,
}

impl<K: Data, V: Data> Emitted<K, V> {
    /// The emitted pairs, in order.
    pub fn pairs(&mut self) -> Vec<(K::View<'_>, V::View<'_>)> {
        self.main.decode::<K, V>()
    }

    /// The pairs that were written to a named output, which had these types.
    pub fn written<Key: Data, Value: Data>(
        &mut self,
        name: &str,
    ) -> Vec<(Key::View<'_>, Value::View<'_>)> {
        self.named.get_mut(name).map_or_else(Vec::new, CapturedPairs::decode::<Key, Value>)
    }

    /// The total of a counter.
    pub fn counter(&self, name: &str) -> i64 {
        self.counters.get(name).copied().unwrap_or(0)
    }
}

struct CapturedPairs {
    pairs: PairBuffer,
    scratch: Vec<[Vec<u8>; 2]>,
}

impl CapturedPairs {
    fn new(pairs: PairBuffer) -> Self {
        Self { scratch: vec![Default::default(); pairs.ends.len()], pairs }
    }

    fn decode<K: Data, V: Data>(&mut self) -> Vec<(K::View<'_>, V::View<'_>)> {
        let mut decoded = Vec::new();
        for ((key, value), [key_scratch, value_scratch]) in
            self.pairs.pairs().zip(&mut self.scratch)
        {
            let key = K::decode(&mut Decoder::new(key, key_scratch), true);
            decoded.push((key, V::decode(&mut Decoder::new(value, value_scratch), true)));
        }
        decoded
    }
}

/// Leaves the pairs in the collector's buffer.
struct NoopSink;

impl Sink for NoopSink {
    fn write_pairs(&mut self, _: &mut PairBuffer) {}
}

fn run_step<I: Input, K: Data, V: Data>(
    input: I,
    batch: InputBatch,
    step: impl FnMut(I::Item<'_>, &mut Emitter<'_, K, V>) -> Result,
) -> Result<Emitted<K, V>> {
    let mut collector = OutputCollector {
        has_host: false,
        ..OutputCollector::new(Task::default(), Box::new(NoopSink))
    };
    input.for_each_item(batch, &mut collector, step)?;
    let named = collector
        .named_outputs
        .into_iter()
        .map(|(name, output)| (name, CapturedPairs::new(output.pairs)));
    let mut counters = BTreeMap::new();
    collector.counters.drain(|name, total| _ = counters.insert(name, total))?;
    Ok(Emitted {
        main: CapturedPairs::new(collector.pairs),
        named: named.collect(),
        counters,
        types: PhantomData,
    })
}

fn create_record_batch(data: Vec<u8>, bounds: Vec<u32>) -> InputBatch {
    InputBatch::Records(wit::Records {
        input: 0,
        file: "input.txt".into(),
        offset: 0,
        data,
        bounds,
    })
}

fn encode_column(items: impl IntoIterator<Item: Literal>) -> wit::Column {
    let (mut data, mut ends) = (Buffer::default(), Vec::new());
    for item in items {
        item.encode_self(&mut Encoder::new(&mut data, &[]));
        ends.push(data.len() as u32);
    }
    wit::Column { data: data.bytes().to_vec(), ends }
}

/// Any [`Data`] that borrows nothing short-lived, as is written in a test.
pub trait Literal: Data + 'static {
    #[doc(hidden)]
    fn encode_self(&self, encoder: &mut Encoder<'_>);
}

impl<T: Data<View<'static> = T> + 'static> Literal for T {
    fn encode_self(&self, encoder: &mut Encoder<'_>) {
        T::encode(self, encoder, true);
    }
}
