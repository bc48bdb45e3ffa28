//! Quoting conventions and repeated headers in CSV and TSV.

use crate::formats::run_probe;
use crate::harness::TestEnvironment;

/// Asserts the values of the columns `a` and `b`.
#[track_caller]
fn assert_rows(input: &str, expected: &[[&str; 2]]) {
    let expected = String::from_iter(expected.iter().map(|[a, b]| format!("{:?}\n", [b, a])));
    assert_eq!(run_probe(input, "columns"), expected);
}

#[test]
fn quotes_in_plain_tsv_are_characters() {
    let input = "city\tunits\tnote\nOslo\t1\t\"rush\nRome\t2\tok\nLima\t4\tsaid \"hi\" twice\n";
    assert_eq!(
        TestEnvironment::with_input(input).run_job("sales in").output_text(),
        "Lima\t1\t4\nOslo\t1\t1\nRome\t1\t2\n"
    );
    assert_rows("a\tb\n1\t\"x\n2\t\"y\"\n", &[["1", "\"x"], ["2", "\"y\""]]);
    assert_rows("a\tb\n1\t\"x\n2\t5\"\n", &[["1", "\"x"], ["2", "5\""]]);
    assert_rows("a|b\n\"x\" y|1\n", &[["\"x\" y", "1"]]);
}

#[test]
fn tsv_may_also_be_quoted() {
    assert_rows("a\tb\n\"x\ty\"\t\"1\n\"\"2\"\"\"\n", &[["x\ty", "1\n\"2\""]]);
    assert_rows("a\tb\n\"x \\\"y\\\"\"\t1\n", &[["x \"y\"", "1"]]);
}

#[test]
fn backslash_escapes_are_read_as_spark_writes_them() {
    let input = r#"a,b
"Fort \"Old\" Bay","a,b\\c"
a\b,"a,b\\"
"5\"","x\\\"y"
"","\""
"a\"
b","a\",b"
"#;
    let expected = [
        [r#"Fort "Old" Bay"#, r"a,b\c"],
        [r"a\b", r"a,b\"],
        [r#"5""#, r#"x\"y"#],
        ["", r#"""#],
        ["a\"\nb", r#"a",b"#],
    ];
    assert_rows(input, &expected);
}

#[test]
fn backslashes_in_rfc_4180_are_characters() {
    let input = r#"a,b
"C:\dir\","\\server\share\"
"x ""y""","\""z"
"#;
    assert_rows(input, &[[r"C:\dir\", r"\\server\share\"], [r#"x "y""#, r#"\"z"#]]);
}

#[test]
fn a_quote_that_fits_no_dialect_is_an_error_that_names_the_row() {
    for (rows, message) in [
        ("Oslo,1\n\"Fort \"Old\" Bay\",3\n", "in in, row 3: text follows a closing quote"),
        ("\"Oslo,1\nRome,2\n\"Lima\",4\n", "in in, row 2: a quote is not closed"),
    ] {
        let env = TestEnvironment::with_input(format!("city,units\n{rows}"));
        for flags in ["", "--batch-size 2 --split-size 3"] {
            env.run_job(&format!("sales {flags} in")).assert_failure(1, message);
        }
    }
}

#[test]
fn escapes_after_the_first_megabyte_give_the_same_result_with_any_resources() {
    let rows = "\"Oslo\",1\n".repeat(150_000) + "\"5\\\"\",2\n\"Fort \\\"Old\\\" Bay\",3\n";
    let env = TestEnvironment::with_input(format!("city,units\n{rows}{rows}"));
    for flags in ["", "--threads 4 --split-size 10K --batch-size 999", "--memory 16M"] {
        assert_eq!(
            env.run_job(&format!("sales {flags} in")).output_text(),
            "5\"\t2\t4\nFort \"Old\" Bay\t2\t6\nOslo\t300000\t300000\n"
        );
    }
}

#[test]
fn a_repeated_header_is_skipped() {
    let input = "a,b\n1,2\na,b\na,4\n\u{FEFF}A,B\r\n5,b\n\u{FEFF}\"a\",\"b\"\n";
    assert_rows(input, &[["1", "2"], ["a", "4"], ["5", "b"]]);
    let result = TestEnvironment::with_input(input).run_job("probe -Djob=columns in");
    assert_eq!(result.get_counter("Repeated header rows"), 3);
}
