//! Decides which job runs next, and with how many resources.
//!
//! Memory is never overcommitted. Cores are: each tenant may use all of them, and the kernel shares
//! them by weight, so a short job never waits for a long one to end.

mod grant;
mod message;
mod policy;
mod queue;

pub use grant::Grant;
pub use message::Message;
pub use queue::{Scheduler, StartedJob};
