//! Confines a worker with Landlock, in case a job escapes the sandbox.

#[cfg(target_os = "linux")]
pub use linux::*;
#[cfg(not(target_os = "linux"))]
pub use unsupported::*;

use anyhow::Result;
use std::path::PathBuf;

/// What a worker may access in addition to the system's libraries.
#[derive(Default)]
#[cfg_attr(not(target_os = "linux"), expect(dead_code))]
pub struct AccessPolicy {
    pub writable: Vec<PathBuf>,
    pub readable: Vec<PathBuf>,
    /// For a root on HDFS or S3.
    pub allows_connect: bool,
}

pub fn is_landlock_available() -> bool {
    // A restriction applies only to the calling thread, so a temporary thread can probe for it.
    let probe = std::thread::spawn(|| restrict_thread(&AccessPolicy::default()).unwrap_or(false));
    probe.join().unwrap_or(false)
}

#[cfg(target_os = "linux")]
mod linux {
    use super::*;
    use landlock::{ABI, Access, AccessFs, AccessNet, Ruleset, RulesetAttr, RulesetCreatedAttr};
    use landlock::{RulesetStatus, Scope, make_bitflags, path_beneath_rules};

    const ABI_VERSION: ABI = ABI::V9;
    const SYSTEM_PATHS: [&str; 7] = [
        "/lib",
        "/lib64",
        "/usr/lib",
        "/usr/lib64",
        "/nix/store",
        "/etc/ld.so.cache",
        "/proc/self/status",
    ];
    const NETWORK_PATHS: [&str; 9] = [
        "/etc/hosts",
        "/etc/resolv.conf",
        "/etc/nsswitch.conf",
        "/etc/gai.conf",
        "/etc/passwd",
        "/etc/krb5.conf",
        "/etc/ssl/certs",
        "/etc/pki/ca-trust",
        "/usr/share/ca-certificates",
    ];

    /// Restricts the calling thread and its descendants. Returns false if the kernel has no Landlock.
    pub fn restrict_thread(
        AccessPolicy { writable, readable, allows_connect }: &AccessPolicy,
    ) -> Result<bool> {
        let read_access = AccessFs::from_read(ABI_VERSION);
        let network = NETWORK_PATHS.iter().filter(|_| *allows_connect);
        let write_access = make_bitflags!(AccessFs::{
            ReadFile | ReadDir | WriteFile | Truncate | MakeDir | MakeReg | RemoveDir | RemoveFile | Refer
        });
        let denied = if *allows_connect {
            AccessNet::BindTcp.into()
        } else {
            AccessNet::from_all(ABI_VERSION)
        };
        let rules = Ruleset::default()
            .handle_access(AccessFs::from_all(ABI_VERSION))?
            .handle_access(denied)?;
        let rules = rules.scope(Scope::from_all(ABI_VERSION))?.create()?;
        let rules =
            rules.add_rules(path_beneath_rules(SYSTEM_PATHS.iter().chain(network), read_access))?;
        let rules = rules.add_rules(path_beneath_rules(readable, read_access))?;
        let rules = rules.add_rules(path_beneath_rules(writable, write_access))?;
        Ok(rules.restrict_self()?.ruleset != RulesetStatus::NotEnforced)
    }
}

#[cfg(not(target_os = "linux"))]
mod unsupported {
    pub fn restrict_thread(_: &super::AccessPolicy) -> super::Result<bool> {
        Ok(false)
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_confined_thread_accesses_only_what_its_policy_allows() {
    let [own, other] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    std::fs::write(other.path().join("secret"), "x").unwrap();
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let confined = || {
        let policy = AccessPolicy {
            writable: vec![own.path().into()],
            readable: Vec::new(),
            allows_connect: false,
        };
        assert!(restrict_thread(&policy).unwrap(), "this test needs a kernel with Landlock");
        std::fs::write(own.path().join("file"), "x").unwrap();
        assert!(std::fs::read(other.path().join("secret")).is_err());
        assert!(std::fs::write(other.path().join("file"), "x").is_err());
        assert!(std::net::TcpStream::connect(server.local_addr().unwrap()).is_err());
    };
    std::thread::scope(|scope| scope.spawn(confined).join()).unwrap();
}
