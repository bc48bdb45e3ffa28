//! Checks the encodings against `tests/vectors/encoding.json`, which the host and every SDK share.

use crate::bindings::wit::Kind;
use crate::buffer::Buffer;
use crate::data::{Binary, Desc, Flat, describe_fields};
use crate::encoding::{Decoder, Encoder};
use serde_json::Value;

fn load_vectors() -> Vec<Value> {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/vectors/encoding.json");
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

fn parse_hex(hex: &Value) -> Vec<u8> {
    let pairs = hex.as_str().unwrap().split_whitespace();
    pairs.map(|pair| u8::from_str_radix(pair, 16).unwrap()).collect()
}

fn encode<T: Flat>(value: &T::View<'_>, is_last: bool) -> Vec<u8> {
    let mut buffer = Buffer::default();
    T::encode(value, &mut Encoder::new(&mut buffer, &[]), is_last);
    buffer.bytes().to_vec()
}

/// Encodes `value`, and asserts that decoding the result gives a value with the same encoding.
fn round_trip<T: Flat>(value: &T::View<'_>, is_last: bool) -> Vec<u8> {
    let bytes = encode::<T>(value, is_last);
    let mut scratch = Vec::new();
    let decoded = T::decode(&mut Decoder::new(&bytes, &mut scratch), is_last);
    let reencoded = encode::<T>(&decoded, is_last);
    assert_eq!(reencoded, bytes);
    reencoded
}

/// Also asserts that `T` declares the `kind` and the flags of `field`.
fn encode_as<T: Flat>(value: T::View<'_>, kind: Kind, field: &Value) -> Vec<u8> {
    let (descending, bare) = (field["descending"] == true, field["bare"] == true);
    let (bytes, declared) = if descending {
        (round_trip::<Desc<T>>(&Desc(value), bare), describe_fields::<Desc<T>>(bare))
    } else {
        (round_trip::<T>(&value, bare), describe_fields::<T>(bare))
    };
    let declared = declared.iter().map(|field| (field.kind, field.descending, field.bare));
    assert_eq!(Vec::from_iter(declared), [(kind, descending, bare)]);
    bytes
}

fn encode_field(field: &Value) -> Vec<u8> {
    let text = field["value"].as_str().unwrap();
    match field["kind"].as_str().unwrap() {
        "text" => encode_as::<&str>(text, Kind::Text, field),
        "binary" => encode_as::<Binary>(Binary(&parse_hex(&field["value"])), Kind::Binary, field),
        "boolean" => encode_as::<bool>(text.parse().unwrap(), Kind::Boolean, field),
        "int32" => encode_as::<i32>(text.parse().unwrap(), Kind::Int32, field),
        "int64" => encode_as::<i64>(text.parse().unwrap(), Kind::Int64, field),
        "uint32" => encode_as::<u32>(text.parse().unwrap(), Kind::Uint32, field),
        "uint64" => encode_as::<u64>(text.parse().unwrap(), Kind::Uint64, field),
        "float32" => encode_as::<f32>(text.parse().unwrap(), Kind::Float32, field),
        "float64" => encode_as::<f64>(text.parse().unwrap(), Kind::Float64, field),
        kind => panic!("unknown kind {kind}"),
    }
}

#[test]
fn fields_encode_to_the_expected_bytes() {
    let vectors = load_vectors();
    assert!(!vectors.is_empty());
    for vector in vectors {
        let bytes = vector["fields"].as_array().unwrap().iter().flat_map(encode_field);
        assert_eq!(Vec::from_iter(bytes), parse_hex(&vector["bytes"]), "{}", vector["name"]);
    }
}

#[test]
fn tuples_encode_as_their_fields_in_order() {
    let vectors = load_vectors();
    let vector = vectors.iter().find(|vector| vector["name"] == "row of mixed fields").unwrap();
    let row = ("a\0", Desc("b\0"), -2, Desc(1.5), "c\0");
    let bytes = round_trip::<(&str, Desc<&str>, i32, Desc<f64>, &str)>(&row, true);
    assert_eq!(bytes, parse_hex(&vector["bytes"]));
}
