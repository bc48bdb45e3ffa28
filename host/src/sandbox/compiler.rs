//! Turns a component into native code: from the cache, or else in a child process.

use super::engine::{create_engine, to_anyhow};
use super::{cache::CacheEntry, compiler_process::compile_in_child};
use crate::limits::Limits;
use crate::util::{cancellation::CancellationToken, console::Console};
use anyhow::{Context, Result};
use std::{path::PathBuf, time::SystemTime};
use wasmtime::{Engine, component::Component};

/// What the sandbox takes from the process that hosts it.
#[derive(Clone)]
pub struct SandboxEnvironment {
    pub cancellation: CancellationToken,
    pub console: Console,
    /// The executable to compile in, instead of the current one. It must link this crate.
    pub compiler_path: Option<PathBuf>,
    /// Replaces the user's cache directory.
    pub cache_directory: Option<PathBuf>,
    /// The value of the guests' wall clock.
    pub start_time: SystemTime,
}

impl SandboxEnvironment {
    pub fn new(cancellation: CancellationToken) -> Self {
        Self {
            cancellation,
            console: Console::default(),
            compiler_path: None,
            cache_directory: None,
            start_time: SystemTime::now(),
        }
    }
}

pub fn compile_component(
    wasm: &[u8],
    limits: &Limits,
    environment: &SandboxEnvironment,
) -> Result<Component> {
    let SandboxEnvironment { cancellation, console, compiler_path, cache_directory, .. } =
        environment;
    let engine = create_engine(limits.max_stack.bytes())?;
    let cache_entry = CacheEntry::open(&engine, wasm, cache_directory.as_deref())
        .inspect_err(|error| {
            console.print_line(format!("note: compiling without a cache: {error:#}"))
        })
        .ok();
    if let Some(code) = cache_entry.as_ref().and_then(CacheEntry::load)
        && let Ok(component) = deserialize_component(&engine, &code)
    {
        return Ok(component);
    }
    let compiler_path = compiler_path.clone().map_or_else(std::env::current_exe, Ok);
    let compiler_path = compiler_path.context("cannot find the current executable")?;
    let code = compile_in_child(&compiler_path, wasm, limits, cancellation)?;
    if let Some(cache_entry) = cache_entry {
        cache_entry.store(&code);
    }
    deserialize_component(&engine, &code)
}

#[allow(unsafe_code)]
fn deserialize_component(engine: &Engine, code: &[u8]) -> Result<Component> {
    // SAFETY: `code` is the output of `Engine::precompile_component`: from the child process, or from
    // an earlier run, which stored it with a checksum in a directory that only this user can write.
    // A job's own bytes never reach this function.
    unsafe { Component::deserialize(engine, code) }.map_err(to_anyhow)
}
