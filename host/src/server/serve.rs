//! Starts and stops the server.

use super::{api, context::ServerContext, dispatcher::run_dispatch_loop, expiry::run_expiry_loop};
use super::{listener::ListenerFlags, metrics::Metrics, recovery::recover_running_jobs};
use super::{scheduler::Scheduler, state::State, tenant::Accounts, worker::is_landlock_available};
use crate::config::MIN_MEMORY;
use crate::util::{cancellation::CancellationToken, platform, text::Size, usage::bail_usage};
use anyhow::Result;
use std::{path::Path, sync::Arc, time::Duration};

#[derive(clap::Args)]
pub struct ServerFlags {
    #[command(flatten)]
    listener: ListenerFlags,

    /// The budget that running jobs share [default: three quarters of the machine's memory]
    #[arg(long, value_name = "SIZE")]
    memory: Option<Size>,

    /// How long to keep a finished job with its log, and a component that no job uses
    #[arg(long = "keep", value_name = "TIME", default_value = "7d")]
    #[arg(value_parser = humantime::parse_duration)]
    retention: Duration,
}

/// Serves until `cancellation` is cancelled. Running jobs then return to the queue.
pub fn serve(
    state_directory: &Path,
    flags: &ServerFlags,
    cancellation: &CancellationToken,
) -> Result<()> {
    let memory_budget = resolve_memory_budget(flags.memory)?;
    let listener = flags.listener.bind()?;
    let state = State::create(state_directory)?;
    let _lock = state.lock_for_server()?;
    platform::raise_open_file_limit();
    tracing_subscriber::fmt()
        .json()
        .flatten_event(true)
        .with_target(false)
        .with_writer(std::io::stderr)
        .init();
    let has_landlock = detect_landlock();

    let state = Arc::new(state);
    let accounts = Accounts::new(state.clone());
    recover_running_jobs(&state, &accounts)?;
    let server = Arc::new(ServerContext {
        scheduler: Scheduler::load(state.clone(), memory_budget)?,
        metrics: Metrics::new(state.load_metrics_token()?),
        worker_program: std::env::current_exe()?,
        has_landlock,
        accounts,
        state,
    });
    std::thread::scope(|scope| {
        scope.spawn(|| {
            run_expiry_loop(&server.state, &server.accounts, flags.retention, cancellation)
        });
        scope.spawn(|| run_dispatch_loop(&server, cancellation));
        let result = listener.serve(api::create_router(server.clone()), cancellation);
        cancellation.cancel();
        result
    })?;
    tracing::info!("stopped");
    Ok(())
}

fn resolve_memory_budget(requested: Option<Size>) -> Result<Size> {
    let minimum = Size::of(2 * MIN_MEMORY);
    let installed = Size(platform::get_total_memory()?);
    let budget = requested.unwrap_or(Size(installed.0 / 4 * 3));
    if !(minimum..=installed).contains(&budget) {
        bail_usage!("--memory must be from {minimum} to this machine's {installed}");
    }
    Ok(budget)
}

/// Returns and logs whether workers can be confined.
fn detect_landlock() -> bool {
    let landlock = is_landlock_available();
    if landlock {
        tracing::info!(landlock, "Landlock confines each job's process to its tenant's files");
    } else {
        tracing::warn!(landlock, "this system has no Landlock, so only the sandbox confines jobs");
    }
    landlock
}
