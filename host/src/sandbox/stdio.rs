//! Forwards a guest's standard output and error to the console, by line and up to a limit.

use crate::limits::{MAX_PRINTED_BYTES, MAX_PRINTED_LINE_LENGTH};
use crate::util::console::Console;
use crate::util::text::KIB;
use bytes::Bytes;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use wasmtime_wasi::cli::{IsTerminal, StdoutStream};
use wasmtime_wasi::p2::{OutputStream, Pollable, StreamResult};

/// Counts the bytes that a run's instances have printed.
pub struct PrintCounter {
    size: AtomicU64,
    console: Console,
}

impl PrintCounter {
    pub fn new(console: Console) -> Self {
        Self { size: AtomicU64::new(0), console }
    }

    pub fn create_stdout(self: &Arc<Self>) -> GuestStdout {
        let line = LineBuffer(Vec::new(), self.console.clone());
        GuestStdout { counter: self.clone(), line: Arc::new(Mutex::new(line)) }
    }

    pub fn dropped_bytes(&self) -> u64 {
        self.size.load(Relaxed).saturating_sub(MAX_PRINTED_BYTES)
    }
}

/// One instance's standard output and error. Writes beyond the limit succeed and are dropped.
#[derive(Clone)]
pub struct GuestStdout {
    counter: Arc<PrintCounter>,
    line: Arc<Mutex<LineBuffer>>,
}

struct LineBuffer(Vec<u8>, Console);

impl LineBuffer {
    fn flush_line(&mut self) {
        self.1.print_line(self.0.strip_suffix(b"\n").unwrap_or(&self.0));
        self.0.clear();
    }
}

impl Drop for LineBuffer {
    fn drop(&mut self) {
        if !self.0.is_empty() {
            self.flush_line();
        }
    }
}

impl OutputStream for GuestStdout {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        let remaining = MAX_PRINTED_BYTES
            .saturating_sub(self.counter.size.fetch_add(bytes.len() as u64, Relaxed));
        let mut line = self.line.lock().unwrap();
        for segment in
            bytes[..bytes.len().min(remaining as usize)].split_inclusive(|&byte| byte == b'\n')
        {
            line.0.extend(segment);
            if segment.ends_with(b"\n") || line.0.len() >= MAX_PRINTED_LINE_LENGTH {
                line.flush_line();
            }
        }
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    /// A guest can make the host allocate this much.
    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(64 * KIB)
    }
}

#[wasmtime_wasi::async_trait]
impl Pollable for GuestStdout {
    async fn ready(&mut self) {}
}

impl IsTerminal for GuestStdout {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl StdoutStream for GuestStdout {
    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(self.clone())
    }

    /// Only WASI 0.3 calls this, and it is not linked.
    fn async_stream(&self) -> Box<dyn tokio::io::AsyncWrite + Send + Sync> {
        Box::new(tokio::io::sink())
    }
}
