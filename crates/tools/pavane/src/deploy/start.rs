//! Tells early that a new version will not start: it keeps crashing, or listens where no request comes.

use std::{
    collections::BTreeSet,
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
    time::Duration,
};

use anyhow::{Context, Result};
use kube::api::{AttachParams, ListParams};
use operations::{ControlPlane, Selector};
use tokio::io::AsyncReadExt;

use crate::cluster::Target;

const LOOK_AGAIN: Duration = Duration::from_secs(3);
/// How often it must look the same: a program may open its ports one after the other.
const LOOKS: usize = 3;
/// The state `LISTEN`, in the kernel's tables.
const LISTENS: &str = "0A";

/// With fewer restarts, what it needs may only have been late.
const RESTARTS: i32 = 2;

#[derive(PartialEq)]
pub enum Fault {
    /// The component's status has the cause.
    Crashes,
    /// With the cause and the fix.
    Unreachable(String),
}

/// The address and the port of each listener in `/proc/net/tcp` and `tcp6`, whose words of 32 bits are little-endian.
fn listeners(tables: &str) -> BTreeSet<(IpAddr, u16)> {
    let listener = |line: &str| {
        let fields = Vec::from_iter(line.split_whitespace());
        let (address, port) = fields
            .get(1)
            .filter(|_| fields.get(3) == Some(&LISTENS))?
            .split_once(':')?;
        let mut bytes = hex::decode(address).ok()?;
        bytes.chunks_mut(4).for_each(<[u8]>::reverse);
        let address = match <[u8; 4]>::try_from(bytes) {
            Ok(short) => Ipv4Addr::from(short).into(),
            Err(long) => Ipv6Addr::from(<[u8; 16]>::try_from(long).ok()?).to_canonical(),
        };
        Some((address, u16::from_str_radix(port, 16).ok()?))
    };
    tables.lines().filter_map(listener).collect()
}

/// `None` if it listens on `port` for all, or not yet at all.
fn fault(tables: &str, port: u16) -> Option<String> {
    let all = listeners(tables);
    let (local, open): (Vec<_>, Vec<_>) = all
        .into_iter()
        .partition(|(address, _)| address.is_loopback());
    let pick = |some: &[(IpAddr, u16)]| some.iter().find(|(_, own)| *own == port).copied();
    if pick(&open).is_some() {
        return None;
    }
    let (address, found) = pick(&local).or(open.first().or(local.first()).copied())?;
    Some(if address.is_loopback() {
        format!(
            "the program listens only on {address}, port {found}, which no request reaches; have it listen on 0.0.0.0, port {port}"
        )
    } else {
        format!(
            "the program listens on port {found}, and requests go to {port}; have it read the variable PORT, or pass --port {found}"
        )
    })
}

/// The fault of a pod of this image that is not ready.
async fn look(
    target: &Target,
    plane: &ControlPlane,
    which: &Selector,
    environment: &str,
    image: &str,
) -> Result<Option<Fault>> {
    let workload = operations::pods::workload(plane, which, environment, None).await?;
    let port = *workload.ports().first().context("it has no port")?;
    let pods = workload.pods(&target.connect_to(&workload.server).await?.client);
    let own = operations::logs::in_environment(
        plane,
        &which.component,
        Some(environment),
        Some(api_types::MAIN_PROCESS),
    )?;
    let all = pods
        .list(&ListParams::default().labels(&own.selector))
        .await?;
    let has_the_image = |pod: &&k8s_openapi::api::core::v1::Pod| {
        let mut containers = pod.spec.iter().flat_map(|spec| &spec.containers);
        containers.any(|found| found.image.as_ref().is_some_and(|own| own.ends_with(image)))
    };
    let mut waiting = all.items.iter().filter(has_the_image).filter_map(|pod| {
        let mut states = pod.status.as_ref()?.container_statuses.iter().flatten();
        Some((
            pod.metadata.name.as_ref()?,
            states.find(|found| found.name == workload.container && !found.ready)?,
        ))
    });
    let (pod, state) = waiting.next().context("no pod waits")?;
    if state.restart_count >= RESTARTS && state.started != Some(true) {
        return Ok(Some(Fault::Crashes));
    }
    let params = AttachParams::default()
        .container(&workload.container)
        .stderr(false);
    let mut cat = pods
        .exec(pod, ["cat", "/proc/net/tcp", "/proc/net/tcp6"], &params)
        .await?;
    let mut tables = String::new();
    cat.stdout()
        .context("it has no output")?
        .take(1 << 20)
        .read_to_string(&mut tables)
        .await?;
    Ok(fault(&tables, port).map(Fault::Unreachable))
}

/// Ends only with such a fault. What can't be looked at has none.
pub async fn watch(
    target: &Target,
    plane: &ControlPlane,
    which: &Selector,
    environment: &str,
    image: &str,
) -> Fault {
    let mut seen = Vec::new();
    loop {
        tokio::time::sleep(LOOK_AGAIN).await;
        let now = look(target, plane, which, environment, image)
            .await
            .ok()
            .flatten();
        seen.retain(|earlier| Some(earlier) == now.as_ref());
        seen.extend(now);
        if seen.len() == LOOKS {
            return seen.remove(0);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_listener_that_no_request_reaches_is_a_fault() {
        let told = |places: &[&str]| {
            let lines = places
                .iter()
                .map(|place| format!("   0: {place} 00000000:0000 0A 00000000:00000000\n"));
            let connection =
                "  sl  local_address rem_address st\n 1: 0200580A:1F90 0100580A:C000 01 0\n";
            fault(&(String::from_iter(lines) + connection), 8080).unwrap_or_default()
        };
        assert_eq!(told(&[]), "");
        assert_eq!(told(&["0100007F:2328", "00000000:1F90"]), "");
        assert_eq!(told(&["00000000000000000000000000000000:1F90"]), "");
        assert!(told(&["00000000:0BB8"]).ends_with("--port 3000"));
        assert!(told(&["00000000:0BB8", "0100007F:1F90"]).contains("only on 127.0.0.1, port 8080"));
        assert!(told(&["00000000000000000000000001000000:1F90"]).contains("only on ::1"));
    }
}
