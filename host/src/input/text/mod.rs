//! What the formats without a binary structure share: decoding, and finding records in bytes.

mod decoding;
mod reader;
mod records;
mod search;
mod splitter;
#[cfg(test)]
mod tests;

pub use decoding::decode_to_utf_8;
pub use reader::{BYTE_ORDER_MARK, TextReader};
pub use records::open_records;
pub use search::PositionCursor;
pub use splitter::{DelimiterSplitter, LineSplitter, RecordSplitter};
