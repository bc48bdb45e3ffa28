//! Decodes each kind of input batch into the typed items that a job's functions receive.

use crate::bindings::wit;
use crate::collector::OutputCollector;
use crate::data::Data;
use crate::emitter::Emitter;
use crate::encoding::Decoder;
use crate::error::{Result, set_current_item};
use crate::record::{BatchContext, Record};
use crate::values::Values;
use std::{cell::OnceCell, marker::PhantomData, ops::Range};

/// A batch from the host.
pub enum InputBatch {
    Records(wit::Records),
    Rows(Range<u64>),
    Groups(wit::Groups),
}

/// A kind of input: [`Files`], [`Table`], [`Rows`] or [`Pairs`].
pub trait Input: 'static {
    /// What a mapper gets: a [`Record`], an array of them, a `u64`, or a key and a value as a tuple.
    type Item<'a>;

    #[doc(hidden)]
    #[expect(private_interfaces, reason = "it seals the trait")]
    fn for_each_item<K: Data, V: Data>(
        &self,
        input: InputBatch,
        collector: &mut OutputCollector,
        step: impl FnMut(Self::Item<'_>, &mut Emitter<'_, K, V>) -> Result,
    ) -> Result;
}

/// The records of the input files.
pub struct Files {
    pub(crate) labels: Vec<String>,
}

/// The records of the input files, each with `N` fields.
pub struct Table<const N: usize>(pub(crate) ());

/// Row numbers, for a job with no input.
pub struct Rows(pub(crate) ());

/// The output of the previous stage.
pub struct Pairs<K, V>(pub(crate) PhantomData<fn() -> (K, V)>);

/// A reducer's input.
pub(crate) struct Groups<K, V> {
    pub has_terminated_keys: bool,
    pub types: PhantomData<fn() -> (K, V)>,
}

const UNEXPECTED_BATCH: &str = "the host sends the kind of batch that the plan asks for";

#[expect(private_interfaces)]
impl Input for Files {
    type Item<'a> = Record<'a>;

    fn for_each_item<K: Data, V: Data>(
        &self,
        input: InputBatch,
        collector: &mut OutputCollector,
        mut step: impl FnMut(Record<'_>, &mut Emitter<'_, K, V>) -> Result,
    ) -> Result {
        for_each_record(input, &self.labels, collector, |[record], out| step(record, out))
    }
}

#[expect(private_interfaces)]
impl<const N: usize> Input for Table<N> {
    type Item<'a> = [Record<'a>; N];

    fn for_each_item<K: Data, V: Data>(
        &self,
        input: InputBatch,
        collector: &mut OutputCollector,
        step: impl FnMut(Self::Item<'_>, &mut Emitter<'_, K, V>) -> Result,
    ) -> Result {
        for_each_record(input, &[String::new()], collector, step)
    }
}

#[inline(always)]
fn for_each_record<const N: usize, K: Data, V: Data>(
    input: InputBatch,
    labels: &[String],
    collector: &mut OutputCollector,
    mut step: impl FnMut([Record<'_>; N], &mut Emitter<'_, K, V>) -> Result,
) -> Result {
    let InputBatch::Records(records) = input else { unreachable!("{UNEXPECTED_BATCH}") };
    let batch = &BatchContext {
        data: &records.data,
        label: &labels[records.input as usize],
        file: &records.file,
        file_name: records.file.rsplit('/').next().unwrap_or_default(),
        offset: records.offset,
        text: OnceCell::new(),
    };
    let mut out = Emitter::new(collector, batch.data);
    for (index, fields) in records.bounds.as_chunks().0.as_chunks::<N>().0.iter().enumerate() {
        set_current_item(Some(index));
        step(
            fields.map(|[start, end]| Record { batch, start: start as usize, end: end as usize }),
            &mut out,
        )?;
    }
    Ok(())
}

#[expect(private_interfaces)]
impl Input for Rows {
    type Item<'a> = u64;

    fn for_each_item<K: Data, V: Data>(
        &self,
        input: InputBatch,
        collector: &mut OutputCollector,
        mut step: impl FnMut(u64, &mut Emitter<'_, K, V>) -> Result,
    ) -> Result {
        let InputBatch::Rows(rows) = input else { unreachable!("{UNEXPECTED_BATCH}") };
        let mut out = Emitter::new(collector, &[]);
        for (index, row) in rows.enumerate() {
            set_current_item(Some(index));
            step(row, &mut out)?;
        }
        Ok(())
    }
}

#[expect(private_interfaces)]
impl<Key: Data + 'static, Value: Data + 'static> Input for Pairs<Key, Value> {
    type Item<'a> = (Key::View<'a>, Value::View<'a>);

    fn for_each_item<K: Data, V: Data>(
        &self,
        input: InputBatch,
        collector: &mut OutputCollector,
        mut step: impl FnMut(Self::Item<'_>, &mut Emitter<'_, K, V>) -> Result,
    ) -> Result {
        let InputBatch::Records(wit::Records { data, bounds, .. }) = input else {
            unreachable!("{UNEXPECTED_BATCH}")
        };
        let (mut key_scratch, mut value_scratch) = (Vec::new(), Vec::new());
        let mut out = Emitter::new(collector, &data);
        for (index, bounds) in bounds.as_chunks::<4>().0.iter().enumerate() {
            set_current_item(Some(index));
            let [key, value] = [0, 2].map(|i| &data[bounds[i] as usize..bounds[i + 1] as usize]);
            let key = Key::decode(&mut Decoder::new(key, &mut key_scratch), true);
            let value = Value::decode(&mut Decoder::new(value, &mut value_scratch), true);
            step((key, value), &mut out)?;
        }
        Ok(())
    }
}

impl<Key: Data + 'static, Value: Data + 'static> Input for Groups<Key, Value> {
    type Item<'a> = (Key::View<'a>, Values<'a, Value>);

    fn for_each_item<K: Data, V: Data>(
        &self,
        input: InputBatch,
        collector: &mut OutputCollector,
        mut step: impl FnMut(Self::Item<'_>, &mut Emitter<'_, K, V>) -> Result,
    ) -> Result {
        let InputBatch::Groups(wit::Groups { keys, ends, mut values }) = input else {
            unreachable!("{UNEXPECTED_BATCH}")
        };
        let (mut key_scratch, mut value_scratch) = (Vec::new(), Vec::new());
        let mut out = Emitter::new(collector, &keys.data);
        let mut start = 0;
        for (index, &end) in ends.iter().enumerate() {
            set_current_item(Some(index));
            let mut key = Decoder::new(keys.get_item(index), &mut key_scratch);
            let key = Key::decode(&mut key, !self.has_terminated_keys);
            let items = std::mem::replace(&mut start, end as usize)..end as usize;
            step((key, Values::new(&mut values, items, &mut value_scratch)), &mut out)?;
        }
        Ok(())
    }
}
