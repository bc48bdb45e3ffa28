//! Records and paths.

use crate::harness::TestEnvironment;

/// Returns the file name, offset and bytes of each record.
#[track_caller]
fn list_records(env: &TestEnvironment, arguments: &str) -> String {
    env.run_job(&format!("probe -Djob=positions --separator | {arguments}")).output_text()
}

#[test]
fn line_ends_and_offsets_are_the_same_however_the_file_is_split() {
    let cases: [(&[u8], _); 4] = [
        (b"a\r\nb\rc\n\nd", "in|0|a\nin|3|b\nin|5|c\nin|7|\nin|8|d\n"),
        (b"\r\r\nlonger\r", "in|0|\nin|1|\nin|3|longer\n"),
        (b"\xEF\xBB\xBFid\nid\n", "in|0|id\nin|6|id\n"),
        (b"\xEF\xBB\xBF", ""),
    ];
    for (input, expected) in cases {
        let env = TestEnvironment::with_input(input);
        for (split_size, batch_size) in (1..=input.len())
            .flat_map(|split_size| [1, 2, 3, 99].map(|batch_size| (split_size, batch_size)))
        {
            assert_eq!(
                list_records(
                    &env,
                    &format!("--split-size {split_size} --batch-size {batch_size} in")
                ),
                expected
            );
        }
    }
}

#[test]
fn fixed_length_records_are_whole_or_an_error() {
    for split_size in 1..8 {
        let run = |input| {
            TestEnvironment::with_input(input)
                .run_job(&format!("probe -Djob=fixed --split-size {split_size} --batch-size 2 in"))
        };
        assert_eq!(run("abc\n\r.").output_text(), "in\t0\tabc\nin\t3\t\n\r.\n");
        run("abcde")
            .assert_failure(1, "the input in: it ends with 2 bytes that are not a whole record");
    }
}

#[test]
fn a_record_over_the_limit_is_an_error_and_one_at_it_is_not() {
    let env = TestEnvironment::with_input(format!("short\n{}\r\nshort\n", "x".repeat(100_000)));
    for flags in ["", "--split-size 1000", "--batch-size 7"] {
        let result = env.run_job(&format!("sort {flags} --max-record-size 99999 in"));
        result.assert_failure(1, "the record at byte 6 is over 97.7 KiB; raise --max-record-size");
        assert_eq!(
            env.run_job(&format!("sort {flags} --max-record-size 100000 in")).output_text().len(),
            100_013
        );
    }
}

#[test]
fn a_directory_is_read_recursively_without_hidden_names() {
    let env = TestEnvironment::new();
    for name in ["part-0", "_SUCCESS", ".part-0.crc", "_tmp/x", "sub/b"] {
        env.write(&format!("in/{name}"), name);
    }
    assert_eq!(list_records(&env, "in"), "part-0|0|part-0\nb|0|sub/b\n");
    assert_eq!(list_records(&env, "in/*"), list_records(&env, "in"));
    assert_eq!(
        list_records(&env, "in/**/b in/.part-0.crc"),
        "b|0|sub/b\n.part-0.crc|0|.part-0.crc\n"
    );
    assert_eq!(list_records(&env, "in/{p?rt,absent}-[0-9]"), "part-0|0|part-0\n");
}

#[test]
fn special_characters_in_file_names_are_literal() {
    let env = TestEnvironment::new();
    let names = ["a, b.txt", "log_16:00.txt", "[x].txt", "数据.txt", "a=b"];
    names.iter().for_each(|name| env.write(name, name));
    let mut command = env.create_job_command("probe -Djob=text");
    command.args(names);
    assert_eq!(env.run_with_new_output(command).output_text(), names.join("\n") + "\n");
}

#[test]
fn ten_thousand_files_take_few_tasks_and_few_descriptors() {
    let env = TestEnvironment::new();
    (0..10_000).for_each(|file| env.write(&format!("in/{file:05}"), format!("{file}\n")));
    let result = env.run_job_with_ulimit("-n 32", "probe -Djob=positions --threads 4 in");
    assert!(
        result.output_text()
            == String::from_iter((0..10_000).map(|file| format!("{file:05}\t0\t{file}\n")))
    );
    assert!(result.get_counter("Map tasks") < 20);
}

#[test]
fn an_empty_input_gives_empty_parts() {
    let env = TestEnvironment::with_input("");
    std::fs::create_dir(env.path("empty")).unwrap();
    for input in ["in", "empty"] {
        assert_eq!(env.run_job(&format!("wordcount --reducers 2 {input}")).parts(), [b""; 2]);
        assert_eq!(env.run_job(&format!("probe -Djob=text {input}")).parts(), [b""]);
    }
}

