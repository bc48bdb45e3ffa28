//! Converts between paths and the text of URIs.

use std::path::{MAIN_SEPARATOR, Path};

/// Returns the scheme, the authority and the path. As in Hadoop, `hdfs:/in` is `hdfs:///in`. A single
/// letter is a Windows drive, not a scheme.
pub fn split_uri(text: &str) -> Option<(&str, &str, &str)> {
    let (scheme, rest) = text.split_once(':')?;
    let is_scheme = scheme.len() > 1 && scheme.bytes().all(|byte| byte.is_ascii_alphanumeric());
    let (authority, path) = match rest.strip_prefix("//") {
        Some(rest) => rest.split_at(rest.find('/').unwrap_or(rest.len())),
        None => ("", rest),
    };
    (is_scheme && rest.starts_with('/')).then_some((scheme, authority, path))
}

pub fn to_slash_path(path: &Path) -> String {
    path.to_string_lossy().replace(MAIN_SEPARATOR, "/")
}
