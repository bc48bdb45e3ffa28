//! Enforces the quota of stored bytes.
//!
//! Measuring a root lists all of it, so the last measurement is cached and writes are added to it.
//! The root is measured again before a write is refused.

use super::root::TenantRoot;
use crate::server::errors::QuotaExceeded;
use crate::storage::{DefaultScheme, Stores, compute_disk_usage};
use crate::util::text::Size;
use anyhow::{Result, ensure};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

/// Other processes can change a root too.
const MAX_MEASUREMENT_AGE: Duration = Duration::from_secs(60);

/// The bytes in a tenant's root and in its uploaded components.
pub struct StorageUsage {
    root: TenantRoot,
    stores: Arc<Stores>,
    components_directory: PathBuf,
    totals: Mutex<Totals>,
}

#[derive(Default)]
struct Totals {
    stored_bytes: u64,
    measured_at: Option<Instant>,
    /// Written, but not yet committed.
    reserved_bytes: u64,
}

impl Totals {
    fn available_bytes(&self, quota: Size) -> u64 {
        quota.0.saturating_sub(self.stored_bytes + self.reserved_bytes)
    }
}

impl StorageUsage {
    pub fn new(root: TenantRoot, stores: Arc<Stores>, components_directory: PathBuf) -> Self {
        Self { root, stores, components_directory, totals: Mutex::default() }
    }

    /// Returns a reservation of 0 bytes that can grow until the usage reaches `quota`.
    pub fn create_reservation(self: &Arc<Self>, quota: Size) -> StorageReservation {
        StorageReservation { usage: self.clone(), quota, bytes: AtomicU64::new(0) }
    }

    /// Discards the cached measurement. Call it after deleting or replacing files.
    pub fn invalidate(&self) {
        self.totals.lock().unwrap().measured_at = None;
    }

    /// Runs `rename` while no measurement and no other rename is in progress. A measurement could
    /// miss the files that move, and on S3 two renames of one source would both copy it.
    pub fn run_rename(&self, rename: impl FnOnce() -> Result<()>) -> Result<()> {
        let mut totals = self.totals.lock().unwrap();
        totals.measured_at = None;
        rename()
    }

    /// Returns the bytes left under `quota`. It measures again if that seems under `needed_bytes`.
    fn find_available_bytes(
        &self,
        totals: &mut Totals,
        quota: Size,
        needed_bytes: u64,
    ) -> Result<u64> {
        let is_stale = totals.measured_at.is_none_or(|time| time.elapsed() > MAX_MEASUREMENT_AGE);
        if is_stale || totals.available_bytes(quota) < needed_bytes {
            totals.stored_bytes = self.measure_stored_bytes()?;
            totals.measured_at = Some(Instant::now());
        }
        Ok(totals.available_bytes(quota))
    }

    fn measure_stored_bytes(&self) -> Result<u64> {
        let root = self.root.locate_unmetered("/".as_ref())?;
        let components = self.stores.locate(&self.components_directory, DefaultScheme::Local)?;
        Ok(compute_disk_usage(&root)? + compute_disk_usage(&components)?)
    }
}

/// Quota for bytes that are being written. Dropping it releases whatever was not committed.
pub struct StorageReservation {
    usage: Arc<StorageUsage>,
    quota: Size,
    bytes: AtomicU64,
}

impl StorageReservation {
    pub fn find_available_bytes(&self) -> Result<u64> {
        self.usage.find_available_bytes(&mut self.usage.totals.lock().unwrap(), self.quota, 0)
    }

    pub fn grow(&self, bytes: u64) -> Result<()> {
        let mut totals = self.usage.totals.lock().unwrap();
        let available_bytes = self.usage.find_available_bytes(&mut totals, self.quota, bytes)?;
        ensure!(bytes <= available_bytes, QuotaExceeded::StoredBytes(self.quota));
        totals.reserved_bytes += bytes;
        self.bytes.fetch_add(bytes, Relaxed);
        Ok(())
    }

    /// Counts the reserved bytes as stored.
    pub fn commit(&self) {
        let mut totals = self.usage.totals.lock().unwrap();
        let bytes = self.bytes.swap(0, Relaxed);
        totals.reserved_bytes -= bytes;
        totals.stored_bytes += bytes;
    }
}

impl Drop for StorageReservation {
    fn drop(&mut self) {
        self.usage.totals.lock().unwrap().reserved_bytes -= self.bytes.load(Relaxed);
    }
}
