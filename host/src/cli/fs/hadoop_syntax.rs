//! Rewrites the spellings of `hadoop fs`, such as `-rm -r -skipTrash`, to ones that clap can parse.

use std::ffi::OsString;

/// The hidden subcommand that selects Hadoop's output formats and its meaning of a relative path.
pub const HADOOP_COMMAND: &str = "hadoop";

const LONG_FLAGS: [(&str, &str); 3] = [
    ("-skipTrash", "--skip-trash"),
    ("-nl", "--newline"),
    ("-skip-empty-file", "--skip-empty-file"),
];

/// `arguments` is a whole command line. Any but that of `mapwasm fs` is returned unchanged.
pub fn rewrite_hadoop_arguments(arguments: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let mut arguments = Vec::from_iter(arguments);
    let [_, group, operation, operands @ ..] = &mut arguments[..] else { return arguments };
    if group != "fs" {
        return arguments;
    }
    for argument in operands.iter_mut().take_while(|argument| *argument != "--") {
        if let Some((_, flag)) = LONG_FLAGS.iter().find(|(hadoop_flag, _)| argument == hadoop_flag)
        {
            *argument = flag.into();
        }
    }
    let operation = operation.to_string_lossy().into_owned();
    let hadoop_name =
        operation.strip_prefix('-').filter(|name| name.len() > 1 && !name.starts_with('-'));
    let words: &[&str] = match hadoop_name.unwrap_or(&operation) {
        "rmr" => &["rm", "-r"],
        "lsr" => &["ls", "-R"],
        "dus" => &["du", "-s"],
        name => &[name],
    };
    let words = hadoop_name.map(|_| HADOOP_COMMAND).into_iter().chain(words.iter().copied());
    arguments.splice(2..3, words.map(OsString::from));
    arguments
}
