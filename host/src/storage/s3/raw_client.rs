//! Signed requests for what `object_store` lacks: keys that are not valid paths, conditional
//! deletes, `ListParts` and `UploadPartCopy`.

use super::error::{ResponseError, convert_error};
use crate::util::text::Printable;
use anyhow::{Result, ensure};
use backon::{ExponentialBuilder, Retryable};
use object_store::ClientOptions;
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey, AwsAuthorizer, AwsCredentialProvider};
use object_store::client::{
    HttpClient, HttpConnector, HttpRequest, HttpRequestBody, ReqwestConnector,
};
use reqwest::{Method, StatusCode};
use std::time::Duration;

pub const MAX_RETRIES: usize = 6;
pub const RETRY_TIMEOUT: Duration = Duration::from_secs(60);

pub struct RawClient {
    http: HttpClient,
    bucket: String,
    bucket_url: String,
    region: String,
    /// `None` for unsigned requests.
    credentials: Option<AwsCredentialProvider>,
    is_requester_paying: bool,
}

/// Whether a boolean setting is true, or another setting has a value.
pub fn is_set(builder: &AmazonS3Builder, key: AmazonS3ConfigKey) -> bool {
    builder.get_config_value(&key).is_some_and(|value| {
        !matches!(&*value.to_ascii_lowercase(), "" | "false" | "0" | "off" | "no" | "n")
    })
}

pub fn get_endpoint(builder: &AmazonS3Builder) -> Option<String> {
    let endpoint = builder.get_config_value(&AmazonS3ConfigKey::S3Endpoint);
    endpoint.or_else(|| builder.get_config_value(&AmazonS3ConfigKey::Endpoint))
}

impl RawClient {
    /// Addresses the same server as the client that `builder` builds.
    pub fn new(
        builder: &AmazonS3Builder,
        options: &ClientOptions,
        bucket: &str,
        credentials: &AwsCredentialProvider,
    ) -> Result<Self> {
        use AmazonS3ConfigKey::*;
        let region = builder.get_config_value(&Region).unwrap_or_else(|| "us-east-1".into());
        let dual_stack = if is_set(builder, UseDualstackEndpoint) { ".dualstack" } else { "" };
        let amazon_host = format!("s3{dual_stack}.{region}.amazonaws.com");
        let bucket_url = match (get_endpoint(builder), is_set(builder, VirtualHostedStyleRequest)) {
            (Some(endpoint), true) => endpoint.trim_end_matches('/').to_owned(),
            (Some(endpoint), false) => format!("{}/{bucket}", endpoint.trim_end_matches('/')),
            (None, true) => format!("https://{bucket}.{amazon_host}"),
            (None, false) => format!("https://{amazon_host}/{bucket}"),
        };
        Ok(Self {
            http: ReqwestConnector::default().connect(options)?,
            bucket: bucket.to_owned(),
            bucket_url,
            region,
            credentials: (!is_set(builder, SkipSignature)).then(|| credentials.clone()),
            is_requester_paying: is_set(builder, RequestPayer),
        })
    }

    /// Returns the value of the `x-amz-copy-source` header for `key`.
    pub fn format_copy_source(&self, key: &str) -> String {
        format!("{}/{}", self.bucket, encode_key(key))
    }

    /// Sends an idempotent request without a body, and returns the response's body. An empty `key`
    /// addresses the bucket.
    pub async fn send(
        &self,
        method: Method,
        key: &str,
        query: &[(&str, &str)],
        headers: &[(&'static str, &str)],
    ) -> Result<String> {
        check_addressable(key)?;
        let mut url = self.bucket_url.clone();
        if !key.is_empty() {
            url += &format!("/{}", encode_key(key));
        }
        for (index, (name, value)) in query.iter().enumerate() {
            url += &format!("{}{name}={}", if index == 0 { '?' } else { '&' }, encode(value));
        }
        let backoff = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(100))
            .with_jitter()
            .with_max_times(MAX_RETRIES);
        let start_time = std::time::Instant::now();
        (|| self.send_once(&method, &url, headers))
            .retry(backoff)
            .when(|error| is_transient(error) && start_time.elapsed() < RETRY_TIMEOUT)
            .await
    }

    async fn send_once(
        &self,
        method: &Method,
        url: &str,
        headers: &[(&'static str, &str)],
    ) -> Result<String> {
        let mut request = HttpRequest::new(HttpRequestBody::empty());
        *request.method_mut() = method.clone();
        *request.uri_mut() = url.parse()?;
        for (name, value) in headers {
            request.headers_mut().insert(*name, value.parse()?);
        }
        if method == Method::PUT {
            request.headers_mut().insert("content-length", 0.into());
        }
        if let Some(credentials) = &self.credentials {
            let credential = credentials.get_credential().await.map_err(convert_error)?;
            AwsAuthorizer::new(&credential, "s3", &self.region)
                .with_request_payer(self.is_requester_paying)
                .try_authorize(&mut request, None)?;
        }
        let response = self.http.execute(request).await.map_err(convert_error)?;
        let status = response.status();
        let body = response.into_body().bytes().await.map_err(convert_error)?;
        let body = String::from_utf8_lossy(&body).into_owned();
        ensure!(status.is_success(), ResponseError::parse(status, &body));
        Ok(body)
    }
}

/// URL parsers resolve `.` and `..`, so a request for such a key would reach another object.
pub fn check_addressable(key: &str) -> Result<()> {
    ensure!(
        !key.split('/').any(|segment| matches!(segment, "." | "..")),
        "the key {} has a `.` or `..` segment, which a URL cannot address; use another S3 client",
        Printable(key.as_bytes())
    );
    Ok(())
}

fn is_transient(error: &anyhow::Error) -> bool {
    error.downcast_ref::<ResponseError>().is_none_or(|error| match error.status {
        StatusCode::NOT_IMPLEMENTED => false,
        StatusCode::REQUEST_TIMEOUT | StatusCode::CONFLICT | StatusCode::TOO_MANY_REQUESTS => true,
        status => status.is_server_error(),
    })
}

/// Percent-encodes all but the unreserved characters, as Signature Version 4 requires.
fn encode(text: &str) -> String {
    let encode_byte = |byte: u8| match byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    text.bytes().map(encode_byte).collect()
}

fn encode_key(key: &str) -> String {
    Vec::from_iter(key.split('/').map(encode)).join("/")
}
