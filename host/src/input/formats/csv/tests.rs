use super::header::detect_table;
use crate::input::source::{FieldExtractor, ReadOptions, RecordSource};
use crate::input::text::TextReader;
use crate::record::Records;
use proptest::{collection::vec, prelude::*, sample::select, test_runner::RngSeed};
use std::io::Cursor;

/// Returns the values of the columns `a` and `b` of `header` and `rows`, row by row. The quotings
/// are ranked by `header` and `sampled_rows`, as if the rest lay beyond the sample.
fn read_values(
    header: &str,
    sampled_rows: &str,
    rows: &str,
    options: ReadOptions,
) -> anyhow::Result<Vec<String>> {
    let sample = [header, sampled_rows].concat();
    let names = ["a".into(), "b".into()];
    let (table, _) =
        detect_table(sample.as_bytes(), b",\t", &names, options.max_record_size)?.unwrap();
    let stream = Box::new(Cursor::new(rows.to_owned()));
    let mut reader = TextReader::new(stream, 0, table.dialect.clone(), 0..u64::MAX, options);
    let mut values = Vec::new();
    let mut batch = Records::default();
    while reader.read_records(&mut batch, u64::MAX)? > 0 {
        table.extract_fields(&mut batch).map_err(|error| error.cause)?;
        for &[start, end] in std::mem::take(&mut batch.bounds).as_chunks().0 {
            values.push(String::from_utf8(batch.data[start as usize..end as usize].to_vec())?);
        }
    }
    Ok(values)
}

fn create_options(batch_size: usize) -> ReadOptions {
    ReadOptions { batch_size, max_record_size: 1000 }
}

fn write_rows(rows: &[[String; 2]], line_end: &str, escape: impl Fn(&str) -> String) -> String {
    let quote = |field: &String| match field.contains(['"', ',', '\r', '\n']) {
        true => format!("\"{}\"", escape(field)),
        false => field.clone(),
    };
    rows.iter().map(|row| row.each_ref().map(quote).join(",") + line_end).collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn rfc_4180_fields_round_trip(
        rows in vec(["x[a,\"\\\\\r\n]{0,5}", "[a,\"\\\\\r\n]{0,5}"], 0..9),
        line_end in select(vec!["\n", "\r\n", "\r"]),
        batch_size in 1..50usize,
    ) {
        let text = write_rows(&rows, line_end, |field| field.replace('"', "\"\""));
        let values = read_values("a,b\n", &text, &text, create_options(batch_size)).unwrap();
        prop_assert_eq!(values, rows.concat());
    }

    #[test]
    fn spark_fields_round_trip(
        mut rows in vec(["x[a,\"\\\\\n]{0,5}", "[a,\"\\\\\n]{0,5}"], 0..9),
        batch_size in 1..50usize,
    ) {
        // Without an escaped quote, the file could also follow RFC 4180.
        rows.push(["x\"y".into(), "z".into()]);
        let text = write_rows(&rows, "\n", |it| it.replace('\\', "\\\\").replace('"', "\\\""));
        let values = read_values("a,b\n", &text, &text, create_options(batch_size)).unwrap();
        prop_assert_eq!(values, rows.concat());
    }

    #[test]
    fn any_text_gives_the_same_values_or_an_error_at_any_batch_size(
        header in select(vec!["a,b\n", "a\tb\n"]),
        rows in "(([x\"\\\\\u{FEFF} ]{0,3}|\"x\"),([x\"\\\\]{0,3}|\"\n\")(\n|\r\n|\r|)){0,6}",
        is_sampled: bool,
        max_record_size in 4..60usize,
        batch_size in 1..30usize,
    ) {
        let rows = rows.replace(',', &header[1..2]);
        let sampled_rows = if is_sampled { &rows } else { "" };
        let read = |batch_size| {
            read_values(header, sampled_rows, &rows, ReadOptions { batch_size, max_record_size })
        };
        prop_assert_eq!(read(batch_size).ok(), read(1000).ok());
    }
}

#[test]
fn another_quoting_is_recognized_after_the_sample() {
    let read = |header, rows: &str| read_values(header, "", rows, create_options(7)).unwrap();
    assert_eq!(
        read("a,b\n", "\"5\\\"\",1\n\"x\\\",y\",2\n\"C:\\\",3\n"),
        ["5\"", "1", "x\",y", "2", "C:\\", "3"]
    );
    assert_eq!(read("a\tb\n", "1\t\"x\n2\t5\"\n"), ["1", "\"x", "2", "5\""]);
    let beyond_row_limit = "1\t\"x\n".to_owned() + &"2\ty\n".repeat(1000);
    assert_eq!(read("a\tb\n", &beyond_row_limit).len(), 2002);
}
