//! Shows progress: as a bar on a terminal, and elsewhere as a periodic line.

use crate::metrics::{Progress, Unit};
use crate::util::console::Console;
use crate::util::text::{Size, format_excerpt};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use std::io::{IsTerminal, stderr};
use std::time::{Duration, Instant};

const BAR_LENGTH: u64 = 1000;
const LINE_INTERVAL: Duration = Duration::from_secs(5);

pub enum ProgressDisplay {
    Hidden,
    /// It is cleared on drop.
    Bar(ProgressBar),
    /// Holds the time of the last line, or of the start.
    Lines(Instant),
}

impl ProgressDisplay {
    pub fn new() -> Self {
        let style =
            ProgressStyle::with_template("{prefix:8} {wide_bar} {msg:56}").expect("it is valid");
        let bar =
            ProgressBar::new(BAR_LENGTH).with_style(style).with_finish(ProgressFinish::AndClear);
        if stderr().is_terminal() && !bar.is_hidden() {
            Self::Bar(bar)
        } else {
            Self::Lines(Instant::now())
        }
    }

    /// The console prints above the bar.
    pub fn create_console(&self) -> Console {
        let Self::Bar(bar) = self else { return Console::default() };
        let bar = bar.downgrade();
        Console::new(move |line| match bar.upgrade() {
            Some(bar) => bar.suspend(|| Console::default().print_line(line)),
            None => Console::default().print_line(line),
        })
    }

    pub fn update(&mut self, progress: &Progress) {
        let phase = format_excerpt(&progress.phase);
        match self {
            Self::Bar(bar) => {
                bar.set_prefix(phase);
                bar.set_position(
                    (compute_fraction(progress).unwrap_or(0.0) * BAR_LENGTH as f64) as u64,
                );
                bar.set_message(format_progress(progress));
            }
            Self::Lines(last) if last.elapsed() >= LINE_INTERVAL => {
                Console::default().print_line(format!("{phase}: {}", format_progress(progress)));
                *last = Instant::now();
            }
            _ => {}
        }
    }
}

fn compute_fraction(&Progress { done, total, .. }: &Progress) -> Option<f64> {
    total.map(|total| (done as f64 / total.max(1) as f64).min(1.0))
}

/// Such as `40% of 1 GiB, 410 MiB/s, 2s left`.
pub fn format_progress(progress: &Progress) -> String {
    let &Progress { done, total, unit, seconds, .. } = progress;
    let format_amount = |count: f64| match unit {
        Unit::Bytes => Size(count as u64).to_string(),
        Unit::Rows => format!("{count:.0} rows"),
        Unit::Tasks if count == 1.0 => "1 task".to_owned(),
        Unit::Tasks => format!("{} tasks", (count * 10.0).round() / 10.0),
    };
    let format_time =
        |seconds: f64| humantime::format_duration(Duration::from_secs(seconds.round() as u64));
    let rate = format_amount(done as f64 / seconds.max(0.001));
    match (compute_fraction(progress).zip(total), done) {
        (None, 0) => format!("for {}", format_time(seconds)),
        (None, _) => format!("{}, {rate}/s", format_amount(done as f64)),
        (Some((_, total)), 0) => {
            format!("0% of {}, for {}", format_amount(total as f64), format_time(seconds))
        }
        (Some((fraction, total)), _) => {
            let left = format_time(seconds * (1.0 - fraction) / fraction);
            format!(
                "{:.0}% of {}, {rate}/s, {left} left",
                fraction * 100.0,
                format_amount(total as f64)
            )
        }
    }
}
