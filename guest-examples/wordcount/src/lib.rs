//! Counts words. They are split at ASCII whitespace, and their bytes are kept as they are.

use mapwasm_sdk::prelude::*;

#[job]
fn wordcount() -> Job {
    lines().map(words).combine(|sum, count| *sum += count).reduce(total).write()
}

fn words(line: Record, out: &mut Emitter<&[u8], u64>) -> Result {
    for word in line.words() {
        out.emit(word, 1);
    }
    Ok(())
}

fn total(word: &[u8], counts: Values<u64>, out: &mut Emitter<&[u8], u64>) -> Result {
    out.emit(word, counts.sum());
    Ok(())
}

#[test]
fn splits_words_and_sums_counts() -> Result {
    use mapwasm_sdk::testing;
    let (to, be) = (b"to".as_slice(), b"be,".as_slice());
    assert_eq!(testing::map(["  to\tbe,", "", "to"], words)?.pairs(), [(to, 1), (be, 1), (to, 1)]);
    assert_eq!(testing::reduce(to, [1 << 40, 2], total)?.pairs(), [(to, (1 << 40) + 2)]);
    Ok(())
}
