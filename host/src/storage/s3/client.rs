//! The connection to one bucket, and the basic requests on its objects.

use super::error::{allow_status, convert_error, has_status};
use super::keys::{is_success_key, parse_key};
use super::listing::{Depth, Object, Page, fetch_page};
use super::raw_client::{self, MAX_RETRIES, RETRY_TIMEOUT, RawClient};
use crate::storage::remote::BlockingRuntime;
use anyhow::{Result, ensure};
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey};
use object_store::{
    Attributes, ClientOptions, GetOptions, GetResult, ObjectStore, ObjectStoreExt, RetryConfig,
};
use reqwest::{Method, StatusCode};
use std::sync::Arc;

pub const MAX_CONCURRENT_REQUESTS: usize = 32;
const INSTANCE_CREDENTIALS_VARIABLE: &str = "MAPWASM_S3_INSTANCE_CREDENTIALS";

#[derive(Clone)]
pub struct Client {
    pub bucket: AmazonS3,
    pub raw: Arc<RawClient>,
    pub runtime: BlockingRuntime,
}

impl Client {
    pub fn connect(bucket_name: &str, runtime: BlockingRuntime) -> Result<Self> {
        let builder = AmazonS3Builder::from_env();
        check_credentials(&builder)?;
        let allows_http =
            raw_client::get_endpoint(&builder).is_some_and(|url| url.starts_with("http://"));
        let options = read_client_options().with_allow_http(allows_http);
        let retry = RetryConfig {
            max_retries: MAX_RETRIES,
            retry_timeout: RETRY_TIMEOUT,
            ..Default::default()
        };
        let builder = builder
            .with_bucket_name(bucket_name)
            .with_client_options(options.clone())
            .with_retry(retry);
        let bucket = builder.clone().build()?;
        let raw = RawClient::new(&builder, &options, bucket_name, bucket.credentials())?;
        Ok(Self { bucket, raw: Arc::new(raw), runtime })
    }

    /// Returns a client whose requests continue after an interrupt.
    pub fn without_cancellation(&self) -> Self {
        Self { runtime: self.runtime.without_cancellation(), ..self.clone() }
    }

    pub fn wait<T>(&self, request: impl Future<Output = Result<T>>) -> Result<T> {
        self.runtime.wait(request)
    }

    /// Runs `requests` concurrently, and returns their results in order.
    pub fn wait_all<T>(
        &self,
        requests: impl IntoIterator<Item: Future<Output = Result<T>>>,
    ) -> Result<Vec<T>> {
        let mut results = stream::iter(requests).buffered(MAX_CONCURRENT_REQUESTS);
        std::iter::from_fn(|| self.wait(results.try_next()).transpose()).collect()
    }

    async fn request_object(&self, key: &str, options: GetOptions) -> Result<Option<GetResult>> {
        let response = self.bucket.get_opts(&parse_key(key)?, options).await;
        allow_status(response.map_err(convert_error), StatusCode::NOT_FOUND)
    }

    pub async fn head_object(&self, key: &str) -> Result<Option<(Object, Attributes)>> {
        let options = GetOptions { head: true, ..Default::default() };
        let response = self.request_object(key, options).await?;
        Ok(response.map(|response| (describe_object(&response), response.attributes)))
    }

    pub async fn get_object(&self, key: &str) -> Result<Option<(Object, Bytes)>> {
        let Some(response) = self.request_object(key, GetOptions::default()).await? else {
            return Ok(None);
        };
        Ok(Some((describe_object(&response), response.bytes().await.map_err(convert_error)?)))
    }

    pub async fn put_object(&self, key: &str, content: Vec<u8>) -> Result<()> {
        self.bucket.put(&parse_key(key)?, content.into()).await.map(drop).map_err(convert_error)
    }

    pub async fn put_directory_marker(&self, prefix: &str) -> Result<()> {
        self.raw.send(Method::PUT, prefix, &[], &[]).await.map(drop)
    }

    /// Fetches each page when the iterator reaches it.
    pub fn list_pages(&self, prefix: &str, depth: Depth) -> impl Iterator<Item = Result<Page>> {
        let mut next_request = Some(None::<String>);
        std::iter::from_fn(move || {
            let token = next_request.take()?;
            let page = self.wait(fetch_page(&self.raw, prefix, depth, token.as_deref()));
            Some(page.inspect(|page| next_request = page.next_token.clone().map(Some)))
        })
    }

