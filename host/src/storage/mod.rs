//! Local, HDFS and S3 files behind one interface, and a job's spill files.

mod braces;
mod client_variables;
mod completion_time;
mod confined;
mod data_files;
mod data_names;
mod disk_usage;
mod file_status;
mod glob;
mod hadoop;
mod hdfs;
mod local;
mod location;
mod names;
mod path_syntax;
mod reading;
mod remote;
mod s3;
mod spill;
mod staging;
mod store;
mod stores;
mod table_formats;
mod trash;

pub use client_variables::list_client_variables;
pub use completion_time::is_completion_time;
pub use confined::{WriteMeter, normalize_path};
pub use data_files::{list_data_files, list_matched_data_files};
pub use disk_usage::compute_disk_usage;
pub use file_status::{FileKind, FileStatus};
pub use glob::expand_glob;
pub use hadoop::configuration::find_hadoop_configuration_directory;
#[allow(unused_imports, reason = "the Spark launcher and the server are to ship its result")]
pub use hadoop::configuration::render_hadoop_configuration;
pub use hdfs::store::FileAttributes;
pub use local::CheckedFile;
pub use location::{Address, Location};
pub use names::{SUCCESS_FILE, is_url};
pub use path_syntax::to_slash_path;
pub use reading::{ResumingReader, for_each_block};
pub use remote::BlockingRuntime;
pub use spill::{Blob, SpillManager};
pub use staging::{PendingCommit, Staging, Upload};
pub use store::Store;
pub use stores::{DefaultScheme, Stores};
pub use trash::move_to_trash;
