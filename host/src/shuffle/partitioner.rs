//! Assigns each pair that a mapper emits to a partition, and passes it to the shuffle writer.

use super::radix::{MapOutput, ShuffleWriter};
use super::{key_sample::KeySample, key_schema::KeySchema};
use crate::plan::{PartitionerKind, ShufflePlan};
use crate::record::{Column, Pairs, frame::Frame};
use crate::util::text::KIB;
use anyhow::{Result, bail, ensure};

/// A larger batch is processed in chunks, so that no buffer grows to the size of the batch.
const MAX_CHUNK_SIZE: usize = 256 * KIB;

pub struct Partitioner {
    sink: PairSink,
    schema: KeySchema,
    partitioner: PartitionerKind,
    partition_count: u32,
    /// The current chunk, with each key prefixed by its partition.
    prefixed: Column,
    pub pair_count: u64,
}

impl Partitioner {
    pub fn new(
        shuffle: &ShufflePlan,
        writer: Option<ShuffleWriter>,
        sampled_partition_count: Option<u32>,
    ) -> Self {
        let sample =
            sampled_partition_count.map(|count| KeySample::new(count, shuffle.has_combiner));
        Self {
            sink: PairSink { writer, sample },
            schema: KeySchema::new(shuffle),
            partitioner: shuffle.partitioner,
            partition_count: shuffle.partition_count,
            prefixed: Column::default(),
            pair_count: 0,
        }
    }

    /// Sets the input position of the next pairs.
    pub fn set_input_position(&mut self, input_position: u64) -> Result<()> {
        if let Some(sample) = &mut self.sink.sample {
            sample.set_input_position(input_position);
        }
        self.sink.writer.iter_mut().try_for_each(|writer| writer.set_input_position(input_position))
    }

    /// `custom_partitions` has the partition of each pair if the job has a partitioner, else nothing.
    pub fn push(&mut self, pairs: Pairs<'_>, custom_partitions: &[u32]) -> Result<()> {
        let is_custom = self.partitioner == PartitionerKind::Custom;
        let expected = if is_custom { pairs.len() } else { 0 };
        ensure!(
            custom_partitions.len() == expected,
            "the job passed {} partition indexes, expected {expected}",
            custom_partitions.len()
        );
        if let Some((index, partition)) = custom_partitions
            .iter()
            .enumerate()
            .find(|(_, partition)| **partition >= self.partition_count)
        {
            let key = self.schema.format_key(pairs.iter().nth(index).unwrap_or_default().0);
            let last = self.partition_count - 1;
            bail!(
                "the job's partitioner sent the key \"{key}\" to part {partition}, but the parts are 0 to {last}"
            );
        }
        self.pair_count += pairs.len() as u64;
        let mut custom_partitions = custom_partitions.iter().copied();
        if pairs.frame_size() <= MAX_CHUNK_SIZE {
            return self.push_chunk(pairs.data(), || pairs.frames(), &mut custom_partitions);
        }
        let mut chunk = Vec::new();
        let mut chunk_size = 0;
        for frame in pairs.frames() {
            let size = frame.end - frame.key_start + size_of::<Frame>();
            if chunk_size + size > MAX_CHUNK_SIZE {
                self.push_chunk(pairs.data(), || chunk.iter().copied(), &mut custom_partitions)?;
                chunk.clear();
                chunk_size = 0;
            }
            chunk.push(frame);
            chunk_size += size;
        }
        self.push_chunk(pairs.data(), || chunk.iter().copied(), &mut custom_partitions)
    }

    fn push_chunk<I: Iterator<Item = Frame>>(
        &mut self,
        data: &[u8],
        get_frames: impl Fn() -> I,
        custom_partitions: &mut impl Iterator<Item = u32>,
    ) -> Result<()> {
        if self.schema.partition_width == 0 {
            return self.sink.push(data, get_frames, &self.schema);
        }
        self.prefixed.clear();
        for frame in get_frames() {
            let partition = match custom_partitions.next() {
                Some(partition) => partition,
                None => {
                    let hash = self.schema.compute_hadoop_hash(&data[frame.key()])?;
                    (hash & i32::MAX) as u32 % self.partition_count
                }
            };
            self.prefixed.data.extend(self.schema.encode_partition(partition));
            self.prefixed.push(data, frame.key());
            self.prefixed.push(data, frame.value());
        }
        let pairs = Pairs::new(&self.prefixed.data, &self.prefixed.ends)?;
        self.sink.push(pairs.data(), || pairs.frames(), &self.schema)
    }

    pub fn finish(self) -> Result<(Option<MapOutput>, Option<KeySample>)> {
        Ok((self.sink.writer.map(ShuffleWriter::finish).transpose()?, self.sink.sample))
    }
}

/// The consumers of partitioned pairs.
struct PairSink {
    writer: Option<ShuffleWriter>,
    sample: Option<KeySample>,
}

impl PairSink {
    fn push<I: Iterator<Item = Frame>>(
        &mut self,
        data: &[u8],
        get_frames: impl Fn() -> I,
        schema: &KeySchema,
    ) -> Result<()> {
        if let Some(sample) = &mut self.sample {
            sample.add_pairs(data, get_frames(), schema);
        }
        self.writer.as_mut().map_or(Ok(()), |writer| writer.push(data, get_frames()))
    }
}
