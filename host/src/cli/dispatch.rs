//! Parses the command line, runs the command, and turns its result into an exit status.

use super::common::{INTERRUPTED, cancel_on_signal, load_job};
use super::reporting::Reporting;
use super::{admin, authoring, fs, submit};
use crate::config::{JobConfig, extract_flags};
use crate::util::{cancellation::CancellationToken, console::Console, usage::UsageError};
use crate::{concurrency::DeadlineExceeded, driver, server, spark};
use anyhow::{Error, Result};
use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser};
use std::io::{self, Write};
use std::{path::PathBuf, process::ExitCode};

/// Runs MapReduce jobs that are sandboxed WebAssembly components.
#[derive(Parser)]
#[command(name = "mapwasm", version)]
#[command(after_help = "Example:\n  mapwasm new counter --lang python && cd counter\n  \
                        mapwasm build\n  mapwasm run counter.wasm book.txt out")]
enum Command {
    /// Run a job
    #[command(override_usage = "mapwasm run [OPTIONS] <JOB.wasm> [INPUT]... <OUTPUT>")]
    #[command(
        after_help = "Example:\n  mapwasm run wordcount.wasm books/ 'more/*.gz' counts --reducers 4"
    )]
    Run {
        #[command(flatten)]
        config: Box<JobConfig>,
        #[command(flatten)]
        reporting: Reporting,
        #[command(flatten)]
        spark: spark::SparkFlags,
    },
    #[command(flatten)]
    Authoring(authoring::Command),
    /// Work with files that are local, on HDFS, on S3 or, with MAPWASM_SERVER set, on a server
    #[command(subcommand, after_help = "Example:\n  mapwasm fs cat out | head")]
    Fs(fs::Command),
    #[command(flatten)]
    Submit(submit::Command),
    #[command(flatten)]
    Admin(admin::Command),
    /// Print the script that completes commands in a shell
    #[command(after_help = "Example:\n  echo 'source <(mapwasm completions bash)' >> ~/.bashrc")]
    Completions { shell: clap_complete::Shell },
    #[command(name = server::WORKER_COMMAND, hide = true)]
    Worker,
    #[command(name = spark::TASK_COMMAND, hide = true)]
    SparkTask { files: PathBuf, threads: usize },
}

/// Runs the process's command line. The status is 1 if the work failed, and 2 for wrong usage.
pub fn main() -> ExitCode {
    let cancellation = CancellationToken::default();
    let matches =
        Command::command().get_matches_from(fs::rewrite_hadoop_arguments(std::env::args_os()));
    let Err(error) = execute(&matches, &cancellation) else { return ExitCode::SUCCESS };
    if is_closed_pipe(&error) {
        return ExitCode::SUCCESS;
    }
    if cancellation.check_cancelled().is_err() && !error.is::<DeadlineExceeded>() {
        Console::default().print_line("interrupted");
        return INTERRUPTED.into();
    }
    Console::default().print_line(format!("error: {error:#}"));
    ExitCode::from(if error.is::<UsageError>() { 2 } else { 1 })
}

fn execute(matches: &ArgMatches, cancellation: &CancellationToken) -> Result<()> {
    let get_flags =
        || matches.subcommand().map(|(_, matches)| extract_flags(matches)).unwrap_or_default();
    match Command::from_arg_matches(matches)? {
        Command::Run { config, reporting, spark } => {
            reporting.check_paths()?;
            let mut display = reporting.create_display();
            let (binary, mut environment) =
                load_job(&config, cancellation, display.create_console())?;
            environment.report_paths = reporting.paths();
            let run = || match spark.master {
                Some(_) => spark::run_job(&binary, &config, &environment, &spark),
                None => driver::run_job(&binary, &config, &environment),
            };
            let stats = environment
                .progress
                .report_during(move |progress| display.update(&progress), run)?;
            reporting.report_stats(&binary.name, &stats)
        }
        Command::Authoring(command) => command.execute(cancellation),
        Command::Fs(command) => {
            cancel_on_signal(cancellation).and_then(|()| command.execute(cancellation))
        }
        Command::Submit(command) => {
            cancel_on_signal(cancellation).and_then(|()| command.execute(get_flags, cancellation))
        }
        Command::Admin(command) => command.execute(cancellation),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Command::command(), "mapwasm", &mut script);
            Ok(io::stdout().write_all(&script)?)
        }
        Command::Worker => server::run_worker(),
        Command::SparkTask { files, threads } => {
            spark::run_task(&files, threads, cancellation);
            Ok(())
        }
    }
}

/// Only an error on standard output has no context, so only that ends the command quietly.
fn is_closed_pipe(error: &Error) -> bool {
    let first = error.chain().next().and_then(|error| error.downcast_ref::<io::Error>());
    first.is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

#[test]
fn every_command_shows_an_example() {
    fn check(command: &clap::Command) {
        let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        assert!(command.is_hide_set() || help.starts_with("Example:"), "{}", command.get_name());
        command.get_subcommands().for_each(check);
    }
    check(&Command::command());
    Command::command().debug_assert();
}
