//! Logs and traces. Every reconcile has a trace id in its logs; spans are exported only where `OTEL_*` says to.

use std::sync::OnceLock;

use api_types::{labels, names};
use axum::http::{Request, Response};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use opentelemetry::{
    Context,
    trace::{SpanContext, SpanId, TraceContextExt, TraceFlags, TraceId, TracerProvider},
};
use opentelemetry_http::{Bytes, HttpClient, HttpError};
use opentelemetry_otlp::{SpanExporter, WithHttpConfig};
use opentelemetry_sdk::{Resource, trace::SdkTracerProvider};
use tracing::Span;
use tracing_opentelemetry::OpenTelemetrySpanExt;
use tracing_subscriber::{
    EnvFilter, Layer, Registry, fmt::writer::BoxMakeWriter, layer::SubscriberExt, reload,
    util::SubscriberInitExt,
};

/// The generation that a controller's write made, and the `traceparent` of that write.
pub const ANNOTATION: &str = "pavane.dev/trace";
/// The client logs each refused request, and many are expected, such as a lost race to create something.
const QUIET: &str = "kube_client=off,kube_runtime=error";

static LEVEL: OnceLock<reload::Handle<EnvFilter, Registry>> = OnceLock::new();

/// Sends the last spans when it is dropped.
pub struct Guard(Option<SdkTracerProvider>);

impl Drop for Guard {
    fn drop(&mut self) {
        if let Some(provider) = self.0.as_ref() {
            let _ = provider.force_flush();
        }
    }
}

#[derive(Debug)]
struct Poster;

#[async_trait::async_trait]
impl HttpClient for Poster {
    /// It runs on the exporter's own thread, which has no runtime.
    async fn send_bytes(&self, request: Request<Bytes>) -> Result<Response<Bytes>, HttpError> {
        let (head, body) = request.into_parts();
        let client = crate::web::Client::new(std::time::Duration::from_secs(10));
        let url = head.uri.to_string();
        let sent = client.send(head.method, &url, |request| {
            request.headers(head.headers).body(body)
        });
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        Ok(Response::new(runtime.block_on(sent)?.success()?.into()))
    }
}

fn provider(service: &'static str) -> Option<Result<SdkTracerProvider, String>> {
    let variable = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
    variable("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT").or(variable("OTEL_EXPORTER_OTLP_ENDPOINT"))?;
    if variable("OTEL_SDK_DISABLED").is_some_and(|value| value == "true")
        || variable("OTEL_TRACES_EXPORTER").is_some_and(|value| value == "none")
    {
        return None;
    }
    if variable("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL")
        .or(variable("OTEL_EXPORTER_OTLP_PROTOCOL"))
        .is_some_and(|value| value != "http/protobuf")
    {
        return Some(Err("only the protocol http/protobuf is supported".into()));
    }
    let resource = Resource::builder()
        .with_service_name(variable("OTEL_SERVICE_NAME").unwrap_or(service.into()))
        .build();
    let exporter = SpanExporter::builder()
        .with_http()
        .with_http_client(Poster)
        .build()
        .map_err(|error| error.to_string());
    Some(exporter.map(|exporter| {
        SdkTracerProvider::builder()
            .with_batch_exporter(exporter)
            .with_resource(resource)
            .build()
    }))
}

/// Only a process's first call has an effect.
pub fn init(service: &'static str, filter: &str, writer: BoxMakeWriter, json: bool) -> Guard {
    let (level, handle) = reload::Layer::new(EnvFilter::new(format!("{QUIET},{filter}")));
    let logs = tracing_subscriber::fmt::layer()
        .with_writer(writer)
        .with_ansi(false);
    let logs = if json {
        logs.json()
            .flatten_event(true)
            .with_current_span(false)
            .boxed()
    } else {
        logs.boxed()
    };
    let provider = provider(service).transpose();
    let exported = provider.clone().ok().flatten();
    let spans = exported
        .as_ref()
        .map(|provider| tracing_opentelemetry::layer().with_tracer(provider.tracer("pavane")));
    let _ = tracing_subscriber::registry()
        .with(level)
        .with(logs)
        .with(spans)
        .try_init();
    let _ = LEVEL.set(handle);
    if let Err(cause) = provider {
        tracing::warn!("traces are not exported: {cause}");
    }
    Guard(exported)
}

