//! The connection to one NameNode, or to a group of them with one active.

use super::messages::{
    GetBlockLocationsRequest, GetBlockLocationsResponse, GetEzForPathRequest, GetEzForPathResponse,
    GetListingRequest, GetListingResponse, GetServerDefaultsResponse, HdfsFileStatus,
    LocatedBlocks,
};
use super::rpc::{Protocol, RpcEndpoint};
use crate::storage::hadoop::configuration::{AUTHENTICATION, HadoopConfiguration};
use anyhow::{Context, Result, anyhow, ensure};
use hadoop_native::{HadoopError, config::Configuration};
use hdfs_native::{Client, ClientBuilder, HdfsError, client::FileStatus};
use prost::Message;
use std::collections::HashMap;
use std::net::ToSocketAddrs;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use tokio::runtime::Handle;

const DEFAULT_PORT: u16 = 8020;
const MAX_FAILOVERS: &str = "dfs.client.failover.max.attempts";
/// A path that has no files below it, so that the client crates load none with their own parser.
const NO_CONFIGURATION_DIRECTORY: &str = "/dev/null";
const MAX_CALL_ROUNDS: usize = 3;
/// The exceptions after which a request may succeed on another NameNode, or later.
const TRANSIENT_EXCEPTIONS: [&str; 2] =
    ["org.apache.hadoop.ipc.StandbyException", "org.apache.hadoop.ipc.RetriableException"];

pub struct NameService {
    pub client: Client,
    pub configuration: Arc<Configuration>,
    namenodes: Vec<RpcEndpoint>,
    active_index: AtomicUsize,
}

impl NameService {
    /// `authority` is a name service, `HOST` or `HOST:PORT`. Connections open on demand.
    pub fn new(authority: &str, resolved: &HadoopConfiguration, runtime: Handle) -> Result<Self> {
        let mut properties = convert_properties(resolved);
        let mut addresses = list_ha_addresses(authority, &properties)?;
        let name_service = (!addresses.is_empty()).then(|| authority.to_owned());
        if name_service.is_none() {
            let address = resolved.get(&format!("dfs.namenode.rpc-address.{authority}"));
            addresses.push(add_default_port(address.unwrap_or(authority)));
            // The client would wait minutes for a failover, which a single NameNode cannot have.
            properties.entry(MAX_FAILOVERS.into()).or_insert("3".into());
        }
        let client = ClientBuilder::new()
            .with_url(format!("hdfs://{}", name_service.as_ref().unwrap_or(&addresses[0])))
            .with_config_dir(NO_CONFIGURATION_DIRECTORY)
            .with_config(properties.clone())
            .with_io_runtime(runtime)
            .build()
            .map_err(convert_error)?;
        let configuration = Arc::new(Configuration::new(
            Some(NO_CONFIGURATION_DIRECTORY.into()),
            Some(properties),
        )?);
        let namenodes = Vec::from_iter(addresses.into_iter().map(|address| {
            let protocol = Protocol::NameNode { name_service: name_service.clone() };
            RpcEndpoint::new(address, protocol, configuration.clone())
        }));
        Ok(Self { client, configuration, namenodes, active_index: AtomicUsize::new(0) })
    }

    pub async fn get_status(&self, path: &str) -> Result<Option<FileStatus>> {
        match self.client.get_file_info(path).await {
            Err(HdfsError::FileNotFound(_)) => Ok(None),
            status => status.map(Some).map_err(convert_error),
        }
    }

    /// Lists the entries after the name `start_after`, with their blocks, and says whether more
    /// follow. Returns `None` if `path` does not exist.
    pub async fn list_page(
        &self,
        path: &str,
        start_after: &str,
    ) -> Result<Option<(Vec<HdfsFileStatus>, bool)>> {
        let request = GetListingRequest {
            path: path.into(),
            start_after: start_after.into(),
            needs_locations: true,
        };
        let GetListingResponse { listing } = self.call("getListing", &request).await?;
        Ok(listing.map(|listing| (listing.entries, listing.remaining_count > 0)))
    }

    /// Returns the block that holds `offset`, and the file's last block.
    pub async fn locate_block(&self, path: &str, offset: u64) -> Result<LocatedBlocks> {
        let request = GetBlockLocationsRequest { path: path.into(), offset, length: 1 };
        let GetBlockLocationsResponse { locations } =
            self.call("getBlockLocations", &request).await?;
        locations.context("the file no longer exists")
    }

    /// Whether the NameNode's own `fs.trash.interval` enables the trash for all clients.
    pub async fn is_trash_enabled(&self) -> Result<bool> {
        let GetServerDefaultsResponse { defaults } = self.call("getServerDefaults", &()).await?;
        Ok(defaults.trash_interval != 0)
    }

