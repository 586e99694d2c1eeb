//! The end of an installation: a request to a sample, the check, and what is left for the user to do.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use api_types::{DEFAULT, Kind, items, text};
use hierarchy::Summary;
use operations::{ControlPlane, check::Verdict};
use serde_json::{Value, json};
use tokio::time::Instant;

use super::{Installation, releases};
use crate::{
    charts::GATEWAY_NAMESPACE,
    cluster::refused,
    commands::{check, wait},
    defaults,
    output::{note, printable, say, table},
    probe::Probe,
};

const SAMPLE: &str = include_str!("../../../../../deploy/install-sample.yaml");
const NAME: &str = "pavane-install-sample";

/// `false` if a check fails.
pub async fn conclude(installation: &Installation<'_>, namespace: &str) -> Result<bool> {
    let cluster = &installation.cluster;
    let control = cluster.watch(DEFAULT).await?;
    let first = control.read.first_environment(DEFAULT).ok();
    let place = first.filter(|environment| !control.read.is_production(environment));
    match place.and_then(|environment| control.read.main_target(&environment).ok()) {
        Some(target) => {
            note("Now: deploy a sample.");
            remove_sample(installation, &control).await?;
            let asked = ask_sample(installation, &control, target.plane.name()).await;
            let removed = remove_sample(installation, &control).await;
            say(format!(
                "\n{}",
                asked.context("everything is installed, and the sample does not answer")?
            ));
            removed?;
        }
        None => say(
            "\nThe project default has no first environment outside production, so no sample was deployed.",
        ),
    }
    let target = crate::cluster::Target {
        namespace: Some(DEFAULT.into()),
        ..installation.target.clone()
    };
    let services = Vec::from_iter(operations::check::SERVICES.into_iter().filter(|chart| {
        releases::of_service(&installation.releases, chart)
            .is_some_and(|values| values["enabled"] != false)
    }));
    let mut report = check::report(&target, namespace, &services).await?;
    report
        .lines
        .retain(|line| [Verdict::Failed, Verdict::Warning].contains(&line.result));
    if !report.lines.is_empty() {
        say(format!(
            "\n{}",
            table(&["check", "result", "detail"], &report.lines)
        ));
    }
    show_records(installation).await?;
    let console = releases::of_service(&installation.releases, "api-server");
    if let Some(url) = console.and_then(|values| values["flags"]["public-url"].as_str()) {
        say(format!("\nThe console: {url}"));
    }
    Ok(report.passed())
}

fn is_the_samples(found: &Summary) -> bool {
    &*found.name == NAME || &*found.lineage.component == NAME
}

async fn ask_sample(
    installation: &Installation<'_>,
    control: &ControlPlane,
    plane: &str,
) -> Result<String> {
    let cluster = &installation.cluster;
    for manifest in defaults::built_in("the sample", SAMPLE, DEFAULT) {
        let mut object = manifest.value;
        if let Some(image) = object.pointer_mut("/spec/containers/main/image") {
            *image = installation
                .wishes
                .image(pavane_services::sample::NAME)
                .into();
        }
        control
            .catch_up(&cluster.apply_patiently(&object, false).await?)
            .await;
    }
    wait::conclude(
        &operations::wait(
            control,
            is_the_samples,
            |_| false,
            installation.timeout,
            |_| (),
        )
        .await,
    )?;
    let service = cluster
        .api(Kind::ServiceBinding)
        .get(NAME)
        .await
        .map_err(refused)?;
    let address = text(&service.data["status"]["address"]);
    let plane = control.read.named::<api_types::DataPlaneSpec>(plane)?;
    let Ok(reached) = installation
        .target
        .connect_to(&plane.spec.kubernetes_cluster.server)
        .await
    else {
        return Ok(format!(
            "{address} was Ready. It was not asked, since no context leads to its plane."
        ));
    };
    let deadline = Instant::now() + installation.timeout;
    loop {
        let probe = Probe::find(&reached.client, &plane)
            .await?
            .context("no pod of Traefik or Envoy Gateway runs")?;
        match probe.ask(address).await {
            Ok(200) => {
                return Ok(format!(
                    "{address} answered 200 through the gateway. The sample is removed again."
                ));
            }
            // The gateway hears of a pod a moment after it is ready.
            _ if Instant::now() < deadline => tokio::time::sleep(Duration::from_secs(1)).await,
            outcome => bail!("{address} answers {}; pavane check may know why", outcome?),
        }
    }
}

/// Its parts go with it. A run that was interrupted may have left them.
async fn remove_sample(installation: &Installation<'_>, control: &ControlPlane) -> Result<()> {
    let components = installation.cluster.api(Kind::Component);
    if components.get_opt(NAME).await.map_err(refused)?.is_some() {
        components
            .delete(NAME, &Default::default())
            .await
            .map_err(refused)?;
    }
    let gone = async {
        while control.read.summary(Kind::Component, NAME).is_some() {
            control.change().await;
        }
    };
    let outcome = tokio::time::timeout(installation.timeout, gone).await;
    outcome.with_context(|| format!("the sample does not go; see pavane tree {NAME}"))
}

fn record(domain: &str, address: &str) -> Value {
    let r#type = match address.parse() {
        Ok(std::net::IpAddr::V4(_)) => "A",
        Ok(std::net::IpAddr::V6(_)) => "AAAA",
        Err(_) => "CNAME",
    };
    json!({ "name": format!("*.{domain}"), "type": r#type, "value": printable(address) })
}

async fn show_records(installation: &Installation<'_>) -> Result<()> {
    let cluster = &installation.cluster;
    let plane = cluster
        .api(Kind::DataPlane)
        .get_opt(DEFAULT)
        .await
        .map_err(refused)?;
    let Some((plane, values)) = plane.zip(releases::of_the_plane(&installation.releases)) else {
        return Ok(());
    };
    let gateway = releases::gateway_spec(&installation.wishes, values);
    let read = async |api_version: &str, kind: &str, namespace: &str, name: &str| {
        let named = json!({ "apiVersion": api_version, "kind": kind, "metadata": { "namespace": namespace } });
        anyhow::Ok(json!(
            cluster
                .api_for(&named)
                .await?
                .get_opt(name)
                .await
                .map_err(refused)?
        ))
    };
    let (namespace, name) = (text(&gateway["namespace"]), text(&gateway["publicName"]));
    let public = read("gateway.networking.k8s.io/v1", "Gateway", namespace, name).await?;
    let hosts = &plane.data["spec"]["gateway"];
    let addresses = items(&public["status"]["addresses"]).iter();
    let mut records = Vec::from_iter(
        addresses.map(|address| record(text(&hosts["publicVirtualHost"]), text(&address["value"]))),
    );
    if records.is_empty() {
        let domain = text(&hosts["publicVirtualHost"]);
        say(format!(
            "\nThe gateway has no address yet. Point *.{domain} at the one that kubectl get gateway -n {namespace} {name} shows."
        ));
        return Ok(());
    }
    let internal = read("v1", "Service", GATEWAY_NAMESPACE, "traefik-internal").await?;
    let balancer = &internal["status"]["loadBalancer"]["ingress"][0];
    let address = [
        &balancer["ip"],
        &balancer["hostname"],
        &internal["spec"]["clusterIP"],
    ]
    .into_iter()
    .find_map(Value::as_str);
    records.extend(address.map(|address| record(text(&hosts["organizationVirtualHost"]), address)));
    say(format!(
        "\nThe DNS records to make, if you have not:\n{}",
        table(&["name", "type", "value"], &records)
    ));
    Ok(())
}
