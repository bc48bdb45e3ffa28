//! Every limit on a job except `--memory`. Each is on by default, above what legitimate jobs need.

use crate::util::limit_error::ensure_limit;
use crate::util::text::{KIB, MIB, Size};
use anyhow::Result;
use clap::{Args, FromArgMatches};
use serde::{Deserialize, Serialize};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::{sync::LazyLock, time::Duration};

/// For all instances of a job together. Further bytes are dropped and counted.
pub const MAX_PRINTED_BYTES: u64 = 1 << 20;
/// Longer lines are wrapped.
pub const MAX_PRINTED_LINE_LENGTH: usize = 4 * KIB;
/// Longer error messages of a job are truncated.
pub const MAX_MESSAGE_LENGTH: usize = 4 * KIB;
pub const MAX_STAGES: usize = 100;
pub const MAX_SPLITS: u64 = 10_000_000;
pub const MAX_PARTITIONS: u32 = 100_000;
/// In a key, a value or an input record.
pub const MAX_FIELDS: usize = 1000;
/// Also applies to the terminator.
pub const MAX_SEPARATOR_LENGTH: usize = KIB;
pub const MAX_COUNTER_NAME_LENGTH: usize = 256;
pub const MAX_OUTPUT_NAME_LENGTH: usize = KIB;
pub const MAX_OUTPUT_NAME_DEPTH: usize = 8;
pub const MAX_RANDOM_REQUEST_SIZE: u64 = 1 << 20;
pub const MAX_SIDE_FILE_READ_SIZE: usize = MIB;
/// Per instance, as are the next two. Each memory reserves 4 GiB of address space.
pub const MAX_MEMORIES: usize = 8;
pub const MAX_TABLES: usize = 100;
pub const MAX_CORE_INSTANCES: usize = 100;

#[derive(Clone, clap::Args, Serialize, Deserialize)]
#[command(next_help_heading = "Limits")]
pub struct Limits {
    /// How long the job may run without reading or emitting
    #[arg(long, value_name = "TIME", default_value = "10m", value_parser = humantime::parse_duration)]
    pub timeout: Duration,

    /// How long the whole run may take [default: no limit]
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    pub max_time: Option<Duration>,

    /// The longest record of an input, and half of the largest batch that the job may emit
    #[arg(long, value_name = "SIZE", default_value = "64M", value_parser = parse_size_up_to::<512>)]
    pub max_record_size: Size,

    /// How much a stage may emit, and the job write [default: 100 times the input, at least 16G]
    #[arg(long, value_name = "SIZE")]
    pub max_data: Option<Size>,

    /// How much the run may have spilled to disk at a time [default: what the disk has]
    #[arg(long, value_name = "SIZE")]
    pub max_spill: Option<Size>,

    /// How many counters the job may have
    #[arg(long, value_name = "N", default_value_t = 10_000)]
    pub max_counters: usize,

    /// How many files the job may write beside its parts
    #[arg(long, value_name = "N", default_value_t = 100_000)]
    pub max_named_outputs: usize,

    /// How many rounds a repeat may run
    #[arg(long, value_name = "N", default_value_t = 10_000)]
    pub max_rounds: u32,

    /// The stack of each instance of the job
    #[arg(long, value_name = "SIZE", default_value = "1M", value_parser = parse_size_up_to::<256>)]
    pub max_stack: Size,

    /// How many WASI handles each instance may hold
    #[arg(long, value_name = "N", default_value_t = 1000)]
    pub max_handles: usize,

    /// The size of the .wasm file
    #[arg(long, value_name = "SIZE", default_value = "256M")]
    pub max_job_size: Size,

    /// How long compiling the job may take
    #[arg(long, value_name = "TIME", default_value = "5m", value_parser = humantime::parse_duration)]
    pub max_compile_time: Duration,

    /// How much memory compiling the job may take
    #[arg(long, value_name = "SIZE", default_value = "4G")]
    pub max_compile_memory: Size,
}

pub static DEFAULTS: LazyLock<Limits> = LazyLock::new(|| {
    let no_flags = Limits::augment_args(clap::Command::new("")).get_matches_from([""]);
    Limits::from_arg_matches(&no_flags).expect("every limit has a default")
});

impl Limits {
    /// Resolves `--max-data`. `input_size` is `None` if it is unknown, as for a pipe.
    pub fn resolve_max_data(&self, input_size: Option<u64>) -> u64 {
        let default = input_size.map_or(1 << 40, |size| size.saturating_mul(100).max(16 << 30));
        self.max_data.map_or(default, |size| size.0)
    }

    /// Returns the flag of each limit that has a fixed default, and whether `self` exceeds that.
    pub fn compare_with_defaults(&self) -> impl Iterator<Item = (String, bool)> {
        macro_rules! compare {
            ($($limit:ident),*) => { [$((stringify!($limit), self.$limit > DEFAULTS.$limit)),*] };
        }
        let limits = compare![
            timeout,
            max_record_size,
            max_counters,
            max_named_outputs,
            max_rounds,
            max_stack,
            max_handles,
            max_job_size,
            max_compile_time,
            max_compile_memory
        ];
        limits
            .into_iter()
            .map(|(name, is_above)| (format!("--{}", name.replace('_', "-")), is_above))
    }

    /// The most bytes that a guest may pass to the host in one call.
    pub fn max_batch_size(&self) -> Size {
        Size(2 * self.max_record_size.0.max(MIB as u64))
    }
}

/// Parses a size of at most `MAX_MIB` MiB. Offsets in a batch have 32 bits.
pub fn parse_size_up_to<const MAX_MIB: u64>(text: &str) -> Result<Size, String> {
    let size = Some(text.parse::<Size>()?).filter(|size| size.0 <= MAX_MIB << 20);
    size.ok_or_else(|| format!("the maximum is {MAX_MIB}M"))
}

pub fn check_named_output_count(count: usize, limit: usize) -> Result<()> {
    ensure_limit!(
        count <= limit,
        "--max-named-outputs",
        "the job wrote over {limit} named outputs"
    );
    Ok(())
}

/// Enforces `--max-data` on the bytes that many threads add.
pub struct DataQuota {
    used: AtomicU64,
    limit: u64,
}

impl DataQuota {
    pub fn new(limit: u64) -> Self {
        Self { used: AtomicU64::new(0), limit }
    }

    pub fn charge(&self, bytes: usize) -> Result<()> {
        let used = self.used.fetch_add(bytes as u64, Relaxed) + bytes as u64;
        let limit = Size(self.limit);
        ensure_limit!(used <= limit.0, "--max-data", "the job produced more than {limit} of data");
        Ok(())
    }
}
