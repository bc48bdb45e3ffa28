//! Moves objects by copying them on the server and deleting the originals.
//!
//! The copies are staged and committed like a job's output, so a failure leaves the source whole.

use super::client::Client;
use super::error::get_child_text;
use super::input_check::check_committed;
use super::keys::{parse_key, to_key, to_path, to_prefix};
use super::listing::Object;
use super::multipart::MultipartUpload;
use super::staging::S3Staging;
use super::writer::StagingContext;
use crate::storage::staging::Staging;
use crate::util::text::MIB;
use anyhow::{Context, Result, ensure};
use reqwest::Method;
use std::path::{Path, PathBuf};

/// Small enough that the server copies a part within the request timeout.
const MIN_COPY_PART_SIZE: u64 = 32 * MIB as u64;
const MAX_PART_COUNT: u64 = 10_000;

/// `objects` is the object `from` itself, or all objects in the directory `from`.
pub fn move_objects(client: &Client, objects: &[Object], from: &Path, to: &Path) -> Result<()> {
    let (markers, files): (Vec<_>, Vec<_>) =
        objects.iter().partition(|object| object.is_directory_marker());
    let paths = Vec::from_iter(files.iter().map(|file| to_path(&file.key)));
    check_committed(client, &Vec::from_iter(paths.iter().map(PathBuf::as_path)))?;
    files.iter().try_for_each(|file| parse_key(&file.key).map(drop))?;

    let (source_key, target_key) = (to_key(from), to_key(to));
    let get_new_key = |object: &Object| format!("{target_key}{}", &object.key[source_key.len()..]);
    let staging = S3Staging::prepare(client, to)?;
    let uploads = client.wait_all(
        files.iter().map(|file| initiate_copy(&staging.context, file, get_new_key(file))),
    )?;
    let copies = Vec::from_iter(
        files.iter().zip(uploads).filter_map(|(file, upload)| Some((*file, upload?))),
    );
    let requests = copies.iter().flat_map(|(source, upload)| {
        (0..count_parts(source)).map(|index| copy_part(client, source, upload, index))
    });
    let mut part_ids = client.wait_all(requests)?.into_iter();
    for (source, mut upload) in copies {
        upload.part_ids = part_ids.by_ref().take(count_parts(source) as usize).collect();
        upload.size = source.size;
        staging.context.register_upload(upload);
    }
    // SeaweedFS rejects `x-amz-copy-source-if-match` with the ETag of some multipart objects.
    client.wait_all(files.iter().map(async |file| {
        let current = client.head_object(&file.key).await?;
        let is_unchanged =
            current.is_some_and(|(object, _)| object.get_version() == file.get_version());
        ensure!(is_unchanged, "{} changed during the move; rerun the command", file.key);
        Ok(())
    }))?;
    staging.commit(false)?;

    let new_markers = Vec::from_iter(markers.into_iter().map(get_new_key));
    client.wait_all(new_markers.iter().map(|key| client.put_directory_marker(key)))?;
    let client = client.without_cancellation();
    client
        .delete_objects(objects.iter().map(|object| object.key.clone()))
        .context("the destination is complete, but the source was not deleted")?;
    let is_directory = objects.iter().all(|object| object.key != source_key);
    if is_directory { client.delete_empty_directory(&to_prefix(&source_key)) } else { Ok(()) }
}

/// Returns `None` for `_SUCCESS`, which the commit writes last.
async fn initiate_copy(
    context: &StagingContext,
    source: &Object,
    key: String,
) -> Result<Option<MultipartUpload>> {
    let describe_missing = || format!("{} was deleted during the move", source.key);
    if key == context.keys.get_success_key() {
        let (_, content) =
            context.client.get_object(&source.key).await?.with_context(describe_missing)?;
        context.files.lock().success_content = Some(content.into());
        return Ok(None);
    }
    let (_, attributes) =
        context.client.head_object(&source.key).await?.with_context(describe_missing)?;
    context.initiate_upload(&key, attributes).await.map(Some)
}

fn get_part_size(source: &Object) -> u64 {
    source.size.div_ceil(MAX_PART_COUNT).max(MIN_COPY_PART_SIZE)
}

fn count_parts(source: &Object) -> u64 {
    source.size.div_ceil(get_part_size(source)).max(1)
}

/// Returns the part's ID. Unlike `CopyObject`, `UploadPartCopy` can copy objects over 5 GB.
async fn copy_part(
    client: &Client,
    source: &Object,
    upload: &MultipartUpload,
    index: u64,
) -> Result<String> {
    if source.size == 0 {
        return upload.put_part(client, 0, Vec::new()).await;
    }
    let start = index * get_part_size(source);
    let range = format!("bytes={start}-{}", source.size.min(start + get_part_size(source)) - 1);
    let copy_source = client.raw.format_copy_source(&source.key);
    let mut headers = vec![("x-amz-copy-source", copy_source.as_str())];
    // Amazon accepts a range only for a source of more than 5 MB.
    headers.extend((count_parts(source) > 1).then_some(("x-amz-copy-source-range", &*range)));
    let part_number = (index + 1).to_string();
    let query = [("partNumber", &*part_number), ("uploadId", &upload.id)];
    let describe_failure = || format!("cannot copy {}", source.key);
    let response = client.raw.send(Method::PUT, &upload.key, &query, &headers).await;
    let body = response.with_context(describe_failure)?;
    // A copy that fails after it has started still has the status 200.
    let document = roxmltree::Document::parse(&body).with_context(describe_failure)?;
    let e_tag = get_child_text(document.root_element(), "ETag");
    e_tag.map(str::to_owned).with_context(|| format!("{}: {body}", describe_failure()))
}
