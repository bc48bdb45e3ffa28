//! Streams one file into a multipart upload.

use super::{client::Client, keys::TargetKeys, multipart::MultipartUpload};
use crate::storage::staging::Upload;
use crate::util::{random::generate_suffix, text::MIB};
use anyhow::Result;
use object_store::Attributes;
use parking_lot::Mutex;
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use tokio::task::JoinHandle;

/// An upload has at most 10,000 parts, so their size doubles after every 1,000: 5 TB in total.
const INITIAL_PART_SIZE: usize = 5 * MIB;
const MAX_CONCURRENT_PARTS: usize = 2;

#[derive(Default)]
pub struct StagedFiles {
    /// By key.
    pub uploads: BTreeMap<String, MultipartUpload>,
    /// `_SUCCESS` is kept in memory, because its upload must start after the old one is deleted.
    pub success_content: Option<Vec<u8>>,
}

/// The state that a staging shares with its writers.
pub struct StagingContext {
    pub client: Client,
    pub keys: TargetKeys,
    pub files: Mutex<StagedFiles>,
}

impl StagingContext {
    pub async fn initiate_upload(
        &self,
        key: &str,
        attributes: Attributes,
    ) -> Result<MultipartUpload> {
        let label = generate_suffix();
        let upload =
            MultipartUpload::initiate(&self.client, &self.keys, key, &label, attributes).await?;
        self.register_upload(upload.clone());
        Ok(upload)
    }

    pub fn register_upload(&self, upload: MultipartUpload) {
        self.files.lock().uploads.insert(upload.key.clone(), upload);
    }
}

pub struct ObjectWriter {
    context: Arc<StagingContext>,
    key: String,
    /// Initiated when the first part is sent.
    upload: Option<Arc<MultipartUpload>>,
    buffer: Vec<u8>,
    pending_parts: VecDeque<JoinHandle<Result<String>>>,
    part_ids: Vec<String>,
    size: u64,
}

impl ObjectWriter {
    pub fn new(context: Arc<StagingContext>, key: String) -> Self {
        Self {
            context,
            key,
            upload: None,
            buffer: Vec::new(),
            pending_parts: VecDeque::new(),
            part_ids: Vec::new(),
            size: 0,
        }
    }

    fn count_parts(&self) -> usize {
        self.part_ids.len() + self.pending_parts.len()
    }

    fn send_part(&mut self) -> Result<()> {
        let client = self.context.client.clone();
        let upload = match &self.upload {
            Some(upload) => upload.clone(),
            None => {
                // An interrupt between initiating and registering would leak the upload.
                let request = self.context.initiate_upload(&self.key, Attributes::new());
                self.upload.insert(client.without_cancellation().wait(request)?.into()).clone()
            }
        };
        self.wait_for_parts(MAX_CONCURRENT_PARTS - 1)?;
        let index = self.count_parts();
        let bytes = std::mem::take(&mut self.buffer);
        self.size += bytes.len() as u64;
        let request = async move { upload.put_part(&client, index, bytes).await };
        self.pending_parts.push_back(self.context.client.runtime.handle().spawn(request));
        Ok(())
    }

    fn wait_for_parts(&mut self, max_pending_count: usize) -> Result<()> {
        let excess_count = self.pending_parts.len().saturating_sub(max_pending_count);
        for request in self.pending_parts.drain(..excess_count) {
            self.part_ids.push(self.context.client.runtime.wait(request)??);
        }
        Ok(())
    }
}

impl Upload for ObjectWriter {
    fn write(&mut self, mut bytes: &[u8]) -> Result<()> {
        while !bytes.is_empty() {
            let free_space = (INITIAL_PART_SIZE << (self.count_parts() / 1000)) - self.buffer.len();
            let (chunk, rest) = bytes.split_at(free_space.min(bytes.len()));
            self.buffer.extend_from_slice(chunk);
            if chunk.len() == free_space {
                self.send_part()?;
            }
            bytes = rest;
        }
        Ok(())
    }

    fn close(mut self: Box<Self>) -> Result<()> {
        if self.upload.is_none() && self.key == self.context.keys.get_success_key() {
            self.context.files.lock().success_content = Some(self.buffer);
            return Ok(());
        }
        if self.upload.is_none() || !self.buffer.is_empty() {
            self.send_part()?;
        }
        self.wait_for_parts(0)?;
        let Self { context, upload, part_ids, size, .. } = *self;
        let upload = Arc::unwrap_or_clone(upload.expect("a part has been sent"));
        context.register_upload(MultipartUpload { part_ids, size, ..upload });
        Ok(())
    }
}
