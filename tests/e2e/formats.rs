//! Encodings, delimiters, tables and other record formats.

use crate::harness::{CommandResult, TestEnvironment, get_artifact_path, get_job_path};
use std::io::Write;

/// Returns the output of a probe job, which must be the same with tiny splits and batches.
#[track_caller]
pub fn run_probe(input: impl AsRef<[u8]>, arguments: &str) -> String {
    let env = TestEnvironment::with_input(input);
    let text = env.run_job(&format!("probe -Djob={arguments} in")).output_text();
    assert_eq!(
        env.run_job(&format!("probe -Djob={arguments} --split-size 3 --batch-size 2 in"))
            .output_text(),
        text
    );
    text
}

#[test]
fn utf_16_with_a_byte_order_mark_reads_as_utf_8() {
    let text = "\u{FEFF}中文 🦀\r\nb,a\r\n1,二\r\n";
    for to_bytes in [u16::to_le_bytes, u16::to_be_bytes] {
        let input = Vec::from_iter(text.encode_utf16().flat_map(to_bytes));
        assert_eq!(run_probe(&input, "text"), "中文 🦀\nb,a\n1,二\n");
        assert_eq!(run_probe(&input, "columns"), "[\"1\", \"二\"]\n");
    }
}

#[test]
fn another_encoding_is_named_kept_as_bytes_or_an_error() {
    let env = TestEnvironment::with_input(b"\xd6\xd0\n\xb9\xfa\n");
    assert_eq!(env.run_job("probe -Djob=text --encoding GBK in").output_text(), "中\n国\n");
    assert_eq!(env.run_job("sort in").parts(), [b"\xb9\xfa\n\xd6\xd0\n"]);
    env.run_job("probe -Djob=text in").assert_failure(1, "--encoding\n  in in, line 1: \\xd6\\xd0");
    env.run_job("sort --encoding klingon in").assert_failure(2, "expected a label");
    TestEnvironment::with_input(b"ok\n\xd6\n")
        .run_job("sort --encoding gbk in")
        .assert_failure(1, "the input in: byte 3 is not GBK");
}

#[test]
fn a_job_may_read_lossy_text_and_the_replacements_are_counted() {
    let result = TestEnvironment::with_input(b"a\xFFb\xFE\nfine\n").run_job("probe -Djob=lossy in");
    assert_eq!(
        (result.output_text().as_str(), result.get_counter("replaced characters")),
        ("a�b�\nfine\n", 2)
    );
}

#[test]
fn a_delimiter_ends_records_in_place_of_line_ends() {
    assert_eq!(
        run_probe("a\x01b", r"text --delimiter \001")
            + &run_probe("c\x01", r"text --delimiter \x01"),
        "a\nb\nc\n"
    );
    assert_eq!(run_probe("xaaaby", "text --delimiter aab"), "xa\ny\n");
    assert_eq!(
        run_probe("a\nb\n\n\nc\n\n", r"positions --delimiter \n\n"),
        "in\t0\ta\nb\nin\t5\t\nc\n"
    );
}

#[test]
fn keys_and_values_whole_files_and_json_lines() {
    assert_eq!(
        run_probe("k\tv\tw\nbare\n", "key-values"),
        "[\"k\", \"v\\tw\"]\n[\"bare\", \"\"]\n"
    );
    assert_eq!(run_probe("a\r\nb\n", "whole"), "in\t0\ta\r\nb\n\n");
    assert_eq!(run_probe("", "positions --format whole"), "in\t0\t\n");
    assert_eq!(run_probe("abcd", "text --format fixed:2"), "ab\ncd\n");
    assert_eq!(run_probe("{\"seconds\":3,\"page\":\"\\u4e2d\"}\r\n\r\n", "json"), "中\t3\n");
    TestEnvironment::with_input("\n{\"page\":\"a\"}")
        .run_job("probe -Djob=json in")
        .assert_failure(1, "missing field `seconds` at column 12\n  in in, line 2");
}

#[test]
fn a_table_reads_the_same_however_it_was_saved() {
    for input in [
        "a,b,c\n1,2,x\n3,4,y\n",
        "\u{FEFF}\"A\";\"B\";\"C\"\r\n\"1\";\"2\";\"x;\"\r\n3;4;y",
        "c\t b \ta\rx\t2\t1\ry\t4\t3\r",
        "Sales, 2027\n\nsep=|\na|b|c\n1|2|x\n||\n\n3|4|y|\n \n",
    ] {
        assert_eq!(run_probe(input, "columns"), "[\"2\", \"1\"]\n[\"4\", \"3\"]\n", "{input}");
    }
    assert_eq!(
        run_probe("a:b\n5\" disk:\"x\"\"\r\ny\"\n", "columns --delimiter :"),
        "[\"x\\\"\\r\\ny\", \"5\\\" disk\"]\n"
    );
    assert_eq!(run_probe("", "columns") + &run_probe("a,b", "columns"), "");
}

