//! Compression and SequenceFiles, written and read by Hadoop and the standard tools.

use crate::harness::{TestEnvironment, generate_prose};

const TOOLS: [(&str, &str); 4] =
    [("gzip", "gz"), ("bzip2", "BZ2"), ("zstd", "zst"), ("lz4", "Lz4")];
/// Hadoop's zstd needs a native library that its jars do not have.
const HADOOP_CODECS: [(&str, &str); 5] = [
    ("gzip", "Gzip"),
    ("bzip2", "BZip2"),
    ("deflate", "Default"),
    ("snappy", "Snappy"),
    ("lz4", "Lz4"),
];
const COMPRESS: &str = "-Dmapreduce.output.fileoutputformat.compress";

fn format_hadoop_flags(class: &str) -> String {
    format!("{COMPRESS}=true {COMPRESS}.codec=org.apache.hadoop.io.compress.{class}Codec")
}

#[test]
fn concatenated_members_and_empty_files_are_read_and_a_truncated_file_fails() {
    for (tool, suffix) in TOOLS {
        let env = TestEnvironment::new();
        env.run_shell(&format!(
            "mkdir in; (printf '\\xef\\xbb\\xbfid\\n' | {tool}; echo id | {tool}) > in/a.{suffix}; touch in/b.{suffix}
             seq 99999 | {tool} | head -c -5 > truncated.{suffix}"
        ));
        assert_eq!(
            env.run_job("probe -Djob=positions in").output_text(),
            format!("a.{suffix}\t0\tid\na.{suffix}\t6\tid\n")
        );
        env.run_job(&format!("sort truncated.{suffix}"))
            .assert_failure(1, &format!("cannot read the input truncated.{suffix}"));
    }
}

#[test]
fn alternative_extensions_are_decompressed() {
    let env = TestEnvironment::new();
    env.run_shell(
        "mkdir in; echo a | gzip > in/a.bgz; echo b | gzip > in/b.gzip
         echo c | zstd > in/c.zstd; echo d | bzip2 > in/d.bzip2",
    );
    assert_eq!(env.run_job("sort in").output_text(), "a\nb\nc\nd\n");
}

#[test]
fn a_compressed_file_without_its_extension_is_refused() {
    let env = TestEnvironment::new();
    for (tool, suffix) in TOOLS {
        for level in [1, 9] {
            env.run_shell(&format!("echo text | {tool} -{level} > in"));
            let remedy = format!("it is {tool}; name it *.{}", suffix.to_lowercase());
            env.run_job("sort in").assert_failure(1, &remedy);
        }
    }
    TestEnvironment::with_input(b"\xFF\x06\0\0sNaPpY")
        .run_job("sort in")
        .assert_failure(1, "it is snappy");
    TestEnvironment::with_input(b"\xFD7zXZ\0").run_job("sort in").assert_failure(1, "it is xz");
}

#[test]
fn workers_share_one_large_stream_and_keep_its_order() {
    let text = String::from_iter((0..400_000).map(|n| format!("{n},{}\n", n * 7 % 1000)));
    let env = TestEnvironment::with_input(&text);
    env.run_shell("gzip -1k in; (cat in; echo oops) | gzip -1 > bad.gz");
    for resources in ["--threads 1", "--threads 7", "--threads 3 --memory 48M --batch-size 1K"] {
        let run = |job: &str, input: &str| {
            env.run_job(&format!("{job} {resources} --split-size 50K {input}"))
        };
        run("helloworld", "in.gz").assert_files(run("helloworld", "in").files());
        assert!(run("probe -Djob=text", "in.gz").parts() == [text.as_bytes()]);
        assert_eq!(run("probe -Djob=random", "in.gz").output_text().lines().count(), 400_000);
        run("helloworld", "bad.gz").assert_failure(1, "in bad.gz, line 400001: oops");
    }
}

#[test]
fn compressed_output_is_the_same_at_any_thread_count_and_standard_tools_read_it() {
    let env = TestEnvironment::with_input(generate_prose(30_000));
    let plain = env.run_job("sort in").output_text();
    for (tool, _) in &TOOLS[..3] {
        let result =
            env.run_job(&format!("sort --compress {tool} --threads 5 --split-size 100K in"));
        result.assert_files(env.run_job(&format!("sort --compress {tool} --memory 8M in")).files());
        assert!(env.run_shell(&format!("{tool} -dc {}/part*", result.name)) == plain.as_bytes());
    }
}

