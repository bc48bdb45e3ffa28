//! Converts between a [`JobConfig`] and flags, for the two public interfaces that take flags as
//! strings: `Job::flag` and the server's `Submission`.

use super::job_config::JobConfig;
use crate::util::usage::UsageError;
use clap::{ArgMatches, Args, Command, FromArgMatches, parser::ValueSource};
use std::ffi::OsString;

/// Parses the arguments of `mapwasm run`, except the flags for reports and Spark.
pub fn parse_arguments<T: Into<OsString> + Clone>(
    arguments: impl IntoIterator<Item = T>,
) -> Result<JobConfig, UsageError> {
    let command = Command::new("").no_binary_name(true).disable_help_flag(true);
    let matches = JobConfig::augment_args(command).try_get_matches_from(arguments);
    matches.and_then(|matches| JobConfig::from_arg_matches(&matches)).map_err(|error| {
        let message = error.to_string();
        let first_line = message.trim_start_matches("error: ").lines().next();
        UsageError(first_line.unwrap_or_default().to_owned())
    })
}

/// Returns the [`JobConfig`] flags that were on a command line, as [`parse_arguments`] takes them.
pub fn extract_flags(matches: &ArgMatches) -> Vec<String> {
    let (command, mut flags) = (JobConfig::augment_args(Command::new("")), Vec::new());
    for flag in command.get_arguments().filter(|argument| !argument.is_positional()) {
        let id = flag.get_id().as_str();
        let name = flag.get_long().map_or_else(|| "-D".to_owned(), |long| format!("--{long}"));
        match matches.value_source(id) {
            Some(ValueSource::CommandLine) if flag.get_action().takes_values() => {
                let values = matches.get_raw(id).into_iter().flatten();
                flags.extend(values.map(|value| format!("{name}={}", value.display())));
            }
            Some(ValueSource::CommandLine) => flags.push(name),
            _ => {}
        }
    }
    flags
}

impl Default for JobConfig {
    /// Every flag has its default, and the job and the output are `-`.
    fn default() -> Self {
        parse_arguments(["-", "-"]).expect("no flag is required")
    }
}
