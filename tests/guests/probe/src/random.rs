//! Jobs that draw random numbers, and keep the generator's state in the instance.

use mapwasm_sdk::prelude::*;
use std::cell::Cell;
use std::hash::{BuildHasher, RandomState};

type Output<'a> = Emitter<'a, u64, ()>;

pub fn create_job(name: &str) -> Option<Job> {
    if name == "random" {
        let map =
            |(): &mut (), _: Record, out: &mut Output| emit_draw(true, draw_from_hash_seed, out);
        return Some(lines().map_with(|_| Ok(()), map, |(), _| Ok(())).write());
    }
    let (source, phase) = name.strip_prefix("random-")?.split_once("-in-")?;
    let draw = if source == "numbers" { draw_from_generator } else { draw_from_hash_seed };
    // Only some records draw, so that an instance can get its first draw in any split or range.
    let should_draw = |record: &[u8]| record.starts_with(b"k001") || record.starts_with(b"2");
    if phase == "map" {
        let map = move |line: Record, out: &mut Output| emit_draw(should_draw(&line), draw, out);
        return Some(lines().map(map).write());
    }
    let map = |line: Record, out: &mut Emitter<&[u8], ()>| {
        out.emit(&line, ());
        Ok(())
    };
    let reduce =
        move |key: &[u8], _: Values<()>, out: &mut Output| emit_draw(should_draw(key), draw, out);
    Some(lines().map(map).reduce(reduce).write())
}

/// Emits 0 unless `should_draw`.
fn emit_draw(should_draw: bool, draw: fn() -> u64, out: &mut Output) -> Result {
    out.count("draws", should_draw.into());
    out.emit(if should_draw { draw() } else { 0 }, ());
    Ok(())
}

fn draw_from_hash_seed() -> u64 {
    RandomState::new().hash_one(0)
}

fn draw_from_generator() -> u64 {
    thread_local! {
        static STATE: Cell<u64> = Cell::new(wasip2::random::random::get_random_u64());
    }
    STATE.set(STATE.get().wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1));
    STATE.get()
}
