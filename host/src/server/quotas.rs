//! What one tenant may use.

use super::errors::QuotaExceeded;
use crate::config::JobConfig;
use crate::util::text::Size;
use crate::util::usage::bail_usage;
use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};
use std::{fmt, time::Duration};

const MIN_SPLIT_SIZE: Size = Size(1 << 20);

/// Stored as JSON. A missing field gets its default, so renaming one would reset that quota.
#[derive(Clone, Serialize, Deserialize)]
#[serde(default)]
pub struct Quotas {
    /// For the running jobs together, as are `threads` and `spill`.
    memory: Option<Size>,
    threads: Option<usize>,
    pub spill: Size,
    pub run_time: Duration,
    pub stored: Size,
    pub queued: u32,
    pub upload: Size,
    pub rate: u32,
    pub weight: u32,
}

impl Default for Quotas {
    fn default() -> Self {
        Self {
            memory: None,
            threads: None,
            spill: Size(100 << 30),
            run_time: Duration::from_hours(6),
            stored: Size(100 << 30),
            queued: 100,
            upload: Size(20 << 30),
            rate: 500,
            weight: 1,
        }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Quotas")]
pub struct QuotaChanges {
    /// For the running jobs together [default: half of the server's]
    #[arg(long, value_name = "SIZE")]
    memory: Option<Size>,
    /// For the running jobs together [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=4096))]
    threads: Option<u32>,
    /// On the server's disk, for the running jobs together [default: 100G]
    #[arg(long, value_name = "SIZE")]
    spill: Option<Size>,
    /// For each job [default: 6h]
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    run_time: Option<Duration>,
    /// For the root and the uploaded components together [default: 100G]
    #[arg(long, value_name = "SIZE")]
    stored: Option<Size>,
    /// How many jobs may wait [default: 100]
    #[arg(long, value_name = "N")]
    queued: Option<u32>,
    /// For each uploaded file [default: 20G]
    #[arg(long, value_name = "SIZE")]
    upload: Option<Size>,
    /// Requests in a second [default: 500]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    rate: Option<u32>,
    /// The tenant's share of a busy machine, from 1 to 10 [default: 1]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=10))]
    weight: Option<u32>,
}

impl Quotas {
    pub fn with_changes(self, changes: &QuotaChanges) -> Result<Self> {
        let minimum = Size::of(crate::config::MIN_MEMORY);
        if changes.memory.is_some_and(|memory| memory < minimum) {
            bail_usage!("no job can run in less than {minimum}; raise --memory");
        }
        Ok(Self {
            memory: changes.memory.or(self.memory),
            threads: changes.threads.map(|threads| threads as usize).or(self.threads),
            spill: changes.spill.unwrap_or(self.spill),
            run_time: changes.run_time.unwrap_or(self.run_time),
            stored: changes.stored.unwrap_or(self.stored),
            queued: changes.queued.unwrap_or(self.queued),
            upload: changes.upload.unwrap_or(self.upload),
            rate: changes.rate.unwrap_or(self.rate),
            weight: changes.weight.unwrap_or(self.weight),
        })
    }

    /// `server_budget` is the memory that all tenants share.
    pub fn memory(&self, server_budget: Size) -> Size {
        self.memory.unwrap_or(Size(server_budget.0 / 2)).min(server_budget)
    }

    pub fn threads(&self) -> usize {
        self.threads.unwrap_or_else(crate::util::platform::count_cores)
    }

    /// Fails if `config` exceeds a quota or raises a limit above its default.
    pub fn check_config(&self, config: &JobConfig, server_budget: Size) -> Result<()> {
        let limits = &config.limits;
        let memory = self.memory(server_budget);
        let threads = self.threads();
        let time = humantime::format_duration(self.run_time);
        let data = Size(self.stored.0.saturating_add(self.spill.0));
        let checks = [
            ("--memory", config.resources.memory > Some(memory), format!("memory, {memory}")),
            ("--threads", config.resources.threads > Some(threads), format!("threads, {threads}")),
            ("--max-time", limits.max_time > Some(self.run_time), format!("run time, {time}")),
            (
                "--max-spill",
                limits.max_spill > Some(self.spill),
                format!("spilled bytes, {}", self.spill),
            ),
            (
                "--max-data",
                limits.max_data > Some(data),
                format!("stored and spilled bytes, {data}"),
            ),
        ];
        if let Some((flag, _, quota)) = checks.into_iter().find(|&(_, is_above, _)| is_above) {
            bail!(QuotaExceeded::FlagAboveQuota { flag, quota });
        }
        if let Some((flag, _)) = limits.compare_with_defaults().find(|&(_, is_above)| is_above) {
            bail!(QuotaExceeded::FlagAboveDefault(flag));
        }
        // The list of splits is not counted in a job's memory budget.
        if config.resources.split_size.is_some_and(|size| size < MIN_SPLIT_SIZE) {
            bail_usage!("on a server --split-size is at least {MIN_SPLIT_SIZE}");
        }
        if config.resources.spill_directory.is_some() {
            bail_usage!("the server chooses where to spill; drop --spill-dir");
        }
        Ok(())
    }
}

impl fmt::Display for Quotas {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { spill, stored, queued, upload, rate, weight, .. } = self;
        let memory = self.memory.map_or("half".into(), |memory| memory.to_string());
        let threads = self.threads();
        let time = humantime::format_duration(self.run_time);
        write!(f, "memory {memory}, threads {threads}, spill {spill}, run time {time}, ")?;
        write!(f, "stored {stored}, queued {queued}, upload {upload}, rate {rate}, weight {weight}")
    }
}
