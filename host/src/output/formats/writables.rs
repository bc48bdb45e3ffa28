//! Serializes pairs as Hadoop's Writables, for a SequenceFile.

use crate::codec::Writable;
use crate::output::encoder::PairEncoder;
use crate::record::{Field, FieldKind, PairLayout, TextRenderer, Value, check_fully_read, frame};
use anyhow::{Context, Result};

/// Serializes the fields of a key or a value as one Writable.
struct FieldSerializer {
    writable: Writable,
    /// Several fields become one `Text`, with the separator between them.
    joiner: Option<TextRenderer>,
    fields: Vec<Field>,
    scratch: Vec<u8>,
    serialized: Vec<u8>,
}

impl FieldSerializer {
    fn new(fields: &[Field], separator: &str) -> Self {
        let writable = match fields {
            [] => Writable::Null,
            [field] => match field.kind {
                FieldKind::Text => Writable::Text,
                FieldKind::Binary => Writable::Bytes,
                FieldKind::Boolean => Writable::Boolean,
                FieldKind::Int32 | FieldKind::Uint32 => Writable::Int,
                FieldKind::Int64 | FieldKind::Uint64 => Writable::Long,
                FieldKind::Float32 => Writable::Float,
                FieldKind::Float64 => Writable::Double,
            },
            _ => Writable::Text,
        };
        let layout = PairLayout { key: fields.to_vec(), value: Vec::new() };
        let joiner = (fields.len() > 1).then(|| TextRenderer::new(layout, separator, ""));
        Self {
            writable,
            joiner,
            fields: fields.to_vec(),
            scratch: Vec::new(),
            serialized: Vec::new(),
        }
    }

    fn serialize(&mut self, mut bytes: &[u8]) -> Result<&[u8]> {
        self.serialized.clear();
        self.scratch.clear();
        let value = match (&mut self.joiner, self.fields.first()) {
            (Some(joiner), _) => {
                joiner.render(bytes, &[], &mut self.scratch).map(|()| Value::Text(&self.scratch))?
            }
            (None, Some(field)) => {
                let value = field.read_emitted(&mut bytes, &mut self.scratch)?;
                check_fully_read(bytes).map(|()| value)?
            }
            (None, None) => return check_fully_read(bytes).map(|()| &[][..]),
        };
        let written = self.writable.write(value, &mut self.serialized);
        written.with_context(|| {
            format!("{value:?} is too large for Hadoop's {:?}Writable", self.writable)
        })?;
        Ok(&self.serialized)
    }
}

pub struct WritableEncoder([FieldSerializer; 2]);

impl WritableEncoder {
    pub fn new(layout: &PairLayout, separator: &str) -> Self {
        Self([&layout.key, &layout.value].map(|fields| FieldSerializer::new(fields, separator)))
    }

    /// The types of the key and the value.
    pub fn get_writable_types(&self) -> [Writable; 2] {
        self.0.each_ref().map(|serializer| serializer.writable)
    }
}

impl PairEncoder for WritableEncoder {
    /// Appends a frame.
    fn encode_pair(&mut self, key: &[u8], value: &[u8], output: &mut Vec<u8>) -> Result<()> {
        let [keys, values] = &mut self.0;
        frame::write(output, keys.serialize(key)?, values.serialize(value)?);
        Ok(())
    }
}

#[test]
fn excess_bytes_after_the_declared_fields_are_an_error() {
    let field = Field { kind: FieldKind::Int32, descending: false, bare: false };
    for field_count in 0..3 {
        let fields = vec![field; field_count];
        let mut encoder =
            WritableEncoder::new(&PairLayout { key: fields.clone(), value: fields }, ",");
        let exact = vec![1; 4 * field_count];
        let excess = vec![1; 4 * field_count + 1];
        let expected = check_fully_read(&[1]).unwrap_err().to_string();
        encoder.encode_pair(&exact, &exact, &mut Vec::new()).unwrap();
        for (key, value) in [(&excess, &exact), (&exact, &excess)] {
            let error = encoder.encode_pair(key, value, &mut Vec::new()).unwrap_err();
            assert_eq!(error.to_string(), expected);
        }
    }
}