#[test]
fn a_quoted_line_end_in_a_large_table_is_data() {
    let env = TestEnvironment::with_input("a,b,c\n".to_owned() + &"1,\"x\ny\",2\n".repeat(100_000));
    let result = env.run_job("probe -Djob=columns --split-size 10K --threads 4 in");
    assert!(result.output_text() == "[\"x\\ny\", \"1\"]\n".repeat(100_000));
}

#[test]
fn a_malformed_table_is_an_error_that_names_the_row() {
    let run = |input| TestEnvironment::with_input(input).run_job("sales in");
    run("city,units\n\nOslo,1\nWashington, DC,2\n")
        .assert_failure(1, "in in, row 4: it has 3 fields but the header has 2");
    run("city,units\n\"Oslo,1\nRome,2\n").assert_failure(1, "row 2: a quote is not closed");
    run("title\ncity,units\n\nOslo,many\n")
        .assert_failure(1, "cannot read \"many\"")
        .assert_failure(1, "in in, row 4: Oslo\tmany");
    run("town,units\nOslo,1\n")
        .assert_failure(1, "has the columns city, units; it starts with \"town,units\"");
    run("city,units,units\n").assert_failure(1, "two columns named units");
    TestEnvironment::with_input("")
        .run_job("sort --format csv in")
        .assert_failure(2, "does not read columns");
}

fn run_duckdb(env: &TestEnvironment, sql: &str) {
    env.run_shell(&format!("{} -c \"{sql}\"", get_artifact_path("venv/bin/duckdb").display()));
}

