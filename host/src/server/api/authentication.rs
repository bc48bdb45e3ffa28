//! Middleware that authenticates a tenant, applies its rate limit, and logs the request.

use super::body::drain_in_background;
use super::error::{ApiError, ApiResult, bail_http};
use crate::server::tenant::{Account, StorageReservation};
use crate::server::{context::ServerContext, state::Tenant};
use crate::util::text::format_excerpt;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, Method, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use futures::StreamExt;
use std::{sync::Arc, time::Instant};
use tokio::{sync::OwnedSemaphorePermit, task::block_in_place};

/// A client cannot retry a streamed upload, so uploads may exceed the burst by this many requests.
const EXTRA_UPLOAD_BURST: u32 = 32;

/// The authenticated tenant of a request.
#[derive(Clone)]
pub struct Caller {
    pub server: Arc<ServerContext>,
    pub tenant: Tenant,
    pub account: Arc<Account>,
    /// The request counts as open until every clone is dropped.
    permit: Arc<OwnedSemaphorePermit>,
}

impl Caller {
    pub fn create_reservation(&self) -> StorageReservation {
        self.account.storage_usage.create_reservation(self.tenant.quotas.stored)
    }
}

/// Marks the response to a request that passed this middleware.
#[derive(Clone)]
pub struct Authenticated;

/// Returns an empty string if there is none.
pub fn get_bearer_token(headers: &HeaderMap) -> &str {
    headers
        .get(header::AUTHORIZATION)
        .and_then(|value| value.to_str().ok()?.split_once(' '))
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .map_or("", |(_, token)| token.trim())
}

pub async fn authenticate(
    State(server): State<Arc<ServerContext>>,
    request: Request,
    next: Next,
) -> Response {
    let start_time = Instant::now();
    let method = request.method().clone();
    let path = format_excerpt(request.uri().path());
    let tenant = find_tenant(&server, request.headers());
    let tenant_name = tenant.as_ref().map(|tenant| tenant.name.clone()).unwrap_or_default();
    let response = match tenant.and_then(|tenant| apply_rate_limit(&server, tenant, &method)) {
        Ok(caller) => run_handler(caller, request, next).await,
        Err(error) => {
            drain_in_background(request.into_body().into_data_stream());
            error.into_response()
        }
    };
    let status = response.status();
    server.metrics.record_request(&tenant_name, status.as_str());
    // Successful polls and rejected floods would dominate the log.
    if !matches!(status.as_u16(), 401 | 429) && (method != Method::GET || !status.is_success()) {
        let status = status.as_u16();
        let seconds = start_time.elapsed().as_secs_f64();
        tracing::info!(tenant = tenant_name, %method, path, status, seconds, "request");
    }
    response
}

fn find_tenant(server: &ServerContext, headers: &HeaderMap) -> ApiResult<Tenant> {
    match block_in_place(|| server.state.find_tenant_by_token(get_bearer_token(headers)))? {
        Some(tenant) => Ok(tenant),
        None => bail_http!(
            UNAUTHORIZED,
            "the token is missing, wrong or revoked; ask the server's operator for one"
        ),
    }
}

fn apply_rate_limit(
    server: &Arc<ServerContext>,
    tenant: Tenant,
    method: &Method,
) -> ApiResult<Caller> {
    let account = server.accounts.get(&tenant);
    let extra_burst = if method == Method::PUT { EXTRA_UPLOAD_BURST } else { 0 };
    let permit = account.rate_limiter.acquire_permit(tenant.quotas.rate, extra_burst)?;
    Ok(Caller { server: server.clone(), tenant, account, permit: Arc::new(permit) })
}

async fn run_handler(caller: Caller, mut request: Request, next: Next) -> Response {
    let permit = caller.permit.clone();
    request.extensions_mut().insert(caller);
    // In the connection's own task, a blocking handler would never receive the request's body.
    let result = tokio::spawn(next.run(request)).await;
    let mut response = result.unwrap_or_else(|panic| ApiError::from(panic).into_response());
    response.extensions_mut().insert(Authenticated);
    // An unread response stays in memory, so its body holds the permit.
    response.map(|body| Body::from_stream(body.into_data_stream().inspect(move |_| _ = &permit)))
}
