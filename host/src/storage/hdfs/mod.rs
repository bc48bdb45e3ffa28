//! HDFS and ViewFS, through a client that needs no JVM.
//!
//! The `hdfs-native` crate does most of the work. It hides block identities and cannot read a block
//! that is being written, so `rpc` and `datanode` make those few requests directly.

mod datanode;
mod file_reader;
mod messages;
mod mount_table;
mod name_service;
mod namespace;
mod rpc;
mod staging;
pub(super) mod store;
