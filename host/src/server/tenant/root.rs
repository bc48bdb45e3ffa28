use crate::storage::{DefaultScheme, Location, Stores, WriteMeter};
use anyhow::{Context, Result};
use std::{path::Path, sync::Arc};

/// The directory that holds a tenant's files. No path that is resolved through it can leave it.
#[derive(Clone)]
pub struct TenantRoot {
    stores: Arc<Stores>,
    /// An absolute path, or a URL.
    address: String,
}

impl TenantRoot {
    pub fn new(stores: Arc<Stores>, address: String) -> Self {
        Self { stores, address }
    }

    /// Returns stores in which `/` is this root, and which report every write to `meter`.
    pub fn open(&self, meter: WriteMeter) -> Result<Stores> {
        let stores = self.stores.confined_to(&self.address, meter);
        stores.context("cannot open your root; tell the operator")
    }

    /// For operations that do not add to the stored bytes.
    pub fn open_unmetered(&self) -> Result<Stores> {
        self.open(Arc::new(|_| Ok(())))
    }

    pub fn locate_unmetered(&self, path: &Path) -> Result<Location> {
        self.open_unmetered()?.locate(path, DefaultScheme::Local)
    }
}
