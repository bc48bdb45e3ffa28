//! Generates the 100-byte records of Hadoop's TeraGen.

use mapwasm_sdk::prelude::*;

#[job]
fn teragen(
    /// How many records to write.
    rows: u64,
) -> Job {
    mapwasm_sdk::rows(rows, 250_000)
        .map_with(|_| Ok(None), generate_record, |_, _| Ok(()))
        .write()
        .terminator("")
}

fn generate_record(random: &mut Option<u128>, row: u64, out: &mut Emitter<&[u8], ()>) -> Result {
    let previous = random.unwrap_or_else(|| get_nth_random(row));
    let number = *random.insert(previous.wrapping_mul(MULTIPLIER).wrapping_add(INCREMENT));
    let mut record = [b'0'; 100];
    record[..10].copy_from_slice(&number.to_be_bytes()[..10]);
    record[10..12].copy_from_slice(&[0x00, 0x11]);
    write_hex::<1>(&mut record[28..44], row);
    record[44..48].copy_from_slice(&[0x88, 0x99, 0xAA, 0xBB]);
    write_hex::<4>(&mut record[48..96], number as u64);
    record[96..].copy_from_slice(&[0xCC, 0xDD, 0xEE, 0xFF]);
    out.emit(&record, ());
    Ok(())
}

/// Fills `target` with the last hex digits of `number`, each written `TIMES` times.
fn write_hex<const TIMES: usize>(target: &mut [u8], number: u64) {
    for (index, digit) in target.as_chunks_mut::<TIMES>().0.iter_mut().rev().enumerate() {
        *digit = [b"0123456789ABCDEF"[(number >> (4 * index)) as usize & 0xF]; TIMES];
    }
}

const MULTIPLIER: u128 = 0x2360_ED05_1FC6_5DA4_4385_DF64_9FCC_F645;
const INCREMENT: u128 = 0x4A69_6D47_7261_7952_4950_2020_2020_2001;

/// Skips ahead in the generator by squaring its step.
fn get_nth_random(n: u64) -> u128 {
    let (mut number, mut multiplier, mut increment) = (0u128, MULTIPLIER, INCREMENT);
    for bit in 0..u64::BITS {
        if n >> bit & 1 == 1 {
            number = number.wrapping_mul(multiplier).wrapping_add(increment);
        }
        increment = increment.wrapping_mul(multiplier.wrapping_add(1));
        multiplier = multiplier.wrapping_mul(multiplier);
    }
    number
}
