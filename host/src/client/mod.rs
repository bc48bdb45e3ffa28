//! The client of a server's HTTP API.

mod files;
mod http;
mod jobs;
mod upload;

pub use files::ServerStore;
pub use http::{Client, SERVER_VARIABLE};
