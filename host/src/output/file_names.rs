//! Recognizes the names that mapwasm, Hadoop and Spark give to the files of an output.

use crate::storage::SUCCESS_FILE;

/// What codecs and formats append to a name, such as `.gz` or `.snappy.parquet`.
const EXTENSIONS: &str = "br brotli bz2 deflate gz lz4 lz4hadoop lz4raw lzo lzo_deflate snappy xz \
                          zlib zst zstd avro csv json orc parquet seq tsv txt xml";
/// Besides `_SUCCESS`: total order's boundaries, and Parquet's summaries.
const METADATA_FILES: [&str; 4] = [SUCCESS_FILE, "_partition.lst", "_metadata", "_common_metadata"];
/// Where Hadoop 1 writes a job's history.
const HISTORY_DIRECTORY: &str = "_logs/history";
const UUID_LENGTH: usize = 36;

/// What a path says about the task that wrote the file.
#[derive(Debug, PartialEq)]
pub struct DataFileName<'a> {
    /// The path before the task's number: `part`, or a named output such as `2027/errors`.
    pub base: &'a str,
    /// `m` or `r`. Hadoop's old API and Spark omit it.
    pub phase: Option<&'a str>,
    /// The UUID that Spark puts in every name of one write.
    pub job_id: Option<&'a str>,
    pub suffix: &'a str,
}

impl<'a> DataFileName<'a> {
    /// `path` is relative to the output, with `/` between its components.
    pub fn parse(path: &'a str) -> Option<Self> {
        if split_file_name(path).1.starts_with(['.', '_']) {
            return None;
        }
        let mut stem = path;
        while let Some((rest, extension)) = stem.rsplit_once('.')
            && EXTENSIONS.split(' ').any(|known| known == extension)
        {
            stem = rest;
        }
        let suffix = &path[stem.len()..];
        let (task_name, job_id) = match split_spark_name(stem) {
            Some((task_name, job_id)) => (task_name, Some(job_id)),
            None => (stem, None),
        };
        let (prefix, number) = task_name.rsplit_once('-')?;
        let (base, phase) = match prefix.rsplit_once('-') {
            Some((base, phase @ ("m" | "r"))) => (base, Some(phase)),
            _ if split_file_name(prefix).1 == "part" => (prefix, None),
            _ => return None,
        };
        // Numbers are padded to five digits, and no job has a million partitions.
        let is_task_number = is_number(number)
            && (number.len() == 5 || number.len() == 6 && !number.starts_with('0'));
        is_task_number.then_some(Self { base, phase, job_id, suffix })
    }
}

/// Whether a job writes a file at `path` that holds none of its records.
pub fn is_metadata_file(path: &str) -> bool {
    let (directory, name) = split_file_name(path);
    if let Some(name) = name.strip_prefix('.').and_then(|name| name.strip_suffix(".crc")) {
        let path = format!("{directory}{name}");
        return is_metadata_file(&path) || DataFileName::parse(&path).is_some();
    }
    let transaction = name.strip_prefix("_started_").or(name.strip_prefix("_committed_"));
    METADATA_FILES.contains(&path)
        || transaction.is_some_and(is_number)
        || directory.strip_suffix('/') == Some(HISTORY_DIRECTORY) && name.contains("job_")
}

/// Whether a job can create a directory at `path`.
pub fn is_job_directory(path: &str) -> bool {
    let name = split_file_name(path).1;
    let is_partition_column = name.contains('=') && !name.starts_with('.');
    !name.starts_with(['.', '_']) || is_partition_column || path == "_logs"
}

/// Splits `part-00000-UUID-c000` and its variants into `part-00000` and the UUID.
fn split_spark_name(stem: &str) -> Option<(&str, &str)> {
    let name_start = split_file_name(stem).0.len();
    let (task_name, job_id, counters) = stem.match_indices('-').find_map(|(index, _)| {
        let (job_id, counters) = stem[index + 1..].split_at_checked(UUID_LENGTH)?;
        let is_uuid = index > name_start && uuid::Uuid::try_parse(job_id).is_ok();
        is_uuid.then_some((&stem[..index], job_id, counters))
    })?;
    let is_spark_name = stem[name_start..].starts_with("part-")
        && counters.bytes().all(|byte| byte.is_ascii_digit() || b"-_.c".contains(&byte));
    // Databricks adds a transaction number.
    let task_name = task_name.rsplit_once("-tid-").map_or(task_name, |(name, _)| name);
    is_spark_name.then_some((task_name, job_id))
}

/// Splits `path` after its last slash.
fn split_file_name(path: &str) -> (&str, &str) {
    path.split_at(path.rfind('/').map_or(0, |index| index + 1))
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::codec::Codec;
    use clap::ValueEnum;

    const UUID: &str = "3f2a9c1e-7b4d-4e8a-9c21-0d5e6f7a8b9c";

    fn is_recognized(path: &str) -> bool {
        let path = path.replace("UUID", UUID);
        is_metadata_file(&path) || DataFileName::parse(&path).is_some()
    }

    #[test]
    fn names_that_jobs_write_are_recognized() {
        let paths = "part-r-00000 part-m-123456 part-00000.deflate a/b.c/d-e.txt-m-00001.gz \
            key/part-00003 UUID-r-00000 part-UUID-r-00000 part-r-00000.snappy.parquet .part-r-00000.crc \
            ._SUCCESS.crc a/.b-r-00000.gz.crc _partition.lst _logs/history/job_1_0001_conf.xml \
            part-00000-UUID-c000.csv day=1/part-00000-UUID.c000.zstd.parquet part-r-00000-UUID.json \
            part-00000-UUID_00003.c000.orc part-00000-tid-12-UUID-5-1-c000.csv _committed_12";
        for path in paths.split(' ') {
            assert!(is_recognized(path), "{path}");
        }
        for codec in Codec::value_variants() {
            assert!(is_recognized(&format!("part-r-00000.{}", codec.suffix())));
        }
    }

    #[test]
    fn similar_names_are_not_recognized() {
        let paths = "report-20270106.xlsx report-20270106 sales-r-20270106 invoice-00042.csv \
            part-r-00000.bak part-r-00000~ part-r-00000-old part-r-0000 part-20270106 .part-r-00000 \
            _part-r-00000 _notes.txt .notes.crc a/_SUCCESS _logs/notes _logs/history/notes \
            part-00000-UUID-c000.csv.bak part-00000-UUID-copy.csv .part-r-00000.swp";
        for path in paths.split(' ') {
            assert!(!is_recognized(path), "{path}");
        }
    }
}
