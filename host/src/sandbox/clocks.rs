//! Deterministic clocks, with which a guest cannot time another tenant's work.

use std::{cell::Cell, time::Duration};
use wasmtime::{StoreContextMut, component::Linker};
use wasmtime_wasi::p2::{self, Pollable};
use wasmtime_wasi::{HostMonotonicClock, HostWallClock, WasiView};

/// Must have exactly the version that wasmtime-wasi defines, or its real timers stay reachable.
const MONOTONIC_CLOCK_INTERFACE: &str = "wasi:clocks/monotonic-clock@0.2.12";

/// Always returns the same time since the Unix epoch.
pub struct FixedClock(pub Duration);

impl HostWallClock for FixedClock {
    fn resolution(&self) -> Duration {
        Duration::from_secs(1)
    }

    fn now(&self) -> Duration {
        self.0
    }
}

/// Advances by one microsecond each time that it is read.
#[derive(Default)]
pub struct CountingClock(Cell<u64>);

impl HostMonotonicClock for CountingClock {
    fn resolution(&self) -> u64 {
        1000
    }

    fn now(&self) -> u64 {
        self.0.update(|nanoseconds| nanoseconds + self.resolution());
        self.0.get()
    }
}

/// Makes every timer expire immediately. A sleeping guest runs no code, so no epoch could interrupt it.
pub fn add_timers_to_linker<T: WasiView>(linker: &mut Linker<T>) -> wasmtime::Result<()> {
    let mut interface = linker.instance(MONOTONIC_CLOCK_INTERFACE)?;
    for name in ["subscribe-duration", "subscribe-instant"] {
        interface.func_wrap(name, |mut store: StoreContextMut<'_, T>, (_when,): (u64,)| {
            let table = store.data_mut().ctx().table;
            let timer = table.push(ExpiredTimer)?;
            Ok((p2::subscribe(table, timer)?,))
        })?;
    }
    Ok(())
}

struct ExpiredTimer;

#[wasmtime_wasi::async_trait]
impl Pollable for ExpiredTimer {
    async fn ready(&mut self) {}
}
