//! Classifies file names as data, table logs or other metadata.

use std::ffi::OsStr;

/// The directory in which a table format records the files of a table, and the format's name.
pub const TABLE_LOGS: [(&str, &str); 3] = [
    ("_delta_log", "Delta Lake"),
    (".hoodie", "Hudi"),
    ("_spark_metadata", "Spark Structured Streaming"),
];

/// Spark's rule. `_day=1` is a partition, and `hadoop fs -put` is still writing `a._COPYING_`.
pub fn is_data_name(name: &OsStr) -> bool {
    match name.as_encoded_bytes() {
        [b'.', ..] => false,
        name @ [b'_', ..] if !name.contains(&b'=') => false,
        name => !name.ends_with(b"._COPYING_"),
    }
}

/// Returns the table format whose log directory has this name.
pub fn find_log_format(name: &OsStr) -> Option<&'static str> {
    TABLE_LOGS.iter().find(|(log_name, _)| name == *log_name).map(|&(_, format)| format)
}
