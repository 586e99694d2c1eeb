//! Reaching a server, and saying who calls. Files are read each time, since they are replaced now and then.

use std::{path::Path, time::Duration};

use tonic::{
    Request, Status,
    transport::{Certificate, Channel, ClientTlsConfig, Endpoint},
};

use crate::tunnel::{CONNECTION_WINDOW, STREAM_WINDOW};

fn read(path: &Path) -> Result<String, Status> {
    std::fs::read_to_string(path)
        .map_err(|error| Status::internal(format!("can't read {}: {error}", path.display())))
}

/// Reads a flag that holds a server's address. With any other scheme, a token would travel in the clear.
pub fn https(url: &str) -> Result<String, &'static str> {
    url.starts_with("https://")
        .then(|| url.into())
        .ok_or("it must start with https://")
}

/// A new connection to a server that the authority in `ca_file` vouches for.
pub async fn dial(url: &str, ca_file: &Path, tls: ClientTlsConfig) -> Result<Channel, Status> {
    let unreachable =
        |error| Status::unavailable(anyhow::Error::new(error).root_cause().to_string());
    let tls = tls
        .ca_certificate(Certificate::from_pem(read(ca_file)?))
        .timeout(Duration::from_secs(5));
    let endpoint =
        Endpoint::from_shared(url.to_owned()).and_then(|endpoint| endpoint.tls_config(tls));
    let endpoint = endpoint
        .map_err(unreachable)?
        .connect_timeout(Duration::from_secs(5))
        .timeout(Duration::from_secs(10))
        .http2_keep_alive_interval(Duration::from_secs(30))
        .initial_connection_window_size(CONNECTION_WINDOW)
        .initial_stream_window_size(STREAM_WINDOW);
    endpoint.connect().await.map_err(unreachable)
}

/// A request with the token that the file holds now.
pub fn authorized<T>(message: T, token_file: &Path) -> Result<Request<T>, Status> {
    let bearer = format!("Bearer {}", read(token_file)?.trim()).parse();
    let mut request = Request::new(message);
    request.metadata_mut().insert(
        "authorization",
        bearer.map_err(|_| Status::internal("the token file holds no token"))?,
    );
    Ok(request)
}

/// Empty if the call has none.
pub fn bearer_token<T>(request: &Request<T>) -> String {
    let header = request
        .metadata()
        .get("authorization")
        .and_then(|value| value.to_str().ok());
    header
        .and_then(|value| value.strip_prefix("Bearer "))
        .unwrap_or_default()
        .into()
}
