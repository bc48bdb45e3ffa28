//! The values of `--output-format`.

use super::{sequence::SequenceFormat, text::TextFormat};
use crate::output::format::OutputFormat;
use clap::{ValueEnum, builder::PossibleValue};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};
use std::ops::Deref;

static FORMATS: &[OutputFormatName] = &[
    OutputFormatName::TEXT,
    OutputFormatName(&SequenceFormat::BlockCompressed),
    OutputFormatName(&SequenceFormat::RecordCompressed),
];

/// A registered format, which is parsed and serialized by its name.
#[derive(Clone, Copy)]
pub struct OutputFormatName(&'static dyn OutputFormat);

impl OutputFormatName {
    pub const TEXT: Self = Self(&TextFormat);
}

impl Default for OutputFormatName {
    fn default() -> Self {
        Self::TEXT
    }
}

impl Deref for OutputFormatName {
    type Target = dyn OutputFormat;

    fn deref(&self) -> &Self::Target {
        self.0
    }
}

impl ValueEnum for OutputFormatName {
    fn value_variants<'a>() -> &'a [Self] {
        FORMATS
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(self.help().into_iter().fold(PossibleValue::new(self.name()), PossibleValue::help))
    }
}

impl Serialize for OutputFormatName {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl<'de> Deserialize<'de> for OutputFormatName {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::from_str(&String::deserialize(deserializer)?, false).map_err(D::Error::custom)
    }
}
