//! The routes for the files in a tenant's root.

use super::error::{ApiResult, HttpError, bail_http, find_status};
use super::{authentication::Caller, body::RequestBody};
use crate::protocol::{Entry, PathQuery, Problem, ReadQuery, RenameQuery, WriteQuery};
use crate::server::tenant::StorageReservation;
use crate::storage::{DefaultScheme, FileKind, FileStatus, Location, normalize_path};
use crate::util::text::KIB;
use anyhow::{Error, Result};
use axum::extract::{Extension, Query};
use axum::http::{StatusCode, header};
use axum::{Json, body::Body, response::IntoResponse};
use std::{io::Read, path::Path, sync::Arc};
use tokio::{sync::mpsc, task::block_in_place};

const CHUNK_SIZE: u64 = 256 * KIB as u64;

impl Caller {
    /// Runs a blocking `operation` on `path`. Its writes grow the reservation that it receives.
    fn access_path<T>(
        &self,
        path: &str,
        operation: impl FnOnce(Location, &StorageReservation) -> Result<T>,
    ) -> ApiResult<T> {
        block_in_place(|| {
            let reservation = Arc::new(self.create_reservation());
            let metered = reservation.clone();
            let stores = self.account.root.open(Arc::new(move |bytes| metered.grow(bytes)))?;
            let location = stores.locate(path.as_ref(), DefaultScheme::Local);
            let result = location.and_then(|location| operation(location, &reservation));
            Ok(result.map_err(expose_storage_error)?)
        })
    }
}

/// A tenant may see the cause of an error in its own root. The client adds the path.
fn expose_storage_error(error: Error) -> Error {
    if find_status(&error).is_some() {
        return error;
    }
    HttpError { status: StatusCode::BAD_REQUEST, message: error.root_cause().to_string() }.into()
}

/// Describe a file or a directory
#[utoipa::path(
    get,
    path = "/v1/stat",
    operation_id = "stat",
    params(PathQuery),
    responses((status = OK, body = Option<Entry>, description = "Null if there is nothing")),
)]
pub async fn stat_path(
    Extension(caller): Extension<Caller>,
    Query(query): Query<PathQuery>,
) -> ApiResult<Json<Option<Entry>>> {
    caller.access_path(&query.path, |location, _| {
        Ok(Json(location.stat()?.map(|stat| Entry::new(location.to_string(), stat))))
    })
}

/// List a directory
#[utoipa::path(
    get,
    path = "/v1/list",
    operation_id = "list",
    params(PathQuery),
    responses((status = OK, body = [Entry], description = "By name")),
)]
pub async fn list_directory(
    Extension(caller): Extension<Caller>,
    Query(query): Query<PathQuery>,
) -> ApiResult<Json<Vec<Entry>>> {
    let create_entry = |(location, mut stat): (Location, FileStatus)| {
        // A client that walks the tree must not follow a link, which could form a cycle.
        if stat.kind == FileKind::Directory && location.is_link() {
            stat.kind = FileKind::Pipe;
        }
        Entry::new(location.to_string(), stat)
    };
    caller.access_path(&query.path, |directory, _| {
        Ok(Json(directory.list()?.into_iter().map(create_entry).collect()))
    })
}

/// Read a file, or its bytes from `start` up to `end`
#[utoipa::path(
    get,
    path = "/v1/file",
    operation_id = "read",
    params(ReadQuery),
    responses((status = OK, content_type = "application/octet-stream", description = "The bytes")),
)]
pub async fn read_file(
    Extension(caller): Extension<Caller>,
    Query(query): Query<ReadQuery>,
) -> ApiResult<impl IntoResponse> {
    let mut file = caller.access_path(&query.path, |location, _| {
        let Some(stat) = location.stat()?.filter(|stat| stat.kind == FileKind::File) else {
            bail_http!(NOT_FOUND, "there is no file {location}");
        };
        if query.version.is_some() && query.version != stat.version {
            bail_http!(CONFLICT, "it was replaced while it was read");
        }
        let end = query.end.unwrap_or(u64::MAX).min(stat.len);
        let start = query.start.unwrap_or(0).min(end);
        Ok(location.read(&stat, start..end).take(end - start))
    })?;
    let length = file.limit();
    let (sender, mut chunks) = mpsc::channel(2);
    tokio::task::spawn_blocking(move || {
        while file.limit() > 0 {
            let mut chunk = Vec::with_capacity(CHUNK_SIZE as usize);
            let read = file.by_ref().take(CHUNK_SIZE).read_to_end(&mut chunk);
            let has_failed = !matches!(read, Ok(1..));
            if sender.blocking_send(read.map(|_| chunk)).is_err() || has_failed {
                return;
            }
        }
    });
    let headers = [
        (header::CONTENT_TYPE, "application/octet-stream".to_owned()),
        (header::CONTENT_LENGTH, length.to_string()),
    ];
    Ok((
        headers,
        Body::from_stream(futures::stream::poll_fn(move |context| chunks.poll_recv(context))),
    ))
}

