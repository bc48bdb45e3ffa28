//! `mapwasm check`: runs a sample under settings that must not affect the output, and compares.

use super::run::run_job;
use crate::config::{CheckConfig, JobConfig};
use crate::util::temp_directory::TempDirectory;
use crate::util::text::{Size, format_excerpt};
use crate::{runtime::JobBinary, task::ExecutionEnvironment};
use anyhow::{Context, Result, bail, ensure};
use std::path::Path;
use walkdir::WalkDir;

/// About how many splits a variation with small splits has.
const SMALL_SPLIT_COUNT: u64 = 50;

struct Variation {
    description: &'static str,
    advice: &'static str,
    uses_combiner: bool,
    has_small_splits: bool,
}

const COMBINER_ADVICE: &str = "a combiner must be associative and commutative, and agree with the \
    reducer. A mean, a median or a sum of floats is not: carry sums and counts, or leave it to the reducer";

const VARIATIONS: [Variation; 3] = [
    Variation {
        description: "in small splits, each on a new instance",
        advice: "the job keeps state from one record, key or split to the next. Keep it in the state of \
            `map_with` or `reduce_with`, and let no result depend on where a split ends",
        uses_combiner: false,
        has_small_splits: true,
    },
    Variation {
        description: "with its combiner",
        advice: COMBINER_ADVICE,
        uses_combiner: true,
        has_small_splits: false,
    },
    Variation {
        description: "with its combiner, in small splits",
        advice: COMBINER_ADVICE,
        uses_combiner: true,
        has_small_splits: true,
    },
];

/// Every path of `config` is an input. Returns the summary for the user.
pub fn check_job(
    binary: &JobBinary,
    config: &JobConfig,
    Size(sample_size): Size,
    environment: &ExecutionEnvironment,
) -> Result<String> {
    let directory = TempDirectory::create(&std::env::temp_dir())?;
    let run = |name: &str, uses_combiner: bool, split_size: Option<u64>| {
        let (mut config, output) = (config.clone(), directory.path().join(name));
        config.paths.push(format!("file://{}", output.display()).into());
        config.check = Some(CheckConfig { sample_size, isolates_instances: split_size.is_some() });
        config.output.compress = None;
        config.output.output_format = Default::default();
        let resources = &mut config.resources;
        let split_size = Size(split_size.unwrap_or(u64::MAX / 2));
        resources.no_combine = !uses_combiner;
        resources.threads = Some(1);
        resources.split_size = Some(split_size);
        resources.batch_size = resources.batch_size.min(split_size);
        let counters = run_job(binary, &config, environment)?.counters;
        anyhow::Ok((read_output(&output)?, counters))
    };
    let (expected, counters) = run("baseline", false, None)?;
    ensure!(counters.map_input > 0, "the sample has no records, so there is nothing to check");
    let input_size = counters.bytes_read.max(counters.map_input).min(sample_size);
    let small_split_size = (input_size / SMALL_SPLIT_COUNT).max(1);
    for (index, variation) in VARIATIONS.iter().enumerate() {
        let Variation { description, advice, uses_combiner, has_small_splits } = variation;
        let (actual, _) =
            run(&index.to_string(), *uses_combiner, has_small_splits.then_some(small_split_size))
                .with_context(|| format!("the job fails when it runs {description}"))?;
        if let Some([expected, actual]) = find_first_difference(&expected, &actual) {
            bail!(
                "the job gives another result when it runs {description}\n  \
                 expected: {expected}\n  actual:   {actual}\n{advice}"
            );
        }
    }
    Ok(format!(
        "{} runs gave the same {} of output",
        VARIATIONS.len() + 1,
        Size::of(expected.len())
    ))
}

/// Concatenates all files, because their number may depend on the splits.
fn read_output(output: &Path) -> Result<Vec<u8>> {
    let mut contents = Vec::new();
    for entry in WalkDir::new(output).sort_by_file_name() {
        let entry = entry?;
        if entry.file_type().is_file() {
            contents.extend(std::fs::read(entry.path())?);
        }
    }
    Ok(contents)
}

fn find_first_difference(expected: &[u8], actual: &[u8]) -> Option<[String; 2]> {
    let mut lines = [expected, actual].map(|text| text.split_inclusive(|&byte| byte == b'\n'));
    let pairs = std::iter::repeat_with(|| lines.each_mut().map(Iterator::next));
    let different = pairs
        .take_while(|pair| *pair != [None, None])
        .find(|[expected, actual]| expected != actual)?;
    Some(different.map(|line| {
        line.map_or("nothing more".into(), |line| format_excerpt(line.trim_ascii_end()))
    }))
}
