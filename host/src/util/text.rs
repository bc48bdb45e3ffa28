//! Sizes and untrusted text, as they appear on a command line and in messages.

use std::fmt::{self, Display, Write};
use std::str::FromStr;

pub const KIB: usize = 1 << 10;
pub const MIB: usize = 1 << 20;

/// A number of bytes, written with binary suffixes: `512M` is 512 MiB.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
pub struct Size(pub u64);

const UNITS: [&str; 5] = ["B", "KiB", "MiB", "GiB", "TiB"];

impl Size {
    pub fn of(bytes: usize) -> Self {
        Self(bytes as u64)
    }

    pub fn bytes(self) -> usize {
        usize::try_from(self.0).unwrap_or(usize::MAX)
    }
}

impl FromStr for Size {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let number = text.trim_end_matches(char::is_alphabetic);
        let suffix = text[number.len()..].to_ascii_uppercase();
        let power = match suffix.trim_end_matches("IB").trim_end_matches('B') {
            "" => Some(0),
            character => UNITS.iter().position(|unit| unit[..1] == *character),
        };
        match (number.trim().parse::<f64>(), power) {
            (Ok(number), Some(power)) if number * 1024f64.powi(power as i32) >= 1.0 => {
                Ok(Self((number * 1024f64.powi(power as i32)) as u64))
            }
            _ => Err("expected a size such as 4096, 64K, 512M or 1.5G"),
        }
    }
}

impl Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let power = (self.0.max(1).ilog2() as usize / 10).min(UNITS.len() - 1);
        let tenths = (self.0 as f64 / 1024f64.powi(power as i32) * 10.0).round();
        write!(f, "{} {}", tenths / 10.0, UNITS[power])
    }
}

/// Displays untrusted bytes with control characters and invalid UTF-8 escaped, except tab and LF.
pub struct Printable<'a>(pub &'a [u8]);

impl Display for Printable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for chunk in self.0.utf8_chunks() {
            for character in chunk.valid().chars() {
                let is_bidi_control =
                    matches!(character, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}');
                if is_bidi_control || character.is_control() && !matches!(character, '\t' | '\n') {
                    write!(f, "{}", character.escape_default())?;
                } else {
                    f.write_char(character)?;
                }
            }
            write!(f, "{}", chunk.invalid().escape_ascii())?;
        }
        Ok(())
    }
}

/// Formats the start of a record, key or name as one escaped line, for a message.
pub fn format_excerpt(bytes: impl AsRef<[u8]>) -> String {
    const MAX_LENGTH: usize = 200;
    let bytes = bytes.as_ref();
    let escaped = Printable(&bytes[..bytes.len().min(MAX_LENGTH)]).to_string().replace('\n', "\\n");
    if bytes.len() > MAX_LENGTH { escaped + "..." } else { escaped }
}

/// Parses `\n`, `\r`, `\t`, `\0`, `\\`, and ASCII as `\x01` or `\001`, which shells make hard to type.
pub fn unescape(argument: &str) -> Result<String, &'static str> {
    let (mut text, mut rest) = (String::new(), argument);
    while let Some((plain, escape)) = rest.split_once('\\') {
        let code = escape.get(..3).and_then(|code| match code.strip_prefix('x') {
            Some(hex) => u8::from_str_radix(hex, 16).ok(),
            None => u8::from_str_radix(code, 8).ok(),
        });
        let (character, length) = match (escape.bytes().next(), code) {
            (_, Some(code @ ..0x80)) => (code.into(), 3),
            (Some(b'n'), _) => ('\n', 1),
            (Some(b'r'), _) => ('\r', 1),
            (Some(b't'), _) => ('\t', 1),
            (Some(b'0'), _) if !escape[1..].starts_with(|next: char| next.is_ascii_digit()) => {
                ('\0', 1)
            }
            (Some(b'\\'), _) => ('\\', 1),
            _ => {
                return Err(
                    r"a backslash starts \n, \r, \t, \0, \\, or ASCII such as \x01 or \001",
                );
            }
        };
        text.extend(plain.chars().chain([character]));
        rest = &escape[length..];
    }
    Ok(text + rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn size_suffixes_are_binary_in_any_spelling() {
        for text in ["512M", "512m", "512MB", "512MiB", "512 mib", "0.5G", "536870912"] {
            assert_eq!(text.parse(), Ok(Size(512 << 20)), "{text}");
        }
        for text in ["", "M", "-1M", "0", "12X", "1,5G", "nan"] {
            assert!(text.parse::<Size>().is_err(), "{text}");
        }
        assert_eq!(Size(1536).to_string(), "1.5 KiB");
    }

    #[test]
    fn terminal_escapes_and_invalid_bytes_are_escaped() {
        assert_eq!(format_excerpt(b"\x1b[2J\r\n\xff\xe4\xb8\xad"), "\\u{1b}[2J\\r\\n\\xff中");
    }
}
