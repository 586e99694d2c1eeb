//! The application that the tests run in real pods: HTTP on 8080, a WebSocket on 8081 and gRPC on 8082. It is slow to
//! start, and ends at once when it is told to, as many are.

use std::{
    env,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    time::Duration,
};

use axum::{
    Router,
    http::{HeaderMap, StatusCode, Uri},
    routing::get,
};

fn echo(stream: std::net::TcpStream) -> anyhow::Result<()> {
    let mut socket = tungstenite::accept(stream)?;
    loop {
        let said = socket.read()?.into_text()?;
        socket.send(format!("echo: {said}").into())?;
    }
}

/// What the component at `PEER` answers.
async fn call() -> String {
    let asked = tokio::task::spawn_blocking(|| {
        Ok(ureq::get(env::var("PEER")?)
            .call()?
            .body_mut()
            .read_to_string()?)
    });
    asked
        .await
        .expect("it does not panic")
        .unwrap_or_else(|error: anyhow::Error| error.to_string())
}

static ANSWERED: AtomicU64 = AtomicU64::new(0);

static FAILED: AtomicU64 = AtomicU64::new(0);

/// The version `bad` fails every request, and `flaky` every fifth. Any fails those for `/fail`.
async fn answer(uri: Uri) -> (StatusCode, String) {
    let version = env::var("VERSION").unwrap_or_default();
    let is_fifth = ANSWERED.fetch_add(1, Relaxed) % 5 == 4;
    let fails =
        version == "bad" || (version == "flaky" && is_fifth) || uri.path().ends_with("/fail");
    FAILED.fetch_add(fails.into(), Relaxed);
    let status = if fails {
        StatusCode::INTERNAL_SERVER_ERROR
    } else {
        StatusCode::OK
    };
    (status, format!("{version} at {uri}"))
}

async fn metrics() -> String {
    format!(
        "requests_total {}\nfailures_total {}\n",
        ANSWERED.load(Relaxed),
        FAILED.load(Relaxed)
    )
}

async fn serve() -> anyhow::Result<()> {
    tokio::time::sleep(Duration::from_secs(2)).await;
    let sockets = std::net::TcpListener::bind("0.0.0.0:8081")?;
    std::thread::spawn(move || {
        sockets
            .incoming()
            .flatten()
            .for_each(|stream| drop(std::thread::spawn(|| echo(stream))))
    });
    let (_reporter, health) = tonic_health::server::health_reporter();
    tokio::spawn(
        tonic::transport::Server::builder()
            .add_service(health)
            .serve("0.0.0.0:8082".parse()?),
    );
    let headers = async |headers: HeaderMap| format!("{headers:?}");
    let hold = async || tokio::time::sleep(Duration::from_secs(5)).await;
    let router = Router::new()
        .route("/call", get(call))
        .route("/v1/headers", get(headers))
        .route("/v1/hold", get(hold));
    let router = router.route("/metrics", get(metrics)).fallback(answer);
    Ok(axum::serve(tokio::net::TcpListener::bind("0.0.0.0:8080").await?, router).await?)
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    // As a task, it prints what the address in its argument answers.
    if let Some(address) = env::args().nth(1) {
        let agent = sandbox::http::agent_trusting(env::var("SSL_CERT_PEM")?.as_bytes())?
            .build()
            .new_agent();
        println!(
            "{}",
            agent.get(address).call()?.body_mut().read_to_string()?
        );
        return Ok(());
    }
    let mut told = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())?;
    tokio::select! {
        outcome = serve() => outcome,
        _ = told.recv() => Ok(()),
    }
}
