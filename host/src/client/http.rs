//! Sends authenticated requests, and retries them.

use crate::util::{cancellation::CancellationToken, usage::bail_usage};
use crate::{protocol::Problem, storage::BlockingRuntime};
use anyhow::{Context, Error, Result, anyhow};
use backon::{ConstantBuilder, Retryable};
use reqwest::{Method, RequestBuilder, Response, StatusCode, Url};
use serde::de::DeserializeOwned;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{env, net::IpAddr};

pub const SERVER_VARIABLE: &str = "MAPWASM_SERVER";
const TOKEN: &str = "MAPWASM_TOKEN";
/// For a server that is restarting, or that is rate limiting.
const RETRY_TIMEOUT: Duration = Duration::from_secs(60);
const RETRY_DELAY: Duration = Duration::from_millis(100);

#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    server_url: String,
    token: String,
    pub(super) runtime: BlockingRuntime,
    /// Connection errors are retried only once a connection has succeeded.
    has_connected: Arc<AtomicBool>,
}

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
struct ResponseError {
    status: StatusCode,
    message: String,
}

impl Client {
    pub fn from_environment(cancellation: &CancellationToken) -> Result<Self> {
        let Some(url) = env::var(SERVER_VARIABLE)
            .ok()
            .and_then(|text| Url::parse(text.trim()).ok())
            .filter(Url::has_host)
        else {
            bail_usage!(
                "set {SERVER_VARIABLE} to the server's address, such as http://127.0.0.1:7878"
            );
        };
        let Ok(token) = env::var(TOKEN) else {
            bail_usage!("set {TOKEN} to the token that the server's operator gave you")
        };
        let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        let is_loopback =
            host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback());
        let mut http = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
        match url.scheme() {
            "https" => {}
            // Loading the system's certificates would take longer than a small job.
            "http" if is_loopback => http = http.tls_certs_only([]),
            _ => bail_usage!(
                "{url} would get your token unencrypted; set {SERVER_VARIABLE} to an https:// address"
            ),
        }
        Ok(Self {
            http: if is_loopback { http.no_proxy() } else { http }.build()?,
            server_url: url.as_str().trim_end_matches('/').to_owned(),
            token: token.trim().to_owned(),
            runtime: BlockingRuntime::new(cancellation.clone()),
            has_connected: Arc::default(),
        })
    }

    /// Returns a client whose requests continue after cancellation.
    pub fn without_cancellation(&self) -> Self {
        Self { runtime: self.runtime.without_cancellation(), ..self.clone() }
    }

    pub(super) fn create_request(&self, method: Method, route: &str) -> RequestBuilder {
        self.http
            .request(method, format!("{}/v1/{route}", self.server_url))
            .bearer_auth(&self.token)
    }

    pub(super) fn fetch_json<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T> {
        self.fetch_body(request, Response::json)
    }

    /// Sends an idempotent request.
    pub(super) fn send_request(&self, request: RequestBuilder) -> Result<Response> {
        self.fetch_body(request, async |response| Ok(response))
    }

    /// Sends an idempotent request, and retries it also if `read_body` fails.
    pub(super) fn fetch_body<T>(
        &self,
        request: RequestBuilder,
        read_body: impl AsyncFn(Response) -> reqwest::Result<T>,
    ) -> Result<T> {
        self.send_with_retries(request, read_body, |error| match get_status(error) {
            Some(status) => matches!(status.as_u16(), 429 | 502..=504),
            None => self.has_connected.load(Relaxed),
        })
    }

    /// Sends a request that is not idempotent, and retries it only if it was rate limited.
    pub(super) fn send_at_most_once(&self, request: RequestBuilder) -> Result<()> {
        let is_retryable = |error: &Error| get_status(error) == Some(StatusCode::TOO_MANY_REQUESTS);
        self.send_with_retries(request, async |_| Ok(()), is_retryable)
    }

    fn send_with_retries<T>(
        &self,
        request: RequestBuilder,
        read_body: impl AsyncFn(Response) -> reqwest::Result<T>,
        is_retryable: impl Fn(&Error) -> bool,
    ) -> Result<T> {
        let deadline = Instant::now() + RETRY_TIMEOUT;
        let attempt = || async {
            let request = request.try_clone().with_context(|| format!("{TOKEN} is not a token"))?;
            Ok(read_body(self.check_response(request.send().await).await?).await?)
        };
        let backoff = ConstantBuilder::new().with_delay(RETRY_DELAY).without_max_times();
        let should_retry = |error: &Error| is_retryable(error) && Instant::now() < deadline;
        self.runtime.wait(attempt.retry(backoff).when(should_retry))
    }

    /// Converts a transport error or an unsuccessful status to an error.
    pub(super) async fn check_response(
        &self,
        result: reqwest::Result<Response>,
    ) -> Result<Response> {
        let has_connected = !result.as_ref().is_err_and(reqwest::Error::is_connect);
        self.has_connected.fetch_or(has_connected, Relaxed);
        let url = &self.server_url;
        let response = result.map_err(|error| {
            anyhow!("cannot reach the server {url}: {}", anyhow!(error).root_cause())
        })?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let message = match response.json().await {
            Ok(Problem { error }) => error,
            Err(_) => format!("{url} responded with {status}"),
        };
        Err(ResponseError { status, message }.into())
    }
}

/// Returns the HTTP status, if `error` is the server's response.
pub fn get_status(error: &Error) -> Option<StatusCode> {
    error.downcast_ref::<ResponseError>().map(|error| error.status)
}