pub(crate) fn level() -> String {
    LEVEL
        .get()
        .and_then(|handle| handle.with_current(ToString::to_string).ok())
        .unwrap_or_default()
}

pub(crate) fn set_level(filter: &str) -> Result<(), String> {
    let filter =
        EnvFilter::try_new(format!("{QUIET},{filter}")).map_err(|error| error.to_string())?;
    LEVEL
        .get()
        .ok_or("there is no log")?
        .reload(filter)
        .map_err(|error| error.to_string())
}

/// The `traceparent` of the current span, if spans are exported.
pub fn current() -> Option<String> {
    exported(&Span::current()).map(|origin| origin.to_string())
}

fn exported(span: &Span) -> Option<Origin> {
    Some(span.context().span().span_context().clone())
        .filter(SpanContext::is_valid)
        .map(Origin)
}

/// The span that some work follows from.
#[derive(Clone, Debug, PartialEq)]
pub struct Origin(SpanContext);

impl Origin {
    /// Reads a W3C `traceparent`.
    pub fn parse(traceparent: &str) -> Option<Self> {
        let ["00", trace, span, flags] = traceparent.split('-').collect::<Vec<_>>()[..] else {
            return None;
        };
        let flags = TraceFlags::new(u8::from_str_radix(flags, 16).ok()?);
        Some(Self(SpanContext::new(
            TraceId::from_hex(trace).ok()?,
            SpanId::from_hex(span).ok()?,
            flags,
            true,
            Default::default(),
        )))
    }

    fn made_from(seed: &str) -> Self {
        let hash = names::digest(seed, 48);
        Self::parse(&format!("00-{}-{}-01", &hash[..32], &hash[32..]))
            .unwrap_or(Self(SpanContext::empty_context()))
    }

    /// What made this generation: a controller's write, or else a user's, whose trace any service can work out.
    pub fn of(meta: &ObjectMeta) -> Self {
        let generation = meta.generation.unwrap_or_default();
        let carried = labels::get(&meta.annotations, ANNOTATION)
            .and_then(|text| Self::parse(text.strip_prefix(&format!("{generation}:"))?));
        carried.unwrap_or_else(|| {
            Self::made_from(&format!(
                "{}/{generation}",
                meta.uid.as_deref().unwrap_or_default()
            ))
        })
    }

    /// Puts `span` into the origin's trace, or a new one, and fills in its `trace_id`. Gives the `traceparent` to pass on.
    pub fn attach(origin: Option<Self>, span: &Span) -> String {
        if let Some(origin) = &origin {
            let _ = span.set_parent(Context::new().with_remote_span_context(origin.0.clone()));
        }
        let own = exported(span)
            .or(origin)
            .unwrap_or_else(|| Self::made_from(&fastrand::u128(..).to_string()));
        span.record("trace_id", tracing::field::display(own.0.trace_id()));
        own.to_string()
    }
}

impl std::fmt::Display for Origin {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "00-{}-{}-{:02x}",
            self.0.trace_id(),
            self.0.span_id(),
            self.0.trace_flags().to_u8()
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_carried_trace_counts_for_its_own_generation_alone() {
        let carried = Origin::made_from("a write");
        let at = |generation| ObjectMeta {
            generation: Some(generation),
            annotations: Some([(ANNOTATION.into(), format!("2:{carried}"))].into()),
            ..Default::default()
        };
        assert_eq!(Origin::of(&at(2)), carried);
        assert_ne!(Origin::of(&at(3)), carried);
    }
}
