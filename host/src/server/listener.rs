//! Accepts connections, and closes those that time out.

use crate::util::cancellation::{CancellationToken, POLL_INTERVAL};
use crate::util::usage::bail_usage;
use anyhow::{Context, Result};
use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::{GracefulShutdown, Watcher};
use hyper_util::service::TowerToHyperService;
use std::net::{SocketAddr, TcpListener};
use std::path::{Path, PathBuf};
use std::{sync::Arc, time::Duration};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::{sync::Semaphore, time::timeout};
use tokio_io_timeout::TimeoutStream;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};

const MAX_CONNECTIONS: usize = 2048;
const MAX_HEADER_SIZE: usize = 256 << 10;
/// For a TLS handshake, and for the headers of each request.
const HEADER_TIMEOUT: Duration = Duration::from_secs(10);
/// For the requests that are in flight when the server stops.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(10);
/// For a client to read more of a response.
const WRITE_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
pub struct ListenerFlags {
    /// Any address but loopback needs --tls-cert or --behind-tls-proxy
    #[arg(long, value_name = "ADDRESS:PORT", default_value = "127.0.0.1:7878")]
    listen: SocketAddr,

    /// The certificate chain, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,

    /// Its private key, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,

    /// State that only a proxy that provides TLS can reach the address
    #[arg(long, conflicts_with = "tls_cert")]
    behind_tls_proxy: bool,
}

pub struct Listener {
    socket: TcpListener,
    tls: Option<TlsAcceptor>,
}

impl ListenerFlags {
    pub fn bind(&self) -> Result<Listener> {
        let tls = self
            .tls_cert
            .as_deref()
            .zip(self.tls_key.as_deref())
            .map(|(chain, key)| create_tls_acceptor(chain, key))
            .transpose()?;
        let address = self.listen;
        if !address.ip().is_loopback() && tls.is_none() && !self.behind_tls_proxy {
            bail_usage!(
                "on {address} tokens would cross the network unencrypted; \
                 add --tls-cert and --tls-key, or --behind-tls-proxy"
            );
        }
        let socket =
            TcpListener::bind(address).with_context(|| format!("cannot listen on {address}"))?;
        socket.set_nonblocking(true)?;
        Ok(Listener { socket, tls })
    }
}

fn create_tls_acceptor(chain: &Path, key: &Path) -> Result<TlsAcceptor> {
    let describe_error = |path: &Path| format!("cannot read {} as PEM", path.display());
    let certificates = CertificateDer::pem_file_iter(chain)
        .and_then(Iterator::collect)
        .with_context(|| describe_error(chain))?;
    let key = PrivateKeyDer::from_pem_file(key).with_context(|| describe_error(key))?;
    let provider = Arc::new(tokio_rustls::rustls::crypto::aws_lc_rs::default_provider());
    let config =
        ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
    let config = config.with_no_client_auth().with_single_cert(certificates, key);
    Ok(Arc::new(config.context("--tls-cert and --tls-key do not match")?).into())
}

impl Listener {
    pub fn serve(self, router: Router, cancellation: &CancellationToken) -> Result<()> {
        let mut runtime = tokio::runtime::Builder::new_multi_thread();
        let runtime = runtime.max_blocking_threads(MAX_CONNECTIONS).enable_all().build()?;
        let result = runtime.block_on(self.accept_connections(router, cancellation));
        runtime.shutdown_timeout(SHUTDOWN_TIMEOUT);
        result
    }

    async fn accept_connections(
        self,
        router: Router,
        cancellation: &CancellationToken,
    ) -> Result<()> {
        let socket = tokio::net::TcpListener::from_std(self.socket)?;
        let scheme = if self.tls.is_some() { "https" } else { "http" };
        tracing::info!(url = format!("{scheme}://{}", socket.local_addr()?), "listening");
        let connections = GracefulShutdown::new();
        let permits = Arc::new(Semaphore::new(MAX_CONNECTIONS));
        while cancellation.check_cancelled().is_ok() {
            let stream = match timeout(5 * POLL_INTERVAL, socket.accept()).await {
                Ok(Ok((stream, _))) => stream,
                Ok(Err(_)) => {
                    tokio::time::sleep(POLL_INTERVAL).await;
                    continue;
                }
                Err(_) => continue,
            };
            let Ok(permit) = permits.clone().try_acquire_owned() else { continue };
            let tls = self.tls.clone();
            let router = router.clone();
            let watcher = connections.watcher();
            let _ = stream.set_nodelay(true);
            let mut stream = TimeoutStream::new(stream);
            stream.set_write_timeout(Some(WRITE_TIMEOUT));
            tokio::spawn(async move {
                match tls {
                    None => serve_connection(Box::pin(stream), router, watcher).await,
                    Some(tls) => {
                        if let Ok(Ok(stream)) =
                            timeout(HEADER_TIMEOUT, tls.accept(Box::pin(stream))).await
                        {
                            serve_connection(stream, router, watcher).await;
                        }
                    }
                }
                drop(permit);
            });
        }
        drop(socket);
        tracing::info!("stopping");
        let _ = timeout(SHUTDOWN_TIMEOUT, connections.shutdown()).await;
        Ok(())
    }
}

async fn serve_connection(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    router: Router,
    watcher: Watcher,
) {
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(HEADER_TIMEOUT).max_buf_size(MAX_HEADER_SIZE);
    // A connection error affects only its own client.
    let _ = watcher
        .watch(http.serve_connection(TokioIo::new(stream), TowerToHyperService::new(router)))
        .await;
}
