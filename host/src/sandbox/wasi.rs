//! Everything that a guest can access through WASI.
//!
//! | Capability | What the guest gets |
//! |---|---|
//! | files, sockets, name lookup | none |
//! | arguments, environment, standard input | empty |
//! | standard output and error | the user's standard error, escaped and limited |
//! | wall clock | fixed at the job's start time |
//! | monotonic clock | counts its own readings |
//! | sleep | returns immediately |
//! | randomness | seeded by the split or partition |

use super::clocks::{CountingClock, FixedClock, add_timers_to_linker};
use super::{random::RandomSource, stdio::GuestStdout};
use std::time::SystemTime;
use wasmtime::component::Linker;
use wasmtime_wasi::p2::bindings::random::{insecure, insecure_seed, random};
use wasmtime_wasi::{WasiCtx, WasiView, random::WasiRandom};

pub trait RandomView: WasiView + 'static {
    fn random_source(&mut self) -> &mut RandomSource;
}

pub fn create_wasi_context(stdout: GuestStdout, start_time: SystemTime) -> WasiCtx {
    let since_epoch = start_time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    WasiCtx::builder()
        .allow_tcp(false)
        .allow_udp(false)
        .allow_ip_name_lookup(false)
        .stdout(stdout.clone())
        .stderr(stdout)
        .wall_clock(FixedClock(since_epoch))
        .monotonic_clock(CountingClock::default())
        .build()
}

pub fn add_wasi_to_linker<T: RandomView>(linker: &mut Linker<T>) -> wasmtime::Result<()> {
    wasmtime_wasi::p2::add_to_linker_sync(linker)?;
    linker.allow_shadowing(true);
    add_timers_to_linker(linker)?;
    random::add_to_linker::<T, WasiRandom>(linker, |state| state.random_source().draw_numbers())?;
    insecure::add_to_linker::<T, WasiRandom>(linker, |state| state.random_source().draw_numbers())?;
    insecure_seed::add_to_linker::<T, WasiRandom>(linker, |state| {
        state.random_source().read_hash_seed()
    })
}
