//! The configuration files of the node's programs.

use std::{collections::BTreeMap, path::Path};

use anyhow::Result;
use serde_json::json;

use super::{
    ADDRESS, BALANCER_ADDRESS, BIN, GIT_ADDRESS, HOST, HOST_ADDRESS, INTERNAL_ADDRESS, Member,
    Plan, REGISTRY_PORT, STATE,
};
use crate::{image, write_private};

pub const FOLDER: &str = "/run/pavane/etc";
/// The way out, and the resolver that `slirp4netns` puts behind it.
pub const TAP: &str = "tap0";
const OUTSIDE_RESOLVER: &str = "10.0.2.3";

/// Writes each program's configuration.
pub fn write(plan: &Plan, member: Member) -> Result<()> {
    let files = [
        ("cni/pods.conflist", network(member)),
        ("containerd.toml", containerd(member)),
        ("kubelet.json", kubelet(member)),
        ("Corefile", resolver(plan)),
    ];
    for (name, content) in files {
        write_private(&Path::new(FOLDER).join(name), content)?;
    }
    // A registry on the host's loopback seldom has a certificate.
    let forwarded = plan
        .forwards
        .keys()
        .filter(|address| address.ip() == HOST_ADDRESS);
    let mut registries = BTreeMap::new();
    for address in forwarded {
        let on_host = format!("{HOST}:{}", address.port());
        // So an image has the same name for the host and for the node.
        registries.insert(format!("localhost:{}", address.port()), on_host.clone());
        registries.insert(on_host.clone(), on_host);
    }
    let own = format!("localhost:{REGISTRY_PORT}");
    registries.insert(own.clone(), own);
    for (name, registry) in registries {
        let file = Path::new(FOLDER)
            .join("registries")
            .join(name)
            .join("hosts.toml");
        write_private(
            &file,
            format!("server = \"http://{registry}\"\n[host.\"http://{registry}\"]\n"),
        )?;
    }
    Ok(())
}

fn network(member: Member) -> String {
    let addresses =
        json!({ "type": "host-local", "subnet": member.pods(), "dataDir": "/run/cni/leases" });
    let bridge = json!({ "type": "bridge", "bridge": "pods", "isDefaultGateway": true, "hairpinMode": true, "ipam": addresses });
    json!({ "cniVersion": "1.0.0", "name": "pods", "plugins": [bridge] }).to_string()
}

fn containerd(member: Member) -> String {
    let socket = member.socket();
    let pause = image::BUSYBOX;
    format!(
        r#"version = 2
[grpc]
address = "{STATE}/sockets/{socket}"
[plugins."io.containerd.internal.v1.opt"]
path = "/run/containerd/opt"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{pause}"
disable_cgroup = true
disable_apparmor = true
disable_hugetlb_controller = true
restrict_oom_score_adj = true
enable_unprivileged_ports = true
cni = {{ bin_dir = "{BIN}", conf_dir = "{FOLDER}/cni" }}
registry = {{ config_path = "{FOLDER}/registries" }}
"#
    )
}

fn kubelet(member: Member) -> String {
    let settings = json!({
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "featureGates": { "KubeletInUserNamespace": true },
        "address": member.address(),
        "authentication": { "x509": { "clientCAFile": format!("{STATE}/data/ca.crt") } },
        "containerRuntimeEndpoint": format!("unix://{STATE}/sockets/{}", member.socket()),
        "cgroupsPerQOS": false,
        "enforceNodeAllocatable": [],
        "failSwapOn": false,
        "clusterDNS": [ADDRESS],
        "clusterDomain": "cluster.local",
        "resolvConf": "",
        // The disk is the user's, and an image that was loaded can't be pulled again.
        "evictionHard": { "nodefs.available": "0%" },
        "imageGCHighThresholdPercent": 100,
        "volumePluginDir": "/var/lib/plugins",
    });
    settings.to_string()
}

fn resolver(plan: &Plan) -> String {
    let internal = &plan.internal_domain;
    let outside = if plan.offline {
        "template ANY ANY {\n    rcode NXDOMAIN\n  }".into()
    } else {
        format!("forward . {OUTSIDE_RESOLVER}\n  cache 30")
    };
    format!(
        r#"cluster.local {{
  bind {ADDRESS}
  kubernetes {{
    kubeconfig {STATE}/data.kubeconfig pavane-data
    pods insecure
  }}
}}
pavane.internal {{
  bind {ADDRESS}
  hosts /dev/null {{
    {HOST_ADDRESS} {HOST}
    {GIT_ADDRESS} git.pavane.internal
  }}
}}
{internal} {{
  bind {ADDRESS}
  template IN A {{
    answer "{{{{ .Name }}}} 60 IN A {INTERNAL_ADDRESS}"
  }}
  template ANY ANY
}}
test {{
  bind {ADDRESS}
  template IN A {{
    answer "{{{{ .Name }}}} 60 IN A {BALANCER_ADDRESS}"
  }}
  template ANY ANY
}}
. {{
  bind {ADDRESS}
  {outside}
}}
"#
    )
}
