//! Shows a run's progress and summary, and writes its reports.

use super::progress::ProgressDisplay;
use crate::metrics::Stats;
use crate::storage::{DefaultScheme, Location, Stores};
use crate::util::usage::bail_usage;
use crate::util::{cancellation::CancellationToken, console::Console};
use crate::web;
use anyhow::{Context, Result};
use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
#[command(next_help_heading = "Reports")]
pub struct Reporting {
    /// Show no progress and no summary
    #[arg(long, short)]
    quiet: bool,

    /// Write the run's figures as JSON: phases, counters, memory, parts and heaviest keys (- is standard output)
    #[arg(long, value_name = "FILE")]
    stats: Option<PathBuf>,

    /// Write the same as one HTML page, with a timeline and a chart of the skew (- is standard output)
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
}

impl Reporting {
    /// Checks the report paths before the job runs, which may take hours.
    pub fn check_paths(&self) -> Result<()> {
        for path in self.paths().iter().filter(|path| *path != "-") {
            if path.is_dir() || !path.with_file_name(".").is_dir() {
                bail_usage!(
                    "cannot write {}; name a file in a directory that exists",
                    path.display()
                );
            }
        }
        let (Some(stats), Some(report)) = (&self.stats, &self.report) else { return Ok(()) };
        let is_same = match [stats, report].map(|path| is_stream(path)) {
            [false, false] => locate_file(stats)?.contains(&locate_file(report)?),
            _ => stats == "-" && report == "-",
        };
        if is_same {
            bail_usage!(
                "--stats and --report both name {}; give each its own file",
                stats.display()
            );
        }
        Ok(())
    }

    /// The paths that [`report_stats`](Self::report_stats) will write. `-` is standard output.
    pub fn paths(&self) -> Vec<PathBuf> {
        self.stats.iter().chain(&self.report).cloned().collect()
    }

    pub fn create_display(&self) -> ProgressDisplay {
        if self.quiet { ProgressDisplay::Hidden } else { ProgressDisplay::new() }
    }

    pub fn report_stats(&self, job: &str, stats: &Stats) -> Result<()> {
        if !self.quiet {
            Console::default().print_line(stats.to_string().trim_end());
        }
        if let Some(path) = &self.stats {
            write_report(path, serde_json::to_string_pretty(stats)? + "\n")?;
        }
        self.report.iter().try_for_each(|path| write_report(path, web::render_report(job, stats)?))
    }
}

fn write_report(path: &Path, text: String) -> Result<()> {
    let result = if path == "-" {
        let mut stdout = io::stdout().lock();
        match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
            Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
            _ => Ok(()),
        }
    } else if is_stream(path) {
        fs::write(path, text).map_err(Into::into)
    } else {
        write_file(path, &text)
    };
    result.with_context(|| format!("the job succeeded, but {} cannot be written", path.display()))
}

/// Whether `path` is a pipe, a device or an open descriptor, which a rename must not replace.
fn is_stream(path: &Path) -> bool {
    let is_descriptor = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"]
        .iter()
        .any(|prefix| path.starts_with(prefix));
    path == "-" || is_descriptor || path.metadata().is_ok_and(|metadata| !metadata.is_file())
}

/// Never leaves a partly written file.
fn write_file(path: &Path, text: &str) -> Result<()> {
    use ErrorKind::{PermissionDenied, ReadOnlyFilesystem, ResourceBusy};
    let replace_atomically = || {
        let staging = locate_file(path)?.create_staging()?;
        let mut upload = staging.create("")?;
        upload.write(text.as_bytes())?;
        upload.close()?;
        staging.commit(true)
    };
    let Err(error) = replace_atomically() else { return Ok(()) };
    match error.downcast_ref().map(io::Error::kind) {
        // A file can be writable and not replaceable: in a read-only directory, or as a mount point.
        Some(PermissionDenied | ReadOnlyFilesystem | ResourceBusy) if path.is_file() => {
            Ok(fs::write(path, text).inspect_err(|_| _ = fs::write(path, ""))?)
        }
        _ => Err(error),
    }
}

fn locate_file(path: &Path) -> Result<Location> {
    Stores::new(&CancellationToken::default()).locate(path, DefaultScheme::Local)
}
