//! `pavane port-forward`.

use std::net::Ipv4Addr;

use anyhow::{Context, Result, ensure};
use api_types::audit::Action;
use futures::{StreamExt, TryStreamExt};
use operations::pods::Workload;
use serde_json::json;
use tokio::net::{TcpListener, TcpStream};

use super::change::Placed;
use crate::{
    cluster::{Target, refused_stream},
    output::{Format, either, note},
};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    placed: Placed,
    /// PORT, LOCAL:PORT, or :PORT for any free local one [default: each of the component's]
    #[arg(value_name = "PORT", value_parser = pair)]
    ports: Vec<(u16, u16)>,
    /// Print each local address as data
    #[arg(short, long)]
    output: Option<Format>,
}

fn pair(text: &str) -> Result<(u16, u16)> {
    let (local, remote) = text.split_once(':').unwrap_or((text, text));
    Ok((
        if local.is_empty() { 0 } else { local.parse()? },
        remote.parse()?,
    ))
}

/// The pod is chosen for each connection, so that a rollout does not end the command.
async fn relay(
    workload: &Workload,
    client: &kube::Client,
    mut local: TcpStream,
    port: u16,
) -> Result<()> {
    let pod = workload.running_pod(client).await?;
    let mut forwarder = workload
        .pods(client)
        .portforward(&pod, &[port])
        .await
        .map_err(refused_stream)?;
    let mut remote = forwarder
        .take_stream(port)
        .context("the plane opened no stream")?;
    tokio::io::copy_bidirectional(&mut local, &mut remote).await?;
    Ok(())
}

impl Args {
    /// Forwards the ports until it is interrupted.
    pub async fn run(self, target: &Target) -> Result<bool> {
        let named = Vec::from_iter(self.ports.iter().map(|(_, port)| port.to_string())).join(",");
        let (workload, client) = self
            .placed
            .reach(target, None, (Action::PortForward, &named))
            .await?;
        let ports = if self.ports.is_empty() {
            workload
                .ports()
                .into_iter()
                .map(|port| (port, port))
                .collect()
        } else {
            self.ports
        };
        ensure!(!ports.is_empty(), "it declares no TCP port; name one");
        workload.running_pod(&client).await?;
        let mut listeners = Vec::new();
        for (local, port) in ports {
            let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, local)).await;
            let listener = listener.with_context(|| {
                format!("can't listen on port {local}; write :{port} for a free one")
            })?;
            let address = listener.local_addr()?;
            either(
                self.output,
                &json!({ "address": address, "port": port }),
                format!("{address} leads to port {port}. Ctrl-C ends it."),
            )?;
            listeners.push(Box::pin(futures::stream::try_unfold(
                listener,
                move |listener| async move {
                    listener
                        .accept()
                        .await
                        .map(|(stream, _)| Some(((stream, port), listener)))
                },
            )));
        }
        let serve = async |(stream, port)| {
            relay(&workload, &client, stream, port)
                .await
                .unwrap_or_else(|error| note(format!("warning: {error:#}")));
            Ok(())
        };
        futures::stream::select_all(listeners)
            .boxed()
            .try_for_each_concurrent(None, &serve)
            .await?;
        Ok(true)
    }
}
