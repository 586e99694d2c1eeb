//! A further node. Its namespaces lie inside the first one's, and a cable joins it to that one's bridge.

use std::{
    fs,
    net::{Ipv4Addr, TcpListener},
    path::Path,
    time::Duration,
};

use anyhow::Result;

use super::{
    ADDRESS, COMMAND, Member, Plan, STATE, init,
    machine::NAMESPACES,
    relay::Relays,
    settings,
    supervisor::{self, run_program},
};
use crate::{Child, volumes};

/// The node's end of its cable. BusyBox can't name it, so it has the kernel's first choice.
const CABLE: &str = "veth0";
const POLL: Duration = Duration::from_millis(20);

fn add_route(to: Member) -> Result<()> {
    run_program(&format!(
        "busybox ip route add {} via {}",
        to.pods(),
        to.address()
    ))
}

/// In the first node: starts this one, and plugs it in.
pub async fn start(member: Member) -> Result<Child> {
    // The shell is its first process, and reaps the orphans.
    let script = format!("pavane {COMMAND} {}; exit $?", member.0);
    let arguments = [NAMESPACES, &["busybox", "sh", "-c", &script]].concat();
    let mut node = supervisor::start(member, "unshare", &arguments)?;
    let network = format!("/proc/{}/ns/net", node.id());
    while fs::read_link(&network).ok() == fs::read_link("/proc/self/ns/net").ok() {
        node.check()?;
        tokio::time::sleep(POLL).await;
    }
    let own_end = member.own("node");
    run_program(&format!("busybox ip link add {own_end} type veth"))?;
    run_program(&format!("busybox ip link set {own_end} master node up"))?;
    run_program(&format!("busybox ip link set {CABLE} netns {}", node.id()))?;
    add_route(member)?;
    Ok(node)
}

/// Inside this node: runs it.
pub fn run(member: Member) -> Result<()> {
    let plan = Plan::read()?;
    mount(member)?;
    set_up_network(&plan, member)?;
    settings::write(&plan, member)?;
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?
        .block_on(serve(&plan, member))
}

fn mount(member: Member) -> Result<()> {
    init::mount_own(member)?;
    for folder in [
        "/run/containerd",
        "/run/cni",
        "/run/netns",
        settings::FOLDER,
    ] {
        fs::create_dir_all(folder)?;
        init::mount_new("tmpfs", folder)?;
    }
    // All nodes see the first one's volumes, as they would a cloud's disks.
    let shared = volumes::FOLDERS.replacen("/var", STATE, 1);
    fs::create_dir_all(&shared)?;
    fs::create_dir_all(volumes::FOLDERS)?;
    init::bind(shared, volumes::FOLDERS)?;
    init::share_mounts()
}

fn set_up_network(plan: &Plan, member: Member) -> Result<()> {
    while !Path::new("/sys/class/net").join(CABLE).exists() {
        std::thread::sleep(POLL);
    }
    run_program("busybox ip link set lo up")?;
    run_program(&format!(
        "busybox ip address add {}/24 dev {CABLE}",
        member.address()
    ))?;
    run_program(&format!("busybox ip link set {CABLE} up"))?;
    run_program(&format!("busybox ip route add default via {ADDRESS}"))?;
    for other in plan.members().filter(|other| *other != member) {
        add_route(other)?;
    }
    Ok(fs::write("/proc/sys/net/ipv4/ip_forward", "1")?)
}

async fn serve(plan: &Plan, member: Member) -> Result<()> {
    // The kubeconfig names loopback.
    let mut relays = Relays::new(&Path::new(STATE).join("sockets"))?;
    relays.send(
        TcpListener::bind((Ipv4Addr::LOCALHOST, plan.api_port))?,
        "api",
    )?;
    let mut runtime = supervisor::start_runtime(member)?;
    while !Path::new(STATE)
        .join("sockets")
        .join(member.socket())
        .exists()
    {
        runtime.check()?;
        tokio::time::sleep(POLL).await;
    }
    let mut children = supervisor::start_node(member)?;
    children.push(runtime);
    loop {
        children.iter_mut().try_for_each(Child::check)?;
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
}
