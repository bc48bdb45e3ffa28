//! The local file system.

mod checked_file;
mod file_system;
#[cfg(unix)]
mod permissions;
mod rooted;
mod staging;
mod store;
mod upload;

pub use checked_file::CheckedFile;
pub use rooted::Rooted;
pub use store::Local;
