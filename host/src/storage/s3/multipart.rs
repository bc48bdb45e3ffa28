//! Multipart uploads, which are invisible until they are completed, and their upload records.

use super::client::Client;
use super::error::{allow_status, convert_error, get_child_text, has_code, has_status};
use super::keys::{TargetKeys, is_record_key, parse_key};
use anyhow::{Context, Result};
use object_store::multipart::{MultipartStore, PartId};
use object_store::{Attribute, Attributes, PutMultipartOptions};
use reqwest::{Method, StatusCode};
use serde::{Deserialize, Serialize};

/// The user metadata that tells which upload produced an object. An ETag cannot: it depends only on
/// the content, and jobs are deterministic.
const LABEL_ATTRIBUTE: Attribute = Attribute::Metadata(std::borrow::Cow::Borrowed("mapwasm-label"));

pub fn get_label(attributes: &Attributes) -> Option<&str> {
    attributes.get(&LABEL_ATTRIBUTE).map(AsRef::as_ref)
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct MultipartUpload {
    pub key: String,
    pub id: String,
    pub record_key: String,
    pub label: String,
    /// Empty until every part has been uploaded.
    pub part_ids: Vec<String>,
    pub size: u64,
}

impl MultipartUpload {
    /// Initiates an upload and writes its record, through which another run can abort it.
    pub async fn initiate(
        client: &Client,
        target_keys: &TargetKeys,
        key: &str,
        label: &str,
        mut attributes: Attributes,
    ) -> Result<Self> {
        attributes.insert(LABEL_ATTRIBUTE, label.to_owned().into());
        let options = PutMultipartOptions { attributes, ..Default::default() };
        let id = client.bucket.create_multipart_opts(&parse_key(key)?, options).await;
        let upload = Self {
            key: key.to_owned(),
            id: id.map_err(convert_error)?,
            record_key: target_keys.generate_record_key(),
            label: label.to_owned(),
            ..Self::default()
        };
        let record = format!("{key}\n{}", upload.id);
        if let Err(error) = client.put_object(&upload.record_key, record.into()).await {
            let _ = upload.abort(client).await;
            return Err(error);
        }
        Ok(upload)
    }

    /// Returns `None` if the record has been deleted.
    pub async fn read_record(client: &Client, record_key: &str) -> Result<Option<Self>> {
        let Some((_, record)) = client.get_object(record_key).await? else { return Ok(None) };
        Ok(String::from_utf8_lossy(&record).split_once('\n').map(|(key, id)| Self {
            key: key.to_owned(),
            id: id.to_owned(),
            record_key: record_key.to_owned(),
            ..Self::default()
        }))
    }

    /// Returns the part's ID. `index` starts at 0.
    pub async fn put_part(&self, client: &Client, index: usize, bytes: Vec<u8>) -> Result<String> {
        let path = parse_key(&self.key)?;
        match client.bucket.put_part(&path, &self.id, index, bytes.into()).await {
            Ok(part) => Ok(part.content_id),
            Err(object_store::Error::NotFound { .. }) => Err(UploadLost(self.key.clone()).into()),
            Err(error) => Err(convert_error(error)),
        }
    }

    /// Whether the upload still has its parts. It is assumed to if the policy denies `ListParts`.
    pub async fn is_open(&self, client: &Client) -> Result<bool> {
        let query = [("uploadId", self.id.as_str()), ("max-parts", "1")];
        let body = match client.raw.send(Method::GET, &self.key, &query, &[]).await {
            Err(error) if has_status(&error, StatusCode::FORBIDDEN) => return Ok(true),
            response => allow_status(response, StatusCode::NOT_FOUND)?,
        };
        // For an upload that has ended, SeaweedFS responds with an empty list instead of 404.
        let Some(body) = body else { return Ok(false) };
        let document = roxmltree::Document::parse(&body).context("a part listing is malformed")?;
        Ok(document.descendants().any(|element| get_child_text(element, "PartNumber").is_some()))
    }

    /// Success does not imply that the object is this upload's: the upload may have ended earlier,
    /// and a server may keep an object that was written after the upload was initiated. Call
    /// [`verify`](Self::verify) afterwards.
    pub async fn complete(&self, client: &Client) -> Result<()> {
        let parts = self.part_ids.iter().map(|id| PartId { content_id: id.clone() }).collect();
        let response =
            client.bucket.complete_multipart(&parse_key(&self.key)?, &self.id, parts).await;
        match response.map_err(convert_error) {
            Err(error) if has_code(&error, "InvalidPart") => Ok(()),
            response => allow_status(response, StatusCode::NOT_FOUND).map(drop),
        }
    }

    /// Fails with [`UploadLost`] unless the object has this upload's label and size.
    pub async fn verify(&self, client: &Client) -> Result<()> {
        let is_stored = client.head_object(&self.key).await?.is_some_and(|(object, attributes)| {
            object.size == self.size && get_label(&attributes) == Some(&self.label)
        });
        if is_stored { Ok(()) } else { Err(UploadLost(self.key.clone()).into()) }
    }

    pub async fn abort(&self, client: &Client) -> Result<()> {
        let response = client.bucket.abort_multipart(&parse_key(&self.key)?, &self.id).await;
        allow_status(response.map_err(convert_error), StatusCode::NOT_FOUND).map(drop)
    }
}

/// Aborts the upload that `key` records. It does nothing if `key` is not an upload record.
pub async fn abort_recorded_upload(client: &Client, key: &str) -> Result<()> {
    if is_record_key(key)
        && let Some(upload) = MultipartUpload::read_record(client, key).await?
    {
        upload.abort(client).await?;
    }
    Ok(())
}

#[derive(Debug, thiserror::Error)]
#[error(
    "the upload of {0} was aborted or superseded, by a lifecycle rule or another writer; rerun the \
     command"
)]
pub struct UploadLost(pub String);