    /// Lists every object whose key starts with `prefix`, including directory markers.
    pub fn list_objects(&self, prefix: &str) -> Result<Vec<Object>> {
        let pages = self.list_pages(prefix, Depth::Recursive).map(|page| Ok(page?.objects));
        Ok(pages.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    /// Whether any object with `prefix` satisfies `predicate`. It stops at the first such page.
    pub fn has_object(&self, prefix: &str, predicate: impl Fn(&Object) -> bool) -> Result<bool> {
        for page in self.list_pages(prefix, Depth::Recursive) {
            if page?.objects.iter().any(&predicate) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Deletes the object only if it still has `e_tag`.
    pub async fn delete_if_match(&self, key: &str, e_tag: &str) -> Result<()> {
        match self.raw.send(Method::DELETE, key, &[], &[("if-match", e_tag)]).await {
            Err(error) if has_status(&error, StatusCode::PRECONDITION_FAILED) => Ok(()),
            // The caller has just seen `e_tag`, which is all that such a server lets it check.
            Err(error) if has_status(&error, StatusCode::NOT_IMPLEMENTED) => {
                self.delete_object(key).await
            }
            response => allow_status(response, StatusCode::NOT_FOUND).map(drop),
        }
    }

    async fn delete_object(&self, key: &str) -> Result<()> {
        let response = self.raw.send(Method::DELETE, key, &[], &[]).await;
        allow_status(response, StatusCode::NOT_FOUND).map(drop)
    }

    /// Deletes the entry that a server with real directories keeps for `prefix`. SeaweedFS stores an
    /// object with the directory's name in the same entry, so that entry is kept.
    pub fn delete_empty_directory(&self, prefix: &str) -> Result<()> {
        let key = prefix.trim_end_matches('/');
        // Not `HEAD`, which does not find such an object if it has no content type.
        let response = match parse_key(key) {
            Ok(_) => self.wait(self.request_object(key, GetOptions::default()))?,
            Err(_) => None,
        };
        if response.is_some_and(|it| it.meta.size > 0) || self.has_object(prefix, |_| true)? {
            return Ok(());
        }
        self.wait(self.delete_object(prefix))
    }

    /// Deletes `_SUCCESS` files first, so that a failure leaves no partial output marked as complete.
    pub fn delete_objects(&self, keys: impl IntoIterator<Item = String>) -> Result<()> {
        let (mut success_paths, mut other_paths, mut raw_keys) = (vec![], vec![], vec![]);
        for key in keys {
            raw_client::check_addressable(&key)?;
            match parse_key(&key) {
                Ok(path) if is_success_key(&key) => success_paths.push(path),
                Ok(path) => other_paths.push(path),
                Err(_) => raw_keys.push(key),
            }
        }
        for paths in [success_paths, other_paths] {
            let deletions = self.bucket.delete_stream(stream::iter(paths).map(Ok).boxed());
            let mut deletions = deletions.map_err(convert_error);
            while self.wait(deletions.try_next())?.is_some() {}
        }
        // Deepest first: a server with real directories keeps those that are not empty.
        let get_depth = |key: &String| key.trim_end_matches('/').matches('/').count();
        raw_keys.sort_by_key(get_depth);
        for keys in raw_keys.chunk_by(|a, b| get_depth(a) == get_depth(b)).rev() {
            self.wait_all(keys.iter().map(|key| self.delete_object(key)))?;
        }
        Ok(())
    }
}

fn describe_object(GetResult { meta, .. }: &GetResult) -> Object {
    Object {
        key: meta.location.to_string(),
        size: meta.size,
        modified: meta.last_modified.into(),
        e_tag: meta.e_tag.clone(),
    }
}

/// Without explicit credentials `object_store` queries the instance metadata service, which would
/// give the job the machine's role.
fn check_credentials(builder: &AmazonS3Builder) -> Result<()> {
    use AmazonS3ConfigKey::*;
    let is_set = |key| raw_client::is_set(builder, key);
    ensure!(
        is_set(AccessKeyId)
            || is_set(WebIdentityTokenFile) && is_set(RoleArn)
            || is_set(SkipSignature)
            || std::env::var_os(INSTANCE_CREDENTIALS_VARIABLE).is_some_and(|value| value == "true"),
        "there are no credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or \
         AWS_SKIP_SIGNATURE=true for a public bucket, or {INSTANCE_CREDENTIALS_VARIABLE}=true to \
         use this machine's role"
    );
    Ok(())
}

/// Reads the HTTP settings, such as `AWS_PROXY_URL`, which `AmazonS3Builder` does not expose.
fn read_client_options() -> ClientOptions {
    let mut options = ClientOptions::new();
    for (name, value) in std::env::vars_os() {
        if let Some(name) = name.to_str().filter(|name| name.starts_with("AWS_"))
            && let Ok(AmazonS3ConfigKey::Client(key)) = name.to_ascii_lowercase().parse()
        {
            options = options.with_config(key, value.to_string_lossy());
        }
    }
    options
}
