//! The HTTP API. Its handlers block on SQLite and on stores, inside `block_in_place`.

mod authentication;
mod body;
mod components;
mod error;
mod files;
mod jobs;
mod router;

pub use router::create_router;
