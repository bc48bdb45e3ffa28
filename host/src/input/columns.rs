//! Matches the column names that a job requests to those of a file.

use anyhow::{Result, bail};

/// Returns the index in `file_columns` of each of `names`, or `None` if one is missing. An exact
/// match takes precedence over one in another letter case.
pub fn find_column_indexes(
    file_columns: &[impl AsRef<str>],
    names: &[String],
) -> Result<Option<Vec<usize>>> {
    let find_indexes = |predicate: &dyn Fn(&str) -> bool| -> Vec<_> {
        let indexes = 0..file_columns.len();
        indexes.filter(|&index| predicate(file_columns[index].as_ref().trim())).collect()
    };
    let find_matches = |name: &String| match find_indexes(&|column| column == name) {
        exact if !exact.is_empty() => exact,
        _ => find_indexes(&|column| column.to_lowercase() == name.to_lowercase()),
    };
    let matches: Vec<_> = names.iter().map(find_matches).collect();
    if matches.iter().any(Vec::is_empty) {
        return Ok(None);
    }
    if let Some(ambiguous) = matches.iter().position(|indexes| indexes.len() > 1) {
        bail!("it has two columns named {}; rename one", names[ambiguous]);
    }
    Ok(Some(matches.concat()))
}
