//! Lists the most frequent words with their counts. Ties are broken by byte order.

use mapwasm_sdk::prelude::*;
use std::{cmp::Reverse, collections::BinaryHeap};

#[job]
fn top_words(
    /// How many words to list.
    #[default(10)]
    count: usize,
) -> Job {
    let counts = lines().map(split_words).combine(|sum, count| *sum += count).exactly_reducers(1);
    let setup = move |_: &Task| Ok(TopWords { count, heap: BinaryHeap::new() });
    counts.reduce_with(setup, TopWords::add, TopWords::finish).write()
}

fn split_words(line: Record, out: &mut Emitter<&[u8], u64>) -> Result {
    line.words().for_each(|word| out.emit(word, 1));
    Ok(())
}

struct TopWords {
    count: usize,
    /// The least frequent word is at the top.
    heap: BinaryHeap<(Reverse<u64>, Vec<u8>)>,
}

impl TopWords {
    fn add(&mut self, word: &[u8], counts: Values<u64>, _: &mut Emitter<&[u8], u64>) -> Result {
        let total = Reverse(counts.sum());
        let exceeds_minimum = self.heap.peek().is_some_and(|(minimum, _)| total < *minimum);
        if exceeds_minimum || self.heap.len() < self.count {
            self.heap.push((total, word.to_vec()));
        }
        if self.heap.len() > self.count {
            self.heap.pop();
        }
        Ok(())
    }

    fn finish(self, out: &mut Emitter<&[u8], u64>) -> Result {
        for (Reverse(total), word) in self.heap.into_sorted_vec() {
            out.emit(&word, total);
        }
        Ok(())
    }
}
