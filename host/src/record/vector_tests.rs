//! Checks the field decoder against `tests/vectors/encoding.json`, which every SDK encodes.

use super::field::{Field, FieldKind, PairLayout};
use super::renderer::TextRenderer;
use serde::Deserialize;

#[derive(Deserialize)]
struct Vector {
    name: String,
    fields: Vec<VectorField>,
    bytes: String,
    text: String,
}

#[derive(Deserialize)]
struct VectorField {
    kind: String,
    #[serde(default)]
    descending: bool,
    #[serde(default)]
    bare: bool,
}

impl VectorField {
    fn to_field(&self) -> Field {
        let kind = match self.kind.as_str() {
            "text" => FieldKind::Text,
            "binary" => FieldKind::Binary,
            "boolean" => FieldKind::Boolean,
            "int32" => FieldKind::Int32,
            "int64" => FieldKind::Int64,
            "uint32" => FieldKind::Uint32,
            "uint64" => FieldKind::Uint64,
            "float32" => FieldKind::Float32,
            "float64" => FieldKind::Float64,
            kind => panic!("unknown kind {kind}"),
        };
        Field { kind, descending: self.descending, bare: self.bare }
    }
}

impl Vector {
    fn load_all() -> Vec<Self> {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/vectors/encoding.json");
        let vectors: Vec<Self> = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
        assert!(!vectors.is_empty());
        vectors
    }

    fn parse_bytes(&self) -> Vec<u8> {
        self.bytes.split_whitespace().map(|pair| u8::from_str_radix(pair, 16).unwrap()).collect()
    }

    fn render(&self, key: &[u8]) -> anyhow::Result<String> {
        let fields = self.fields.iter().map(VectorField::to_field).collect();
        let mut text = Vec::new();
        TextRenderer::new(PairLayout { key: fields, value: Vec::new() }, "\t", "").render(
            key,
            &[],
            &mut text,
        )?;
        Ok(String::from_utf8_lossy(&text).into_owned())
    }
}

#[test]
fn encoded_fields_render_as_the_expected_text() {
    for vector in Vector::load_all() {
        assert_eq!(vector.render(&vector.parse_bytes()).unwrap(), vector.text, "{}", vector.name);
    }
}

#[test]
fn truncated_or_extended_encodings_are_errors() {
    // A bare field may have any length.
    let has_no_bare_field = |vector: &Vector| vector.fields.iter().all(|field| !field.bare);
    for vector in Vector::load_all().into_iter().filter(has_no_bare_field) {
        let bytes = vector.parse_bytes();
        for length in 0..bytes.len() {
            assert!(vector.render(&bytes[..length]).is_err(), "{}: {length} bytes", vector.name);
        }
        assert!(vector.render(&[&bytes[..], &[0]].concat()).is_err(), "{}", vector.name);
    }
}
