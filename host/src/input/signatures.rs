//! Recognizes files that would give meaningless records if they were read as text.

use crate::codec::Codec;
use anyhow::{Result, bail, ensure};
use std::path::Path;

const DECOMPRESS: &str = "decompress it";
const EXTRACT: &str = "extract its files";
const CONVERT: &str = "convert it to Parquet or text";
const EXCLUDE: &str = "exclude it from the input, or read it with --format whole";

/// The format's name, the offset and value of its magic number, and the remedy.
const SIGNATURES: &[(&str, usize, &[u8], &str)] = &[
    ("a tar archive", 257, b"ustar\0", EXTRACT),
    ("a tar archive", 257, b"ustar  \0", EXTRACT),
    ("a zip archive or a workbook", 0, b"PK\x03\x04", "extract its files, or save it as CSV"),
    ("a zip archive", 0, b"PK\x05\x06", EXTRACT),
    ("a 7z archive", 0, b"7z\xBC\xAF\x27\x1C", EXTRACT),
    ("a RAR archive", 0, b"Rar!\x1A\x07", EXTRACT),
    ("xz", 0, b"\xFD7zXZ", DECOMPRESS),
    ("lzma", 0, b"\x5D\0\0\x80\0", DECOMPRESS),
    ("lzip", 0, b"LZIP\x01", DECOMPRESS),
    ("lzo", 0, b"\x89LZO\0", DECOMPRESS),
    ("Unix compress (.Z)", 0, b"\x1F\x9D\x90", DECOMPRESS),
    ("Avro", 0, b"Obj\x01", CONVERT),
    ("ORC", 0, b"ORC", CONVERT),
    ("an RCFile", 0, b"RCF\x01", CONVERT),
    ("Arrow", 0, b"ARROW1\0\0", CONVERT),
    ("Arrow (Feather 1)", 0, b"FEA1", CONVERT),
    ("an Arrow stream", 0, b"\xFF\xFF\xFF\xFF", CONVERT),
    ("encrypted Parquet", 0, b"PARE", "decrypt it"),
    ("HDF5", 0, b"\x89HDF\r\n", CONVERT),
    ("a NumPy array", 0, b"\x93NUMPY", CONVERT),
    ("a Python pickle", 0, b"\x80\x04\x95", CONVERT),
    ("a Python pickle", 0, b"\x80\x05\x95", CONVERT),
    ("an SQLite database", 0, b"SQLite format 3\0", CONVERT),
    ("a DuckDB database", 8, b"DUCK", CONVERT),
    ("an .xls or .doc document", 0, b"\xD0\xCF\x11\xE0", "save it as CSV or text"),
    ("a PDF document", 0, b"%PDF-", EXCLUDE),
    ("a PNG image", 0, b"\x89PNG\r\n", EXCLUDE),
    ("a JPEG image", 0, b"\xFF\xD8\xFF", EXCLUDE),
    ("a GIF image", 0, b"GIF89a", EXCLUDE),
    ("an ELF executable", 0, b"\x7FELF", EXCLUDE),
    ("WebAssembly", 0, b"\0asm", EXCLUDE),
];

/// Abbreviations of `.tar.gz` and the like.
const COMPRESSED_TAR_SUFFIXES: [&str; 5] = ["tgz", "tbz", "tbz2", "txz", "tzst"];

/// Fails if `header`, the start of the file at `path`, belongs to a known binary format.
pub fn check_not_binary(header: &[u8], path: &Path) -> Result<()> {
    let has_nul = header.contains(&0);
    let suffix = path.extension().unwrap_or_default();
    if has_nul && COMPRESSED_TAR_SUFFIXES.iter().any(|tar| suffix.eq_ignore_ascii_case(tar)) {
        bail!("it is a compressed tar archive; {EXTRACT}");
    }
    // The oldest tar format has no magic number.
    ensure!(!(has_nul && suffix.eq_ignore_ascii_case("tar")), "it is a tar archive; {EXTRACT}");
    if let Some(codec) = Codec::from_magic(header) {
        let name = format!("{codec:?}").to_lowercase();
        bail!("it is {name}; name it *.{}, or {DECOMPRESS}", codec.suffix());
    }
    for &(name, offset, magic, remedy) in SIGNATURES {
        let matches = header.get(offset..).is_some_and(|bytes| bytes.starts_with(magic));
        // Text in any encoding can start with letters such as `ORC`, but it has no NUL.
        let is_ambiguous = magic.iter().all(u8::is_ascii_alphanumeric) && !has_nul;
        ensure!(!matches || is_ambiguous, "it is {name}; {remedy}");
    }
    Ok(())
}

/// The little-endian byte order mark of UTF-32 would otherwise pass for that of UTF-16.
pub fn check_not_utf_32(header: &[u8]) -> Result<()> {
    ensure!(
        !matches!(header, [0xFF, 0xFE, 0, 0, ..] | [0, 0, 0xFE, 0xFF, ..]),
        "it is UTF-32; convert it with iconv -f UTF-32 -t UTF-8"
    );
    Ok(())
}
