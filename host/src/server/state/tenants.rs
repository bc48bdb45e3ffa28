//! The `tenants` table.

use super::database::{State, read_json};
use crate::server::quotas::{QuotaChanges, Quotas};
use crate::storage::{self, DefaultScheme, Stores};
use crate::util::cancellation::CancellationToken;
use crate::util::usage::bail_usage;
use crate::util::{platform, random};
use anyhow::{Context, Result, ensure};
use rusqlite::{Row, params};
use sha2::{Digest, Sha256};
use std::fs;

#[derive(Clone)]
pub struct Tenant {
    pub name: String,
    /// An absolute path, or a URL.
    pub root: String,
    pub quotas: Quotas,
    pub has_token: bool,
}

fn read_tenant(row: &Row) -> rusqlite::Result<Tenant> {
    let has_token = row.get::<_, Option<Vec<u8>>>("token_hash")?.is_some();
    Ok(Tenant {
        name: row.get("name")?,
        root: row.get("root")?,
        quotas: read_json(row, "quotas")?,
        has_token,
    })
}

/// A token is random, so a fast hash is as safe as a slow one.
fn hash_token(token: &str) -> Vec<u8> {
    Sha256::digest(token).to_vec()
}

impl State {
    /// Returns the tenant's token.
    pub fn add_tenant(&self, name: &str, root: &str, quotas: &QuotaChanges) -> Result<String> {
        let is_allowed = |character: char| matches!(character, 'a'..='z' | '0'..='9' | '-' | '_');
        if !(1..=64).contains(&name.len()) || !name.chars().all(is_allowed) {
            bail_usage!("a tenant's name has up to 64 lowercase ASCII letters, digits, - and _");
        }
        ensure!(self.get_tenant(name).is_err(), "there is a tenant {name} already");
        let quotas = serde_json::to_string(&Quotas::default().with_changes(quotas)?)?;
        let root = self.prepare_root(root)?;
        let directory = self.tenant_directory(name);
        [directory.get_components_path(), directory.get_logs_path(), directory.get_cache_path()]
            .iter()
            .try_for_each(|path| platform::create_trusted_directory(path))?;
        self.execute_statement(
            "INSERT INTO tenants (name, root, quotas) VALUES (?, ?, ?)",
            [name, &root, &quotas],
        )?;
        self.rotate_token(name)
    }

    /// Returns the canonical form of a root that overlaps no other root and not the state. A missing
    /// local directory is created, accessible only to this user.
    fn prepare_root(&self, address: &str) -> Result<String> {
        let stores = Stores::new(&CancellationToken::default());
        let locate = |root: &str| stores.locate(root.as_ref(), DefaultScheme::Local);
        let mut root = locate(address)?;
        ensure!(
            root.is_local() || !root.path().iter().any(|component| component == ".."),
            "write {root} without `..`"
        );
        let is_new = root.is_local() && !root.path().exists();
        if root.is_local() {
            let path = platform::create_private_directory(root.path())
                .and_then(|()| root.path().canonicalize());
            root = root.with_path(path.with_context(|| format!("cannot create the root {root}"))?);
        }
        let state = (self.directory.display().to_string(), "the server's state".to_owned());
        let others = self
            .list_tenants()?
            .into_iter()
            .map(|other| (other.root, format!("the root of {}", other.name)));
        for (existing, description) in others
            .chain([state])
            .filter(|(existing, _)| storage::is_url(existing) != root.is_local())
        {
            let existing = locate(&existing)?;
            if existing.contains(&root) || root.contains(&existing) {
                let _ = is_new.then(|| fs::remove_dir(root.path()));
                bail_usage!(
                    "{root} overlaps {existing}, which is {description}; choose a separate directory"
                );
            }
        }
        Ok(root.to_string())
    }

    pub fn change_quotas(&self, name: &str, changes: &QuotaChanges) -> Result<()> {
        let quotas = serde_json::to_string(&self.get_tenant(name)?.quotas.with_changes(changes)?)?;
        self.execute_statement("UPDATE tenants SET quotas = ? WHERE name = ?", [&quotas, name])
    }

    pub fn rotate_token(&self, name: &str) -> Result<String> {
        let token = format!("mw_{}", random::generate_secret()?);
        self.set_token(name, Some(&token)).map(|()| token)
    }

    pub fn revoke_token(&self, name: &str) -> Result<()> {
        self.set_token(name, None)
    }

    fn set_token(&self, name: &str, token: Option<&str>) -> Result<()> {
        self.get_tenant(name)?;
        let sql = "UPDATE tenants SET token_hash = ? WHERE name = ?";
        self.execute_statement(sql, params![token.map(hash_token), name])
    }

    pub fn get_tenant(&self, name: &str) -> Result<Tenant> {
        let sql = "SELECT * FROM tenants WHERE name = ?";
        let tenant = self.query_rows(sql, [name], read_tenant)?.pop();
        tenant.with_context(|| format!("there is no tenant {name}"))
    }

    pub fn find_tenant_by_token(&self, token: &str) -> Result<Option<Tenant>> {
        let sql = "SELECT * FROM tenants WHERE token_hash = ?";
        Ok(self.query_rows(sql, [hash_token(token)], read_tenant)?.pop())
    }

    pub fn list_tenants(&self) -> Result<Vec<Tenant>> {
        self.query_rows("SELECT * FROM tenants ORDER BY name", [], read_tenant)
    }
}
