//! Write mapwasm jobs in Rust. A job is a `cdylib` crate built for `wasm32-wasip2`:
//!
//! ```
//! use mapwasm_sdk::prelude::*;
//!
//! #[job]
//! fn wordcount() -> Job {
//!     lines().map(words).combine(|sum, count| *sum += count).reduce(total).write()
//! }
//!
//! fn words(line: Record, out: &mut Emitter<&[u8], u64>) -> Result {
//!     line.words().for_each(|word| out.emit(word, 1));
//!     Ok(())
//! }
//!
//! fn total(word: &[u8], counts: Values<u64>, out: &mut Emitter<&[u8], u64>) -> Result {
//!     out.emit(word, counts.sum());
//!     Ok(())
//! }
//! ```
//!
//! Start at [`lines`] for the shape of a job, [`Data`] for keys and values, and [`testing`] for
//! unit tests.

#![deny(missing_docs)]

#[doc(hidden)]
pub mod bindings;
mod buffer;
mod collector;
mod column;
mod combine;
mod counters;
mod data;
mod emitter;
#[doc(hidden)]
pub mod encoding;
mod error;
mod flow;
mod input;
mod record;
mod runner;
#[doc(hidden)]
pub mod runtime;
mod scan;
mod side_file;
mod sources;
mod task;
pub mod testing;
#[cfg(test)]
mod tests;
mod values;
#[cfg(test)]
mod vector_tests;

pub use anyhow::{Context, Error, anyhow, bail, ensure};
pub use data::{Binary, Data, Desc, Flat};
pub use emitter::Emitter;
pub use error::Result;
pub use flow::{Flow, Job, Mapped};
pub use input::{Files, Input, Pairs, Rows, Table};
pub use record::{Record, parse};
pub use side_file::side_file;
pub use sources::{columns, fixed_length, key_values, labelled_lines, lines, rows, whole_files};
pub use task::Task;
pub use values::Values;

/// Makes a struct usable as a key or a value. See [`Data`](trait@Data).
pub use mapwasm_sdk_macros::Data;
/// Marks the function that describes the job. It returns a [`Job`] or a `Result<Job>`.
///
/// Its arguments are the job's `-D` parameters: any type that implements [`std::str::FromStr`],
/// with a doc comment for help and an optional default. It runs once in every instance, so it is
/// also where to prepare read-only data, such as a lookup table from a [`side_file()`].
///
/// ```
/// # use mapwasm_sdk::prelude::*;
/// #[job]
/// fn long_lines(
///     /// Shorter lines are dropped.
///     #[default(80)]
///     length: usize,
/// ) -> Job {
///     let keep = move |line: Record, out: &mut Emitter<&[u8], ()>| {
///         if line.len() >= length {
///             out.emit(&line, ());
///         }
///         Ok(())
///     };
///     lines().map(keep).write()
/// }
/// ```
pub use mapwasm_sdk_macros::job;

/// The items that most jobs import.
pub mod prelude {
    pub use crate::{Binary, Data, Desc, Emitter, Job, Record, Task, Values};
    pub use crate::{Context, Result, bail, ensure};
    pub use crate::{columns, fixed_length, key_values, labelled_lines, lines, rows, whole_files};
    pub use crate::{job, parse, side_file};
}
