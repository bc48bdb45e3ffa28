//! Typed errors for the responses of an S3 server.

use anyhow::{Result, anyhow};
use object_store::{RetryError, client::HttpError};
use reqwest::StatusCode;
use std::fmt;

/// A response with an error status.
#[derive(Debug, thiserror::Error)]
pub struct ResponseError {
    pub status: StatusCode,
    /// S3's error code, such as `NoSuchBucket`. Empty if the response had no body.
    code: String,
    message: String,
}

impl ResponseError {
    pub fn parse(status: StatusCode, body: &str) -> Self {
        let document = roxmltree::Document::parse(body).ok();
        let get_field = |name| {
            let text = document.as_ref().and_then(|xml| get_child_text(xml.root_element(), name));
            text.unwrap_or_default().to_owned()
        };
        Self { status, code: get_field("Code"), message: get_field("Message") }
    }
}

impl fmt::Display for ResponseError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { status, code, message } = self;
        match (*status, code.as_str()) {
            (_, "NoSuchBucket") => return write!(f, "there is no such bucket"),
            (StatusCode::FORBIDDEN | StatusCode::UNAUTHORIZED, _) => {
                write!(f, "access is denied; check the AWS_* variables and the bucket's policy")?
            }
            (StatusCode::MOVED_PERMANENTLY, _) => {
                write!(f, "the bucket is in another region; set AWS_REGION")?
            }
            _ => write!(f, "the S3 server responded with status {status}")?,
        }
        if code.is_empty() { Ok(()) } else { write!(f, " ({code}: {message})") }
    }
}

pub fn get_child_text<'a>(element: roxmltree::Node<'a, '_>, name: &str) -> Option<&'a str> {
    element.children().find(|child| child.tag_name().name() == name)?.text()
}

/// Extracts the cause from an error of `object_store`, whose messages repeat it at every level.
pub fn convert_error(error: impl Into<anyhow::Error>) -> anyhow::Error {
    let error = error.into();
    let request_error = error.chain().find_map(|cause| cause.downcast_ref::<RetryError>());
    if let Some(request_error) = request_error
        && let Some(status) = request_error.status()
    {
        return ResponseError::parse(status, request_error.body().unwrap_or_default()).into();
    }
    if !error.chain().any(|cause| cause.is::<HttpError>()) {
        return anyhow!("{error}");
    }
    anyhow!(
        "the request to the S3 server failed: {}; check AWS_ENDPOINT_URL and the network",
        error.root_cause()
    )
}

pub fn has_status(error: &anyhow::Error, status: StatusCode) -> bool {
    error.downcast_ref::<ResponseError>().is_some_and(|error| error.status == status)
}

pub fn has_code(error: &anyhow::Error, code: &str) -> bool {
    error.downcast_ref::<ResponseError>().is_some_and(|error| error.code == code)
}

/// Turns a response with `status` into `None`. A missing bucket remains an error.
pub fn allow_status<T>(result: Result<T>, status: StatusCode) -> Result<Option<T>> {
    match result {
        Err(error) if has_status(&error, status) && !has_code(&error, "NoSuchBucket") => Ok(None),
        result => result.map(Some),
    }
}
