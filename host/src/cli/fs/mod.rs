//! `mapwasm fs`.

mod command;
mod context;
mod copy;
mod disk_usage;
mod hadoop_syntax;
mod list;
mod modify;
mod print;
mod test;

pub use command::Command;
pub use hadoop_syntax::rewrite_hadoop_arguments;
