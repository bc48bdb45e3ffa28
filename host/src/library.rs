//! Running a job from a Rust program.

use crate::util::cancellation::CancellationToken;
use crate::{config::parse_arguments, driver::run_job, metrics::Stats};
use crate::{runtime::JobBinary, sandbox::SandboxEnvironment, task::ExecutionEnvironment};
use anyhow::Result;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// A `.wasm` job, and how to run it.
#[derive(Clone, Debug)]
#[must_use]
pub struct Job {
    wasm: PathBuf,
    flags: Vec<OsString>,
    compiler: Option<PathBuf>,
}

impl Job {
    /// The path may be local, `hdfs://` or `s3://`, as may every other.
    pub fn new(wasm: impl Into<PathBuf>) -> Self {
        Self { wasm: wasm.into(), flags: Vec::new(), compiler: None }
    }

    /// Sets one of the job's parameters, as `-D name=value` does.
    pub fn parameter(self, name: &str, value: impl std::fmt::Display) -> Self {
        self.flag(format!("-D{name}={value}"))
    }

    /// Adds a flag of `mapwasm run`, such as `--overwrite` or `--memory=512M`. Those for reports and
    /// for Spark belong to the command alone.
    ///
    /// ```
    /// let job = mapwasm::Job::new("wordcount.wasm").flag("--reducers=0");
    /// assert!(job.run(["in"], "out").unwrap_err().to_string().contains("--reducers"));
    /// ```
    pub fn flag(mut self, flag: impl Into<OsString>) -> Self {
        self.flags.push(flag.into());
        self
    }

    /// Compiles the job in this `mapwasm` binary. It is needed only if this crate is in a shared
    /// library: by default the compiler is a child process of the current executable, which never
    /// reaches `main`. Either way the limits on compile time and memory apply.
    ///
    /// ```
    /// # let directory = tempfile::tempdir()?;
    /// # let mut wasm = std::fs::read("../target/jobs/sort.wasm")?;
    /// # // A custom section with a unique name keeps it out of the cache.
    /// # let name = directory.path().file_name().unwrap().as_encoded_bytes();
    /// # wasm.extend([0, name.len() as u8 + 1, name.len() as u8].iter().chain(name));
    /// # std::env::set_current_dir(&directory)?;
    /// # std::fs::write("sort.wasm", wasm)?;
    /// let job = mapwasm::Job::new("sort.wasm").flag("--max-compile-time=1ns");
    /// let error = job.run(["in"], "out").unwrap_err();
    /// assert!(format!("{error:#}").contains("raise --max-compile-time"));
    /// # anyhow::Ok(())
    /// ```
    pub fn compile_with(self, mapwasm: impl Into<PathBuf>) -> Self {
        Self { compiler: Some(mapwasm.into()), ..self }
    }

    /// Runs the job on every core. `output` appears whole, or if this fails not at all.
    pub fn run(
        &self,
        inputs: impl IntoIterator<Item = impl AsRef<Path>>,
        output: impl AsRef<Path>,
    ) -> Result<Stats> {
        let mut arguments = self.flags.clone();
        arguments.extend(["--".into(), self.wasm.clone().into()]);
        arguments.extend(inputs.into_iter().map(|input| input.as_ref().into()));
        arguments.push(output.as_ref().into());
        let config = parse_arguments(arguments)?;
        let environment = ExecutionEnvironment::new(SandboxEnvironment {
            compiler_path: self.compiler.clone(),
            ..SandboxEnvironment::new(CancellationToken::default())
        });
        let binary = JobBinary::read(&self.wasm, config.limits.max_job_size, &environment.stores)?;
        run_job(&binary, &config, &environment)
    }
}
