//! Spark's part of the command line.

/// The hidden command that Spark's workers run for each task attempt.
pub const TASK_COMMAND: &str = "spark-task";

#[derive(clap::Args)]
#[command(next_help_heading = "Cluster")]
pub struct SparkFlags {
    /// Run on Spark, such as spark://HOST:7077 or yarn; --memory is then for each task [default: 1G]
    #[arg(long = "spark", value_name = "MASTER", conflicts_with = "threads")]
    pub master: Option<String>,

    /// Set one of Spark's properties
    #[arg(long = "spark-conf", value_name = "NAME=VALUE", requires = "master")]
    #[arg(value_parser = crate::config::parse_definition)]
    pub(super) properties: Vec<(String, String)>,
}
