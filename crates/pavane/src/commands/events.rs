//! `pavane events`.

use anyhow::Result;
use api_types::{API_VERSION, Kind};
use k8s_openapi::api::core::v1::Event;
use kube::{Api, api::ListParams};
use serde_json::json;

use super::tree::Node;
use crate::{
    cluster::{Target, refused},
    output::{Format, records},
    view::View,
};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The component
    name: String,
    /// Print data in place of a table
    #[arg(short, long)]
    output: Option<Format>,
}

fn holds(node: &Node, uid: &str) -> bool {
    node.uid == uid || node.children.iter().any(|child| holds(child, uid))
}

impl Args {
    pub async fn run(self, target: &Target) -> Result<bool> {
        let view = View::open(target).await?;
        let tree = Node::of(&view, &*view.named(Kind::Component, &self.name)?);
        let api = Api::<Event>::namespaced(view.cluster.client.clone(), &view.cluster.namespace);
        let mut events = api
            .list(&ListParams::default().fields(&format!("involvedObject.apiVersion={API_VERSION}")))
            .await
            .map_err(refused)?
            .items;
        events.retain(|event| event.involved_object.uid.as_ref().is_some_and(|uid| holds(&tree, uid)));
        // A name ends with its time in nanoseconds.
        events.sort_by_key(|event| {
            event.metadata.name.as_ref().and_then(|name| name.rsplit('.').next()).map(String::from)
        });
        let record = |event: &Event| {
            let object = [&event.involved_object.kind, &event.involved_object.name]
                .map(|part| part.clone().unwrap_or_default())
                .join(" ");
            json!({ "time": event.last_timestamp, "type": event.type_, "object": object, "reason": event.reason, "message": event.message })
        };
        records(self.output, &["time", "type", "object", "reason", "message"], events.iter().map(record).collect())
    }
}
