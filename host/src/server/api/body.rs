//! Reads a request's body from a thread that may block, and refuses one that is slow or too large.

use super::error::bail_http;
use crate::util::text::Size;
use anyhow::Result;
use axum::body::{Body, BodyDataStream, HttpBody};
use futures::StreamExt;
use std::time::{Duration, Instant};
use tokio::{runtime::Handle, time::timeout};

/// Waiting uses up this timeout, and each `MIN_BYTES_PER_SECOND` received restores one second.
const MAX_READ_TIMEOUT: Duration = Duration::from_secs(20);
const MIN_BYTES_PER_SECOND: u32 = 10_000;
const DRAIN_TIMEOUT: Duration = Duration::from_secs(1);

pub struct RequestBody {
    chunks: Option<BodyDataStream>,
    declared_size: u64,
}

impl RequestBody {
    pub fn new(body: Body) -> Self {
        Self { declared_size: body.size_hint().lower(), chunks: Some(body.into_data_stream()) }
    }

    /// Passes each chunk to `consume`. `limit_name` describes `limit` in the error message.
    pub fn read_chunks(
        mut self,
        limit: Size,
        limit_name: &str,
        mut consume: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        let chunks = self.chunks.as_mut().expect("only drop takes it");
        let mut size = 0;
        let mut read_timeout = MAX_READ_TIMEOUT;
        while size.max(self.declared_size) <= limit.0 {
            let start_time = Instant::now();
            let chunk = match Handle::current().block_on(timeout(read_timeout, chunks.next())) {
                Ok(None) => return Ok(()),
                Ok(Some(Ok(chunk))) => chunk,
                Ok(Some(Err(_))) => bail_http!(BAD_REQUEST, "the request's body is incomplete"),
                Err(_) => bail_http!(REQUEST_TIMEOUT, "timed out while reading the request's body"),
            };
            let extension = Duration::from_secs(chunk.len() as u64) / MIN_BYTES_PER_SECOND;
            read_timeout = (read_timeout.saturating_sub(start_time.elapsed()) + extension)
                .min(MAX_READ_TIMEOUT);
            size += chunk.len() as u64;
            if size <= limit.0 {
                consume(&chunk)?;
            }
        }
        bail_http!(PAYLOAD_TOO_LARGE, "it is larger than {limit_name}, {limit}")
    }
}

impl Drop for RequestBody {
    fn drop(&mut self) {
        self.chunks.take().into_iter().for_each(drain_in_background);
    }
}

/// Closing a connection with unread bytes resets it, and the client could lose the error response.
pub fn drain_in_background(chunks: BodyDataStream) {
    tokio::spawn(timeout(
        DRAIN_TIMEOUT,
        chunks.take_while(|chunk| std::future::ready(chunk.is_ok())).count(),
    ));
}
