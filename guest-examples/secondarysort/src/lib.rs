//! Hadoop's SecondarySort: groups lines of two integers by the first, and orders them by the second.

use mapwasm_sdk::prelude::*;

#[job]
fn secondarysort() -> Job {
    let get_partition = |first: i32, count| first.wrapping_mul(127).unsigned_abs() % count;
    lines().map(parse_pair).group_by_first().partition(get_partition).reduce(write_group).write()
}

fn parse_pair(line: Record, out: &mut Emitter<(i32, i32), ()>) -> Result {
    let mut numbers = line.text()?.split_ascii_whitespace().map(str::parse);
    if let Some(first) = numbers.next() {
        out.emit((first?, numbers.next().unwrap_or(Ok(0))?), ());
    }
    Ok(())
}

fn write_group(first: i32, seconds: Values<(i32, ())>, out: &mut Emitter<&str, ()>) -> Result {
    out.emit("------------------------------------------------", ());
    for (second, ()) in seconds {
        write!(out, "{first}\t{second}")?;
    }
    Ok(())
}
