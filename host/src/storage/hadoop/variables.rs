//! Expands `${name}`, `${env.NAME}`, `${env.NAME-default}` and `${env.NAME:-default}`.

use std::collections::BTreeMap;
use std::{env, ops::Range};

/// Hadoop's limit, which also ends a cycle.
const MAX_SUBSTITUTIONS: usize = 20;

/// As in Hadoop, expansion stops at the first unbound variable, which stays in the result.
pub fn expand_variables(value: &str, properties: &BTreeMap<String, String>) -> String {
    let mut value = value.to_owned();
    for _ in 0..MAX_SUBSTITUTIONS {
        let Some(name) = find_innermost_variable(&value) else { break };
        let Some(replacement) = get_variable(&value[name.clone()], properties) else { break };
        value.replace_range(name.start - "${".len()..name.end + "}".len(), &replacement);
    }
    value
}

/// Returns the range of the first variable name that has no other variable in it.
fn find_innermost_variable(value: &str) -> Option<Range<usize>> {
    value.match_indices("${").find_map(|(index, opening)| {
        let start = index + opening.len();
        let end = start + value[start..].find(['}', '$', ' '])?;
        (end > start && value[end..].starts_with('}')).then_some(start..end)
    })
}

fn get_variable(name: &str, properties: &BTreeMap<String, String>) -> Option<String> {
    let value = match name.strip_prefix("env.") {
        Some(expression) => get_environment_variable(expression),
        None => get_system_property(name),
    };
    value.or_else(|| properties.get(name).cloned())
}

fn get_environment_variable(expression: &str) -> Option<String> {
    let Some((name, default)) = expression.split_once('-') else {
        return env::var(expression).ok();
    };
    let value = match name.strip_suffix(':') {
        Some(name) => env::var(name).ok().filter(|value| !value.is_empty()),
        None => env::var(name).ok(),
    };
    Some(value.unwrap_or_else(|| default.to_owned()))
}

/// The JVM's system properties that have a meaning without a JVM.
fn get_system_property(name: &str) -> Option<String> {
    let path = match name {
        "user.name" => return whoami::username().ok(),
        "user.home" => env::home_dir()?,
        "user.dir" => env::current_dir().ok()?,
        "java.io.tmpdir" => env::temp_dir(),
        _ => return None,
    };
    path.into_os_string().into_string().ok()
}
