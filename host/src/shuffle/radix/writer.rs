//! The map side of the shuffle: turns a stream of pairs into runs.

use super::run::{BucketSize, Run, RunWriter};
use super::splitters::{AlignBoundary, Splitters, truncate_key};
use crate::record::frame::{self, Frame};
use crate::storage::SpillManager;
use crate::util::text::{KIB, MIB};
use anyhow::Result;
use std::sync::{Arc, OnceLock};

/// With more buckets, the ends of their buffers no longer fit in the CPU cache.
const MAX_BUCKET_COUNT: usize = 1024;
/// Smaller segments make reading a bucket from disk slow.
const MIN_SEGMENT_SIZE: usize = 8 * KIB;
const MAX_RUN_SIZE: usize = 64 * MIB;
/// How many bytes a writer buffers before it selects the splitters.
const INITIAL_SAMPLE_SIZE: usize = 2 * MIB;
pub(super) const SAMPLES_PER_BUCKET: usize = 16;

/// The state that the writers of one shuffle share.
pub struct Shuffle {
    /// How many bytes one thread may use to distribute or to sort.
    pub(super) buffer_size: usize,
    pub(super) align_boundary: Box<AlignBoundary>,
    /// Keys at which reduce ranges are known to end.
    extra_boundaries: Vec<Vec<u8>>,
    pub(super) splitters: OnceLock<Splitters>,
}

impl Shuffle {
    /// `align_boundary` returns the length of the prefix of a key that is preferred as a boundary.
    pub fn new(
        buffer_size: usize,
        align_boundary: impl Fn(&[u8]) -> usize + Send + Sync + 'static,
    ) -> Self {
        Self {
            buffer_size,
            align_boundary: Box::new(align_boundary),
            extra_boundaries: Vec::new(),
            splitters: OnceLock::new(),
        }
    }

    /// Also starts a bucket at each of `boundaries`, unless they are too many. A bucket is read once
    /// for each reduce range that overlaps it.
    pub fn with_extra_boundaries(self, boundaries: Vec<Vec<u8>>) -> Self {
        Self { extra_boundaries: boundaries, ..self }
    }

    /// Starts buckets only at `boundaries`, which must be strictly increasing.
    pub fn with_fixed_boundaries(self, boundaries: Vec<Vec<u8>>) -> Self {
        Self { splitters: Splitters::new(boundaries).into(), ..self }
    }

    /// Half of `buffer_size`, because bucket buffers grow by doubling.
    pub(super) fn run_size(&self) -> usize {
        (self.buffer_size / 2).min(MAX_RUN_SIZE)
    }

    pub(super) fn max_bucket_count(&self) -> usize {
        (self.run_size() / MIN_SEGMENT_SIZE).clamp(3, MAX_BUCKET_COUNT)
    }

    /// The first call selects the splitters from the keys in `frames`.
    fn get_or_select_splitters(&self, frames: &[u8]) -> &Splitters {
        self.splitters.get_or_init(|| {
            let pair_count = frame::iterate(frames).count();
            let step = pair_count.div_ceil(SAMPLES_PER_BUCKET * MAX_BUCKET_COUNT).max(1);
            let mut sample: Vec<_> = frame::iterate(frames)
                .step_by(step)
                .map(|(_, frame)| truncate_key(&frames[frame.key()]))
                .collect();
            let bucket_count = (pair_count / 4).min(self.max_bucket_count());
            let has_spare_buckets = self.extra_boundaries.len() < bucket_count;
            let extra = if has_spare_buckets { &self.extra_boundaries[..] } else { &[] };
            Splitters::select(&mut sample, bucket_count - extra.len(), &self.align_boundary)
                .with_boundaries(extra)
        })
    }
}

/// The runs of one writer, or of several after [`merge`](Self::merge).
#[derive(Default)]
pub struct MapOutput {
    /// Each with its input position.
    pub(super) runs: Vec<(u64, Run)>,
    pub(super) bucket_sizes: Vec<BucketSize>,
    /// How many pairs were written to disk.
    pub spilled_count: u64,
}

