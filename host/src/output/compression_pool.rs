//! The background threads that compress blocks and close files, shared by all files of an output.

use super::format::BlockTask;
use anyhow::Result;
use parking_lot::Mutex;
use rayon::{ThreadPool, ThreadPoolBuilder};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{OnceLock, mpsc};
use std::thread::{self, JoinHandle};
use std::{collections::VecDeque, io, panic::resume_unwind};

/// Closing mostly waits for the disk, so this many files may close at once at any thread count.
const MIN_CONCURRENT_CLOSES: usize = 8;

/// A block that has been submitted.
pub struct PendingBlock(mpsc::Receiver<io::Result<Vec<u8>>>);

/// Separate from the worker pool, whose threads all run tasks during a phase.
pub struct CompressionPool {
    pool: OnceLock<ThreadPool>,
    thread_count: usize,
    pending_block_count: AtomicUsize,
    closing_files: Mutex<VecDeque<JoinHandle<Result<()>>>>,
}

impl CompressionPool {
    pub fn new(thread_count: usize) -> Self {
        Self {
            pool: OnceLock::new(),
            thread_count,
            pending_block_count: AtomicUsize::new(0),
            closing_files: Mutex::default(),
        }
    }

    pub fn submit_block(&self, task: BlockTask) -> Result<PendingBlock> {
        let (sender, receiver) = mpsc::channel();
        self.get_or_start_pool()?.spawn(move || _ = sender.send(task()));
        self.pending_block_count.fetch_add(1, Relaxed);
        Ok(PendingBlock(receiver))
    }

    pub fn wait_for_block(&self, block: PendingBlock) -> Result<Vec<u8>> {
        let result = block.0.recv();
        self.pending_block_count.fetch_sub(1, Relaxed);
        Ok(result??)
    }

    /// Whether more blocks are pending than are needed to keep the threads busy.
    pub fn is_saturated(&self) -> bool {
        self.pending_block_count.load(Relaxed) > self.thread_count + 1
    }

    /// Runs `close_file` on a new thread. May return the error of an earlier file.
    pub fn close_in_background(
        &self,
        close_file: impl FnOnce() -> Result<()> + Send + 'static,
    ) -> Result<()> {
        let thread = thread::Builder::new().spawn(close_file)?;
        self.closing_files.lock().push_back(thread);
        self.limit_closing_files(self.thread_count.max(MIN_CONCURRENT_CLOSES))
    }

    /// Waits until every file is closed, and returns the first error.
    pub fn wait_until_closed(&self) -> Result<()> {
        self.limit_closing_files(0)
    }

    fn limit_closing_files(&self, limit: usize) -> Result<()> {
        let pop_excess = || {
            let mut threads = self.closing_files.lock();
            if threads.len() > limit { threads.pop_front() } else { None }
        };
        std::iter::from_fn(pop_excess)
            .map(|thread| thread.join().unwrap_or_else(|panic| resume_unwind(panic)))
            .fold(Ok(()), Result::and)
    }

    fn get_or_start_pool(&self) -> Result<&ThreadPool> {
        if let Some(pool) = self.pool.get() {
            return Ok(pool);
        }
        let pool = ThreadPoolBuilder::new().num_threads(self.thread_count).build()?;
        Ok(self.pool.get_or_init(|| pool))
    }
}
