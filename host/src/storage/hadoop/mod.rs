//! The Hadoop configuration, resolved as `org.apache.hadoop.conf.Configuration` resolves it.

pub(super) mod configuration;
mod resource;
mod variables;
