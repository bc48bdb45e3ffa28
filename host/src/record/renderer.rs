//! Formats pairs as text, as Hadoop's `TextOutputFormat` does.

use super::field::{Field, PairLayout, Value, check_fully_read};
use anyhow::Result;

#[derive(Clone)]
pub struct TextRenderer {
    layout: PairLayout,
    separator: Vec<u8>,
    terminator: Vec<u8>,
    scratch: Vec<u8>,
}

impl TextRenderer {
    pub fn new(layout: PairLayout, separator: &str, terminator: &str) -> Self {
        let has_fields = layout.key.len() + layout.value.len() > 0;
        let terminator = if has_fields { terminator } else { "" };
        Self {
            layout,
            separator: separator.into(),
            terminator: terminator.into(),
            scratch: Vec::new(),
        }
    }

    /// Formats `key` for a message. A key that does not match `fields` is returned unchanged.
    pub fn format_key(fields: &[Field], key: &[u8]) -> Vec<u8> {
        let layout = PairLayout { key: fields.to_vec(), value: Vec::new() };
        let mut text = Vec::new();
        Self::new(layout, ", ", "")
            .render(key, &[], &mut text)
            .map_or_else(|_| key.to_vec(), |()| text)
    }

    #[inline(always)]
    pub fn render(&mut self, key: &[u8], value: &[u8], output: &mut Vec<u8>) -> Result<()> {
        let mut separator: &[u8] = &[];
        for (fields, mut bytes) in [(&self.layout.key, key), (&self.layout.value, value)] {
            for field in fields {
                write_delimiter(std::mem::replace(&mut separator, &self.separator), output);
                match field.read_emitted(&mut bytes, &mut self.scratch)? {
                    Value::Text(text) => output.extend_from_slice(text),
                    other => other.write_text(output),
                }
            }
            check_fully_read(bytes)?;
        }
        write_delimiter(&self.terminator, output);
        Ok(())
    }
}

/// Avoids a call to `memcpy` for the usual lengths, 0 and 1.
#[inline(always)]
fn write_delimiter(delimiter: &[u8], output: &mut Vec<u8>) {
    match delimiter {
        [] => {}
        [byte] => output.push(*byte),
        _ => output.extend_from_slice(delimiter),
    }
}
