//! Behaviour that is particular to S3, against SeaweedFS.

mod commit;
mod keys;
mod proxy;
mod recovery;
pub mod requests;
