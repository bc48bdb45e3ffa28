//! Valid jobs that expose what the host passes to them. `-D job=NAME` selects one.

mod random;

use mapwasm_sdk::prelude::*;
use std::hint::black_box;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant, UNIX_EPOCH};

#[job]
fn probe(job: String) -> Result<Job> {
    Ok(match job.as_str() {
        "positions" => lines().map(emit_position).write(),
        "text" => lines().map(emit_text).write(),
        "fixed" => fixed_length(3).map(emit_position).write(),
        "whole" => whole_files().map(emit_position).write(),
        "key-values" => key_values().map(emit_fields).write(),
        "columns" => columns(["b", "a"]).map(emit_fields).write(),
        "lossy" => lines().map(emit_lossy_text).write(),
        "json" => lines().map(parse_json).write(),
        "partial" => {
            lines().map(emit_then_validate).combine(|a, b| *a += b).reduce(emit_sum).write()
        }
        "median" => {
            lines().map(emit_number).combine(|a, b| *a = a.midpoint(b)).reduce(emit_median).write()
        }
        "undeclared-state-mapper" => lines()
            .map(|line, out: &mut Emitter<&[u8], u64>| emit_sequence_number(&line, out))
            .write(),
        "undeclared-state-reducer" => lines()
            .map(emit_number)
            .reduce(|key, _, out: &mut Emitter<&[u8], u64>| emit_sequence_number(key, out))
            .write(),
        "int-keys" => lines().map(emit_parsed::<i32>).sort().write(),
        "long-keys" => lines().map(emit_parsed::<i64>).sort().write(),
        "float-keys" => lines().map(emit_parsed::<f64>).sort().write(),
        "binary-keys" => lines().map(emit_binary).sort().write(),
        "values" => lines().map(emit_numbered_line).reduce(emit_digest).write(),
        "slow-map" => lines()
            .map(|line, out| delay(emit_numbered_line(line, out)))
            .reduce(emit_digest)
            .write(),
        "slow-reduce" => lines()
            .map(emit_numbered_line)
            .reduce(|key, values, out| delay(emit_digest(key, values, out)))
            .write(),
        "first-value" => lines().map(emit_numbered_line).reduce(emit_first).write(),
        "multistage" => create_multistage_job(),
        "lists" => lines().map(emit_list).combine(Vec::extend).reduce(sum_lists).write(),
        "bad-combiner" => {
            lines().map(emit_list).combine(|_, _| panic!("no")).reduce(sum_lists).write()
        }
        "partition-out-of-range" => {
            lines().map(emit_numbered_line).partition(|_, parts| parts).reduce(emit_digest).write()
        }
        "named" => lines().map(write_named).write(),
        "panic" => lines().map(panic_on_boom).reduce(reject_bad_key).write(),
        "print-lines" => lines().map(print_line).write(),
        "silent" => lines().map(consume_slowly).write(),
        "count" => lines().map(count_number).write(),
        "clocks" => lines().map(read_clocks).write(),
        name => random::create_job(name).context("no such probe")?,
    })
}

/// A line with its number.
type NumberedLine<'a> = (u64, &'a [u8]);

fn emit_position(record: Record, out: &mut Emitter<(&str, u64), &[u8]>) -> Result {
    out.emit((record.file_name(), record.offset()), &record);
    Ok(())
}

fn emit_text(line: Record, out: &mut Emitter<&str, ()>) -> Result {
    out.emit(line.text()?, ());
    Ok(())
}

fn emit_fields([first, second]: [Record; 2], out: &mut Emitter<&str, ()>) -> Result {
    write!(out, "{:?}", [first.text()?, second.text()?])
}

fn emit_lossy_text(line: Record, out: &mut Emitter<&str, ()>) -> Result {
    let text = line.lossy_text(out);
    out.emit(&text, ());
    Ok(())
}

fn parse_json(line: Record, out: &mut Emitter<&str, u32>) -> Result {
    #[derive(serde::Deserialize)]
    struct Visit {
        page: String,
        seconds: u32,
    }
    line.json::<Visit>()?.iter().for_each(|visit| out.emit(&visit.page, visit.seconds));
    Ok(())
}

/// Emits, writes and counts, and only then checks whether the line is bad.
fn emit_then_validate(line: Record, out: &mut Emitter<&[u8], u64>) -> Result {
    for word in line.words() {
        out.emit(word, 1);
        out.write_to("seen", word, ());
        out.count("words", 1);
        ensure!(word != b"error", "a bad word");
        assert!(word != b"panic", "a worse word");
        if word == b"abort" {
            std::process::abort();
        }
    }
    Ok(())
}

fn emit_number(line: Record, out: &mut Emitter<&[u8], u64>) -> Result {
    parse_key_and_number(line).map(|(key, number)| out.emit(key, number))
}

fn emit_median(key: &[u8], numbers: Values<u64>, out: &mut Emitter<&[u8], u64>) -> Result {
    let mut numbers = Vec::from_iter(numbers);
    numbers.sort_unstable();
    out.emit(key, numbers[numbers.len() / 2]);
    Ok(())
}

fn emit_sequence_number(key: &[u8], out: &mut Emitter<&[u8], u64>) -> Result {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    out.emit(key, NEXT.fetch_add(1, Relaxed));
    Ok(())
}

fn emit_sum(word: &[u8], counts: Values<u64>, out: &mut Emitter<&[u8], u64>) -> Result {
    out.emit(word, counts.sum());
    Ok(())
}

fn emit_parsed<N>(line: Record, out: &mut Emitter<N, ()>) -> Result
where
    N: for<'a> Data<View<'a> = N> + std::str::FromStr<Err: std::fmt::Display>,
{
    out.emit(parse(&line)?, ());
    Ok(())
}

