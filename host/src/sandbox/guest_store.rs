//! A Wasmtime store with every limit applied.

use super::compiler::SandboxEnvironment;
use super::engine::{start_epoch_ticker, to_anyhow};
use super::wasi::{RandomView, add_wasi_to_linker, create_wasi_context};
use super::{error::GuestError, limiter::MemoryLimiter, random::RandomSource, stdio::PrintCounter};
use crate::util::{budget::Budget, limit_error::LimitExceeded};
use crate::{concurrency::TaskCancellation, limits::Limits};
use anyhow::Result;
use std::sync::Arc;
use std::time::{Instant, SystemTime};
use wasmtime::component::{Linker, ResourceTable};
use wasmtime::{Engine, Store, UpdateDeadline};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

/// What all instances of one job share.
pub struct Sandbox {
    engine: Engine,
    limits: Limits,
    /// For the memories and tables of all instances together.
    memory: Budget,
    print_counter: Arc<PrintCounter>,
    start_time: SystemTime,
}

impl Sandbox {
    pub fn new(
        engine: &Engine,
        limits: &Limits,
        memory: Budget,
        environment: &SandboxEnvironment,
    ) -> Result<Self> {
        start_epoch_ticker(engine)?;
        Ok(Self {
            engine: engine.clone(),
            limits: limits.clone(),
            memory,
            print_counter: Arc::new(PrintCounter::new(environment.console.clone())),
            start_time: environment.start_time,
        })
    }

    /// Creates a linker that has the restricted WASI. A runtime adds its own imports.
    pub fn create_linker<T: Send>(&self) -> Result<Linker<GuestState<T>>> {
        let mut linker = Linker::new(&self.engine);
        add_wasi_to_linker(&mut linker).map_err(to_anyhow)?;
        Ok(linker)
    }

    /// `host` is the state of the runtime's own imports.
    pub fn create_store<T: Send>(
        &self,
        host: T,
        [random_seed, hash_seed]: [u64; 2],
        cancellation: &TaskCancellation,
    ) -> GuestStore<T> {
        let mut resources = ResourceTable::new();
        resources.set_max_capacity(self.limits.max_handles);
        let state = GuestState {
            host,
            random: RandomSource::new(random_seed, hash_seed),
            cancellation: cancellation.clone(),
            last_progress: Instant::now(),
            host_error: None,
            wasi: create_wasi_context(self.print_counter.create_stdout(), self.start_time),
            resources,
            memory_limiter: MemoryLimiter(self.memory.new_reservation()),
            limits: self.limits.clone(),
        };
        let mut store = Store::new(&self.engine, state);
        store.limiter(|state| &mut state.memory_limiter);
        // One more than `resources`, so that its typed error comes first.
        store.set_max_component_handles(self.limits.max_handles.saturating_add(1));
        store.set_hostcall_fuel(self.limits.max_batch_size().bytes());
        store.epoch_deadline_callback(|mut store| store.data_mut().check_deadline());
        store.set_epoch_deadline(1);
        GuestStore(store)
    }

    /// How many bytes the job printed beyond the limit.
    pub fn dropped_print_bytes(&self) -> u64 {
        self.print_counter.dropped_bytes()
    }
}

pub struct GuestState<T> {
    pub host: T,
    pub random: RandomSource,
    pub cancellation: TaskCancellation,
    last_progress: Instant,
    /// The error of the import that trapped the current call.
    host_error: Option<anyhow::Error>,
    wasi: WasiCtx,
    resources: ResourceTable,
    memory_limiter: MemoryLimiter,
    limits: Limits,
}

impl<T> GuestState<T> {
    /// Turns an import's error into a trap. [`GuestStore::call`] returns the original error.
    pub fn trap_on_error<R>(&mut self, result: Result<R>) -> wasmtime::Result<R> {
        result.map_err(|error| {
            self.host_error = Some(error);
            wasmtime::Error::msg("stopped by the host")
        })
    }

    /// Restarts the `--timeout` timer.
    pub fn record_progress(&mut self) {
        self.last_progress = Instant::now();
    }

    fn check_deadline(&mut self) -> wasmtime::Result<UpdateDeadline> {
        if self.last_progress.elapsed() > self.limits.timeout {
            let timeout = humantime::format_duration(self.limits.timeout);
            let cause = format!("the job ran for {timeout} without reading or emitting");
            let limit = LimitExceeded { cause, flag: "--timeout" };
            return Err(GuestError::exhausted(limit, "if it is only slow").into());
        }
        self.trap_on_error(self.cancellation.check_cancelled())?;
        Ok(UpdateDeadline::Continue(1))
    }
}

impl<T: Send> WasiView for GuestState<T> {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.resources }
    }
}

impl<T: Send + 'static> RandomView for GuestState<T> {
    fn random_source(&mut self) -> &mut RandomSource {
        &mut self.random
    }
}

pub struct GuestStore<T: 'static>(Store<GuestState<T>>);

impl<T> GuestStore<T> {
    pub fn state(&self) -> &GuestState<T> {
        self.0.data()
    }

    pub fn state_mut(&mut self) -> &mut GuestState<T> {
        self.0.data_mut()
    }

    /// Runs guest code. The error is that of an import, or else a [`GuestError`].
    pub fn call<R>(
        &mut self,
        call: impl FnOnce(&mut Store<GuestState<T>>) -> wasmtime::Result<R>,
    ) -> Result<R> {
        self.state_mut().record_progress();
        call(&mut self.0).map_err(|error| {
            let state = self.state_mut();
            let host_error = state.host_error.take();
            host_error.unwrap_or_else(|| GuestError::from_wasmtime(error, &state.limits).into())
        })
    }
}
