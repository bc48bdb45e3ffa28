//! Divides `--memory` between the guests, the workers' buffers and the spill manager.

use super::job_config::JobConfig;
use crate::util::budget::Budget;
use crate::util::platform::{count_cores, get_total_memory};
use crate::util::text::{MIB, Size};
use crate::util::usage::bail_usage;
use anyhow::Result;

pub const MIN_MEMORY: usize = 8 * MIB;
/// With less per worker, the allocator's per-thread caches would exceed the budget.
const MIN_MEMORY_PER_WORKER: usize = 16 * MIB;
/// With less per worker, the freed memory that the allocator retains would exceed the budget.
const MIN_MEMORY_FOR_DELAYED_PURGE: usize = 64 * MIB;
/// Larger buffers do not make a worker faster, so the excess goes to the spill manager.
const MAX_WORKER_BUFFER_SIZE: usize = 256 * MIB;

pub struct MemoryBudgets {
    pub worker_count: usize,
    /// For the linear memories and tables of all instances.
    pub guest_memory: Budget,
    /// For shuffle runs and stage outputs. What exceeds it spills to disk.
    pub intermediate_memory: Budget,
    pub spill_space: Budget,
    /// The size in bytes of a batch for the guest.
    pub batch_size: usize,
    /// For one worker's shuffle writer while it maps, and its sort and output while it reduces.
    worker_buffer_size: usize,
}

impl MemoryBudgets {
    pub fn new(JobConfig { resources, limits, .. }: &JobConfig) -> Result<Self> {
        let total = match resources.memory {
            Some(size) => size.bytes(),
            None => Size(get_total_memory()? / 2).bytes(),
        };
        if total < MIN_MEMORY {
            let [total, minimum] = [total, MIN_MEMORY].map(Size::of);
            bail_usage!("--memory {total} is below the minimum; give at least {minimum}");
        }
        let thread_limit = resources.threads.unwrap_or_else(count_cores);
        let worker_count = thread_limit.min(total / MIN_MEMORY_PER_WORKER).max(1);
        if total / worker_count < MIN_MEMORY_FOR_DELAYED_PURGE {
            purge_large_blocks_immediately();
        }
        let guest_memory = total / 8 * 3;
        let worker_buffer_size = (guest_memory / worker_count).min(MAX_WORKER_BUFFER_SIZE);
        let remainder = total - guest_memory - worker_count * worker_buffer_size;
        Ok(Self {
            worker_count,
            guest_memory: Budget::new(guest_memory),
            // The allocator rounds sizes up, and retains some freed memory.
            intermediate_memory: Budget::new(remainder / 4 * 3),
            spill_space: Budget::new(limits.max_spill.map_or(usize::MAX, Size::bytes)),
            batch_size: resources.batch_size.bytes().min(worker_buffer_size / 32),
            worker_buffer_size,
        })
    }

    /// What a worker may use to distribute pairs into buckets. Sorting a bucket takes half of it.
    pub fn shuffle_buffer_size(&self) -> usize {
        self.worker_buffer_size / 4 * 3
    }

    /// What a worker may buffer of its input, and again of its output, while it waits for an earlier
    /// task.
    pub fn max_buffered_bytes(&self) -> usize {
        self.worker_buffer_size / 4
    }

    /// Half of an instance's memory, which leaves the rest for the job's own data.
    pub fn combiner_memory_limit(&self) -> u32 {
        (self.guest_memory.total() / self.worker_count / 2).min(1 << 30) as u32
    }
}

/// Makes mimalloc return a freed block of 512 KiB or more to the operating system at once, instead
/// of after several seconds. Large records vary in size, so their blocks are seldom reused.
fn purge_large_blocks_immediately() {
    // Both options are in KiB.
    mimalloc::option_set(mimalloc::sys::mi_option_arena_purge_immediate_size, 512);
    mimalloc::option_set(mimalloc::sys::mi_option_arena_purge_min_size, 64);
}