    pub async fn find_encryption_zone(&self, path: &str) -> Result<Option<String>> {
        let request = GetEzForPathRequest { path: path.into() };
        let GetEzForPathResponse { zone } = self.call("getEZForPath", &request).await?;
        Ok(zone.map(|zone| zone.path))
    }

    async fn call<Response: Message + Default>(
        &self,
        method: &str,
        request: &impl Message,
    ) -> Result<Response> {
        let mut round = 1;
        loop {
            match self.call_active(method, request).await {
                Err(error) if is_transient(&error) && round < MAX_CALL_ROUNDS => round += 1,
                response => return response.map_err(|error| convert_error(error.into())),
            }
            // The client waits for a failover as the configuration says.
            self.get_status("/").await?;
        }
    }

    /// Tries each NameNode once, starting with the one that answered last.
    async fn call_active<Response: Message + Default>(
        &self,
        method: &str,
        request: &impl Message,
    ) -> Result<Response, HadoopError> {
        let first_index = self.active_index.load(Ordering::Relaxed);
        let mut index = first_index;
        loop {
            let response = self.namenodes[index].call(method, request).await;
            if !response.as_ref().is_err_and(is_transient) {
                self.active_index.store(index, Ordering::Relaxed);
                return response;
            }
            index = (index + 1) % self.namenodes.len();
            if index == first_index {
                return response;
            }
        }
    }
}

/// Drops the Java stack trace that follows a NameNode's message.
pub fn convert_error(error: HdfsError) -> anyhow::Error {
    anyhow!("{}", error.to_string().lines().next().unwrap_or_default())
}

fn is_transient(error: &HadoopError) -> bool {
    match error {
        HadoopError::RPCError(class, _) | HadoopError::FatalRPCError(class, _) => {
            TRANSIENT_EXCEPTIONS.contains(&class.as_str())
        }
        _ => matches!(error, HadoopError::IOError(_)),
    }
}

/// Normalizes the values that the client crates parse more strictly than Hadoop does.
fn convert_properties(configuration: &HadoopConfiguration) -> HashMap<String, String> {
    HashMap::from_iter(configuration.iter().map(|(name, value)| {
        let value = match name {
            AUTHENTICATION => value.to_ascii_lowercase(),
            _ if name.starts_with("dfs.ha.namenodes.") => {
                Vec::from_iter(value.split([',', '\n']).map(str::trim)).join(",")
            }
            _ if name.starts_with("dfs.namenode.rpc-address") => add_default_port(value),
            _ => value.to_owned(),
        };
        (name.to_owned(), value)
    }))
}

/// Returns the addresses of a name service's NameNodes, or none if it has no HA configuration.
fn list_ha_addresses(name: &str, properties: &HashMap<String, String>) -> Result<Vec<String>> {
    let Some(ids) = properties.get(&format!("dfs.ha.namenodes.{name}")) else {
        return Ok(Vec::new());
    };
    let prefix = format!("dfs.namenode.rpc-address.{name}");
    let addresses = ids.split(',').filter_map(|id| properties.get(&format!("{prefix}.{id}")));
    let addresses = Vec::from_iter(addresses.cloned());
    ensure!(!addresses.is_empty(), "{prefix}.ID is not set for any of the NameNodes {ids}");
    let needs_resolving = properties.get(&format!("dfs.client.failover.resolve-needed.{name}"));
    if !needs_resolving.is_some_and(|value| value.eq_ignore_ascii_case("true")) {
        return Ok(addresses);
    }
    let mut resolved = Vec::new();
    for address in addresses {
        let sockets =
            address.to_socket_addrs().with_context(|| format!("cannot resolve {address}"))?;
        resolved.extend(sockets.map(|socket| socket.to_string()));
    }
    Ok(resolved)
}

fn add_default_port(address: &str) -> String {
    let address = address.trim_start_matches("hdfs://").trim_end_matches(['/', ':']);
    let has_port = address.rsplit_once(':').is_some_and(|(_, port)| !port.ends_with(']'));
    if has_port { address.to_owned() } else { format!("{address}:{DEFAULT_PORT}") }
}

#[test]
fn an_address_without_a_port_gets_hadoops_default() {
    for (address, expected) in
        [("nn", "nn:8020"), ("nn:9000", "nn:9000"), ("[::1]", "[::1]:8020"), ("[::1]:1", "[::1]:1")]
    {
        assert_eq!(add_default_port(address), expected);
    }
}
