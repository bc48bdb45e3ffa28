//! Expands the `{a/b,c/d}` groups of a glob, which cannot be matched one path component at a time.

use anyhow::{Result, ensure};

const MAX_PATTERN_COUNT: usize = 10_000;

/// Returns the patterns that `pattern` stands for, none of which has a `/` between braces.
pub fn expand_groups_with_slashes(pattern: &str) -> Result<Vec<String>> {
    let mut pending = vec![pattern.to_owned()];
    let mut expanded = Vec::new();
    while let Some(next) = pending.pop() {
        let Some(delimiters) = find_group_with_slash(&next) else {
            expanded.push(next);
            continue;
        };
        let prefix = &next[..delimiters[0]];
        let suffix = &next[delimiters[delimiters.len() - 1] + 1..];
        for &[start, end] in delimiters.array_windows() {
            pending.push([prefix, &next[start + 1..end], suffix].concat());
        }
        ensure!(
            pending.len() + expanded.len() <= MAX_PATTERN_COUNT,
            "the glob {pattern} has over {MAX_PATTERN_COUNT} alternatives; use * or a directory"
        );
    }
    Ok(expanded)
}

/// Returns the positions of the braces and top-level commas of the first group that contains a `/`.
fn find_group_with_slash(pattern: &str) -> Option<Vec<usize>> {
    let mut delimiters = Vec::new();
    let mut depth = 0;
    let mut bytes = pattern.bytes().enumerate();
    while let Some((position, byte)) = bytes.next() {
        match (byte, depth) {
            (b'\\', _) => _ = bytes.next(),
            (b'{', 0) => (delimiters, depth) = (vec![position], 1),
            (b'{', _) => depth += 1,
            (b',', 1) => delimiters.push(position),
            (b'}', 1) if pattern[delimiters[0]..position].contains('/') => {
                delimiters.push(position);
                return Some(delimiters);
            }
            (b'}', 1..) => depth -= 1,
            _ => {}
        }
    }
    None
}
