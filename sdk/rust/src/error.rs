//! Reports a failure to the host, with the index of the item that caused it.

use crate::bindings::host;
use std::fmt::Display;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// What a job's functions return. An error fails the run, which shows it beside the record or key.
pub type Result<T = ()> = anyhow::Result<T>;

const NO_ITEM: usize = usize::MAX;

/// The batch index of the current record, row or group. A static, so the panic hook can read it.
static CURRENT_ITEM: AtomicUsize = AtomicUsize::new(NO_ITEM);

#[inline(always)]
pub(crate) fn set_current_item(index: Option<usize>) {
    CURRENT_ITEM.store(index.unwrap_or(NO_ITEM), Relaxed);
}

/// Runs `action`, whose failure is not attributed to the current item.
pub(crate) fn run_without_current_item(action: impl FnOnce()) {
    let index = CURRENT_ITEM.swap(NO_ITEM, Relaxed);
    action();
    CURRENT_ITEM.store(index, Relaxed);
}

pub(crate) fn fail_task(message: impl Display) -> ! {
    let index = Some(CURRENT_ITEM.load(Relaxed)).filter(|&index| index != NO_ITEM);
    host::fail(&format!("{message:#}"), index.map(|index| index as u32));
    unreachable!("the host does not return from `fail`")
}