#[test]
fn hadoop_reads_our_compressed_text_and_we_read_its() {
    let env = TestEnvironment::with_input(generate_prose(15_000) + &"long".repeat(100_000));
    env.write("empty", "");
    let (plain, mut inputs) = (env.run_job("sort in").output_text(), String::new());
    for (codec, class) in HADOOP_CODECS {
        for input in ["in", "empty"] {
            inputs += &format!(
                " {}",
                env.run_job(&format!("sort --compress {codec} {input}")).assert_success().name
            );
        }
        let reference = env.run_hadoop(&format!("Sort {} in", format_hadoop_flags(class)));
        assert!(
            env.run_job(&format!("sort {}", reference.assert_success().name)).output_text()
                == plain,
            "{codec}"
        );
    }
    let five_times = String::from_iter(plain.split_inclusive('\n').map(|line| line.repeat(5)));
    assert!(env.run_hadoop(&format!("Sort {inputs}")).output_text() == five_times);
}

#[test]
fn hadoop_reads_our_sequence_files_and_we_read_its() {
    const FORMAT: &str = "-Dmapreduce.job.outputformat.class=org.apache.hadoop.mapreduce.lib.output.SequenceFileOutputFormat";
    let env = TestEnvironment::with_input(generate_prose(300));
    let (plain, mut inputs) = (env.run_job("wordcount in").output_text(), String::new());
    let mut cases = vec![(String::new(), "sequence".to_owned())];
    for (codec, class) in HADOOP_CODECS {
        for (mode, format) in [("BLOCK", "sequence"), ("RECORD", "sequence-records")] {
            cases.push((
                format!("{} {COMPRESS}.type={mode}", format_hadoop_flags(class)),
                format!("{format} --compress {codec}"),
            ));
        }
    }
    for (their_flags, our_flags) in &cases {
        inputs += &format!(
            " {}/part*",
            env.run_job(&format!("wordcount --output-format {our_flags} in")).assert_success().name
        );
        let reference = env.run_hadoop(&format!("WordCount {FORMAT} {their_flags} in"));
        assert!(reference.parts()[0].starts_with(b"SEQ"));
        assert_eq!(
            env.run_job(&format!("sort {}", reference.name)).output_text(),
            plain,
            "{their_flags}"
        );
        assert_eq!(env.run_fs(&format!("cat {}", reference.name)).stdout_text(), plain);
    }
    assert!(env.run_hadoop_fs(&format!("-text {inputs}")) == plain.repeat(cases.len()).as_bytes());
}

#[test]
fn hadoop_can_split_our_large_sequence_files() {
    const FORMAT: &str = "-Dmapreduce.job.inputformat.class=org.apache.hadoop.mapreduce.lib.input.SequenceFileInputFormat";
    const RECORD_COUNT: usize = 300_000;
    const SPLIT_COUNT: usize = 3;
    let env = TestEnvironment::with_input(String::from_iter(
        (0..RECORD_COUNT).map(|n| format!("value{n},{n}\n")),
    ));
    let expected = env.run_job("helloworld in").output_text();
    for flags in ["", "--compress snappy"] {
        let actual = env.run_job(&format!("helloworld --output-format sequence {flags} in"));
        // Without reducers, each map task writes the records of its split to its own file.
        let reference = env.run_hadoop(&format!(
            "Copy {FORMAT} -Dmapreduce.job.reduces=0 \
             -Dmapreduce.input.fileinputformat.split.maxsize={} {}",
            actual.parts()[0].len().div_ceil(SPLIT_COUNT),
            actual.name
        ));
        let mut splits: Vec<_> =
            reference.parts().into_iter().map(|part| str::from_utf8(part).unwrap()).collect();
        let record_counts: Vec<_> = splits.iter().map(|split| split.lines().count()).collect();
        assert_eq!(record_counts.len(), SPLIT_COUNT);
        assert!(
            record_counts.iter().all(|&count| count > RECORD_COUNT / SPLIT_COUNT / 2),
            "{record_counts:?}"
        );
        // Hadoop numbers its tasks by split size, not by offset.
        splits.sort();
        assert!(splits.concat() == expected);
        let reread = env.run_job(&format!("probe -Djob=text --split-size 100K {}", actual.name));
        assert!(reread.output_text() == expected);
    }
}

#[test]
fn a_closed_pipe_ends_printing_quietly() {
    let (env, binary) =
        (TestEnvironment::with_input(generate_prose(100_000)), crate::harness::get_binary_path());
    for command in [
        "fs cat in".to_owned(),
        format!("run {} in -", crate::harness::get_job_path("sort").display()),
    ] {
        assert_eq!(
            env.run_shell(&format!(
                "{} {command} 2>errors | head -c 1 | wc -c; cat errors",
                binary.display()
            )),
            b"1\n"
        );
    }
}
