//! A MapReduce runtime whose jobs are sandboxed WebAssembly components.
//!
//! ```
//! # let dir = tempfile::tempdir()?;
//! # std::fs::copy("../target/jobs/grep.wasm", dir.path().join("grep.wasm"))?;
//! # std::env::set_current_dir(&dir)?;
//! std::fs::write("book.txt", "to be or not to be")?;
//!
//! let job = mapwasm::Job::new("grep.wasm").parameter("pattern", "[a-z]o").flag("--memory=64M");
//! let stats = job.run(["book.txt"], "counts")?;
//!
//! assert_eq!(std::fs::read_to_string("counts/part-r-00000")?, "2\tto\n1\tno\n");
//! assert_eq!(stats.counters.bytes_read, 18);
//! # anyhow::Ok(())
//! ```

#![deny(missing_docs)]

// One layer per paragraph. A module imports only from later paragraphs, which `scripts/lint` checks.
// `docs/architecture.md` describes each module.

#[doc(hidden)]
pub mod cli;
mod library;

mod client;
mod project;
mod server;
mod spark;

mod protocol;
mod web;

mod cluster;
mod driver;

mod executor;
mod planner;

mod task;

mod config;

mod input;
mod output;
mod runtime;
mod shuffle;

mod sandbox;

mod metrics;
mod plan;

mod codec;
mod concurrency;
mod limits;
mod storage;

mod record;
mod util;

pub use library::Job;
pub use metrics::{Counters, Stats};
