use super::sequence::{Header, Reader};
use super::{compression::Codec, writable::Writable};
use crate::record::frame;
use proptest::{collection::vec, prelude::*, sample::Index, sample::select, test_runner::RngSeed};
use std::io::{self, Read, Write};

fn generate_codec() -> impl Strategy<Value = Codec> {
    select(Vec::from_iter(Codec::all()))
}

fn decompress(codec: Codec, compressed: &[u8]) -> io::Result<Vec<u8>> {
    let mut uncompressed = Vec::new();
    codec.decoder(compressed)?.read_to_end(&mut uncompressed).map(|_| uncompressed)
}

/// A stream in each framing that the codec is read in.
fn compress_in_each_framing(codec: Codec, uncompressed: &[u8]) -> Vec<Vec<u8>> {
    let (mut hadoop, mut standard) = (Vec::new(), Vec::new());
    codec.compress(uncompressed, &mut hadoop).unwrap();
    match codec {
        Codec::Snappy => {
            _ = snap::read::FrameEncoder::new(uncompressed).read_to_end(&mut standard).unwrap()
        }
        Codec::Lz4 => lz4_flex::frame::FrameEncoder::new(&mut standard)
            .auto_finish()
            .write_all(uncompressed)
            .unwrap(),
        _ => return vec![hadoop],
    }
    vec![hadoop, standard]
}

fn write_sequence_file(
    codec: Option<Codec>,
    is_block_compressed: bool,
    pairs: &[[Vec<u8>; 2]],
) -> Vec<u8> {
    let is_block_compressed = is_block_compressed && codec.is_some();
    let header = Header {
        key: Writable::Text,
        value: Writable::Long,
        codec,
        is_block_compressed,
        sync: [7; 16],
    };
    let mut file = Vec::new();
    header.write(&mut file);
    for pairs in pairs.chunks(3) {
        let mut frames = Vec::new();
        pairs.iter().for_each(|[key, value]| frame::write(&mut frames, key, value));
        header.write_pairs(&frames, &mut file).unwrap();
    }
    file
}

fn read_pairs(file: &[u8]) -> anyhow::Result<Vec<[Vec<u8>; 2]>> {
    let (mut reader, mut pairs) = (Reader::new(file, 1 << 20)?, Vec::new());
    while let Some(pair) = reader.next()? {
        let _ = (Writable::Text.read(&pair[0]), Writable::VLong.read(&pair[1]));
        pairs.push(pair.clone());
    }
    Ok(pairs)
}

fn corrupt_bytes(mut bytes: Vec<u8>, changes: Vec<(Index, u8)>) -> Vec<u8> {
    changes.into_iter().for_each(|(index, byte)| *index.get_mut(&mut bytes) = byte);
    bytes
}

fn generate_changes() -> impl Strategy<Value = Vec<(Index, u8)>> {
    vec((any::<Index>(), prop_oneof![any::<u8>(), select(vec![0, 0x7F, 0x80, 0x88, 0xFF])]), 1..4)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 600,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn concatenated_streams_are_read_and_a_truncated_one_is_an_error(
        codec in generate_codec(),
        uncompressed in vec(b'a'..b'e', 1..300),
        end: Index,
    ) {
        for stream in compress_in_each_framing(codec, &uncompressed) {
            prop_assert_eq!(decompress(codec, &stream.repeat(2))?, uncompressed.repeat(2));
            let truncated = &stream[..1 + end.index(stream.len() - 1)];
            // The standard framing of snappy has no end marker, so its header alone is a valid stream.
            prop_assert!(decompress(codec, truncated).is_err() || truncated == b"\xFF\x06\0\0sNaPpY", "{truncated:?}");
        }
    }

    #[test]
    fn corrupt_streams_never_panic_or_expand_without_bound(
        codec in generate_codec(),
        uncompressed in vec(b'a'..b'e', 1..300),
        changes in generate_changes(),
    ) {
        for stream in compress_in_each_framing(codec, &uncompressed) {
            prop_assert!(
                decompress(codec, &corrupt_bytes(stream, changes.clone())).unwrap_or_default().len()
                    < 1 << 20
            );
        }
    }

    #[test]
    fn sequence_files_round_trip_and_corrupt_ones_never_panic_or_expand_without_bound(
        codec in proptest::option::of(generate_codec()),
        is_block_compressed: bool,
        pairs in vec([vec(any::<u8>(), 0..200), vec(any::<u8>(), 0..9)], 0..8),
        changes in generate_changes(),
    ) {
        let file = write_sequence_file(codec, is_block_compressed, &pairs);
        prop_assert_eq!(&read_pairs(&file).unwrap(), &pairs);
        prop_assert!(read_pairs(&file[..file.len() - 1]).is_err());
        prop_assert!(read_pairs(&corrupt_bytes(file, changes)).unwrap_or_default().len() < 10_000);
    }
}

#[test]
fn an_impossible_chunk_length_is_an_error() {
    let error = decompress(Codec::Snappy, b"\0\0\0\x05\x7f\xff\xff\xff").unwrap_err();
    assert!(error.to_string().contains("corrupt"));
}

#[test]
fn a_block_may_have_several_chunks() {
    let chunk =
        |uncompressed: &[u8]| compress_in_each_framing(Codec::Lz4, uncompressed)[0][4..].to_vec();
    let block = [vec![0, 0, 0, 7], chunk(b"one\n"), chunk(b"two")].concat();
    assert_eq!(decompress(Codec::Lz4, &block).unwrap(), b"one\ntwo");
}

#[test]
fn alternative_extensions_name_their_codecs() {
    let cases = [
        ("a.vcf.bgz", Some(Codec::Gzip)),
        ("a.GZIP", Some(Codec::Gzip)),
        ("a.zstd", Some(Codec::Zstd)),
        ("a.bzip2", Some(Codec::Bzip2)),
        ("a.Lz4", Some(Codec::Lz4)),
        ("a.gz.txt", None),
    ];
    for (name, expected) in cases {
        assert_eq!(Codec::from_path(name.as_ref()), expected, "{name}");
    }
}

#[test]
fn a_pair_renders_as_a_line() {
    use super::sequence::BinaryFormat::{Hex, Raw};
    let (text, bytes): (&[u8], &[u8]) = (b"\x01k", b"\0\0\0\x02ab");
    let cases = [
        ((Writable::Text, text), (Writable::Bytes, bytes), Raw, "k\tab\n", [0..1, 2..4]),
        ((Writable::Text, text), (Writable::Bytes, bytes), Hex, "k\t61 62\n", [0..1, 2..7]),
        ((Writable::Null, b""), (Writable::Text, text), Raw, "k\n", [0..0, 0..1]),
        ((Writable::Text, text), (Writable::Null, b""), Raw, "k\n", [0..1, 1..1]),
    ];
    for ((key, key_bytes), (value, value_bytes), format, expected_line, expected_ranges) in cases {
        let header = Header { key, value, codec: None, is_block_compressed: false, sync: [0; 16] };
        let mut line = Vec::new();
        let ranges = header.render_line(&[key_bytes.into(), value_bytes.into()], format, &mut line);
        assert_eq!(ranges.unwrap(), expected_ranges);
        assert_eq!(line, expected_line.as_bytes());
    }
}
