//! Sends each entry to a collector, as a log record of OTLP.

use std::time::Duration;

use api_types::audit::Entry;
use controller_runtime::{trail, web};
use opentelemetry_proto::tonic::{
    collector::logs::v1::ExportLogsServiceRequest,
    common::v1::{AnyValue, KeyValue, any_value},
    logs::v1::{LogRecord, ResourceLogs, ScopeLogs, SeverityNumber},
    resource::v1::Resource,
};
use prost::Message;
use serde_json::json;

#[derive(Clone, Debug, clap::Args)]
pub struct Collector {
    /// Where to send each entry by OTLP over HTTP, such as `http://collector:4318/v1/logs` [default: nowhere]
    #[arg(long, env = "OTEL_EXPORTER_OTLP_LOGS_ENDPOINT", value_name = "URL")]
    otlp_endpoint: Option<String>,
    /// Headers for that, each as NAME=VALUE
    #[arg(
        long,
        env = "OTEL_EXPORTER_OTLP_LOGS_HEADERS",
        value_delimiter = ',',
        hide_env_values = true
    )]
    otlp_headers: Vec<String>,
    #[arg(skip = web::Client::new(Duration::from_secs(10)))]
    client: web::Client,
}

fn text(value: impl ToString) -> Option<AnyValue> {
    Some(AnyValue {
        value: Some(any_value::Value::StringValue(value.to_string())),
    })
}

fn attribute(key: &str, value: impl ToString) -> KeyValue {
    KeyValue {
        key: key.into(),
        value: text(value),
        ..Default::default()
    }
}

fn request(entry: &Entry) -> ExportLogsServiceRequest {
    let record = LogRecord {
        time_unix_nano: entry
            .timestamp()
            .as_nanosecond()
            .try_into()
            .unwrap_or_default(),
        severity_number: SeverityNumber::Info.into(),
        event_name: "pavane.audit".into(),
        body: text(json!(entry)),
        attributes: vec![
            attribute("log.record.uid", trail::name_of(entry)),
            attribute("user.name", &entry.user),
            attribute("pavane.organization", &entry.organization),
            attribute("pavane.action", format!("{:?}", entry.action)),
        ],
        ..Default::default()
    };
    let logs = ResourceLogs {
        resource: Some(Resource {
            attributes: vec![attribute("service.name", "pavane-audit")],
            ..Default::default()
        }),
        scope_logs: vec![ScopeLogs {
            log_records: vec![record],
            ..Default::default()
        }],
        ..Default::default()
    };
    ExportLogsServiceRequest {
        resource_logs: vec![logs],
    }
}

impl Collector {
    /// Whether there is one.
    pub fn is_set(&self) -> bool {
        self.otlp_endpoint.is_some()
    }

    /// Sends an entry, if there is a collector.
    pub async fn send(&self, entry: &Entry) -> Result<(), web::Failure> {
        let Some(url) = &self.otlp_endpoint else {
            return Ok(());
        };
        let sent = self.client.send(web::Method::POST, url, |mut sending| {
            for (name, value) in self
                .otlp_headers
                .iter()
                .filter_map(|pair| pair.split_once('='))
            {
                sending = sending.header(name.trim(), value.trim());
            }
            sending
                .header("content-type", "application/x-protobuf")
                .body(request(entry).encode_to_vec())
        });
        sent.await?.success().map(drop)
    }
}
