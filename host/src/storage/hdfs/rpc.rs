//! Read-only RPCs to NameNodes and DataNodes.

use hadoop_native::rpc::{RpcConnection, RpcConnectionSettings};
use hadoop_native::security::{KerberosServerPrincipal, user::Token};
use hadoop_native::{HadoopError, config::Configuration};
use prost::Message;
use std::sync::Arc;
use tokio::{runtime::Handle, sync::Mutex};

/// A server, and the connection to it, which is opened on demand.
pub struct RpcEndpoint {
    address: String,
    protocol: Protocol,
    configuration: Arc<Configuration>,
    connection: Mutex<Option<Arc<RpcConnection<()>>>>,
}

pub enum Protocol {
    /// `name_service` is the logical name of a group of NameNodes.
    NameNode {
        name_service: Option<String>,
    },
    DataNode {
        block_token: Option<Token>,
    },
}

impl RpcEndpoint {
    pub fn new(address: String, protocol: Protocol, configuration: Arc<Configuration>) -> Self {
        Self { address, protocol, configuration, connection: Mutex::default() }
    }

    pub async fn call<Response: Message + Default>(
        &self,
        method: &str,
        request: &impl Message,
    ) -> Result<Response, HadoopError> {
        let connection = self.connect().await?;
        let response = connection.call(method, &request.encode_length_delimited_to_vec()).await;
        Ok(Response::decode_length_delimited(response.map_err(|error| error.into_error())?)?)
    }

    async fn connect(&self) -> Result<Arc<RpcConnection<()>>, HadoopError> {
        let mut cached = self.connection.lock().await;
        if let Some(connection) = cached.as_ref().filter(|connection| connection.is_alive()) {
            return Ok(connection.clone());
        }
        let address_service = [self.configuration.token_service(&self.address)];
        let token_service = match &self.protocol {
            Protocol::NameNode { name_service: Some(name) } => &format!("ha-hdfs:{name}"),
            _ => &address_service[0],
        };
        let (protocol, token_kind, token) = match &self.protocol {
            Protocol::NameNode { .. } => ("ClientProtocol", "HDFS_DELEGATION_TOKEN", None),
            Protocol::DataNode { block_token } => {
                ("ClientDatanodeProtocol", "HDFS_BLOCK_TOKEN", block_token.clone())
            }
        };
        let settings = RpcConnectionSettings {
            protocol: &format!("org.apache.hadoop.hdfs.protocol.{protocol}"),
            token_kind,
            token_service,
            token_service_aliases: &address_service,
            token,
            effective_user: None,
            auth: None,
            server_principal: self.get_namenode_principal(),
        };
        let runtime = Handle::current();
        let connection =
            RpcConnection::connect(&self.address, settings, None, &self.configuration, &runtime);
        Ok(cached.insert(Arc::new(connection.await?)).clone())
    }

    /// The same rule as in `hdfs-native`. A DataNode is authenticated by the block token instead.
    fn get_namenode_principal(&self) -> Option<KerberosServerPrincipal> {
        let Protocol::NameNode { .. } = self.protocol else { return None };
        match self.configuration.get("dfs.namenode.kerberos.principal") {
            Some(name) if !name.is_empty() => {
                Some(KerberosServerPrincipal::Configured(name.into()))
            }
            _ => {
                let pattern = self.configuration.get("dfs.namenode.kerberos.principal.pattern");
                let pattern = pattern.unwrap_or("*");
                (!pattern.is_empty()).then(|| KerberosServerPrincipal::Pattern(pattern.into()))
            }
        }
    }
}
