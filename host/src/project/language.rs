//! The languages that a job can be written in.

use anyhow::{Result, bail};
use std::path::Path;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Language {
    Rust,
    #[value(alias = "py")]
    Python,
    /// JavaScript or TypeScript
    #[value(aliases = ["javascript", "ts", "typescript"])]
    Js,
    C,
}

const MARKER_FILES: [(&str, Language); 5] = [
    ("Cargo.toml", Language::Rust),
    ("job.py", Language::Python),
    ("job.js", Language::Js),
    ("job.ts", Language::Js),
    ("job.c", Language::C),
];

impl Language {
    pub(super) fn detect(directory: &Path) -> Result<Self> {
        let markers = MARKER_FILES.into_iter().filter(|(name, _)| directory.join(name).exists());
        let directory = directory.display();
        match Vec::from_iter(markers)[..] {
            [(_, language)] => Ok(language),
            [(first, _), (second, _), ..] => {
                bail!("{directory} has both {first} and {second}; keep one job in a directory")
            }
            [] => bail!(
                "{directory} has no Cargo.toml, job.py, job.js, job.ts or job.c; start a job with \
                 `mapwasm new`"
            ),
        }
    }

    pub(super) fn test_command(self) -> &'static str {
        match self {
            Self::Rust => "cargo test",
            Self::Python => "python3 -m unittest",
            Self::Js => "npm test",
            Self::C => "cc test.c -o .mapwasm/test && .mapwasm/test",
        }
    }
}
