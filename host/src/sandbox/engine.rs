//! Configures the Wasmtime engine.

use super::backtrace::MAX_CAPTURED_FRAMES;
use crate::limits::Limits;
use crate::util::{cancellation::POLL_INTERVAL, text::MIB};
use anyhow::{Result, anyhow};
use std::{num::NonZero, thread};
use wasmtime::{Config, Engine, WasmBacktraceDetails};

/// A thread that calls a guest needs this much stack, or deep recursion aborts the process.
pub fn get_thread_stack_size(limits: &Limits) -> usize {
    limits.max_stack.bytes() + 3 * MIB
}

pub fn create_engine(guest_stack_size: usize) -> Result<Engine> {
    let mut config = Config::new();
    config
        .epoch_interruption(true)
        .max_wasm_stack(guest_stack_size)
        .async_stack_size(2 * guest_stack_size)
        .wasm_backtrace_max_frames(NonZero::new(MAX_CAPTURED_FRAMES))
        .relaxed_simd_deterministic(true)
        .wasm_backtrace_details(WasmBacktraceDetails::Enable);
    Engine::new(&config).map_err(to_anyhow)
}

/// Interrupts running guests periodically, until `engine` is dropped.
pub fn start_epoch_ticker(engine: &Engine) -> std::io::Result<()> {
    let engine = engine.weak();
    let tick = move || {
        while engine.upgrade().map(|engine| engine.increment_epoch()).is_some() {
            thread::sleep(POLL_INTERVAL);
        }
    };
    thread::Builder::new().name("epoch".into()).spawn(tick).map(drop)
}

pub fn to_anyhow(error: wasmtime::Error) -> anyhow::Error {
    anyhow!("{error:#}")
}
