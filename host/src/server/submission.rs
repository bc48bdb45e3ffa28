//! Converts a [`Submission`], whose flags are strings, to a [`JobConfig`].

use crate::config::{JobConfig, parse_arguments};
use crate::protocol::Submission;
use crate::util::usage::bail_usage;
use anyhow::Result;

pub struct ParsedSubmission {
    pub job_name: String,
    /// The SHA-256 of the component, in hex.
    pub component_digest: String,
    /// Its `job_path` is a placeholder, which the supervisor replaces.
    pub config: JobConfig,
}

pub fn parse_submission(submission: &Submission) -> Result<ParsedSubmission> {
    let Submission { component, name, flags, paths, .. } = submission;
    let is_flag = |flag: &str| flag.starts_with('-') && !matches!(flag, "-" | "--");
    if let Some(argument) = flags.iter().find(|flag| !is_flag(flag)) {
        bail_usage!("{argument} is not a flag; join a flag to its value, as in --reducers=4");
    }
    let [flags, paths] = [flags, paths].map(|arguments| arguments.iter().map(String::as_str));
    Ok(ParsedSubmission {
        job_name: name.clone(),
        component_digest: component.clone(),
        config: parse_arguments(flags.chain(["--", "job.wasm"]).chain(paths))?,
    })
}
