//! The [`Store`] for one bucket. A directory is the objects that start with its key and a slash.

use super::client::Client;
use super::error::convert_error;
use super::keys::{parse_key, to_key, to_path, to_prefix};
use super::listing::{Depth, Object};
use super::staging::{S3Staging, check_ancestors};
use super::{input_check, rename};
use crate::storage::file_status::{FileKind, FileStatus};
use crate::storage::{path_syntax::to_slash_path, remote::BlockingRuntime};
use crate::storage::{staging::Staging, store::Store};
use anyhow::{Result, anyhow};
use futures::{StreamExt, TryStreamExt, stream};
use object_store::{Error, GetOptions, ObjectStore};
use std::path::{Path, PathBuf};
use std::{io::Read, ops::Range};

/// One connection is slow, so a reader fetches several ranges concurrently.
const RANGE_SIZE: u64 = 2 << 20;
const MAX_CONCURRENT_RANGES: usize = 4;

pub struct S3 {
    client: Client,
}

impl S3 {
    pub fn connect(bucket: &str, runtime: BlockingRuntime) -> Result<Self> {
        Ok(Self { client: Client::connect(bucket, runtime)? })
    }

    /// Returns the object that `path` names. A path with a final slash names only a directory.
    fn find_object(&self, path: &Path) -> Result<Option<Object>> {
        if to_slash_path(path).ends_with('/') {
            return Ok(None);
        }
        Ok(self.client.wait(self.client.head_object(&to_key(path)))?.map(|(object, _)| object))
    }

    /// Lists the objects in `directory`, including directory markers.
    fn list_directory_objects(&self, directory: &Path) -> Result<Vec<Object>> {
        let prefix = to_prefix(&to_key(directory));
        let mut objects = self.client.list_objects(&prefix)?;
        objects.retain(|object| is_in_directory(object, &prefix));
        Ok(objects)
    }
}

/// SeaweedFS lists an object that has the directory's name under the directory's `prefix`.
fn is_in_directory(object: &Object, prefix: &str) -> bool {
    object.key != prefix || object.is_directory_marker()
}

fn to_entry(Object { key, size, modified, e_tag }: Object) -> (PathBuf, FileStatus) {
    let status =
        FileStatus { kind: FileKind::File, len: size, modified: Some(modified), version: e_tag };
    (to_path(&key), status)
}

fn to_file_entries(objects: Vec<Object>) -> impl Iterator<Item = (PathBuf, FileStatus)> {
    objects.into_iter().filter(|object| !object.is_directory_marker()).map(to_entry)
}

fn convert_read_error(error: Error) -> anyhow::Error {
    match error {
        Error::Precondition { .. } | Error::NotFound { .. } => {
            anyhow!("the object was replaced or deleted while it was read; rerun the command")
        }
        error => convert_error(error),
    }
}

impl Store for S3 {
    fn stat(&self, path: &Path) -> Result<Option<FileStatus>> {
        let key = to_key(path);
        if key.is_empty() {
            return Ok(Some(FileStatus::DIRECTORY));
        }
        let object = self.find_object(path)?;
        let prefix = to_prefix(&key);
        // Some servers respond for a directory as if it were an empty object.
        if object.as_ref().is_none_or(|object| object.size == 0)
            && self.client.has_object(&prefix, |object| is_in_directory(object, &prefix))?
        {
            return Ok(Some(FileStatus::DIRECTORY));
        }
        Ok(object.map(|object| to_entry(object).1))
    }

    fn list(&self, directory: &Path) -> Result<Vec<(PathBuf, FileStatus)>> {
        let prefix = to_prefix(&to_key(directory));
        let mut entries = Vec::new();
        for page in self.client.list_pages(&prefix, Depth::Children) {
            let mut page = page?;
            page.objects.retain(|object| object.key != prefix);
            entries.extend(to_file_entries(page.objects));
            for subdirectory in page.common_prefixes {
                // No path names such a subdirectory, so its files are listed in its place.
                if matches!(subdirectory.strip_prefix(&prefix), Some("/" | "./" | "../")) {
                    entries.extend(to_file_entries(self.client.list_objects(&subdirectory)?));
                } else {
                    entries.push((to_path(&subdirectory), FileStatus::DIRECTORY));
                }
            }
        }
        Ok(entries)
    }

    fn walk(&self, directory: &Path) -> Result<Vec<(PathBuf, FileStatus)>> {
        Ok(to_file_entries(self.list_directory_objects(directory)?).collect())
    }

    fn read(
        &self,
        path: &Path,
        status: &FileStatus,
        range: Range<u64>,
    ) -> Result<Box<dyn Read + Send>> {
        let bucket = self.client.bucket.clone();
        let key = parse_key(&to_key(path))?;
        let version = status.version.clone();
        let fetch_range = move |start: u64| {
            let range = Some((start..range.end.min(start + RANGE_SIZE)).into());
            let options = GetOptions { range, if_match: version.clone(), ..GetOptions::default() };
            let (bucket, key) = (bucket.clone(), key.clone());
            tokio::spawn(async move {
                bucket.get_opts(&key, options).await?.into_stream().try_collect::<Vec<_>>().await
            })
        };
        let chunks = stream::iter(range.step_by(RANGE_SIZE as usize))
            .map(fetch_range)
            .buffered(MAX_CONCURRENT_RANGES)
            .map(|chunks| {
                anyhow::Ok(stream::iter(chunks?.map_err(convert_read_error)?).map(anyhow::Ok))
            });
        Ok(self.client.runtime.reader(chunks.try_flatten()))
    }

    fn delete(&self, path: &Path) -> Result<()> {
        let key = to_key(path);
        // An object and a directory can have the same name, and only one of them is deleted.
        let object = self.find_object(path)?;
        if object.as_ref().is_some_and(|object| object.size > 0) {
            return self.client.delete_objects([key]);
        }
        let objects = self.list_directory_objects(path)?;
        let is_directory = !key.is_empty() && !objects.is_empty();
        self.client.delete_objects(objects.into_iter().chain(object).map(|object| object.key))?;
        if is_directory { self.client.delete_empty_directory(&to_prefix(&key)) } else { Ok(()) }
    }

    fn rename(&self, from: &Path, to: &Path) -> Result<()> {
        let mut objects = match self.find_object(from)? {
            Some(object) if object.size > 0 => vec![object],
            _ => self.list_directory_objects(from)?,
        };
        if objects.is_empty() {
            objects.push(self.find_object(from)?.ok_or_else(|| anyhow!("it does not exist"))?);
        }
        rename::move_objects(&self.client, &objects, from, to)
    }

    /// Writes a directory marker, as S3A does. The parents exist through their descendant.
    fn create_directory(&self, path: &Path) -> Result<()> {
        check_ancestors(&self.client, path)?;
        match self.stat(path)? {
            None => self.client.wait(self.client.put_directory_marker(&to_prefix(&to_key(path)))),
            Some(status) if status.kind == FileKind::Directory => Ok(()),
            Some(_) => Err(anyhow!("{} is an object, not a directory", path.display())),
        }
    }

    fn create_staging(&self, target: &Path) -> Result<Box<dyn Staging>> {
        Ok(Box::new(S3Staging::prepare(&self.client, target)?))
    }

    fn check_committed(&self, files: &[&Path]) -> Result<()> {
        input_check::check_committed(&self.client, files)
    }

    /// Objects cannot be renamed, so the uploads are initiated under their final keys.
    fn create_task_staging(&self, target: &Path, _staging_path: &Path) -> Result<Box<dyn Staging>> {
        Ok(Box::new(S3Staging::new(&self.client, target)?))
    }
}
