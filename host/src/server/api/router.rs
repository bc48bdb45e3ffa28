//! The routes, and the headers that every response has.

use super::authentication::{Authenticated, authenticate, get_bearer_token};
use super::error::{ApiError, ApiResult, HttpError, bail_http};
use super::{components, files, jobs};
use crate::protocol::Problem;
use crate::server::context::ServerContext;
use crate::web;
use axum::extract::State;
use axum::http::{HeaderMap, HeaderValue, header};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router, middleware, routing::get};
use std::sync::Arc;
use tokio::task::block_in_place;
use utoipa::OpenApi;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa_axum::{router::OpenApiRouter, routes};

const SECURITY_HEADERS: [(&str, &str); 4] = [
    (
        "content-security-policy",
        "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    ),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "no-referrer"),
    ("cache-control", "no-store"),
];

#[derive(OpenApi)]
#[openapi(
    info(
        title = "mapwasm",
        description = "Runs a tenant's jobs, and moves its files. An error's body is a Problem.",
    ),
    components(schemas(Problem)),
    security(("token" = []))
)]
struct ApiDescription;

pub fn create_router(server: Arc<ServerContext>) -> Router {
    let (tenant_routes, mut description) = OpenApiRouter::with_openapi(ApiDescription::openapi())
        .routes(routes!(jobs::submit_job, jobs::list_jobs))
        .routes(routes!(jobs::get_job))
        .routes(routes!(jobs::read_log))
        .routes(routes!(jobs::kill_job))
        .routes(routes!(components::upload_component))
        .routes(routes!(files::stat_path))
        .routes(routes!(files::list_directory))
        .routes(routes!(files::read_file, files::write_file, files::delete_path))
        .routes(routes!(files::rename_path))
        .routes(routes!(files::create_directory))
        .split_for_parts();
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    description.components.get_or_insert_default().add_security_scheme("token", bearer);
    description.info.license = None;
    let mut router = tenant_routes
        .route_layer(middleware::from_fn_with_state(server.clone(), authenticate))
        .route("/v1/openapi.json", get(Json(description)))
        .route("/health", get(check_health))
        .route("/metrics", get(get_metrics));
    for (path, content_type, contents) in web::ASSETS {
        router = router.route(path, get(([(header::CONTENT_TYPE, content_type)], contents)));
    }
    router.layer(middleware::map_response(finish_response)).with_state(server)
}

async fn check_health(State(server): State<Arc<ServerContext>>) -> ApiResult<&'static str> {
    Ok(block_in_place(|| server.state.check_health()).map(|_| "ok\n")?)
}

async fn get_metrics(
    State(server): State<Arc<ServerContext>>,
    headers: HeaderMap,
) -> ApiResult<Response> {
    if !server.metrics.accepts_token(get_bearer_token(&headers)) {
        bail_http!(
            UNAUTHORIZED,
            "the metrics need the token in the file metrics-token of the state"
        );
    }
    let content_type = "application/openmetrics-text; version=1.0.0; charset=utf-8";
    let text = block_in_place(|| server.metrics.render(&server.state, &server.scheduler))?;
    Ok(([(header::CONTENT_TYPE, content_type)], text).into_response())
}

/// Converts the framework's plain-text errors to [`Problem`]s and adds the security headers. Only
/// an authenticated connection is kept alive.
async fn finish_response(mut response: Response) -> Response {
    let is_authenticated = response.extensions().get::<Authenticated>().is_some();
    let status = response.status();
    let content_type = response.headers().get(header::CONTENT_TYPE);
    if status.is_client_error()
        && content_type.is_none_or(|content_type| content_type != "application/json")
    {
        let text = axum::body::to_bytes(response.into_body(), 1 << 16).await.unwrap_or_default();
        let message = if text.is_empty() {
            status.to_string()
        } else {
            String::from_utf8_lossy(&text).into()
        };
        response = ApiError::from(HttpError { status, message }).into_response();
    }
    if !is_authenticated {
        response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
    }
    for (name, value) in SECURITY_HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}
