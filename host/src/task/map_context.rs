//! The context of a mapper.

use super::output_collector::OutputCollector;
use crate::record::{PairLayout, Pairs};
use crate::{runtime::TaskContext, shuffle::Partitioner};
use anyhow::Result;

pub struct MapContext {
    pub collector: OutputCollector,
    /// `None` in a map-only stage.
    pub partitioner: Option<Partitioner>,
}

impl TaskContext for MapContext {
    fn emit(&mut self, pairs: Pairs<'_>, partitions: &[u32]) -> Result<()> {
        let Some(partitioner) = &mut self.partitioner else {
            return self.collector.emit(pairs, partitions);
        };
        self.collector.charge(pairs)?;
        partitioner.push(pairs, partitions)
    }

    fn write_named(&mut self, name: &str, layout: &PairLayout, pairs: Pairs<'_>) -> Result<()> {
        self.collector.write_named(name, layout, pairs)
    }

    fn increment_counter(&mut self, name: String, amount: i64) -> Result<()> {
        self.collector.increment_counter(name, amount)
    }
}
