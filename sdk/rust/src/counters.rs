//! The counter increments that have not been sent to the host yet.

use std::collections::BTreeMap;
use std::fmt;

/// The sums are wider than a counter, so an overflow is detected and belongs to no single record.
#[derive(Default)]
pub(crate) struct PendingCounters(BTreeMap<String, i128>);

impl PendingCounters {
    pub fn add(&mut self, name: &str, amount: i64) {
        match self.0.get_mut(name) {
            Some(total) => *total += i128::from(amount),
            None => _ = self.0.insert(name.to_owned(), amount.into()),
        }
    }

    /// Removes each counter, and passes its name and total to `send`.
    pub fn drain(&mut self, mut send: impl FnMut(String, i64)) -> Result<(), CounterOverflow> {
        for (name, total) in std::mem::take(&mut self.0) {
            let Ok(total) = i64::try_from(total) else { return Err(CounterOverflow { name }) };
            send(name, total);
        }
        Ok(())
    }
}

/// Not an `anyhow::Error`, which would link its backtrace code into every job.
#[derive(Debug)]
pub(crate) struct CounterOverflow {
    name: String,
}

impl fmt::Display for CounterOverflow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = &self.name;
        write!(f, "the counter \"{name}\" overflows a signed 64-bit integer; count in larger units")
    }
}

impl std::error::Error for CounterOverflow {}
