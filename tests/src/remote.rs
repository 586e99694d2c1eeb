//! A node as a plane that dials in. Its controllers are given no address of it, and it runs in a network of its own.

use serde_json::json;

use crate::{Balancer, Plane, Ran, eventually, helm, text, up::Up};

pub struct Remote {
    pub control: Plane,
    /// The default project's namespace in `development`.
    pub data: Plane,
    /// Between the agent's pods and the relay.
    pub network: Balancer,
}

impl Up {
    /// A further organization, whose DataPlane has the chart's agent. The node must forward `port`.
    pub fn add_remote_organization(&self, name: &str, port: u16) -> Remote {
        let control = self.control.within(name);
        for manifest in &pavane::defaults::of(name) {
            eventually(|| control.try_apply(manifest));
        }
        let printed = self
            .pavane(&[
                "plane",
                "join",
                "default",
                "-n",
                name,
                "--relay",
                &format!("https://{}:{port}", sandbox::node::HOST),
            ])
            .ok();
        let plane = control.patch(
            "DataPlane/default",
            json!({ "spec": { "gateway": { "port": self.gateway.port } } }),
        );
        let relay = text(&plane["status"]["agent"]["relay"]).trim_start_matches("https://");
        let network = Balancer::start(port, vec![relay.into()]);
        // The node has the chart's other objects already, and has the agent's program in the image of the builds.
        let values = Vec::from_iter(
            printed
                .lines()
                .skip(1)
                .map(|line| line.trim_matches([' ', '\\']).replace('\'', "")),
        )
        .join(" ");
        let image = format!(
            "agent.image=pavane/build-steps:{},agent.command={{pavane,plane-agent}}",
            env!("CARGO_PKG_VERSION")
        );
        let template = format!(
            "template x ./data-plane --show-only templates/agent.yaml --set {image} {values}"
        );
        let file = self.scratch.path.join("agent.yaml");
        std::fs::write(
            &file,
            helm(&self.root.join("data.kubeconfig"), "default", &template).ok(),
        )
        .unwrap();
        Ran::of(
            self.kubectl(&["apply", "-n", "openchoreo-data-plane", "-f"])
                .arg(file),
        )
        .ok();
        control.ready("DataPlane/default");
        let data = self.data.within(&api_types::names::project_namespace(
            name,
            "default",
            "development",
        ));
        Remote {
            control,
            data,
            network,
        }
    }
}
