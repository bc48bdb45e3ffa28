//! Everything that differs between operating systems and processors.

mod portable;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

pub use portable::*;
#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;
