//! A tenant's root on a server, as a store.

use super::{http::Client, upload::StreamingUpload};
use crate::protocol::{Entry, PathQuery, ReadQuery, RenameQuery, WriteQuery};
use crate::storage::{FileStatus, SUCCESS_FILE, Staging, Store, Upload, to_slash_path};
use anyhow::Result;
use reqwest::{Method, RequestBuilder};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::{io::Read, ops::Range};

#[derive(Clone)]
pub struct ServerStore(pub Client);

impl ServerStore {
    fn create_path_request(&self, method: Method, route: &str, path: &Path) -> RequestBuilder {
        self.0.create_request(method, route).query(&PathQuery { path: to_slash_path(path) })
    }

    fn start_upload(&self, path: &Path, overwrite: bool) -> Result<Box<dyn Upload>> {
        // A stream cannot be retried, so this retryable request waits for the rate limit instead.
        self.stat(path)?;
        let query = WriteQuery { path: to_slash_path(path), overwrite };
        Ok(Box::new(StreamingUpload::start(&self.0, &query)))
    }
}

impl Store for ServerStore {
    fn stat(&self, path: &Path) -> Result<Option<FileStatus>> {
        Ok(self
            .0
            .fetch_json::<Option<Entry>>(self.create_path_request(Method::GET, "stat", path))?
            .map(Entry::into_status))
    }

    fn list(&self, directory: &Path) -> Result<Vec<(PathBuf, FileStatus)>> {
        let entries: Vec<Entry> =
            self.0.fetch_json(self.create_path_request(Method::GET, "list", directory))?;
        Ok(entries
            .into_iter()
            .map(|entry| (entry.path.clone().into(), entry.into_status()))
            .collect())
    }

    fn read(
        &self,
        path: &Path,
        stat: &FileStatus,
        range: Range<u64>,
    ) -> Result<Box<dyn Read + Send>> {
        let query = ReadQuery {
            path: to_slash_path(path),
            start: Some(range.start),
            end: Some(range.end),
            version: stat.version.clone(),
        };
        let response =
            self.0.send_request(self.0.create_request(Method::GET, "file").query(&query))?;
        Ok(self.0.runtime.reader(response.bytes_stream()))
    }

    fn delete(&self, path: &Path) -> Result<()> {
        self.0.send_request(self.create_path_request(Method::DELETE, "file", path)).map(drop)
    }

    fn rename(&self, from: &Path, to: &Path) -> Result<()> {
        let query = RenameQuery { from: to_slash_path(from), to: to_slash_path(to) };
        self.0.send_at_most_once(self.0.create_request(Method::POST, "rename").query(&query))
    }

    fn create_directory(&self, path: &Path) -> Result<()> {
        self.0.send_request(self.create_path_request(Method::POST, "directory", path)).map(drop)
    }

    fn create_staging(&self, target: &Path) -> Result<Box<dyn Staging>> {
        Ok(Box::new(ServerStaging {
            store: self.clone(),
            target: target.to_owned(),
            overwrite: self.stat(target)?.is_some(),
            deferred_files: Arc::default(),
        }))
    }
}

/// The server commits each file when its upload ends, so `_SUCCESS` files are deferred until `commit`.
struct ServerStaging {
    store: ServerStore,
    target: PathBuf,
    overwrite: bool,
    deferred_files: Arc<Mutex<Vec<DeferredFile>>>,
}

impl Staging for ServerStaging {
    fn create(&self, name: &str) -> Result<Box<dyn Upload>> {
        let path = self.target.join(name);
        if Path::new(name).ends_with(SUCCESS_FILE) {
            return Ok(Box::new(DeferredUpload {
                file: (path, Vec::new()),
                deferred_files: self.deferred_files.clone(),
            }));
        }
        self.store.start_upload(&path, self.overwrite)
    }

    fn commit(&self, _replace: bool) -> Result<()> {
        let deferred_files = self.deferred_files.lock().unwrap();
        deferred_files.iter().try_for_each(|(path, bytes)| {
            let mut upload = self.store.start_upload(path, false)?;
            upload.write(bytes).and_then(|()| upload.close())
        })
    }
}

/// A path and its contents.
type DeferredFile = (PathBuf, Vec<u8>);

struct DeferredUpload {
    file: DeferredFile,
    deferred_files: Arc<Mutex<Vec<DeferredFile>>>,
}

impl Upload for DeferredUpload {
    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.file.1.extend_from_slice(bytes);
        Ok(())
    }

    fn close(self: Box<Self>) -> Result<()> {
        self.deferred_files.lock().unwrap().push(self.file);
        Ok(())
    }
}
