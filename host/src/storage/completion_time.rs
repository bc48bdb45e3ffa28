//! Marks the modification time of a `_SUCCESS` file that is newer than every file of its output.
//!
//! `cp -r` writes an output's files in any order, so a part that is newer than `_SUCCESS` proves
//! nothing by itself. The mark is a fixed sub-millisecond value. A copy that preserves times keeps
//! both the order and the mark, and any other copy loses both.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

const NANOS_PER_MILLI: u32 = 1_000_000;
/// NTFS can store it, and a store with microsecond or coarser times never reports it.
const MARK_NANOS: u32 = 271_800;

/// Returns the first marked time that is not before `time`.
pub fn mark_completion_time(time: SystemTime) -> SystemTime {
    let delay = (NANOS_PER_MILLI + MARK_NANOS - get_submillisecond_nanos(time)) % NANOS_PER_MILLI;
    time + Duration::from_nanos(delay.into())
}

pub fn is_completion_time(time: SystemTime) -> bool {
    get_submillisecond_nanos(time) == MARK_NANOS
}

fn get_submillisecond_nanos(time: SystemTime) -> u32 {
    time.duration_since(UNIX_EPOCH).unwrap_or_default().subsec_nanos() % NANOS_PER_MILLI
}