impl MapOutput {
    /// Combines `outputs`, with their runs in input order.
    pub fn merge(outputs: Vec<Self>) -> Self {
        let mut merged = Self::default();
        for Self { runs, bucket_sizes, spilled_count } in outputs {
            let totals = &mut merged.bucket_sizes;
            totals.resize(bucket_sizes.len().max(totals.len()), BucketSize::default());
            totals.iter_mut().zip(bucket_sizes).for_each(|(total, size)| *total += size);
            merged.runs.extend(runs);
            merged.spilled_count += spilled_count;
        }
        merged.runs.sort_by_key(|&(input_position, _)| input_position);
        merged
    }

    /// The indexes of the buckets that have pairs.
    pub fn buckets(&self) -> impl Iterator<Item = usize> {
        (0..self.bucket_sizes.len()).filter(|&index| self.bucket_sizes[index].pair_count > 0)
    }

    /// Segment `n` of each run has the frames of bucket `n`.
    pub fn runs(&self) -> impl Iterator<Item = &Run> {
        self.runs.iter().map(|(_, run)| run)
    }
}

/// Distributes one worker's pairs into buckets, and stores a run whenever its buffers are full.
pub struct ShuffleWriter {
    shuffle: Arc<Shuffle>,
    spill_manager: Arc<SpillManager>,
    /// The frames that arrived before `run_writer` was created.
    initial_frames: Vec<u8>,
    run_writer: Option<RunWriter>,
    input_position: u64,
    runs: Vec<(u64, Run)>,
}

impl ShuffleWriter {
    pub fn new(shuffle: Arc<Shuffle>, spill_manager: Arc<SpillManager>) -> Self {
        Self {
            shuffle,
            spill_manager,
            initial_frames: Vec::new(),
            run_writer: None,
            input_position: 0,
            runs: Vec::new(),
        }
    }

    /// Sets the input position of the next pairs. Equal keys are ordered by `input_position`, then by
    /// arrival. No two writers may use the same input position.
    pub fn set_input_position(&mut self, input_position: u64) -> Result<()> {
        self.flush()?;
        self.input_position = input_position;
        Ok(())
    }

    /// Adds the pairs at `frames` in `data`. A run ends only between calls, so the caller must
    /// divide a large batch.
    #[inline]
    pub fn push(&mut self, data: &[u8], frames: impl Iterator<Item = Frame>) -> Result<()> {
        let run_size = self.shuffle.run_size();
        if let (Some(writer), Some(splitters)) =
            (&mut self.run_writer, self.shuffle.splitters.get())
        {
            writer.distribute(splitters, data, frames);
        } else {
            for frame in frames {
                frame::write(&mut self.initial_frames, &data[frame.key()], &data[frame.value()]);
            }
            if self.initial_frames.len() >= INITIAL_SAMPLE_SIZE.min(run_size / 2) {
                self.distribute_initial_frames();
            }
        }
        if self.run_writer.as_ref().is_some_and(|writer| writer.size() >= run_size) {
            self.flush()?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<MapOutput> {
        self.flush()?;
        let Some(RunWriter { bucket_sizes, spilled_count, .. }) = self.run_writer else {
            return Ok(MapOutput::default());
        };
        Ok(MapOutput { runs: self.runs, bucket_sizes, spilled_count })
    }

    fn distribute_initial_frames(&mut self) {
        let frames = std::mem::take(&mut self.initial_frames);
        if !frames.is_empty() {
            let splitters = self.shuffle.get_or_select_splitters(&frames);
            let writer = self.run_writer.insert(RunWriter::new(splitters, self.shuffle.run_size()));
            writer.distribute_buffer(splitters, &frames);
        }
    }

    fn flush(&mut self) -> Result<()> {
        self.distribute_initial_frames();
        if let Some(writer) = self.run_writer.as_mut().filter(|writer| writer.size() > 0) {
            self.runs.push((self.input_position, writer.flush(&self.spill_manager)?));
        }
        Ok(())
    }
}
