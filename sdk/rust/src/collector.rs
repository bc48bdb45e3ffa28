//! Buffers a task's pairs, named outputs and counters, and sends them to the host in batches.

use crate::bindings::{host, wit::PairLayout};
use crate::column::PairBuffer;
use crate::counters::PendingCounters;
use crate::error::{fail_task, run_without_current_item};
use crate::task::Task;
use std::collections::BTreeMap;

/// Receives emitted pairs: a combiner, or the host.
pub(crate) trait Sink {
    /// Consumes the pairs, leaving the buffer empty.
    fn write_pairs(&mut self, pairs: &mut PairBuffer);

    /// Flushes retained pairs, and returns how many pairs combining eliminated.
    fn finish(&mut self) -> u64 {
        0
    }
}

/// Returns the partition of an encoded key.
pub(crate) type Partitioner = Box<dyn FnMut(&[u8]) -> u32>;

pub(crate) struct HostSink {
    partitioner: Option<Partitioner>,
    partitions: Vec<u32>,
}

impl HostSink {
    pub fn new(partitioner: Option<Partitioner>) -> Self {
        Self { partitioner, partitions: Vec::new() }
    }
}

impl Sink for HostSink {
    fn write_pairs(&mut self, pairs: &mut PairBuffer) {
        if let Some(get_partition) = &mut self.partitioner {
            self.partitions.clear();
            self.partitions.extend(pairs.pairs().map(|(key, _)| get_partition(key)));
        }
        host::emit(pairs.data.bytes(), pairs.ends.as_flattened(), &self.partitions);
        pairs.clear();
    }
}

pub(crate) struct NamedOutput {
    pub layout: PairLayout,
    /// Identifies the key and value types that `layout` describes.
    pub type_name: &'static str,
    pub pairs: PairBuffer,
}

pub(crate) struct OutputCollector {
    pub task: Task,
    pub pairs: PairBuffer,
    /// Set under a secondary sort, where the value directly follows the key in the reducer's input.
    pub terminates_keys: bool,
    pub sink: Box<dyn Sink>,
    pub named_outputs: BTreeMap<String, NamedOutput>,
    pub named_output_size: usize,
    pub counters: PendingCounters,
    /// False in a unit test, which reads the named outputs from here instead.
    pub has_host: bool,
}

impl OutputCollector {
    pub fn new(task: Task, sink: Box<dyn Sink>) -> Self {
        Self {
            task,
            pairs: PairBuffer::default(),
            terminates_keys: false,
            sink,
            named_outputs: BTreeMap::new(),
            named_output_size: 0,
            counters: PendingCounters::default(),
            has_host: true,
        }
    }

    /// Sends everything to the host, as the contract requires before each export returns.
    pub fn flush(&mut self) {
        self.flush_pairs();
        self.flush_named_outputs();
        if let Err(overflow) = self.counters.drain(|name, total| host::count(&name, total)) {
            fail_task(overflow);
        }
    }

    #[cold]
    pub fn flush_pairs(&mut self) {
        if !self.pairs.ends.is_empty() {
            // A combiner or partitioner can fail on a buffered pair of any earlier record.
            run_without_current_item(|| self.sink.write_pairs(&mut self.pairs));
        }
    }

    pub fn flush_named_outputs(&mut self) {
        if self.has_host {
            for (name, NamedOutput { layout, pairs, .. }) in std::mem::take(&mut self.named_outputs)
            {
                host::write(&name, &layout, pairs.data.bytes(), pairs.ends.as_flattened());
            }
        }
        self.named_output_size = 0;
    }
}
