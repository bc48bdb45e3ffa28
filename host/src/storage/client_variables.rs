//! The environment variables that configure the remote stores.

/// Lists the environment variables that the HDFS and S3 clients read.
pub fn list_client_variables() -> impl Iterator<Item = (String, String)> {
    const PREFIXES: [&str; 6] = ["AWS_", "HADOOP_", "KRB5", "MAPWASM_S3_", "SSL_CERT_", "USER"];
    let variables = std::env::vars_os()
        .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    variables.filter(|(name, _)| PREFIXES.iter().any(|prefix| name.starts_with(prefix)))
}
