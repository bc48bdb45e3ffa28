//! `fs cat`, `fs text` and `fs getmerge`, which concatenate files.

use super::context::{Entry, FsContext, is_directory, list_entries};
use crate::codec::{self, sequence};
use crate::storage::{self, DefaultScheme, FileKind, for_each_block};
use crate::util::text::MIB;
use anyhow::{Context, Result, ensure};
use std::io::{BufReader, Write};
use std::path::PathBuf;

const MAX_RECORD_SIZE: usize = 512 * MIB;

/// Prints files byte for byte, as `hadoop fs -cat` does.
pub fn print_stored(
    context: &FsContext,
    patterns: &[PathBuf],
    output: &mut impl Write,
) -> Result<()> {
    for (location, status) in context.find_existing(patterns)? {
        ensure!(
            !is_directory(&status),
            "{location} is a directory; name its files, or use `fs cat`"
        );
        let reader = location.read(&status, 0..u64::MAX);
        for_each_block(reader, &location, &context.cancellation, |bytes| {
            Ok(output.write_all(bytes)?)
        })?;
    }
    Ok(())
}

/// Prints data files decompressed, and SequenceFiles as text.
pub fn print_decoded(
    context: &FsContext,
    patterns: &[PathBuf],
    output: &mut impl Write,
) -> Result<()> {
    for entry in context.find_existing(patterns)? {
        for file in storage::list_data_files(vec![entry])? {
            print_decoded_file(context, file, output)?;
        }
    }
    Ok(())
}

fn print_decoded_file(
    context: &FsContext,
    (location, status): Entry,
    output: &mut impl Write,
) -> Result<()> {
    let describe_error = || format!("cannot read {location}");
    let stored = Box::new(location.read(&status, 0..u64::MAX));
    let stream =
        codec::decompress_by_extension(location.path(), stored).with_context(describe_error)?;
    let (magic, stream) =
        codec::peek(stream, sequence::MAGIC.len() as u64).with_context(describe_error)?;
    if magic != sequence::MAGIC {
        return for_each_block(stream, &location, &context.cancellation, |bytes| {
            Ok(output.write_all(bytes)?)
        });
    }
    let mut pairs = sequence::Reader::new(BufReader::new(stream), MAX_RECORD_SIZE)
        .with_context(describe_error)?;
    let header = pairs.header;
    let mut line = Vec::new();
    while let Some(pair) = pairs.next().with_context(describe_error)? {
        context.cancellation.check_cancelled()?;
        line.clear();
        header
            .render_line(pair, sequence::BinaryFormat::Hex, &mut line)
            .with_context(describe_error)?;
        output.write_all(&line)?;
    }
    Ok(())
}

#[derive(clap::Args)]
pub struct MergeArguments {
    /// Add a newline after each file
    #[arg(long)]
    newline: bool,
    /// Add no newline after an empty file
    #[arg(long)]
    skip_empty_file: bool,
    #[arg(required = true)]
    sources: Vec<PathBuf>,
    /// The local file to create or replace
    destination: PathBuf,
}

impl MergeArguments {
    pub fn execute(&self, context: &FsContext) -> Result<()> {
        let mut files = Vec::new();
        for entry in context.find_existing(&self.sources)? {
            files.extend(list_entries(entry)?);
        }
        // Like Hadoop, it skips subdirectories and the checksum files of its local file system.
        files.retain(|(location, status)| {
            let name = location.path().file_name().unwrap_or_default().to_string_lossy();
            let is_checksum =
                location.is_local() && name.starts_with('.') && name.ends_with(".crc");
            !(is_directory(status) || is_checksum || self.skip_empty_file && status.len == 0)
        });
        let target = context.locate(&self.destination, DefaultScheme::Local)?;
        let describe_error = || format!("cannot write {target}");
        match target.stat()?.map(|status| status.kind) {
            Some(FileKind::Directory) => anyhow::bail!("{target} is a directory; name a file"),
            // A pipe such as /dev/stdout cannot be replaced by renaming.
            Some(FileKind::Pipe) => {
                let mut pipe: Box<dyn Write> = match target.path().to_str() {
                    Some("-") => Box::new(std::io::stdout()),
                    _ => {
                        Box::new(std::fs::File::create(target.path()).with_context(describe_error)?)
                    }
                };
                return self.concatenate(context, &files, |bytes| {
                    pipe.write_all(bytes).with_context(describe_error)
                });
            }
            _ => {}
        }
        let staging = target.create_staging()?;
        let mut upload = staging.create("").with_context(describe_error)?;
        self.concatenate(context, &files, |bytes| {
            upload.write(bytes).with_context(describe_error)
        })?;
        upload.close().and_then(|()| staging.commit(true)).with_context(describe_error)
    }

    fn concatenate(
        &self,
        context: &FsContext,
        files: &[Entry],
        mut write: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        for (location, status) in files {
            for_each_block(
                location.read(status, 0..u64::MAX),
                location,
                &context.cancellation,
                &mut write,
            )?;
            if self.newline {
                write(b"\n")?;
            }
        }
        Ok(())
    }
}
