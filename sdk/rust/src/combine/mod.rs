//! Combines pairs inside the guest, so that most are never copied to the host.

mod combiner;
mod key;
mod table;

pub(crate) use combiner::Combiner;
