//! Amazon S3 and compatible servers. `commit.rs` describes how an output is committed.

mod client;
mod commit;
mod error;
mod input_check;
mod keys;
mod listing;
mod lock;
mod manifest;
mod multipart;
mod raw_client;
mod recovery;
mod rename;
mod staging;
mod store;
mod writer;

pub use store::S3;
