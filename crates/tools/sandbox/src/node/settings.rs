//! The configuration files of the node's programs.

use std::path::Path;

use anyhow::Result;
use serde_json::json;

use super::{
    ADDRESS, BIN, GIT_ADDRESS, HOST, HOST_ADDRESS, HTTP_LISTENER, INTERNAL_ADDRESS,
    INTERNAL_LISTENER, PUBLIC_LISTENER, Plan, REGISTRY_PORT, STATE,
};
use crate::{image, write_private};

pub const FOLDER: &str = "/run/pavane/etc";
pub const PODS: &str = "10.244.0.0/24";
/// The way out, and the resolver that `slirp4netns` puts behind it.
pub const TAP: &str = "tap0";
const OUTSIDE_RESOLVER: &str = "10.0.2.3";

/// Writes each program's configuration.
pub fn write(plan: &Plan) -> Result<()> {
    let files = [
        ("cni/pods.conflist", network()),
        ("containerd.toml", containerd()),
        ("kubelet.json", kubelet()),
        ("Corefile", resolver(plan)),
        ("traefik.yaml", gateway()),
    ];
    for (name, content) in files {
        write_private(&Path::new(FOLDER).join(name), content)?;
    }
    // A registry on the host's loopback seldom has a certificate.
    let forwarded = plan
        .forwards
        .keys()
        .filter(|address| address.ip() == HOST_ADDRESS);
    let registries = forwarded.map(|address| format!("{HOST}:{}", address.port()));
    for registry in registries.chain([format!("localhost:{REGISTRY_PORT}")]) {
        let file = Path::new(FOLDER)
            .join("registries")
            .join(&registry)
            .join("hosts.toml");
        write_private(
            &file,
            format!("server = \"http://{registry}\"\n[host.\"http://{registry}\"]\n"),
        )?;
    }
    Ok(())
}

fn network() -> String {
    let addresses = json!({ "type": "host-local", "subnet": PODS, "dataDir": "/run/cni/leases" });
    let bridge = json!({ "type": "bridge", "bridge": "pods", "isDefaultGateway": true, "hairpinMode": true, "ipam": addresses });
    json!({ "cniVersion": "1.0.0", "name": "pods", "plugins": [bridge] }).to_string()
}

fn containerd() -> String {
    let pause = image::BUSYBOX;
    format!(
        r#"version = 2
[grpc]
address = "{STATE}/sockets/containerd.sock"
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

fn kubelet() -> String {
    let settings = json!({
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "featureGates": { "KubeletInUserNamespace": true },
        "address": ADDRESS,
        "authentication": { "x509": { "clientCAFile": format!("{STATE}/data/ca.crt") } },
        "containerRuntimeEndpoint": format!("unix://{STATE}/sockets/containerd.sock"),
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
. {{
  bind {ADDRESS}
  {outside}
}}
"#
    )
}

fn gateway() -> String {
    let entry = |port: u16| {
        json!({
            "address": format!("{ADDRESS}:{port}"),
            // A stream may stay open for any time.
            "transport": { "respondingTimeouts": { "readTimeout": 0 } },
            // The host's requests come from here, as a balancer's would.
            "forwardedHeaders": { "trustedIPs": [ADDRESS] },
        })
    };
    let settings = json!({
        "global": { "checkNewVersion": false, "sendAnonymousUsage": false },
        "entryPoints": { "public": entry(PUBLIC_LISTENER), "http": entry(HTTP_LISTENER), "internal": entry(INTERNAL_LISTENER) },
        "providers": {
            "providersThrottleDuration": "50ms",
            "kubernetesGateway": { "statusAddress": { "ip": ADDRESS } },
            "kubernetesCRD": { "allowCrossNamespace": false },
        },
        "log": { "level": "INFO", "noColor": true },
    });
    settings.to_string()
}
