//! Sorts lines in byte order, keeping duplicates.

use mapwasm_sdk::prelude::*;

#[job]
fn sort() -> Job {
    lines().map(emit_as_key).sort().write()
}

fn emit_as_key(line: Record, out: &mut Emitter<&[u8], ()>) -> Result {
    out.emit(&line, ());
    Ok(())
}
