//! Serving TLS with a certificate that may be replaced at any time.

use std::{io, path::PathBuf, sync::Arc, time::Duration};

use anyhow::Context;
use rustls::{
    ServerConfig,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    server::{ClientHello, NoClientAuth, ResolvesServerCert, danger::ClientCertVerifier},
    sign::CertifiedKey,
};
use tokio::{
    net::{TcpListener, TcpStream},
    sync::mpsc,
};
use tokio_rustls::{TlsAcceptor, server::TlsStream};

const HANDSHAKE: Duration = Duration::from_secs(10);

fn pair(certificate: &[u8], key: &[u8]) -> anyhow::Result<CertifiedKey> {
    let chain = CertificateDer::pem_slice_iter(certificate).collect::<Result<_, _>>()?;
    Ok(CertifiedKey::from_der(
        chain,
        PrivateKeyDer::from_pem_slice(key)?,
        &crate::install_crypto(),
    )?)
}

/// The names that a certificate is for. `None` unless both are PEM and belong together; the cause might quote the key.
pub fn certified_names(certificate: &[u8], key: &[u8]) -> Option<Vec<String>> {
    let pair = pair(certificate, key).ok()?;
    let leaf = webpki::EndEntityCert::try_from(pair.cert.first()?).ok()?;
    Some(leaf.valid_dns_names().map(String::from).collect())
}

/// The certificate that new connections get.
#[derive(Debug, Default)]
pub struct Identity {
    current: parking_lot::Mutex<Option<Arc<CertifiedKey>>>,
    /// Read again for each connection, so that a renewal needs no restart.
    files: Option<(PathBuf, PathBuf)>,
}

impl Identity {
    /// An identity that is read from these files, and again when they change.
    pub fn from_files(certificate: PathBuf, key: PathBuf) -> anyhow::Result<Arc<Self>> {
        let identity = Self {
            files: Some((certificate, key)),
            ..Default::default()
        };
        identity.reload()?;
        Ok(Arc::new(identity))
    }

    /// Serves with this certificate from now on.
    pub fn replace(&self, certificate: &[u8], key: &[u8]) -> anyhow::Result<()> {
        *self.current.lock() = Some(Arc::new(pair(certificate, key)?));
        Ok(())
    }

    fn reload(&self) -> anyhow::Result<()> {
        let Some((certificate, key)) = &self.files else {
            return Ok(());
        };
        let read = |path: &PathBuf| {
            std::fs::read(path).with_context(|| format!("can't read {}", path.display()))
        };
        self.replace(&read(certificate)?, &read(key)?)
            .with_context(|| format!("can't use {}", certificate.display()))
    }
}

impl ResolvesServerCert for Identity {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        if let Err(error) = self.reload() {
            tracing::warn!("keeping the last good certificate: {error:#}");
        }
        self.current.lock().clone()
    }
}

/// The connections of `listener` that complete a handshake. A slow one delays no other.
pub fn accept(
    listener: TcpListener,
    identity: Arc<Identity>,
    protocol: &str,
) -> mpsc::Receiver<TlsStream<TcpStream>> {
    accept_clients(listener, identity, protocol, Arc::new(NoClientAuth))
}

/// Accepts TLS connections, and lets the caller choose how clients' certificates are verified.
pub fn accept_clients(
    listener: TcpListener,
    identity: Arc<Identity>,
    protocol: &str,
    clients: Arc<dyn ClientCertVerifier>,
) -> mpsc::Receiver<TlsStream<TcpStream>> {
    let versions = ServerConfig::builder_with_provider(crate::install_crypto())
        .with_safe_default_protocol_versions();
    let mut config = versions
        .expect("the provider has the default versions")
        .with_client_cert_verifier(clients)
        .with_cert_resolver(identity);
    config.alpn_protocols = vec![protocol.into()];
    let acceptor = TlsAcceptor::from(Arc::new(config));
    let (sender, connections) = mpsc::channel(16);
    tokio::spawn(async move {
        while !sender.is_closed() {
            match listener
                .accept()
                .await
                .and_then(|(stream, _)| stream.set_nodelay(true).map(|()| stream))
            {
                Ok(stream) => {
                    let handshake = acceptor.accept(stream);
                    let sender = sender.clone();
                    tokio::spawn(async move {
                        let stream = tokio::time::timeout(HANDSHAKE, handshake).await??;
                        sender
                            .send(stream)
                            .await
                            .map_err(|_| io::Error::other("shut down"))
                    });
                }
                Err(error) => {
                    tracing::warn!(%error, "can't accept a connection");
                    tokio::time::sleep(Duration::from_millis(100)).await;
                }
            }
        }
    });
    connections
}

/// Serves HTTPS until the future is dropped.
pub async fn serve(
    listener: TcpListener,
    identity: Arc<Identity>,
    router: axum::Router,
) -> io::Result<()> {
    axum::serve(Connections(accept(listener, identity, "http/1.1")), router).await
}

struct Connections(mpsc::Receiver<TlsStream<TcpStream>>);

impl axum::serve::Listener for Connections {
    type Io = TlsStream<TcpStream>;
    type Addr = ();

    async fn accept(&mut self) -> (Self::Io, ()) {
        match self.0.recv().await {
            Some(connection) => (connection, ()),
            None => std::future::pending().await,
        }
    }

    fn local_addr(&self) -> io::Result<()> {
        Ok(())
    }
}
