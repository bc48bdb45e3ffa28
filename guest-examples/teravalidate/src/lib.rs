//! Checks that TeraSort's output is in order, and reports the sum of its records' CRC-32s.

use mapwasm_sdk::prelude::*;

#[job]
fn teravalidate() -> Job {
    let splits = fixed_length(100).map_with(|_| Ok(None), check_record, emit_summary);
    splits.exactly_reducers(1).reduce(check_splits).write()
}

/// The summary of a split whose records are in order.
#[derive(Data)]
struct SplitSummary {
    location: String,
    first: Key,
    last: Key,
    checksum: u64,
}

type Key = (u64, u32);
type SummaryEmitter<'a> = Emitter<'a, (), SplitSummary>;

fn check_record(
    summary: &mut Option<SplitSummary>,
    record: Record,
    _: &mut SummaryEmitter,
) -> Result {
    let key = (
        u64::from_be_bytes(record[..8].try_into()?),
        u16::from_be_bytes([record[8], record[9]]).into(),
    );
    let summary = summary.get_or_insert_with(|| {
        let location = format!("{} at byte {}", record.path(), record.offset());
        SplitSummary { location, first: key, last: key, checksum: 0 }
    });
    ensure!(summary.last <= key, "this record's key is less than the one before it");
    summary.last = key;
    summary.checksum += u64::from(crc32fast::hash(&record));
    Ok(())
}

fn emit_summary(summary: Option<SplitSummary>, out: &mut SummaryEmitter) -> Result {
    summary.into_iter().for_each(|summary| out.emit((), summary));
    Ok(())
}

/// The one key's values arrive in input order.
fn check_splits((): (), summaries: Values<SplitSummary>, out: &mut Emitter<&str, ()>) -> Result {
    let (mut last, mut checksum) = (Key::default(), 0u128);
    for summary in summaries {
        ensure!(
            last <= summary.first,
            "the key in {} is less than the one before it",
            summary.location
        );
        last = summary.last;
        checksum += u128::from(summary.checksum);
    }
    write!(out, "checksum\t{checksum:x}")
}
