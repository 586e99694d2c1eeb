//! Inside the first node: sets up the network, starts its programs and the further nodes, and ends when one of them does.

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
    ADDRESS, BALANCER_ADDRESS, BIN, GIT_ADDRESS, HOST_ADDRESS, INTERNAL_ADDRESS, INTERNAL_SERVICE,
    MOST_NODES, Member, PODS, Plan, STATE, balancer, gateway_api,
    relay::Relays,
    settings::{self, FOLDER, TAP},
    worker,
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
    let plan = Plan::read()?;
    set_up_network(&plan)?;
    settings::write(&plan, Member::FIRST)?;
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?
        .block_on(serve(&plan))
}

pub(super) fn run_program(line: &str) -> Result<()> {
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
            "iptables --table nat --append POSTROUTING --out-interface {TAP} --jump MASQUERADE"
        ))?;
    }
    // kube-proxy marks what a node sends to a Service, to hide its source. A balancer keeps that.
    run_program(&format!(
        "iptables --table mangle --append POSTROUTING --source {ADDRESS} --destination {PODS} --jump MARK --set-xmark 0/0x4000"
    ))?;
    Ok(std::fs::write("/proc/sys/net/ipv4/ip_forward", "1")?)
}

fn relays(plan: &Plan) -> Result<Relays> {
    let mut relays = Relays::new(&Path::new(STATE).join("sockets"))?;
    relays.deliver("api", (Ipv4Addr::LOCALHOST, plan.api_port).into())?;
    relays.deliver("public", (BALANCER_ADDRESS, 443).into())?;
    relays.deliver("http", (BALANCER_ADDRESS, 80).into())?;
    // The addresses of both gateways have the same port.
    relays.deliver("internal", (INTERNAL_SERVICE, 443).into())?;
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

/// Starts one of the programs in [`BIN`], with a log of its own for each node.
pub(super) fn start(member: Member, program: &str, arguments: &[&str]) -> Result<Child> {
    let variables = [("KUBECONFIG".into(), format!("{STATE}/data.kubeconfig"))];
    Child::spawn(
        &Path::new(BIN).join(program),
        arguments,
        &variables,
        format!("{STATE}/logs/{}.log", member.own(program)).as_ref(),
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
    // The nodes register anew, so that what is known of them is true of this start.
    Api::<Node>::all(client.clone())
        .delete_collection(&Default::default(), &Default::default())
        .await?;
    if !plan.is_bare {
        install_definitions(&client, gateway_api::definitions()).await?;
    }
    crate::volumes::install_class(&client).await?;
    cluster.start_controllers_with(&[
        ("service-account-private-key-file", &file("accounts.key")),
        ("root-ca-file", &file("ca.crt")),
        ("flex-volume-plugin-dir", "/var/lib/plugins"),
    ])?;
    Ok(cluster)
}

/// Starts what every node runs.
pub(super) fn start_node(member: Member) -> Result<Vec<Child>> {
    let kubeconfig = format!("--kubeconfig={STATE}/data.kubeconfig");
    let kubelet: [&str; 3] = [
        &kubeconfig,
        &format!("--config={FOLDER}/kubelet.json"),
        &format!("--node-ip={}", member.address()),
    ];
    // The sizes of the kernel's connection table are the host's to set.
    let proxy = [
        &kubeconfig,
        "--cluster-cidr",
        PODS,
        "--conntrack-max-per-core=0",
        "--conntrack-tcp-timeout-established=0",
        "--conntrack-tcp-timeout-close-wait=0",
    ];
    Ok(vec![
        start(member, "kubelet", &kubelet)?,
        start(member, "kube-proxy", &proxy)?,
    ])
}

/// Starts a node's container runtime, which its kubelet needs.
pub(super) fn start_runtime(member: Member) -> Result<Child> {
    start(
        member,
        "containerd",
        &["--config", &format!("{FOLDER}/containerd.toml")],
    )
}

async fn serve(plan: &Plan) -> Result<()> {
    let _relays = relays(plan)?;
    // An earlier start may have had more nodes.
    for number in 1..=MOST_NODES {
        let _ = std::fs::remove_file(format!("{STATE}/sockets/{}", Member(number).socket()));
    }
    let first = Member::FIRST;
    let mut children = vec![start_runtime(first)?];
    let mut cluster = start_cluster(plan).await?;
    // They come before any pod, whose mounts they would keep a copy of.
    for member in plan.members().skip(1) {
        children.push(worker::start(member).await?);
    }
    children.extend(start_node(first)?);
    let kubeconfig = format!("--kubeconfig={}", cluster.kubeconfig.display());
    let scheduler = [&kubeconfig, "--leader-elect=false", "--secure-port=0"];
    children.extend([
        start(first, "kube-scheduler", &scheduler)?,
        start(first, "coredns", &["-conf", &format!("{FOLDER}/Corefile")])?,
    ]);
    let client = cluster.client().await?;
    tokio::spawn(crate::volumes::serve(client.clone()));
    tokio::spawn(balancer::serve(client.clone()));
    let nodes = Api::<Node>::all(client);
    let are_all_there = async || {
        let listed = nodes.list_metadata(&Default::default()).await;
        listed.is_ok_and(|listed| listed.items.len() == usize::from(plan.nodes))
    };
    let ready = Path::new(STATE).join("ready");
    loop {
        cluster.check()?;
        children.iter_mut().try_for_each(Child::check)?;
        if !ready.exists() && are_all_there().await {
            write_private(&ready, "")?;
        }
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
}
