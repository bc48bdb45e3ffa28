//! Tests of the encodings, the tokenizer, the combiner and the counters.

use crate::buffer::Buffer;
use crate::collector::Sink;
use crate::column::PairBuffer;
use crate::combine::Combiner;
use crate::data::{Data, Desc};
use crate::encoding::{Decoder, Encoder};
use crate::testing;
use proptest::{collection::vec, prelude::*, sample::select, test_runner::RngSeed};
use std::{cell::RefCell, cmp::Reverse, collections::BTreeMap, rc::Rc};

/// Strings of the bytes that are special to an encoding or to the tokenizer.
fn arbitrary_bytes(length_limit: usize) -> impl Strategy<Value = Vec<u8>> {
    vec(select(vec![0, 1, b' ', b'\t', b'\x0B', b',', b'a', b'a', 0xA0, 0xFF]), 0..length_limit)
}

type Key<'a> = (&'a [u8], Desc<&'a [u8]>, i64, Desc<i32>, &'a [u8]);

fn encode<T: Data>(view: &T::View<'_>, batch: &[u8]) -> Vec<u8> {
    let mut buffer = Buffer::default();
    T::encode(view, &mut Encoder::new(&mut buffer, batch), true);
    buffer.bytes().to_vec()
}

struct SummingSink(Rc<RefCell<BTreeMap<Vec<u8>, u64>>>);

impl Sink for SummingSink {
    fn write_pairs(&mut self, pairs: &mut PairBuffer) {
        for (key, count) in pairs.pairs() {
            *self.0.borrow_mut().entry(key.to_vec()).or_default() +=
                u64::from_be_bytes(count.try_into().unwrap());
        }
        pairs.clear();
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn key_encoding_round_trips_and_preserves_order(
        keys in vec((arbitrary_bytes(3), arbitrary_bytes(3), -1..2i64, -1..2i32, arbitrary_bytes(40)), 2..40),
    ) {
        let mut sorted = Vec::new();
        for (a, b, c, d, e) in &keys {
            let (key, mut scratch): (Key, _) = ((a, Desc(b), *c, Desc(*d), e), Vec::new());
            let bytes = encode::<Key>(&key, &[]);
            prop_assert_eq!(Key::decode(&mut Decoder::new(&bytes, &mut scratch), true), key);
            sorted.push((bytes, (a, Reverse(b), c, Reverse(d), e)));
        }
        sorted.sort();
        prop_assert!(sorted.is_sorted_by_key(|(_, key)| key));
    }

    #[test]
    fn batch_slices_encode_like_other_text(
        batch in arbitrary_bytes(60),
        start in 0..60usize,
        len in 0..20usize,
    ) {
        let text = batch.get(start..start + len).unwrap_or_default();
        prop_assert_eq!(
            encode::<(&[u8], &[u8])>(&(text, text), &batch),
            encode::<(&[u8], &[u8])>(&(text, text), &[])
        );
    }

    #[test]
    fn floats_order_as_numbers_with_nan_last(
        a in proptest::num::f64::ANY,
        b in proptest::num::f64::ANY,
    ) {
        let [a, b, plain_a, plain_b] =
            [a, b, if a.is_nan() { f64::NAN } else { a }, if b.is_nan() { f64::NAN } else { b }];
        prop_assert_eq!(
            encode::<f64>(&a, &[]).cmp(&encode::<f64>(&b, &[])),
            plain_a.total_cmp(&plain_b)
        );
        let decoded =
            f64::decode(&mut Decoder::new(&encode::<f64>(&a, &[]), &mut Vec::new()), true);
        prop_assert_eq!(decoded.to_bits(), plain_a.to_bits());
    }

    #[test]
    fn find_byte_returns_the_first_match(bytes in arbitrary_bytes(50)) {
        prop_assert_eq!(crate::scan::find_byte(&bytes, 0), bytes.iter().position(|&byte| byte == 0));
    }

    #[test]
    fn words_and_fields_match_the_standard_library(lines in vec(arbitrary_bytes(200), 1..4)) {
        let mut emitted = testing::map::<&[u8], ()>(&lines, |line, out| {
            line.words().chain(line.fields(b',')).for_each(|token| out.emit(token, ()));
            Ok(())
        }).unwrap();
        let expected = lines.iter().flat_map(|line| {
            let words = line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
            words.chain(line.split(|&byte| byte == b',')).map(|token| (token, ()))
        });
        prop_assert_eq!(emitted.pairs(), Vec::from_iter(expected));
    }
}

#[test]
fn combiner_preserves_totals_at_any_memory_limit() {
    let key = |n: u64| format!("{:0width$}", n * n % 20_011, width = n as usize % 40).into_bytes();
    for memory_limit in [1, 200_000, 1 << 30] {
        let (totals, mut expected) = (Rc::default(), BTreeMap::new());
        let mut combiner = Combiner::new(
            |sum: &mut u64, n| *sum += n,
            memory_limit,
            Box::new(SummingSink(Rc::clone(&totals))),
        );
        let mut pairs = PairBuffer::default();
        for n in (0..40_000).chain(0..40_000) {
            pairs.push_key::<&[u8]>(&&key(n)[..], &[], true);
            pairs.push_value::<u64>(&n, &[]);
            *expected.entry(key(n)).or_default() += n;
            if pairs.is_full() {
                combiner.write_pairs(&mut pairs);
            }
        }
        combiner.write_pairs(&mut pairs);
        let eliminated_count = combiner.finish();
        assert!(*totals.borrow() == expected);
        assert!(memory_limit < 1 << 30 || eliminated_count == 80_000 - expected.len() as u64);
    }
}

#[test]
fn counters_are_exact_and_an_overflow_is_an_error() {
    let count = |amounts: &[i64]| {
        let emitted = testing::map::<(), ()>([""], |_, out| {
            amounts.iter().for_each(|&amount| out.count("bytes", amount));
            Ok(())
        });
        emitted.map(|emitted| emitted.counter("bytes")).map_err(|error| error.to_string())
    };
    assert_eq!(count(&[i64::MAX - 1, 1]), Ok(i64::MAX));
    assert_eq!(count(&[i64::MIN + 1, -1]), Ok(i64::MIN));
    for amounts in [[i64::MAX, 1], [i64::MIN, -1], [i64::MAX, i64::MAX]] {
        assert!(count(&amounts).unwrap_err().starts_with("the counter \"bytes\" overflows"));
    }
}
