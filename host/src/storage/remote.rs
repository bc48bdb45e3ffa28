//! Blocks on the asynchronous HDFS and S3 clients, with a timeout and cancellation.

use super::reading::ChunkReader;
use crate::util::cancellation::{CancellationToken, POLL_INTERVAL};
use anyhow::{Result, bail};
use bytes::Bytes;
use futures::{Stream, StreamExt};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};
use std::{io::Read, pin::pin};
use tokio::runtime::{Handle, Runtime};

/// Includes the client's own retries.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(180);
const CLEANUP_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct BlockingRuntime {
    /// Lazy, so that a run on local files starts no network threads.
    runtime: Arc<LazyLock<Runtime>>,
    cancellation: CancellationToken,
}

impl BlockingRuntime {
    pub fn new(cancellation: CancellationToken) -> Self {
        Self {
            runtime: Arc::new(LazyLock::new(|| {
                Runtime::new().expect("cannot start the network threads")
            })),
            cancellation,
        }
    }

    /// Returns a handle to the same runtime whose requests ignore cancellation.
    pub fn without_cancellation(&self) -> Self {
        Self { runtime: self.runtime.clone(), cancellation: CancellationToken::default() }
    }

    pub fn handle(&self) -> Handle {
        self.runtime.handle().clone()
    }

    pub fn wait<T, E: Into<anyhow::Error>>(
        &self,
        request: impl Future<Output = Result<T, E>>,
    ) -> Result<T> {
        self.runtime.block_on(async {
            let mut request = pin!(request);
            let started = Instant::now();
            while started.elapsed() < REQUEST_TIMEOUT {
                self.cancellation.check_cancelled()?;
                if let Ok(response) = tokio::time::timeout(POLL_INTERVAL, &mut request).await {
                    return response.map_err(Into::into);
                }
            }
            bail!("the store did not answer in {}", humantime::format_duration(REQUEST_TIMEOUT))
        })
    }

    /// Runs `request` even after cancellation. The next run clears whatever it fails to remove.
    pub fn clean_up(&self, request: impl Future) {
        let _ =
            self.runtime.block_on(async { tokio::time::timeout(CLEANUP_TIMEOUT, request).await });
    }

    pub fn reader<E: Into<anyhow::Error> + 'static>(
        &self,
        stream: impl Stream<Item = Result<Bytes, E>> + Send + 'static,
    ) -> Box<dyn Read + Send> {
        let runtime = self.clone();
        let mut stream = stream.boxed();
        ChunkReader::boxed(move || runtime.wait(async { stream.next().await.transpose() }))
    }
}
