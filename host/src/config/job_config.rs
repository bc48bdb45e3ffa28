//! [`JobConfig`]. One definition serves as the flags of `mapwasm run` and, serialized, as the
//! configuration of child processes. The comments on the fields are the help text.

use crate::codec::Codec;
use crate::input::FormatOptions;
use crate::limits::{Limits, MAX_PARTITIONS, parse_size_up_to};
use crate::output::OutputFormatName;
use crate::util::text::{self, Size};
use clap::builder::RangedU64ValueParser;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

#[derive(Clone, clap::Args, Serialize, Deserialize)]
pub struct JobConfig {
    /// The job, built for wasm32-wasip2
    #[arg(value_name = "JOB.wasm")]
    pub job_path: PathBuf,

    /// The inputs, then the output directory
    ///
    /// An input is a file, a directory or a glob; for a job with labelled inputs it is LABEL=PATH.
    /// A path is local, hdfs:// or s3://, and - is standard input or output.
    #[arg(value_name = "PATH", required = true)]
    pub paths: Vec<PathBuf>,

    /// Set one of the job's parameters
    #[arg(short = 'D', value_name = "NAME=VALUE", value_parser = parse_definition)]
    pub definitions: Vec<(String, String)>,

    /// Let the job read a file, by its file name or as NAME
    #[arg(long = "file", value_name = "PATH[#NAME]")]
    pub side_files: Vec<String>,

    #[command(flatten)]
    pub input: InputConfig,

    #[command(flatten)]
    pub output: OutputConfig,

    #[command(flatten)]
    pub resources: ResourceConfig,

    #[command(flatten)]
    pub limits: Limits,

    #[arg(skip)]
    pub check: Option<CheckConfig>,
}

#[derive(Clone, clap::Args, Serialize, Deserialize)]
#[command(next_help_heading = "Input")]
pub struct InputConfig {
    #[command(flatten)]
    pub format_options: FormatOptions,

    /// Drop and list up to this many records at which the mapper fails
    #[arg(long, value_name = "N")]
    pub skip_bad_records: Option<u64>,
}

#[derive(Clone, clap::Args, Serialize, Deserialize)]
#[command(next_help_heading = "Output")]
pub struct OutputConfig {
    /// How many parts to write [default: the job's choice, or 1]
    #[arg(long, value_name = "N")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=MAX_PARTITIONS.into()))]
    pub reducers: Option<u32>,

    /// Partition the keys so that the parts, concatenated, are sorted
    #[arg(long)]
    pub total_order: bool,

    /// What to write between the fields of a line [default: the job's choice, or a tab]
    #[arg(long, value_name = "TEXT", value_parser = text::unescape)]
    pub separator: Option<String>,

    /// The file format of the parts
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    pub output_format: OutputFormatName,

    /// Compress the output
    #[arg(long, value_name = "CODEC", ignore_case = true)]
    pub compress: Option<Codec>,

    /// Replace an earlier job's output, once this one has succeeded
    #[arg(long)]
    pub overwrite: bool,
}

#[derive(Clone, clap::Args, Serialize, Deserialize)]
#[command(next_help_heading = "Resources")]
pub struct ResourceConfig {
    /// The maximum number of worker threads [default: one for each core]
    #[arg(long, value_name = "N")]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=4096))]
    pub threads: Option<usize>,

    /// The budget for buffers and the job together; more data spills [default: half of what there is]
    #[arg(long, value_name = "SIZE")]
    pub memory: Option<Size>,

    /// Where to spill [default: beside a local output, else the temporary directory]
    #[arg(long = "spill-dir", value_name = "DIR")]
    pub spill_directory: Option<PathBuf>,

    /// Do not run the job's combiner
    #[arg(long)]
    pub no_combine: bool,

    /// How much input a map task gets [default: a 64th of it, from 4M to 128M]
    #[arg(long, value_name = "SIZE")]
    pub split_size: Option<Size>,

    /// How much input the job gets in one call
    #[arg(long, value_name = "SIZE", default_value = "256K")]
    #[arg(value_parser = parse_size_up_to::<512>)]
    pub batch_size: Size,
}

/// Set by `mapwasm check`.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct CheckConfig {
    /// About how many bytes of each input to read.
    pub sample_size: u64,
    /// Never reuse an instance of a stateless mapper or reducer.
    pub isolates_instances: bool,
}

impl JobConfig {
    pub fn input_paths(&self) -> &[PathBuf] {
        &self.paths[..self.paths.len() - 1]
    }

    pub fn output_path(&self) -> &Path {
        self.paths.last().expect("clap requires one path")
    }

    pub fn writes_standard_output(&self) -> bool {
        self.output_path() == "-"
    }

    pub fn isolates_instances(&self) -> bool {
        self.check.is_some_and(|check| check.isolates_instances)
    }

    /// The directory for temporary files that cannot be stored beside the output.
    pub fn temp_directory(&self) -> PathBuf {
        self.resources.spill_directory.clone().unwrap_or_else(std::env::temp_dir)
    }

    /// Returns `--split-size`, or the default for `input_size` bytes: small enough to keep many
    /// cores busy, and large enough to make few runs and parts.
    pub fn resolve_split_size(&self, input_size: u64) -> u64 {
        let default = (input_size / 64).clamp(4 << 20, 128 << 20);
        self.resources.split_size.map_or(default, |size| size.0)
    }
}

/// Parses `NAME=VALUE`.
pub fn parse_definition(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE")?;
    Ok((name.to_owned(), value.to_owned()))
}
