//! The input sources that start a job.

use crate::bindings::wit;
use crate::flow::Flow;
use crate::input::{Files, Rows, Table};

/// Starts a job on the lines of its input files. Lines end at LF, CRLF or CR.
///
/// Follow it with [`Flow::map`], then a way to reduce from [`Mapped`](crate::Mapped), then
/// [`Flow::write`] or the next stage's `map`.
pub fn lines() -> Flow<Files> {
    create_file_flow([""], wit::Format::Lines)
}

/// Starts a job on several inputs, which the user gives as `label=PATH`. They are read in this
/// order, so a key's values from one input come before those from the next.
pub fn labelled_lines<const N: usize>(labels: [&str; N]) -> Flow<Files> {
    create_file_flow(labels, wit::Format::Lines)
}

/// Starts a job on files of records that are all `length` bytes long.
pub fn fixed_length(length: u32) -> Flow<Files> {
    create_file_flow([""], wit::Format::FixedLength(length))
}

/// Starts a job in which each file is one record.
pub fn whole_files() -> Flow<Files> {
    create_file_flow([""], wit::Format::WholeFile)
}

/// Starts a job on keys and values: lines split at their first tab, or the pairs of SequenceFiles.
/// Its mapper takes `[key, value]: [Record; 2]`.
pub fn key_values() -> Flow<Table<2>> {
    create_table_flow(wit::Format::KeyValue)
}

/// Starts a job on some columns of CSV, TSV or Parquet files. Its mapper takes them in this order:
///
/// ```
/// # use mapwasm_sdk::prelude::*;
/// fn sale([city, amount]: [Record; 2], out: &mut Emitter<&str, u64>) -> Result {
///     out.emit(city.text()?, parse(&amount)?);
///     Ok(())
/// }
/// let job = columns(["city", "amount"]).map(sale).write();
/// ```
pub fn columns<const N: usize>(names: [&str; N]) -> Flow<Table<N>> {
    create_table_flow(wit::Format::Columns(names.map(str::to_owned).to_vec()))
}

/// Starts a job with no input: it maps the numbers `0..count`, `per_task` of them in each task.
pub fn rows(count: u64, per_task: u64) -> Flow<Rows> {
    Flow::new(wit::Source::Rows(wit::Rows { count, per_task }), Rows(()))
}

fn create_file_flow<const N: usize>(labels: [&str; N], format: wit::Format) -> Flow<Files> {
    let labels = labels.map(str::to_owned).to_vec();
    Flow::new(describe_source(&labels, &format), Files { labels })
}

fn create_table_flow<const N: usize>(format: wit::Format) -> Flow<Table<N>> {
    Flow::new(describe_source(&[String::new()], &format), Table(()))
}

fn describe_source(labels: &[String], format: &wit::Format) -> wit::Source {
    let input = |label: &String| wit::Input { label: label.clone(), format: format.clone() };
    wit::Source::Files(labels.iter().map(input).collect())
}
