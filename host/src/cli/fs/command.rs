//! The subcommands of `mapwasm fs`.

use super::context::{Dialect, FsContext};
use super::copy::{CopyArguments, Direction};
use super::disk_usage::DiskUsageArguments;
use super::hadoop_syntax::HADOOP_COMMAND;
use super::list::ListArguments;
use super::modify::{CreateDirectoryArguments, MoveArguments, RemoveArguments};
use super::print::{self, MergeArguments};
use super::test::TestArguments;
use crate::util::{cancellation::CancellationToken, text::MIB};
use anyhow::Result;
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

#[derive(clap::Subcommand)]
pub enum Command {
    #[command(flatten)]
    Native(Operation),
    /// The commands of `hadoop fs`, spelled with a dash, as in `mapwasm fs -ls`
    #[command(subcommand, name = HADOOP_COMMAND, hide = true)]
    Hadoop(Operation),
}

#[derive(clap::Subcommand)]
pub enum Operation {
    /// List files and the contents of directories
    #[command(after_help = "Example:\n  mapwasm fs ls hdfs://namenode:8020/out")]
    Ls(ListArguments),
    /// Print files, or the data in directories, decompressed and with SequenceFiles as text
    #[command(after_help = "Example:\n  mapwasm fs cat s3://bucket/out | head\n\n\
                            Hadoop's spelling, `fs -cat`, prints the bytes as they are stored.")]
    Cat {
        #[arg(required = true)]
        paths: Vec<PathBuf>,
    },
    /// The same as cat, under Hadoop's name
    #[command(after_help = "Example:\n  mapwasm fs -text '/out/part-*'")]
    Text {
        #[arg(required = true)]
        paths: Vec<PathBuf>,
    },
    /// Copy files or directories from a store
    #[command(alias = "copyToLocal")]
    #[command(after_help = "Example:\n  mapwasm fs get 'hdfs:///out/part-*' results/")]
    Get(CopyArguments),
    /// Concatenate the files of directories into one local file
    #[command(after_help = "Example:\n  mapwasm fs getmerge hdfs:///out counts.tsv")]
    Getmerge(MergeArguments),
    /// Copy files or directories to a store; the source `-` is standard input
    #[command(alias = "copyFromLocal")]
    #[command(after_help = "Example:\n  mapwasm fs put book.txt hdfs:///in/book.txt")]
    Put(CopyArguments),
    /// Remove files, or move them to Hadoop's trash if fs.trash.interval enables it
    #[command(after_help = "Example:\n  mapwasm fs rm -r s3://bucket/out")]
    Rm(RemoveArguments),
    /// Create directories
    #[command(after_help = "Example:\n  mapwasm fs mkdir -p hdfs:///logs/2027")]
    Mkdir(CreateDirectoryArguments),
    /// Move or rename files within one file system
    #[command(after_help = "Example:\n  mapwasm fs mv hdfs:///out hdfs:///archive/")]
    Mv(MoveArguments),
    /// Print sizes, without and with replicas
    #[command(after_help = "Example:\n  mapwasm fs du -s -h hdfs:///out")]
    Du(DiskUsageArguments),
    /// Exit with status 0 if a condition holds for a path, and 1 if not
    #[command(after_help = "Example:\n  mapwasm fs test -e hdfs:///out/_SUCCESS")]
    Test(TestArguments),
}

impl Command {
    pub fn execute(self, cancellation: &CancellationToken) -> Result<()> {
        let (dialect, operation) = match self {
            Self::Native(operation) => (Dialect::Native, operation),
            Self::Hadoop(operation) => (Dialect::Hadoop, operation),
        };
        let context = &FsContext::new(dialect, cancellation)?;
        let output = &mut BufWriter::with_capacity(MIB, StandardOutput(io::stdout().lock()));
        match operation {
            Operation::Ls(arguments) => arguments.execute(context, output),
            Operation::Cat { paths } if dialect == Dialect::Hadoop => {
                print::print_stored(context, &paths, output)
            }
            Operation::Cat { paths } | Operation::Text { paths } => {
                print::print_decoded(context, &paths, output)
            }
            Operation::Get(arguments) => arguments.execute(context, Direction::Download),
            Operation::Getmerge(arguments) => arguments.execute(context),
            Operation::Put(arguments) => arguments.execute(context, Direction::Upload),
            Operation::Rm(arguments) => arguments.execute(context),
            Operation::Mkdir(arguments) => arguments.execute(context),
            Operation::Mv(arguments) => arguments.execute(context),
            Operation::Du(arguments) => arguments.execute(context, output),
            Operation::Test(arguments) => arguments.execute(context),
        }?;
        Ok(output.flush()?)
    }
}

/// Names standard output in its errors. They keep their kind, so that a closed pipe is recognized.
struct StandardOutput(io::StdoutLock<'static>);

impl Write for StandardOutput {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes).map_err(describe_write_error)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush().map_err(describe_write_error)
    }
}

fn describe_write_error(error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("cannot write to standard output: {error}"))
}
