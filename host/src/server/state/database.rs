//! Opens, migrates and locks the state directory.

use super::tenant_directory::TenantDirectory;
use crate::util::platform;
use crate::util::random;
use anyhow::{Context, Result, bail, ensure};
use rusqlite::{Connection, Params, Row, TransactionBehavior, types::Type};
use serde::de::DeserializeOwned;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};

const DATABASE_FILE: &str = "state.sqlite";
/// The migration at index N upgrades the schema from version N to N + 1.
const MIGRATIONS: [&str; 1] = [include_str!("schema-1.sql")];

pub struct State {
    pub(super) directory: PathBuf,
    connection: Mutex<Connection>,
}

impl State {
    /// Opens the state in `directory`, and creates it if there is none.
    pub fn create(directory: &Path) -> Result<Self> {
        let is_empty = || directory.read_dir().is_ok_and(|mut entries| entries.next().is_none());
        ensure!(
            directory.join(DATABASE_FILE).exists() || !directory.exists() || is_empty(),
            "{} is not empty and holds no server's state; give a new directory",
            directory.display()
        );
        let state = platform::make_directory_private(directory)
            .map_err(Into::into)
            .and_then(|()| Self::open_and_migrate(directory));
        state.with_context(|| format!("cannot store the server's state in {}", directory.display()))
    }

    pub fn open(directory: &Path) -> Result<Self> {
        ensure!(
            directory.join(DATABASE_FILE).exists(),
            "{} holds no server's state; start with `mapwasm tenant add`",
            directory.display()
        );
        Self::create(directory)
    }

    fn open_and_migrate(directory: &Path) -> Result<Self> {
        let mut connection = Connection::open(directory.join(DATABASE_FILE))?;
        connection.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON",
        )?;
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let version: u32 =
            transaction.pragma_query_value(None, "user_version", |row| row.get(0))?;
        let Some(pending) = MIGRATIONS.get(version as usize..) else {
            bail!("its schema is version {version}, from a later mapwasm than this one; upgrade");
        };
        pending.iter().try_for_each(|migration| transaction.execute_batch(migration))?;
        transaction.pragma_update(None, "user_version", MIGRATIONS.len() as u32)?;
        transaction.commit()?;
        Ok(Self { directory: directory.canonicalize()?, connection: Mutex::new(connection) })
    }

    /// Fails if another server is running, and waits for the workers of a dead one to exit.
    pub fn lock_for_server(&self) -> Result<File> {
        let lock = File::create(self.directory.join("server.lock"))?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => {
                bail!("another server is using {}", self.directory.display())
            }
            other => other?,
        }
        File::create(self.workers_lock_path())?.lock()?;
        Ok(lock)
    }

    /// Each worker holds a shared lock on this file until it exits.
    pub fn workers_lock_path(&self) -> PathBuf {
        self.directory.join("workers.lock")
    }

    pub fn load_metrics_token(&self) -> Result<String> {
        let path = self.directory.join("metrics-token");
        if !path.metadata().is_ok_and(|file| file.len() > 0) {
            fs::write(&path, random::generate_secret()?)?;
        }
        Ok(fs::read_to_string(path)?.trim().to_owned())
    }

    pub fn tenant_directory(&self, tenant: &str) -> TenantDirectory {
        TenantDirectory(self.directory.join("tenants").join(tenant))
    }

    pub(super) fn lock_connection(&self) -> MutexGuard<'_, Connection> {
        self.connection.lock().unwrap()
    }

    pub(super) fn query_rows<T>(
        &self,
        sql: &str,
        parameters: impl Params,
        read_row: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        let connection = self.lock_connection();
        let mut statement = connection.prepare_cached(sql)?;
        Ok(statement.query_map(parameters, read_row)?.collect::<Result<_, _>>()?)
    }

    pub(super) fn execute_statement(&self, sql: &str, parameters: impl Params) -> Result<()> {
        self.lock_connection().prepare_cached(sql)?.execute(parameters)?;
        Ok(())
    }

    pub fn check_health(&self) -> Result<()> {
        self.query_rows("SELECT 1 FROM jobs LIMIT 1", [], |_| Ok(())).map(drop)
    }
}

/// Parses a column of JSON. SQL's NULL is read as JSON's null.
pub fn read_json<T: DeserializeOwned>(row: &Row, column: &str) -> rusqlite::Result<T> {
    let text: Option<String> = row.get(column)?;
    let parsed = serde_json::from_str(text.as_deref().unwrap_or("null"));
    parsed.map_err(|error| rusqlite::Error::FromSqlConversionFailure(0, Type::Text, error.into()))
}