fn emit_binary(line: Record, out: &mut Emitter<Binary, ()>) -> Result {
    out.emit(Binary(&line), ());
    Ok(())
}

/// Reads `KEY NUMBER`, and anything after it.
fn parse_key_and_number(line: Record<'_>) -> Result<(&[u8], u64)> {
    let mut fields = line.fields(b' ');
    Ok((fields.next().unwrap_or_default(), parse(fields.next().context("no number")?)?))
}

fn emit_numbered_line(line: Record, out: &mut Emitter<&[u8], NumberedLine>) -> Result {
    let (key, number) = parse_key_and_number(line)?;
    out.emit(key, (number, &line));
    Ok(())
}

/// Depends on the order of the numbers.
fn update_digest(digest: u64, number: u64) -> u64 {
    digest.wrapping_mul(31).wrapping_add(number)
}

fn emit_digest(
    key: &[u8],
    mut values: Values<NumberedLine>,
    out: &mut Emitter<&[u8], u64>,
) -> Result {
    let mut digest = 0;
    while let Some((number, _)) = values.next() {
        digest = update_digest(digest, number);
    }
    out.emit(key, digest);
    Ok(())
}

fn emit_first(
    key: &[u8],
    mut values: Values<NumberedLine>,
    out: &mut Emitter<&[u8], u64>,
) -> Result {
    out.emit(key, values.next().context("a key has a value")?.0);
    Ok(())
}

/// A custom partitioner, a descending secondary sort, named outputs, counters, a repeat, a combiner
/// and a reducer with state, one after another. The tests have a model of it.
fn create_multistage_job() -> Job {
    let by_digit = |line: Record, out: &mut Emitter<(&[u8], Desc<u64>), NumberedLine>| {
        let (key, number) = parse_key_and_number(line)?;
        out.emit((key, Desc(number % 10)), (number, &line));
        Ok(())
    };
    let digests = |key: &[u8],
                   mut values: Values<(Desc<u64>, NumberedLine)>,
                   out: &mut Emitter<&[u8], u64>| {
        let mut digest = 0;
        while let Some((_, (number, _))) = values.next() {
            digest = update_digest(digest, number);
        }
        out.write_to(&format!("digit={}/part", digest % 3), key, digest);
        out.count("keys", 1);
        out.emit(key, digest % 1000);
        Ok(())
    };
    let divide = |(key, number): (&[u8], u64), out: &mut Emitter<&[u8], u64>| {
        out.count("large", (number >= 100).into());
        out.emit(&key[..key.len().min(5)], number / 4);
        Ok(())
    };
    let largest = |key: &[u8], numbers: Values<u64>, out: &mut Emitter<&[u8], u64>| {
        out.emit(key, numbers.max().unwrap_or(0));
        Ok(())
    };
    let copy = |(key, number): (&[u8], u64), out: &mut Emitter<&[u8], u64>| {
        out.emit(key, number);
        Ok(())
    };
    let running_total =
        |total: &mut u64, key: &[u8], numbers: Values<u64>, out: &mut Emitter<&[u8], u64>| {
            *total += numbers.sum::<u64>();
            out.emit(key, *total);
            Ok(())
        };
    let grouped = lines().map(by_digit).group_by_first().reducers(3);
    grouped
        .partition(|key, parts| key.len() as u32 % parts)
        .reduce(digests)
        .repeat_while("large", 10, |pairs| {
            pairs.map(divide).combine(|a, b| *a = b.max(*a)).reduce(largest)
        })
        .map(copy)
        .reduce_with(
            |task| Ok(task.counter("keys") as u64),
            running_total,
            |total, out| {
                out.emit(b"end", total);
                Ok(())
            },
        )
        .write()
}

fn write_named(line: Record, out: &mut Emitter<(), ()>) -> Result {
    out.write_to(line.text()?, line.bytes(), ());
    Ok(())
}

fn panic_on_boom(line: Record, out: &mut Emitter<&[u8], ()>) -> Result {
    assert!(*line != *b"boom", "it went off");
    out.emit(&line, ());
    Ok(())
}

fn reject_bad_key(key: &[u8], _: Values<()>, out: &mut Emitter<&[u8], ()>) -> Result {
    ensure!(key != b"bad", "this key will not do");
    out.emit(key, ());
    Ok(())
}

fn print_line(line: Record, out: &mut Emitter<&[u8], ()>) -> Result {
    println!("saw {}", line.text()?);
    out.emit(&line, ());
    Ok(())
}

fn consume_slowly(_: Record, _: &mut Emitter<(), ()>) -> Result {
    delay(Ok(()))
}

fn delay(result: Result) -> Result {
    (0..2_000_000).for_each(|step| _ = black_box(step));
    result
}

fn emit_list(line: Record, out: &mut Emitter<&[u8], Vec<u64>>) -> Result {
    out.emit(&line, vec![1]);
    Ok(())
}

fn sum_lists(key: &[u8], lists: Values<Vec<u64>>, out: &mut Emitter<&[u8], u64>) -> Result {
    out.emit(key, lists.flatten().sum());
    Ok(())
}

fn count_number(line: Record, out: &mut Emitter<(), ()>) -> Result {
    out.count("total", parse(&line)?);
    Ok(())
}

/// Emits the wall clock and the monotonic time of an hour's sleep, in nanoseconds.
fn read_clocks(_: Record, out: &mut Emitter<u64, u64>) -> Result {
    let start = Instant::now();
    std::thread::sleep(Duration::from_hours(1));
    out.emit(UNIX_EPOCH.elapsed()?.as_nanos() as u64, start.elapsed().as_nanos() as u64);
    Ok(())
}