#[test]
fn parquet_results_match_duckdb() {
    let env = TestEnvironment::new();
    run_duckdb(&env, "create table sales as select '城' || i % 97 as City, [i] as a, i % 7 - 3 as units, i / 4 as b from range(50000) t(i);
         copy sales to 'snappy' (format parquet, row_group_size 5000);
         copy sales to 'zstd' (format parquet, compression zstd);
         copy (select city, count(*), sum(units) from sales group by all order by all) to 'sums' (delimiter '\t', header false);
         copy (values (date '2027-01-02', -1.5::double), (null, 1e7)) to 'raw' (format parquet);
         copy (select col0 as a, col1 as b from read_parquet('raw')) to 'types' (format parquet);
         copy (select 123::decimal(9, 0) as a, -0.5::decimal(9, 2) as b) to 'decimals' (format parquet)");
    for input in ["snappy", "snappy --split-size 20K", "zstd --format parquet"] {
        assert_eq!(
            env.run_job(&format!("sales {input}")).output_text().as_bytes(),
            env.run_shell("cat sums")
        );
    }
    assert_eq!(
        env.run_job("probe -Djob=columns types").output_text(),
        "[\"-1.5\", \"2027-01-02\"]\n[\"10000000.0\", \"\"]\n"
    );
    assert_eq!(env.run_job("probe -Djob=columns decimals").output_text(), "[\"-0.50\", \"123\"]\n");
    env.run_job("probe -Djob=columns zstd").assert_failure(1, "the column a is nested");
    env.run_job("sales types").assert_failure(1, "reads the columns city, units, but it has a, b");
    let checked =
        env.run_cli(&format!("check {} zstd --sample 1K", get_job_path("sales").display()));
    assert!(checked.stdout_text().starts_with("4 runs gave the same "));
    env.run_job("sort zstd").assert_failure(1, "it is Parquet");
    env.run_shell("head -c -9 zstd > truncated");
    env.run_job("sales truncated").assert_failure(1, "cannot read the input truncated");
}

#[test]
fn parquet_logical_types_give_their_values() {
    let cases = [
        ("timestamp_ns", "2027-01-02 03:04:05.123456789"),
        ("timestamp_ns", "1969-12-31 23:59:59.999999001"),
        ("timestamp", "2027-01-02 03:04:05.123456"),
        ("timestamp_ms", "2027-01-02 03:04:05.123"),
        ("timestamptz", "2027-01-02 03:04:05.123456 +00:00"),
        ("time", "03:04:05.123456"),
        ("time_ns", "03:04:05.000000009"),
        ("date", "0001-02-03"),
        ("uuid", "00112233-4455-6677-8899-aabbccddeeff"),
        ("utinyint", "255"),
        ("usmallint", "65535"),
        ("uinteger", "4294967295"),
        ("ubigint", "18446744073709551615"),
        ("decimal(38, 3)", "-12345678901234567890123.450"),
        ("boolean", "true"),
    ];
    let env = TestEnvironment::new();
    let write_file = |(index, (column_type, value))| {
        let literal = str::replace(value, " +", "+");
        format!(
            "copy (select null::{column_type} as a, '{literal}'::{column_type} as b)
             to 'part-{index:02}' (format parquet);"
        )
    };
    run_duckdb(&env, &String::from_iter(cases.into_iter().enumerate().map(write_file)));
    assert_eq!(
        env.run_job("probe -Djob=columns part-*").output_text(),
        String::from_iter(cases.map(|(_, value)| format!("[\"{value}\", \"\"]\n")))
    );
    run_duckdb(&env, "copy (select interval 1 day as a, 1 as b) to 'interval' (format parquet)");
    env.run_job("probe -Djob=columns interval").assert_failure(1, "a has the type INTERVAL");
}

#[test]
fn parquet_may_have_a_codec_suffix_or_empty_parts() {
    let env = TestEnvironment::new();
    env.write("in/empty.parquet", "");
    run_duckdb(
        &env,
        "copy (select 'Oslo' as city, i as units from range(10000) t(i))
         to 'in/x.parquet.gz' (format parquet, row_group_size 2048);
         copy (select 'Oslo' as city, 1 as units limit 0) to 'in/no-rows.parquet'",
    );
    env.run_shell("cp in/x.parquet.gz in/x.parquet.snappy; gzip < in/x.parquet.gz > outer.gz");
    for flags in ["", "--format parquet", "--split-size 10K"] {
        assert_eq!(
            env.run_job(&format!("sales {flags} in")).output_text(),
            "Oslo\t20000\t99990000\n"
        );
    }
    env.run_job("sales outer.gz").assert_failure(1, "Parquet is read from its end, so decompress");
}

#[test]
fn a_binary_container_is_refused_by_name() {
    let env = TestEnvironment::new();
    env.write("words.txt", "ORC and ARROW1 are words\n");
    env.run_shell(
        "tar cf a.tar words.txt; tar cf posix --format=posix words.txt; tar czf a.tar.gz words.txt
         tar cf v7.tar --format=v7 words.txt; cp a.tar.gz a.tgz; iconv -t UTF-32 words.txt > utf32",
    );
    // The first bytes of files that Spark and Arrow write.
    env.write("a.orc", b"ORC\x11\0\0\n\x06\x12\x04\x08\x0bP\0");
    env.write("a.arrow", b"ARROW1\0\0\xFF\xFF\xFF\xFF");
    env.write("a.arrows", b"\xFF\xFF\xFF\xFF\x78\0\0\0\x10\0\0\0");
    env.write("utf32be", b"\0\0\xFE\xFF\0\0\0a");
    run_duckdb(&env, "attach 'a.duckdb'; create table a.t as select 1");
    for (input, format) in [
        ("a.tar", "a tar archive"),
        ("a.tar --split-size 1K", "a tar archive"),
        ("posix", "a tar archive"),
        ("v7.tar", "a tar archive"),
        ("a.tar.gz", "a tar archive"),
        ("a.tgz", "tar archive"),
        ("a.orc", "it is ORC"),
        ("a.arrow", "it is Arrow"),
        ("a.arrows", "an Arrow stream"),
        ("a.duckdb", "a DuckDB database"),
        ("utf32", "it is UTF-32"),
        ("utf32be --format lines", "it is UTF-32"),
    ] {
        env.run_job(&format!("wordcount {input}")).assert_failure(1, format);
    }
    assert_eq!(env.run_job("sort words.txt").output_text(), "ORC and ARROW1 are words\n");
    env.run_job("sort --format lines a.orc").assert_success();
}

#[test]
fn a_block_gzip_file_is_read() {
    let env = TestEnvironment::new();
    env.run_shell("(echo b | gzip; echo a | gzip; gzip < /dev/null) > in.bgz");
    assert_eq!(env.run_job("sort in.bgz").output_text(), "a\nb\n");
}

#[test]
fn a_dash_is_standard_input_or_output() {
    let env = TestEnvironment::new();
    let run_piped = |line: &str, input: &str| {
        let child = env.spawn_job(line);
        child.stdin.as_ref().unwrap().write_all(input.as_bytes()).unwrap();
        CommandResult::from(child.wait_with_output().unwrap())
    };
    assert_eq!(
        run_piped("sort --total-order --reducers 3 - -", "c\nb\na").stdout_text(),
        "a\nb\nc\n"
    );
    assert!(
        run_piped("helloworld - -", "a,b\nc\n")
            .assert_failure(1, "in -, line 2: c")
            .stdout
            .is_empty()
    );
    assert!(
        run_piped("sessions - -", "a 1\nbad\n")
            .assert_failure(1, "named output malformed-m-00000")
            .stdout
            .is_empty()
    );
    assert!(
        run_piped("rogue -Dact=name -Dtarget=part-m-x - -", "a\n")
            .assert_failure(1, "named output")
            .stdout
            .is_empty()
    );
    assert_eq!(env.list_entries(), [""; 0]);
}
