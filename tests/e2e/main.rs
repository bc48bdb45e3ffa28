//! Runs the real binary on real files. `scripts/test` builds it and the jobs first.

mod authoring;
mod bounds;
mod codecs;
mod commit;
mod csv;
mod errors;
mod examples;
mod faults;
mod formats;
mod fs_commands;
mod hadoop_configuration;
mod harness;
mod hdfs;
mod input_memory;
mod inputs;
mod jobs;
mod languages;
mod oracle;
mod repeatable;
mod reports;
mod s3;
mod sandbox;
mod server;
mod servers;
mod spark;
mod stores;
