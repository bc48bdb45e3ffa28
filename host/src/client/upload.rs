//! Streams a file to the server in one request.

use super::http::Client;
use crate::protocol::WriteQuery;
use crate::storage::Upload;
use anyhow::{Result, ensure};
use bytes::Bytes;
use reqwest::{Body, Method, Response};
use std::io;
use tokio::{sync::mpsc, task::JoinHandle};

pub struct StreamingUpload {
    client: Client,
    /// `None` ends the file. If the sender is dropped before that, the server stores nothing.
    sender: mpsc::Sender<Option<Bytes>>,
    response: JoinHandle<reqwest::Result<Response>>,
}

impl StreamingUpload {
    pub fn start(client: &Client, query: &WriteQuery) -> Self {
        let (sender, receiver) = mpsc::channel(2);
        let chunks =
            futures::stream::unfold(receiver, async |mut receiver| match receiver.recv().await {
                Some(chunk) => Option::map(chunk, |chunk| (Ok(chunk), receiver)),
                None => Some((Err(io::Error::other("the upload was aborted")), receiver)),
            });
        let request = client.create_request(Method::PUT, "file").query(query);
        let response =
            client.runtime.handle().spawn(request.body(Body::wrap_stream(chunks)).send());
        Self { client: client.clone(), sender, response }
    }

    /// Returns whether the server has responded. Before the last chunk it does so only with an error.
    fn send_chunk(&mut self, chunk: Option<Bytes>) -> Result<bool> {
        let Self { client, sender, response } = self;
        let is_last = chunk.is_none();
        client.runtime.wait(async {
            let result = tokio::select! {
                result = &mut *response => result,
                sent = sender.send(chunk) => match sent {
                    Ok(()) if !is_last => return anyhow::Ok(false),
                    _ => response.await,
                },
            };
            client.check_response(result?).await.map(|_| true)
        })
    }
}

impl Upload for StreamingUpload {
    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        let has_responded = self.send_chunk(Some(Bytes::copy_from_slice(bytes)))?;
        ensure!(!has_responded, "the server responded before the end of the file");
        Ok(())
    }

    fn close(mut self: Box<Self>) -> Result<()> {
        self.send_chunk(None).map(drop)
    }
}
