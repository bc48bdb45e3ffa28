//! The commands for authoring a job.

use super::common::{load_job, print};
use crate::config::JobConfig;
use crate::driver::{check_job, inspect_job};
use crate::project::{self, Language};
use crate::util::cancellation::CancellationToken;
use crate::util::console::Console;
use crate::util::text::Size;
use anyhow::Result;
use std::path::PathBuf;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Start a job: a word count, with a test and a sample input
    #[command(after_help = "Example:\n  mapwasm new counter --lang python")]
    New {
        /// The directory to make
        name: PathBuf,
        #[arg(long, value_name = "LANGUAGE", default_value = "rust", ignore_case = true)]
        lang: Language,
    },
    /// Build the job in a directory, and leave it there as NAME.wasm
    #[command(after_help = "Example:\n  cd counter && mapwasm build")]
    Build {
        #[arg(default_value = ".")]
        dir: PathBuf,
        /// Keep debug information, so that the frames of a Rust or C job show files and lines
        #[arg(long)]
        debug: bool,
    },
    /// Show a job's parameters, stages, types and imports
    #[command(after_help = "Example:\n  mapwasm inspect grep.wasm -D pattern=x")]
    Inspect {
        #[arg(value_name = "JOB.wasm")]
        job: PathBuf,
        /// Set a parameter, on which the stages may depend
        #[arg(short = 'D', value_name = "NAME=VALUE", value_parser = crate::config::parse_definition)]
        definitions: Vec<(String, String)>,
        /// Give a side file that the job reads to lay out its stages
        #[arg(long = "file", value_name = "PATH[#NAME]")]
        side_files: Vec<String>,
    },
    /// Run a job on a sample in several ways, to find a combiner or a state that changes its result
    #[command(override_usage = "mapwasm check [OPTIONS] <JOB.wasm> [INPUT]...")]
    #[command(after_help = "Example:\n  mapwasm check wordcount.wasm books/")]
    #[command(mut_arg("paths", |paths| paths.help("The inputs, as for `run`").long_help(None).required(false)))]
    Check {
        /// About how much of each input to read
        #[arg(long, value_name = "SIZE", default_value = "4M")]
        sample: Size,
        #[command(flatten)]
        config: Box<JobConfig>,
    },
}

impl Command {
    pub fn execute(self, cancellation: &CancellationToken) -> Result<()> {
        match self {
            Self::New { name, lang } => {
                let commands = project::create(&name, lang)?;
                print(format!(
                    "Made {}. To build, run and test it:\n  {}",
                    name.display(),
                    commands.join("\n  ")
                ))
            }
            Self::Build { dir, debug } => {
                print(format!("Built {}", project::build(&dir, debug)?.display()))
            }
            Self::Inspect { job, definitions, side_files } => {
                let config =
                    JobConfig { job_path: job, definitions, side_files, ..JobConfig::default() };
                let (binary, environment) = load_job(&config, cancellation, Console::default())?;
                inspect_job(&binary, &config, &environment)?.iter().try_for_each(print)
            }
            Self::Check { sample, config } => {
                let (binary, environment) = load_job(&config, cancellation, Console::default())?;
                print(check_job(&binary, &config, sample, &environment)?)
            }
        }
    }
}
