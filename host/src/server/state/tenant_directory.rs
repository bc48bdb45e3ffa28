use std::path::PathBuf;

/// A tenant's directory in the state.
pub struct TenantDirectory(pub(super) PathBuf);

impl TenantDirectory {
    pub fn get_components_path(&self) -> PathBuf {
        self.0.join("components")
    }

    pub fn get_logs_path(&self) -> PathBuf {
        self.0.join("logs")
    }

    pub fn get_log_path(&self, id: u32) -> PathBuf {
        self.get_logs_path().join(id.to_string())
    }

    pub fn get_cache_path(&self) -> PathBuf {
        self.0.join("compiled")
    }

    pub fn get_scratch_path(&self) -> PathBuf {
        self.0.join("scratch")
    }
}
