//! Counts the matches of a regular expression, and lists them by descending count.

use mapwasm_sdk::prelude::*;
use regex::bytes::Regex;

#[job]
fn grep(
    /// The regular expression whose matches are counted.
    pattern: Regex,
) -> Job {
    let find_matches = move |line: Record, out: &mut Emitter<&[u8], u64>| {
        for matched in pattern.find_iter(&line) {
            out.emit(matched.as_bytes(), 1);
        }
        Ok(())
    };
    let counts = lines().map(find_matches).combine(|sum, count| *sum += count).reduce(sum_counts);
    counts.map(key_by_count).exactly_reducers(1).sort().write()
}

fn sum_counts(matched: &[u8], counts: Values<u64>, out: &mut Emitter<&[u8], u64>) -> Result {
    out.emit(matched, counts.sum());
    Ok(())
}

/// Equal counts stay in the order in which they arrive, which is byte order.
fn key_by_count((matched, count): (&[u8], u64), out: &mut Emitter<Desc<u64>, &[u8]>) -> Result {
    out.emit(Desc(count), matched);
    Ok(())
}
