use super::{rate_limiter::RateLimiter, root::TenantRoot, storage_usage::StorageUsage};
use crate::server::state::{State, Tenant, TenantDirectory};
use crate::storage::Stores;
use crate::util::cancellation::CancellationToken;
use std::collections::HashMap;
use std::sync::{Arc, Mutex};

/// Holds no quotas, because the operator can change them while the server runs.
pub struct Account {
    pub root: TenantRoot,
    pub directory: TenantDirectory,
    pub storage_usage: Arc<StorageUsage>,
    pub rate_limiter: RateLimiter,
    /// Keeps a component from expiring while a job that uses it is being queued.
    pub components_lock: Mutex<()>,
}

/// Creates each tenant's [`Account`] on first use.
pub struct Accounts {
    state: Arc<State>,
    stores: Arc<Stores>,
    by_name: Mutex<HashMap<String, Arc<Account>>>,
}

impl Accounts {
    pub fn new(state: Arc<State>) -> Self {
        let stores = Arc::new(Stores::new(&CancellationToken::default()));
        Self { state, stores, by_name: Mutex::default() }
    }

    /// Unconfined, so never pass them a path that a tenant chose.
    pub fn unconfined_stores(&self) -> &Stores {
        &self.stores
    }

    pub fn get(&self, tenant: &Tenant) -> Arc<Account> {
        let mut by_name = self.by_name.lock().unwrap();
        by_name.entry(tenant.name.clone()).or_insert_with(|| self.create_account(tenant)).clone()
    }

    fn create_account(&self, tenant: &Tenant) -> Arc<Account> {
        let root = TenantRoot::new(self.stores.clone(), tenant.root.clone());
        let directory = self.state.tenant_directory(&tenant.name);
        let usage =
            StorageUsage::new(root.clone(), self.stores.clone(), directory.get_components_path());
        Arc::new(Account {
            root,
            directory,
            storage_usage: Arc::new(usage),
            rate_limiter: RateLimiter::default(),
            components_lock: Mutex::default(),
        })
    }
}
