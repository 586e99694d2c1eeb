//! Inside the node: sets up its network, starts its programs, and ends when one of them does.

use std::{
    net::{Ipv4Addr, TcpListener},
    path::Path,
    process::Command,
    time::Duration,
};

use anyhow::{Context, Result};
use k8s_openapi::api::core::v1::Node;
use kube::Api;

use super::{
    ADDRESS, BIN, GIT_ADDRESS, HOST_ADDRESS, HTTP_LISTENER, INTERNAL_ADDRESS, INTERNAL_LISTENER,
    NAME, PLAN, PUBLIC_LISTENER, Plan, STATE, gateway_api,
    relay::Relays,
    settings::{self, FOLDER, PODS, TAP},
};
use crate::{Child, Cluster, install_definitions, output, write_private};

const API_SERVER_NAMES: &[&str] = &[
    "10.96.0.1",
    "kubernetes",
    "kubernetes.default",
    "kubernetes.default.svc",
    "kubernetes.default.svc.cluster.local",
];

/// Runs the node that the plan file describes.
pub fn run() -> Result<()> {
    let plan: Plan =
        serde_json::from_slice(&std::fs::read(PLAN).context("pavane up starts this command")?)?;
    set_up_network(&plan)?;
    settings::write(&plan)?;
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?
        .block_on(serve(&plan))
}

fn run_program(line: &str) -> Result<()> {
    let mut words = line.split(' ');
    output(Command::new(Path::new(BIN).join(words.next().unwrap_or_default())).args(words))
        .map(drop)
}

fn set_up_network(plan: &Plan) -> Result<()> {
    run_program("busybox ip link set lo up")?;
    run_program("busybox ip link add node type bridge")?;
    for address in [ADDRESS, HOST_ADDRESS, INTERNAL_ADDRESS, GIT_ADDRESS] {
        run_program(&format!("busybox ip address add {address}/24 dev node"))?;
    }
    run_program("busybox ip link set node up")?;
    // Even an address that only the firewall knows, as a Service's is, needs a route.
    run_program(&format!(
        "busybox ip route add {} dev node",
        if plan.offline {
            "default"
        } else {
            "10.96.0.0/16"
        }
    ))?;
    if !plan.offline {
        run_program(&format!(
            "iptables --table nat --append POSTROUTING --source {PODS} --out-interface {TAP} --jump MASQUERADE"
        ))?;
    }
    Ok(std::fs::write("/proc/sys/net/ipv4/ip_forward", "1")?)
}

fn relays(plan: &Plan) -> Result<Relays> {
    let mut relays = Relays::new(&Path::new(STATE).join("sockets"))?;
    relays.deliver("api", (Ipv4Addr::LOCALHOST, plan.api_port).into())?;
    relays.deliver("public", (ADDRESS, PUBLIC_LISTENER).into())?;
    relays.deliver("http", (ADDRESS, HTTP_LISTENER).into())?;
    // The addresses of both gateways have the same port.
    relays.deliver("internal", (ADDRESS, INTERNAL_LISTENER).into())?;
    relays.send(
        TcpListener::bind((INTERNAL_ADDRESS, plan.public_port))?,
        "internal",
    )?;
    for address in plan.forwards.keys() {
        let listener = TcpListener::bind(address)
            .with_context(|| format!("can't forward port {}", address.port()))?;
        relays.send(listener, &address.to_string())?;
    }
    Ok(relays)
}

fn start(program: &str, arguments: &[&str]) -> Result<Child> {
    let variables = [("KUBECONFIG".into(), format!("{STATE}/data.kubeconfig"))];
    Child::spawn(
        &Path::new(BIN).join(program),
        arguments,
        &variables,
        format!("{STATE}/logs/{program}.log").as_ref(),
    )
}

async fn start_cluster(plan: &Plan) -> Result<Cluster> {
    let file = |name: &str| format!("{STATE}/data/{name}");
    let address = ADDRESS.to_string();
    let authority = crate::Authority::open(file("").as_ref())?;
    let (certificate, key) = authority.issue("kube-apiserver", "system:masters")?;
    write_private(file("kubelet-client.crt").as_ref(), certificate)?;
    write_private(file("kubelet-client.key").as_ref(), key)?;
    let flags = [
        ("advertise-address", address.as_str()),
        ("kubelet-client-certificate", &file("kubelet-client.crt")),
        ("kubelet-client-key", &file("kubelet-client.key")),
    ];
    let names = [API_SERVER_NAMES, &[address.as_str()]].concat();
    let mut cluster =
        Cluster::start_on(STATE.as_ref(), "data", plan.api_port, &names, &flags).await?;
    let client = cluster.client().await?;
    // The node registers anew, so that what is known of it is true of this start.
    let _ = Api::<Node>::all(client.clone())
        .delete(NAME, &Default::default())
        .await;
    install_definitions(&client, gateway_api::definitions()).await?;
    crate::volumes::install_class(&client).await?;
    cluster.start_controllers_with(&[
        ("service-account-private-key-file", &file("accounts.key")),
        ("root-ca-file", &file("ca.crt")),
        ("flex-volume-plugin-dir", "/var/lib/plugins"),
    ])?;
    Ok(cluster)
}

async fn serve(plan: &Plan) -> Result<()> {
    let _relays = relays(plan)?;
    let mut children = vec![start(
        "containerd",
        &["--config", &format!("{FOLDER}/containerd.toml")],
    )?];
    let mut cluster = start_cluster(plan).await?;
    let kubeconfig = format!("--kubeconfig={}", cluster.kubeconfig.display());
    // The sizes of the kernel's connection table are the host's to set.
    let proxy = [
        &kubeconfig,
        "--cluster-cidr",
        PODS,
        "--conntrack-max-per-core=0",
        "--conntrack-tcp-timeout-established=0",
        "--conntrack-tcp-timeout-close-wait=0",
    ];
    children.extend([
        start(
            "kubelet",
            &[
                &kubeconfig,
                &format!("--config={FOLDER}/kubelet.json"),
                &format!("--node-ip={ADDRESS}"),
            ],
        )?,
        start(
            "kube-scheduler",
            &[&kubeconfig, "--leader-elect=false", "--secure-port=0"],
        )?,
        start("kube-proxy", &proxy)?,
        start("coredns", &["-conf", &format!("{FOLDER}/Corefile")])?,
        start("traefik", &[&format!("--configfile={FOLDER}/traefik.yaml")])?,
    ]);
    let client = cluster.client().await?;
    tokio::spawn(crate::volumes::serve(client.clone()));
    let nodes = Api::<Node>::all(client);
    let ready = Path::new(STATE).join("ready");
    loop {
        cluster.check()?;
        children.iter_mut().try_for_each(Child::check)?;
        if !ready.exists() && nodes.get(NAME).await.is_ok() {
            write_private(&ready, "")?;
        }
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
}
