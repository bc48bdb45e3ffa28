//! Hadoop's built-in counters, and the job's own.

use crate::limits::MAX_COUNTER_NAME_LENGTH;
use crate::util::limit_error::ensure_limit;
use crate::util::text::{Printable, format_excerpt};
use anyhow::{Context, Result, ensure};
use std::{collections::BTreeMap, fmt};

/// The counters that a job defines, by name.
pub type JobCounters = BTreeMap<String, i64>;

macro_rules! counters {
    ($($(#[$attribute:meta])* $name:ident: $label:literal,)*) => {
        /// Hadoop's built-in counters, and the job's own.
        #[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize, utoipa::ToSchema)]
        #[non_exhaustive]
        pub struct Counters {
            $(#[doc = $label] $(#[$attribute])* pub $name: u64,)*
            /// The job's own, by name.
            pub job: BTreeMap<String, i64>,
        }

        impl Counters {
            pub(crate) fn merge(&mut self, other: Self) -> Result<()> {
                $(self.$name = self.$name.saturating_add(other.$name);)*
                other.job.into_iter().try_for_each(|(name, amount)| self.increment(name, amount))
            }

            fn list_built_in(&self) -> impl Iterator<Item = (&'static str, u64)> {
                [$(($label, self.$name),)*].into_iter()
            }
        }
    };
}

counters! {
    bytes_read: "Bytes read",
    map_tasks: "Map tasks",
    map_input: "Map input records",
    skipped: "Skipped records",
    // The server has stored counters without it.
    #[serde(default)]
    repeated_headers: "Repeated header rows",
    map_output: "Map output records",
    combine_input: "Combine input records",
    combine_output: "Combine output records",
    spilled: "Spilled records",
    extra_passes: "Extra shuffle passes",
    shuffled_bytes: "Reduce shuffle bytes",
    reduce_groups: "Reduce input groups",
    reduce_input: "Reduce input records",
    reduce_output: "Reduce output records",
    bytes_written: "Bytes written",
    dropped_prints: "Printed bytes dropped",
}

impl Counters {
    /// Adds `amount` to the job's counter `name`.
    pub(crate) fn increment(&mut self, name: String, amount: i64) -> Result<()> {
        ensure!(
            name.len() <= MAX_COUNTER_NAME_LENGTH,
            "the counter name \"{}\" is over {MAX_COUNTER_NAME_LENGTH} bytes",
            format_excerpt(name)
        );
        let total = self.job.get(&name).unwrap_or(&0).checked_add(amount).with_context(|| {
            let name = format_excerpt(&name);
            format!(
                "the counter \"{name}\" overflows a signed 64-bit integer; count in larger units"
            )
        })?;
        self.job.insert(name, total);
        Ok(())
    }

    pub(crate) fn check_count(&self, limit: usize) -> Result<()> {
        ensure_limit!(
            self.job.len() <= limit,
            "--max-counters",
            "the job has over {limit} counters"
        );
        Ok(())
    }
}

impl fmt::Display for Counters {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Counters")?;
        for (label, value) in self.list_built_in() {
            writeln!(f, "  {label}={value}")?;
        }
        if !self.job.is_empty() {
            writeln!(f, "The job's counters")?;
        }
        for (name, value) in &self.job {
            writeln!(f, "  {}={value}", Printable(name.replace('\n', "\\n").as_bytes()))?;
        }
        Ok(())
    }
}
