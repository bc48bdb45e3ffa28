//! The route that stores a tenant's components, which are addressed by content.

use super::error::{ApiResult, bail_http};
use super::{authentication::Caller, body::RequestBody};
use crate::server::state::TenantDirectory;
use crate::util::{platform, random};
use crate::{limits, storage::DefaultScheme};
use anyhow::Result;
use axum::extract::{Extension, Path};
use axum::{body::Body, http::StatusCode};
use sha2::{Digest, Sha256};
use std::path::PathBuf;
use tokio::task::block_in_place;

pub fn resolve_component_path(directory: &TenantDirectory, digest: &str) -> Result<PathBuf> {
    let is_hex = digest.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'));
    if digest.len() != 64 || !is_hex {
        bail_http!(BAD_REQUEST, "a component is named by its SHA-256, in 64 lowercase hex digits");
    }
    Ok(directory.get_components_path().join(digest))
}

/// Upload a job's `.wasm` file under its SHA-256
#[utoipa::path(
    put,
    path = "/v1/components/{digest}",
    params(("digest" = String, Path)),
    request_body(content_type = "application/wasm"),
    responses((status = NO_CONTENT, description = "It is stored")),
)]
pub async fn upload_component(
    Extension(caller): Extension<Caller>,
    Path(digest): Path<String>,
    body: Body,
) -> ApiResult<StatusCode> {
    block_in_place(|| store_component(&caller, &digest, RequestBody::new(body)))?;
    Ok(StatusCode::NO_CONTENT)
}

fn store_component(caller: &Caller, digest: &str, body: RequestBody) -> Result<()> {
    let path = resolve_component_path(&caller.account.directory, digest)?;
    // The name is unique, because two clients may upload the same component at once.
    let temp_path = path.with_file_name(format!("upload{}", random::generate_suffix()));
    let stores = caller.server.accounts.unconfined_stores();
    let staging = stores.locate(&temp_path, DefaultScheme::Local)?.create_staging()?;
    let mut file = staging.create("")?;

    let (limit, limit_name) = Ord::min(
        (caller.tenant.quotas.upload, "your quota for an upload"),
        (limits::DEFAULTS.max_job_size, "the limit for a job"),
    );
    let reservation = caller.create_reservation();
    let mut hasher = Sha256::new();
    body.read_chunks(limit, limit_name, |bytes| {
        hasher.update(bytes);
        reservation.grow(bytes.len() as u64)?;
        file.write(bytes)
    })?;
    let actual_digest = hex::encode(hasher.finalize());
    if actual_digest != digest {
        bail_http!(BAD_REQUEST, "the component's SHA-256 is {actual_digest}, not {digest}");
    }
    file.close()?;
    staging.commit(false)?;
    platform::rename_durably(&temp_path, &path)?;
    reservation.commit();
    Ok(())
}
