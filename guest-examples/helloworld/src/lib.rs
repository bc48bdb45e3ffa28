//! Turns the line `Hello,World` into `World<TAB>Hello`, keeping each key's first value.

use mapwasm_sdk::prelude::*;

#[job]
fn helloworld() -> Job {
    lines().map(swap_fields).reduce(keep_first_value).write()
}

fn swap_fields(line: Record, out: &mut Emitter<&[u8], &[u8]>) -> Result {
    let mut fields = line.fields(b',');
    match (fields.next(), fields.next()) {
        (Some(value), Some(key)) => out.emit(key, value),
        _ if line.trim_ascii().is_empty() => {}
        _ => bail!("expected two fields with a comma between them, as in Hello,World"),
    }
    Ok(())
}

fn keep_first_value(
    key: &[u8],
    mut values: Values<&[u8]>,
    out: &mut Emitter<&[u8], &[u8]>,
) -> Result {
    if let Some(value) = values.next() {
        out.emit(key, value);
    }
    Ok(())
}