#[test]
fn links_cause_no_loop_and_no_data_loss() {
    let env = TestEnvironment::new();
    env.write("in/a.txt", "once\n");
    env.write("kept/b.txt", "kept\n");
    env.run_shell("ln -s . in/latest; ln -s ../kept in/other; mkfifo pipe");
    assert_eq!(env.run_job("sort in/**/*.txt").output_text(), "once\n");
    env.run_job("sort in").assert_failure(1, "loop");
    env.run_fs("put in copy").assert_failure(1, "a link to a directory");
    env.run_fs("get -f in/a.txt pipe").assert_failure(1, "not a regular file");
    env.run_fs("rm -r in/**/*.txt in/other/").assert_success();
    assert_eq!(env.read_files("kept").len(), 1);
}

/// Creates files whose only line is their path.
fn create_files(paths: &[&str]) -> TestEnvironment {
    let env = TestEnvironment::new();
    paths.iter().for_each(|path| env.write(path, path));
    env
}

#[track_caller]
fn read_text(env: &TestEnvironment, paths: &str) -> String {
    env.run_job(&format!("probe -Djob=text {paths}")).output_text()
}

#[test]
fn data_files_are_selected_as_in_spark() {
    let env = create_files(&["in/_day=1/a.csv", "in/b.csv._COPYING_", "in/.x=1/c", "in/_logs/d"]);
    for path in ["in", "in/*", "in/**/*.csv*"] {
        assert_eq!(read_text(&env, path), "in/_day=1/a.csv\n");
    }
}

#[test]
fn a_file_with_several_paths_is_read_once_per_argument() {
    let env = create_files(&["in/2027/a"]);
    env.run_shell("ln -s 2027 in/latest; ln -s 2027/a in/0-alias");
    for path in ["in", "in/*", "in/**", "in/*/a"] {
        assert_eq!(list_records(&env, path), "a|0|in/2027/a\n");
    }
    assert_eq!(read_text(&env, "in in/latest"), "in/2027/a\n".repeat(2));
}

#[test]
fn braces_may_contain_slashes() {
    let env = create_files(&["in/a/b", "in/a/d", "in/c/b", "in/c/d", "in/{x/y}/z"]);
    for glob in
        ["in/{a/b,c/d}", "{in/c/d,in/a/b,in/absent}", "in/{a/{b,e},{c/d,e/f}}", "i*/{a/b,c/[d]}"]
    {
        assert_eq!(read_text(&env, glob), "in/a/b\nin/c/d\n");
    }
    assert_eq!(read_text(&env, "in/{a,a/b}"), "in/a/b\nin/a/d\n");
    assert_eq!(read_text(&env, "in/{x/y}/*"), "in/{x/y}/z\n");
    env.run_job("sort in/{/a,c/d}").assert_failure(1, "write the / before the brace");
    env.run_job(&format!("sort {}", "{a/,b/}".repeat(20))).assert_failure(1, "alternatives");
}

#[test]
fn a_managed_table_is_refused_by_name() {
    for (format, metadata_file, data_directory) in [
        ("Delta Lake", "_delta_log/00000000000000000000.json", "day=1"),
        ("Hudi", ".hoodie/hoodie.properties", "2027/01"),
        ("Spark Structured Streaming", "_spark_metadata/0", "day=1"),
        ("Iceberg", "metadata/00001-1b2c.metadata.json", "data/day=1"),
        ("Iceberg", "metadata/v1.gz.metadata.json", "data"),
        ("Hive ACID", "base_0000001/_orc_acid_version", "delta_0000002_0000002_0000"),
    ] {
        let directory = format!("lake/table/{data_directory}");
        let file = format!("{directory}/part-0");
        let env = create_files(&[&format!("lake/table/{metadata_file}"), &file]);
        let message = format!("lake/table is managed by {format}");
        for path in ["lake", "lake/table", "lake/table/*", &directory, &format!("{directory}/p*")] {
            env.run_job(&format!("sort {path}")).assert_failure(1, &message);
        }
        env.run_fs("cat lake/table").assert_failure(1, &message);
        assert_eq!(read_text(&env, &file), file + "\n");
    }
}

#[test]
fn directories_that_resemble_a_table_are_read() {
    let paths = ["in/base_20270108/a", "in/data/b", "in/metadata/c.metadata.json"];
    let env = create_files(&paths);
    env.write("in/_temporary/_delta_log/0.json", "log");
    assert_eq!(read_text(&env, "in"), paths.join("\n") + "\n");
    assert_eq!(read_text(&env, "in/data in/_temporary/_delta_log"), "in/data/b\nlog\n");
}