/// Write a file, atomically
#[utoipa::path(
    put,
    path = "/v1/file",
    operation_id = "write",
    params(WriteQuery),
    request_body(content_type = "application/octet-stream"),
    responses((status = NO_CONTENT, description = "It is stored")),
)]
pub async fn write_file(
    Extension(caller): Extension<Caller>,
    Query(query): Query<WriteQuery>,
    body: Body,
) -> ApiResult<StatusCode> {
    let body = RequestBody::new(body);
    caller.access_path(&query.path, |location, reservation| {
        let replaces = match location.stat()? {
            Some(stat) if !query.overwrite || stat.kind != FileKind::File => {
                bail_http!(CONFLICT, "{location} already exists")
            }
            existing => existing.is_some(),
        };
        let staging = location.create_staging()?;
        let mut file = staging.create("")?;
        body.read_chunks(caller.tenant.quotas.upload, "your quota for an upload", |bytes| {
            file.write(bytes)
        })?;
        file.close().and_then(|()| staging.commit(replaces))?;
        reservation.commit();
        if replaces {
            caller.account.storage_usage.invalidate();
        }
        Ok(StatusCode::NO_CONTENT)
    })
}

/// Remove a file, or a directory recursively
#[utoipa::path(
    delete,
    path = "/v1/file",
    operation_id = "remove",
    params(PathQuery),
    responses((status = NO_CONTENT, description = "It is gone, or was not there")),
)]
pub async fn delete_path(
    Extension(caller): Extension<Caller>,
    Query(query): Query<PathQuery>,
) -> ApiResult<StatusCode> {
    caller.access_path(&query.path, |location, _| {
        let result = location.delete();
        caller.account.storage_usage.invalidate();
        result.map(|()| StatusCode::NO_CONTENT)
    })
}

/// Create a directory and its missing parents
#[utoipa::path(
    post,
    path = "/v1/directory",
    params(PathQuery),
    responses(
        (status = NO_CONTENT, description = "It was created, or already existed"),
        (status = FORBIDDEN, body = Problem, description = "It would exceed a quota"),
        (status = CONFLICT, body = Problem, description = "A file has that path"),
    ),
)]
pub async fn create_directory(
    Extension(caller): Extension<Caller>,
    Query(query): Query<PathQuery>,
) -> ApiResult<StatusCode> {
    caller.access_path(&query.path, |location, reservation| {
        match location.stat()?.map(|status| status.kind) {
            Some(FileKind::Directory) => {}
            Some(_) => bail_http!(CONFLICT, "{location} exists and is not a directory"),
            None => location.create_directory()?,
        }
        reservation.commit();
        Ok(StatusCode::NO_CONTENT)
    })
}

/// Move a file or a directory
#[utoipa::path(
    post,
    path = "/v1/rename",
    operation_id = "rename",
    params(RenameQuery),
    responses(
        (status = NO_CONTENT, description = "It was moved"),
        (status = NOT_FOUND, body = Problem, description = "`from` or the parent of `to` is missing"),
        (status = CONFLICT, body = Problem, description = "`to` exists"),
    ),
)]
pub async fn rename_path(
    Extension(caller): Extension<Caller>,
    Query(query): Query<RenameQuery>,
) -> ApiResult<StatusCode> {
    block_in_place(|| {
        let stores = caller.account.root.open_unmetered()?;
        let locate = |path: &str| stores.locate(path.as_ref(), DefaultScheme::Local);
        let result = caller.account.storage_usage.run_rename(|| {
            let (from, to) = (locate(&query.from)?, locate(&query.to)?);
            check_rename(&from, &to)?;
            from.rename(&to)
        });
        result.map_err(expose_storage_error)?;
        Ok(StatusCode::NO_CONTENT)
    })
}

/// Checks the preconditions of a rename, which not every store enforces.
fn check_rename(from: &Location, to: &Location) -> Result<()> {
    let Some(status) = from.stat()? else { bail_http!(NOT_FOUND, "{from} does not exist") };
    if to.stat()?.is_some() {
        bail_http!(CONFLICT, "{to} already exists");
    }
    if to.path().starts_with(from.path()) {
        bail_http!(BAD_REQUEST, "{to} is inside {from}");
    }
    let parent = to.with_path(to.path().parent().unwrap_or(to.path()).to_owned());
    if parent.stat()?.is_none_or(|status| status.kind != FileKind::Directory) {
        bail_http!(NOT_FOUND, "there is no directory {parent}; create it first");
    }
    if to.path().iter().count() > from.path().iter().count() {
        check_depth_after_rename(from, &status, to.path())?;
    }
    Ok(())
}

/// Fails if anything below `from` would exceed the maximum depth, beyond which it cannot be measured.
fn check_depth_after_rename(from: &Location, status: &FileStatus, to: &Path) -> Result<()> {
    if let Err(error) = normalize_path(to) {
        bail_http!(BAD_REQUEST, "{from} cannot move to {}: {error}", to.display());
    }
    if status.kind == FileKind::Directory && !from.is_link() {
        for (entry, status) in from.list()? {
            let name = entry.path().file_name().unwrap_or_default();
            check_depth_after_rename(&entry, &status, &to.join(name))?;
        }
    }
    Ok(())
}
