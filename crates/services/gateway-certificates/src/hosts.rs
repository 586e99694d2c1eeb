//! Gives each host of the public Gateway's routes an AcmeCertificate, and a Gateway that holds it.
//!
//! Traefik chooses a certificate by the client's SNI from those of all Gateways, so the routes stay as they are.

use std::{collections::BTreeSet, sync::Arc};

use anyhow::{Context, Result};
use api_types::{items, names, text};
use futures::StreamExt;
use jiff::Timestamp;
use kube::{
    Client, ResourceExt,
    api::{DynamicObject, ListParams},
    runtime::{
        WatchStreamExt,
        reflector::{Store, store::Writer},
        watcher,
    },
};
use kube_cache::watch;
use serde_json::{Value, json};
use tokio::sync::Notify;

use crate::{
    Options,
    certificate::{self, Certificate, apply},
    challenges::gateway_api,
};

/// The label of both objects.
const GENERATED: &str = "pavane.dev/generated-host";

/// Which hosts get a certificate.
#[derive(Clone)]
struct Rule {
    namespace: String,
    gateway: String,
    domains: Vec<String>,
}

impl Rule {
    fn hosts_of(&self, own_namespace: &str, spec: &Value) -> Vec<String> {
        let is_public = items(&spec["parentRefs"]).iter().any(|parent| {
            parent["name"] == *self.gateway
                && parent["namespace"].as_str().unwrap_or(own_namespace) == self.namespace
        });
        let is_below = |host: &str| {
            self.domains
                .iter()
                .any(|domain| host.ends_with(&format!(".{domain}")))
        };
        let hosts = items(&spec["hostnames"]).iter().map(text);
        hosts
            .filter(|host| is_public && names::is_subdomain(host) && is_below(host))
            .map(String::from)
            .collect()
    }
}

/// The routes, each with nothing but its hosts that get a certificate.
pub struct Hosts {
    client: Client,
    rule: Rule,
    routes: [Store<DynamicObject>; 2],
}

fn follow(client: &Client, kind: &str, rule: Rule, changed: Arc<Notify>) -> Store<DynamicObject> {
    let resource = gateway_api(kind);
    let writer = Writer::new(resource.clone());
    let store = writer.as_reader();
    let events = watcher(watch::api(client, &resource, ""), Default::default())
        .default_backoff()
        .modify(move |route| {
            route.data =
                json!(rule.hosts_of(&route.namespace().unwrap_or_default(), &route.data["spec"]));
            route.metadata.managed_fields = None;
        })
        .reflect(writer);
    tokio::spawn(events.for_each(move |event| {
        match event {
            Ok(_) => changed.notify_one(),
            Err(error) => tracing::warn!("can't watch routes: {error}"),
        }
        std::future::ready(())
    }));
    store
}

impl Hosts {
    /// Starts to watch the routes of all namespaces.
    pub fn watch(client: &Client, options: &Options, changed: &Arc<Notify>) -> Self {
        let rule = Rule {
            namespace: client.default_namespace().into(),
            gateway: options.public_gateway.clone(),
            domains: options.generated_domains.clone(),
        };
        let routes = ["HTTPRoute", "GRPCRoute"]
            .map(|kind| follow(client, kind, rule.clone(), changed.clone()));
        Self {
            client: client.clone(),
            rule,
            routes,
        }
    }

    async fn wanted(&self) -> Result<BTreeSet<String>> {
        let mut hosts = BTreeSet::new();
        for store in &self.routes {
            let listed =
                tokio::time::timeout(std::time::Duration::from_secs(10), store.wait_until_ready());
            listed.await.context("the routes are not listed yet")??;
            for route in store.state() {
                hosts.extend(items(&route.data).iter().map(|host| text(host).to_owned()));
            }
        }
        Ok(hosts)
    }

    /// Adds what is missing. A certificate with no route stays until it is due, so a host that comes back needs no new one.
    pub async fn keep(&self, all: &mut Vec<Certificate>) -> Result<()> {
        let namespace = &self.rule.namespace;
        let is_generated = |found: &Certificate| {
            *found.name.namespace == **namespace && found.has_label(GENERATED)
        };
        let mut missing = self.wanted().await?;
        let is_idle = |found: &mut Certificate| {
            is_generated(found)
                && !missing.remove(&found.spec.host)
                && found.due() <= Timestamp::now()
        };
        for idle in Vec::from_iter(all.extract_if(.., is_idle)) {
            idle.delete().await?;
        }
        let labels = [(GENERATED.into(), "true".into())].into();
        for host in missing {
            let mut object =
                render::acme::certificate(&names::limited(63, &[&host]), &host, &labels);
            object["metadata"]["namespace"] = namespace.as_str().into();
            apply(&self.client, &certificate::resource(), &object).await?;
        }

        let resource = gateway_api("Gateway");
        let gateways = watch::api(&self.client, &resource, namespace)
            .list(&ListParams::default())
            .await?;
        let found = |name: &str| {
            let gateway = gateways.iter().find(|gateway| gateway.name_any() == name)?;
            Some(render::gateway::found(
                &gateway.metadata,
                &gateway.data["spec"],
            ))
        };
        let public = found(&self.rule.gateway)
            .with_context(|| format!("the Gateway {} does not exist", self.rule.gateway))?;
        for certificate in all.iter().filter(|found| is_generated(found)) {
            let name = &certificate.spec.gateway;
            let like_public = api_types::FoundGateway {
                name: name.clone(),
                ..public.clone()
            };
            if found(name) != Some(like_public) {
                let mut gateway =
                    render::acme::gateway(name, &certificate.spec.host, &labels, &public);
                gateway["metadata"]["namespace"] = namespace.as_str().into();
                gateway["metadata"]["ownerReferences"] = certificate.as_owner();
                apply(&self.client, &resource, &gateway).await?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plain_host_below_the_domain_on_the_public_gateway_gets_a_certificate() {
        let rule = Rule {
            namespace: "plane".into(),
            gateway: "public".into(),
            domains: vec!["example.com".into()],
        };
        let hosts = |namespace: &str, parent: Value| {
            let hostnames = [
                "dev.example.com",
                "*.example.com",
                "notexample.com",
                "a.localhost",
            ];
            rule.hosts_of(
                namespace,
                &json!({ "parentRefs": [parent], "hostnames": hostnames }),
            )
        };
        assert_eq!(
            hosts("shop", json!({ "name": "public", "namespace": "plane" })),
            ["dev.example.com"]
        );
        assert_eq!(
            hosts("plane", json!({ "name": "public" })),
            ["dev.example.com"]
        );
        assert_eq!(hosts("shop", json!({ "name": "public" })), [""; 0]);
        assert_eq!(
            hosts("shop", json!({ "name": "internal", "namespace": "plane" })),
            [""; 0]
        );
    }
}
