//! The probes and metrics on one port, and the debug pages on another that is only ever on loopback.

use std::{
    collections::BTreeMap,
    net::SocketAddr,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
};

use axum::{
    Json, Router,
    extract::Path,
    http::{StatusCode, header::CONTENT_TYPE},
    routing::get,
};
use parking_lot::Mutex;
use serde_json::Value;

use crate::{Flags, metrics::METRICS, telemetry};

static DEBUGGING: AtomicBool = AtomicBool::new(false);
static NOTES: Mutex<BTreeMap<(&str, u64), Value>> = Mutex::new(BTreeMap::new());

/// One line of a debug page, until it is dropped. It costs nothing while the pages are off.
pub struct Note {
    key: Option<(&'static str, u64)>,
}

impl Note {
    /// Adds a line to a debug page, for as long as the result lives.
    pub fn new(page: &'static str, fields: impl FnOnce() -> Value) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let note = Self {
            key: DEBUGGING
                .load(Relaxed)
                .then(|| (page, NEXT.fetch_add(1, Relaxed))),
        };
        note.set(fields);
        note
    }

    /// Replaces these of its fields.
    pub fn set(&self, fields: impl FnOnce() -> Value) {
        let Some((key, Value::Object(fields))) = self.key.map(|key| (key, fields())) else {
            return;
        };
        let mut notes = NOTES.lock();
        let note = notes.entry(key).or_default();
        for (name, value) in fields {
            note[name] = value;
        }
    }
}

impl Drop for Note {
    fn drop(&mut self) {
        if let Some(key) = self.key {
            NOTES.lock().remove(&key);
        }
    }
}

/// Makes notes count, if the debug port is on.
pub fn enable_notes(flags: &Flags) {
    DEBUGGING.fetch_or(flags.debug_port.is_some(), Relaxed);
}

/// Gives the switch that makes `/readyz` succeed. `refresh` is called before the metrics are read.
pub async fn serve(
    flags: &Flags,
    refresh: impl Fn() + Clone + Send + Sync + 'static,
) -> anyhow::Result<Arc<AtomicBool>> {
    let ready = Arc::<AtomicBool>::default();
    let is_ready = ready.clone();
    let metrics = async move || {
        refresh();
        (
            [(
                CONTENT_TYPE,
                "application/openmetrics-text; version=1.0.0; charset=utf-8",
            )],
            METRICS.text(),
        )
    };
    let admin = Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route(
            "/readyz",
            get(async move || {
                if is_ready.load(Relaxed) {
                    Ok("ok\n")
                } else {
                    Err((StatusCode::SERVICE_UNAVAILABLE, "filling the caches\n"))
                }
            }),
        )
        .route("/metrics", get(metrics));
    let debug = debug_routes();
    for (address, router) in [
        (flags.admin_listen, admin),
        (
            flags
                .debug_port
                .map(|port| SocketAddr::from(([127, 0, 0, 1], port))),
            debug,
        ),
    ] {
        if let Some(address) = address {
            let listener = crate::listen(address).await?;
            tokio::spawn(axum::serve(listener, router).into_future());
        }
    }
    Ok(ready)
}

fn debug_routes() -> Router {
    let page = async |Path(page): Path<String>| {
        if !["queue", "watches", "planes"].contains(&page.as_str()) {
            return Err(StatusCode::NOT_FOUND);
        }
        let notes = NOTES.lock();
        let lines = notes.iter().filter(|((of, _), _)| *of == page);
        Ok(Json(lines.map(|(_, note)| note.clone()).collect::<Value>()))
    };
    let log = get(async || telemetry::level()).put(async |filter: String| {
        telemetry::set_level(filter.trim()).map_err(|cause| (StatusCode::BAD_REQUEST, cause))
    });
    Router::new()
        .route("/debug/log", log)
        .route("/debug/{page}", get(page))
}
