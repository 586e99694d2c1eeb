//! Goes over all certificates, and orders those that are due, one at a time.

use std::{collections::HashMap, sync::Arc, time::Duration};

use anyhow::Result;
use api_types::Name;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Secret;
use kube::{Api, Client, api::ListParams};
use kube_cache::watch::{self, Target};
use tokio::sync::Notify;

use crate::{
    Options,
    authority::Authority,
    certificate::{self, CONTENT, Certificate},
    hosts::Hosts,
    metrics,
};

/// The least and the most time between two passes.
const PAUSE: Duration = Duration::from_secs(1);
const LONGEST_WAIT: Duration = Duration::from_secs(15);

/// Keeps the cluster's certificates.
pub struct Keeper {
    client: Client,
    authority: Authority,
    hosts: Option<Hosts>,
    changed: Arc<Notify>,
}

/// A host with no address would only use up the failures that the authority allows.
async fn resolves(host: &str) -> bool {
    tokio::net::lookup_host((format!("{host}."), 80))
        .await
        .is_ok()
}

impl Keeper {
    /// Starts its watches.
    pub fn new(client: &Client, options: &Options, authority: Authority) -> Self {
        let changed = Arc::<Notify>::default();
        let secrets = Target::new(client, watch::resource::<Secret>(), "").labels(CONTENT);
        for target in [Target::new(client, certificate::resource(), ""), secrets] {
            let changed = changed.clone();
            tokio::spawn(target.metadata_only().follow(move |_| changed.notify_one()));
        }
        let hosts = (!options.generated_domains.is_empty())
            .then(|| Hosts::watch(client, options, &changed));
        Self {
            client: client.clone(),
            authority,
            hosts,
            changed,
        }
    }

    /// Never returns.
    pub async fn run(self) {
        loop {
            if let Err(error) = self.pass().await {
                tracing::warn!("{error:#}");
            }
            tokio::time::sleep(PAUSE).await;
            let _ = tokio::time::timeout(LONGEST_WAIT, self.changed.notified()).await;
        }
    }

    /// It asks the server, since a cache that lags would order a certificate twice.
    async fn list(&self) -> kube::Result<Vec<Certificate>> {
        let objects = watch::api(&self.client, &certificate::resource(), "")
            .list(&ListParams::default())
            .await?;
        let secrets = Api::<Secret>::all(self.client.clone())
            .list(&ListParams::default().labels(CONTENT))
            .await?;
        let secrets: HashMap<Name, &Secret> = secrets
            .iter()
            .map(|secret| (Name::of(&secret.metadata), secret))
            .collect();
        let read = |object: kube::api::DynamicObject| {
            let secret = secrets.get(&Name::of(&object.metadata)).copied();
            Certificate::of(&self.client, object, secret)
        };
        Ok(objects.into_iter().map(read).collect())
    }

    /// An order changes a status, which brings on the next pass.
    async fn pass(&self) -> Result<()> {
        let mut all = self.list().await?;
        if let Some(hosts) = &self.hosts
            && let Err(error) = hosts.keep(&mut all).await
        {
            tracing::warn!("can't keep the generated hosts: {error:#}");
        }
        metrics::set(
            all.iter()
                .filter_map(|found| Some((found.spec.host.clone(), found.issued?.until))),
        );
        // A renewal comes before any new host, of which there may be many.
        all.sort_by_key(|found| (found.issued.is_none(), found.due()));
        let mut next = None;
        for mut certificate in all {
            let can_be_ordered = prepare(&mut certificate).await;
            match certificate.report().await {
                Ok(()) if can_be_ordered && next.is_none() => next = Some(certificate),
                Ok(()) => {}
                Err(error) => {
                    tracing::warn!(name = %certificate.name, "can't write the status: {}", kube_cache::describe(&error))
                }
            }
        }
        match next {
            Some(certificate) => self.order(certificate).await,
            None => Ok(()),
        }
    }

    async fn order(&self, mut certificate: Certificate) -> Result<()> {
        certificate
            .attempts
            .begin(certificate.issued, Timestamp::now());
        certificate.attempts.failure = None;
        certificate.report().await?;
        let outcome = match self.authority.order(&certificate).await {
            Ok(pair) => certificate.store(&pair).await,
            Err(error) => Err(error),
        };
        if let Err(error) = outcome {
            certificate
                .attempts
                .fail(format!("{error:#}"), self.authority.not_before());
        }
        certificate.announce().await;
        Ok(certificate.report().await?)
    }
}

/// Whether it is due, and nothing stands in the way. What does is noted as its failure.
async fn prepare(certificate: &mut Certificate) -> bool {
    if !certificate.has_secret
        && let Err(error) = certificate.store_placeholder().await
    {
        certificate.attempts.failure = Some(format!("{error:#}"));
        return false;
    }
    if certificate.due() > Timestamp::now() {
        return false;
    }
    let has_address = resolves(&certificate.spec.host).await;
    if !has_address {
        certificate.attempts.failure =
            Some("it has no DNS record; point one at the public gateway".into());
    }
    has_address
}
