//! Sorts TeraGen's records by their 10-byte keys, across all parts.

use mapwasm_sdk::prelude::*;

#[job]
fn terasort() -> Job {
    fixed_length(100).map(split_record).total_order().sort().write().separator("").terminator("")
}

fn split_record(record: Record, out: &mut Emitter<&[u8], &[u8]>) -> Result {
    let (key, value) = record.split_at(10);
    out.emit(key, value);
    Ok(())
}
