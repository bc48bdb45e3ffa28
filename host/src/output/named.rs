//! Buffers named outputs in scratch files, which are open only while they are appended to.

use crate::limits::{self, MAX_OUTPUT_NAME_DEPTH, MAX_OUTPUT_NAME_LENGTH};
use crate::util::budget::Reservation;
use crate::util::limit_error::reserve_spill_space;
use crate::util::platform;
use crate::util::temp_directory::TempDirectory;
use crate::util::text::{KIB, Size, format_excerpt};
use anyhow::{Context, Result, bail, ensure};
use parking_lot::Mutex;
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::{collections::BTreeMap, fs::File};

/// Refuses a name that is outside the output, hidden, or the same as the parts'.
pub fn validate_output_name(name: &str) -> Result<()> {
    let mut components = name.split('/');
    let rule = if name.len() > MAX_OUTPUT_NAME_LENGTH {
        &format!("be longer than {}", Size::of(MAX_OUTPUT_NAME_LENGTH))
    } else if name.split('/').count() > MAX_OUTPUT_NAME_DEPTH {
        &format!("have more than {MAX_OUTPUT_NAME_DEPTH} path components")
    } else if name.eq_ignore_ascii_case("part") {
        "be `part`"
    } else if name.contains(|letter: char| letter.is_control() || matches!(letter, '\\' | ':')) {
        "hold a control character, `\\` or `:`"
    } else if components.any(|component| component.is_empty() || component.starts_with(['.', '_']))
    {
        "have a path component that is empty or starts with `.` or `_`"
    } else {
        return Ok(());
    };
    bail!("the job wrote to the output \"{}\", but a name cannot {rule}", format_excerpt(name))
}

/// Whether a file's name, before any suffix, is that of a part and not of a named output.
pub fn is_part_name(name: &str) -> bool {
    let number = name.strip_prefix("part-m-").or_else(|| name.strip_prefix("part-r-"));
    number.is_some_and(|number| number.bytes().all(|byte| byte.is_ascii_digit()))
}

pub struct NamedOutputs {
    pub parent: PathBuf,
    max_count: usize,
    spill_space: Mutex<Reservation>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Created by the first append.
    directory: Option<TempDirectory>,
    files: BTreeMap<String, ScratchFile>,
}

impl NamedOutputs {
    pub fn new(parent: PathBuf, max_count: usize, spill_space: Reservation) -> Self {
        Self { parent, max_count, spill_space: Mutex::new(spill_space), state: Mutex::default() }
    }

    /// Two threads must not append to one `name` at once.
    pub fn append(&self, name: String, bytes: &[u8]) -> Result<()> {
        let describe_failure =
            || format!("cannot write a named output in {}", self.parent.display());
        let mut state = self.state.lock();
        let State { directory, files } = &mut *state;
        let directory = match directory {
            Some(directory) => directory,
            None => directory
                .insert(TempDirectory::create(&self.parent).with_context(describe_failure)?),
        };
        let index = files.len();
        let scratch_file = files.entry(name).or_insert_with(|| ScratchFile {
            path: directory.path().join(index.to_string()),
            size: 0,
        });
        scratch_file.size += bytes.len() as u64;
        let path = scratch_file.path.clone();
        limits::check_named_output_count(files.len(), self.max_count)?;
        drop(state);
        reserve_spill_space(&mut self.spill_space.lock(), bytes.len())?;
        let file = File::options().create(true).append(true).open(&path);
        file.and_then(|mut file| {
            platform::check_free_space(&file).and_then(|()| file.write_all(bytes))
        })
        .with_context(describe_failure)
    }

    pub fn is_empty(&self) -> bool {
        self.state.lock().files.is_empty()
    }

    /// Removes and returns the buffered outputs, by name.
    pub fn take(&self) -> BTreeMap<String, ScratchFile> {
        std::mem::take(&mut self.state.lock().files)
    }
}

pub struct ScratchFile {
    path: PathBuf,
    /// The number of bytes appended.
    size: u64,
}

impl ScratchFile {
    /// Passes the contents to `consume_bytes`, and deletes the file.
    pub fn drain(self, mut consume_bytes: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let Self { path, size } = self;
        let describe_failure = || format!("cannot read the staged file {}", path.display());
        let file = File::open(&path).with_context(describe_failure)?;
        let mut reader = BufReader::with_capacity(256 * KIB, file);
        let mut bytes_read = 0;
        while let bytes @ [_, ..] = reader.fill_buf().with_context(describe_failure)? {
            consume_bytes(bytes)?;
            let length = bytes.len();
            reader.consume(length);
            bytes_read += length as u64;
        }
        ensure!(
            bytes_read == size,
            "the staged file {} has {bytes_read} bytes, expected {size}; run the command again",
            path.display()
        );
        drop(reader);
        std::fs::remove_file(&path).with_context(describe_failure)
    }
}
