//! Maps errors to HTTP responses.

use crate::server::errors::{JobNotFound, QuotaExceeded, RateLimited};
use crate::{protocol::Problem, util::usage::UsageError};
use axum::Json;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};

/// An error in a request that a handler detected itself.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct HttpError {
    pub status: StatusCode,
    pub message: String,
}

/// Returns early with an [`HttpError`].
macro_rules! bail_http {
    ($status:ident, $($message:tt)*) => {
        return Err($crate::server::api::error::HttpError {
            status: axum::http::StatusCode::$status,
            message: format!($($message)*),
        }
        .into())
    };
}
pub(super) use bail_http;

/// Returns `None` for an internal error, whose message the tenant must not see.
pub fn find_status(error: &anyhow::Error) -> Option<StatusCode> {
    if error.is::<UsageError>() {
        Some(StatusCode::BAD_REQUEST)
    } else if error.is::<QuotaExceeded>() {
        Some(StatusCode::FORBIDDEN)
    } else if error.is::<JobNotFound>() {
        Some(StatusCode::NOT_FOUND)
    } else if error.is::<RateLimited>() {
        Some(StatusCode::TOO_MANY_REQUESTS)
    } else {
        error.downcast_ref::<HttpError>().map(|error| error.status)
    }
}

pub type ApiResult<T> = Result<T, ApiError>;

pub struct ApiError(anyhow::Error);

impl<E: Into<anyhow::Error>> From<E> for ApiError {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let mut error = format!("{:#}", self.0);
        let status = find_status(&self.0).unwrap_or_else(|| {
            tracing::error!(error, "cannot answer a request");
            error = "internal server error; the server's log has the cause".to_owned();
            StatusCode::INTERNAL_SERVER_ERROR
        });
        let mut response = (status, Json(Problem { error })).into_response();
        let (name, value) = match status {
            StatusCode::UNAUTHORIZED => (header::WWW_AUTHENTICATE, "Bearer"),
            StatusCode::TOO_MANY_REQUESTS => (header::RETRY_AFTER, "1"),
            _ => return response,
        };
        response.headers_mut().insert(name, HeaderValue::from_static(value));
        response
    }
}
