//! One pass over the buckets that are too large to sort in memory.

use super::bucket::{Bucket, Contents, Segments};
use super::merge::{MergeSort, SortedRun};
use super::run::{Run, RunWriter};
use super::splitters::{Splitters, truncate_key};
use super::writer::{MapOutput, SAMPLES_PER_BUCKET, Shuffle};
use crate::record::frame::{self, Frame};
use crate::{storage::SpillManager, util::text::MIB};
use anyhow::Result;
use rayon::prelude::*;

/// The sort memory of a bucket that fits in the CPU cache.
pub const TARGET_SORT_MEMORY: u64 = MIB as u64;
/// A bucket is read once for each reduce range that overlaps it.
const MAX_READ_COUNT: usize = 6;

pub struct Pass<'a> {
    pub shuffle: &'a Shuffle,
    /// The sorted keys at which reduce ranges will end.
    pub boundaries: &'a [Vec<u8>],
    pub max_sort_memory: u64,
    pub spill_manager: SpillManager,
    pub check_cancelled: &'a (dyn Fn() -> Result<()> + Sync),
}

impl Pass<'_> {
    /// Whether `bucket` needs no further pass.
    pub fn is_ready(&self, bucket: &Bucket) -> bool {
        if let Contents::Sorted(runs) = &bucket.contents {
            return runs.len() == 1;
        }
        let read_count = self.find_inner_boundaries(bucket).len() + 1;
        let exceeds_read_limit = read_count > MAX_READ_COUNT
            && read_count as u64 * bucket.size.sort_memory() > TARGET_SORT_MEMORY;
        bucket.is_single_key()
            || bucket.size.pair_count == 1
            || !self.is_oversized(bucket) && !exceeds_read_limit
    }

    /// Returns the buckets that replace `bucket`, and how many pairs were spilled for them.
    pub fn process_bucket(&self, bucket: Bucket) -> Result<(Vec<Bucket>, u64)> {
        if self.is_ready(&bucket) {
            return Ok((vec![bucket], 0));
        }
        let merge_sort = MergeSort {
            memory_limit: self.shuffle.run_size(),
            spill_manager: &self.spill_manager,
            check_cancelled: self.check_cancelled,
        };
        let runs: Vec<SortedRun> = match bucket.contents {
            Contents::Unsorted(ref segments) if !bucket.has_long_common_prefix() => {
                return self.redistribute(&bucket, segments);
            }
            Contents::Unsorted(Segments { runs, index }) => merge_sort.create_runs(&runs, index)?,
            Contents::Sorted(runs) => {
                let fan_in = merge_sort.get_fan_in(&runs);
                let groups = runs.into_par_iter().chunks(fan_in);
                groups.map(|runs| merge_sort.merge_runs(runs)).collect::<Result<_>>()?
            }
        };
        let spilled_count = runs.iter().map(|run| run.spilled_count).sum();
        Ok((vec![Bucket { contents: Contents::Sorted(runs), ..bucket }], spilled_count))
    }

    fn is_oversized(&self, bucket: &Bucket) -> bool {
        bucket.size.sort_memory() > self.max_sort_memory
    }

    fn find_inner_boundaries(&self, Bucket { start, end, .. }: &Bucket) -> &[Vec<u8>] {
        let later = &self.boundaries[self.boundaries.partition_point(|key| key <= start)..];
        &later[..later.partition_point(|key| end.as_ref().is_none_or(|end| key < end))]
    }

    fn redistribute(&self, bucket: &Bucket, segments: &Segments) -> Result<(Vec<Bucket>, u64)> {
        // Each task combines the segments of several runs, so that the new segments are not tiny.
        let task_count = bucket.size.byte_count.div_ceil(self.shuffle.run_size() as u64 / 2);
        let runs_per_task = segments.runs.len().div_ceil(task_count as usize);
        let tasks: Vec<_> = segments.runs.chunks(runs_per_task).collect();
        let splitters = if self.is_oversized(bucket) {
            self.sample_splitters(bucket, segments, &tasks)?
        } else {
            let inner = self.find_inner_boundaries(bucket);
            let step = inner.len().div_ceil(self.shuffle.max_bucket_count() - 1);
            let mut keys: Vec<_> = inner.iter().skip(step / 2).step_by(step).cloned().collect();
            keys.dedup();
            Splitters::new(keys)
        };
        let outputs = tasks.par_iter().enumerate().map(|(task_index, runs)| {
            self.distribute_segments(runs, segments.index, &splitters, task_index as u64)
        });
        let output = MapOutput::merge(outputs.collect::<Result<_>>()?);
        let spilled_count = output.spilled_count;
        Ok((Bucket::list(output, &splitters, &bucket.start, bucket.end.as_deref()), spilled_count))
    }

    /// Distributes the segments at `segment_index` of `runs` into new runs, and releases them.
    fn distribute_segments(
        &self,
        runs: &[Run],
        segment_index: usize,
        splitters: &Splitters,
        input_position: u64,
    ) -> Result<MapOutput> {
        let run_size = self.shuffle.run_size();
        let mut writer = RunWriter::new(splitters, run_size);
        let mut new_runs = Vec::new();
        for run in runs {
            (self.check_cancelled)()?;
            run.visit(segment_index, |frames| {
                if writer.size() > 0 && writer.size() + frames.len() > run_size {
                    new_runs.push((input_position, writer.flush(&self.spill_manager)?));
                }
                writer.distribute_buffer(splitters, frames);
                anyhow::Ok(())
            })??;
            run.release(segment_index);
        }
        if writer.size() > 0 {
            new_runs.push((input_position, writer.flush(&self.spill_manager)?));
        }
        let RunWriter { bucket_sizes, spilled_count, .. } = writer;
        Ok(MapOutput { runs: new_runs, bucket_sizes, spilled_count })
    }

    /// Samples each pair with a probability that is proportional to its size.
    fn sample_splitters(
        &self,
        Bucket { size, .. }: &Bucket,
        segments: &Segments,
        tasks: &[&[Run]],
    ) -> Result<Splitters> {
        let target = TARGET_SORT_MEMORY.min(self.max_sort_memory / 4).max(1);
        let bucket_count =
            (size.sort_memory().div_ceil(target) as usize).min(self.shuffle.max_bucket_count());
        let min_stride = size.byte_count / (bucket_count * SAMPLES_PER_BUCKET) as u64;
        // Longer keys get a longer stride, which limits the sample to an eighth of the buffer size.
        let stride_per_byte = size.byte_count / (self.shuffle.buffer_size as u64 / 8).max(1);
        let sample_task = |(task_index, runs): (usize, &&[Run])| {
            let mut sample = Vec::new();
            // A golden ratio sequence is evenly distributed. Each task starts at a different point.
            let mut random = (task_index as u64).wrapping_mul(0xD6E8_FEB8_6659_FD93);
            for run in *runs {
                (self.check_cancelled)()?;
                run.visit(segments.index, |frames| {
                    for (start, frame) in frame::iterate(frames) {
                        random = random.wrapping_add(0x9E37_79B9_7F4A_7C15);
                        let key = truncate_key(&frames[frame.key()]);
                        let stride = min_stride.max(key.len() as u64 * stride_per_byte);
                        let offset = (u128::from(random) * u128::from(stride)) >> 64;
                        if offset < (frame.end - start) as u128 {
                            sample.push(key.to_vec());
                        }
                    }
                })?;
            }
            Ok(sample)
        };
        let mut samples: Vec<_> =
            tasks.par_iter().enumerate().map(sample_task).collect::<Result<_>>()?;
        if samples.iter().all(Vec::is_empty) {
            samples.push(vec![read_first_key(segments)?]);
        }
        let mut sample: Vec<_> = samples.iter().flatten().map(Vec::as_slice).collect();
        Ok(Splitters::select(&mut sample, bucket_count, &self.shuffle.align_boundary))
    }
}

/// The key is [truncated](truncate_key).
fn read_first_key(segments: &Segments) -> Result<Vec<u8>> {
    let mut frames = Vec::new();
    let mut runs = segments.runs.iter();
    while frames.is_empty() {
        runs.next().expect("a bucket has pairs").read(segments.index, &mut frames)?;
    }
    Ok(truncate_key(&frames[Frame::read(&frames, 0).key()]).to_vec())
}
