//! The destination of lines for the user: the job's prints, warnings and errors.

use super::text::Printable;
use std::{io::Write, sync::Arc};

#[derive(Clone)]
pub struct Console(Arc<dyn Fn(&str) + Send + Sync>);

impl Console {
    pub fn new(print: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self(Arc::new(print))
    }

    /// Escapes control characters, because `line` may come from a job or a file.
    pub fn print_line(&self, line: impl AsRef<[u8]>) {
        (self.0)(&Printable(line.as_ref()).to_string());
    }
}

impl Default for Console {
    /// Writes to standard error, and ignores write errors: they must not fail a job.
    fn default() -> Self {
        Self::new(|line| _ = std::io::stderr().write_all(format!("{line}\n").as_bytes()))
    }
}
