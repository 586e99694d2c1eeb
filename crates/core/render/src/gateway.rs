//! Which gateway serves a route, and so how its policies are written.

use api_types::{DataPlaneSpec, FoundGateway, Problem, Reason, decode, items, labels};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde_json::Value;

use crate::{Level, Place};

/// The `controllerName` of Envoy Gateway's classes.
pub const ENVOY_CONTROLLER: &str = "gateway.envoyproxy.io/gatewayclass-controller";
/// The `controllerName` of Traefik's classes.
pub const TRAEFIK_CONTROLLER: &str = "traefik.io/gateway-controller";

/// The kind of policies that a gateway obeys.
#[derive(Clone, Debug, PartialEq)]
pub enum Dialect {
    Envoy,
    Traefik,
    /// The gateway would ignore either, for this cause.
    Neither(String),
    /// The plane has not been looked at yet.
    Unknown(Problem),
}

/// The two Gateways that a plane names, with nothing known of them.
pub fn named(plane: &DataPlaneSpec) -> [FoundGateway; 2] {
    let place = Place {
        plane: plane.clone(),
        ..Default::default()
    };
    Level::ALL.map(|level| FoundGateway {
        namespace: plane.gateway.namespace().into(),
        name: place.gateway(level).into(),
        ..Default::default()
    })
}

/// What a Gateway itself says. Its class's controller is left to be looked up.
pub fn found(meta: &ObjectMeta, spec: &Value) -> FoundGateway {
    let port = |protocol: &str| {
        let listener = items(&spec["listeners"])
            .iter()
            .find(|listener| listener["protocol"] == protocol)?;
        decode(&listener["port"]).ok()
    };
    FoundGateway {
        namespace: meta.namespace.clone().unwrap_or_default(),
        name: meta.name.clone().unwrap_or_default(),
        class_name: spec["gatewayClassName"].as_str().map(String::from),
        controller_name: None,
        https_port: port("HTTPS"),
        http_port: port("HTTP").or_else(|| {
            labels::get(&meta.annotations, labels::HTTP_PORT)?
                .parse()
                .ok()
        }),
    }
}

/// The Gateways of a plane that can't be asked, which is taken to run Envoy Gateway.
pub fn assumed(plane: &DataPlaneSpec) -> [FoundGateway; 2] {
    named(plane).map(|named| FoundGateway {
        class_name: Some("envoy".into()),
        controller_name: Some(ENVOY_CONTROLLER.into()),
        ..named
    })
}

impl Place {
    /// The Gateway of this level, as it was found on the plane.
    pub fn found_gateway(&self, level: Level) -> Option<&FoundGateway> {
        let wanted = (self.plane.gateway.namespace(), self.gateway(level));
        self.found
            .gateways
            .iter()
            .find(|found| (found.namespace.as_str(), found.name.as_str()) == wanted)
    }

    /// The kind of policies that the gateway of this level obeys.
    pub fn dialect(&self, level: Level) -> Dialect {
        let gateway = format!(
            "Gateway {}/{}",
            self.plane.gateway.namespace(),
            self.gateway(level)
        );
        let Some(found) = self.found_gateway(level) else {
            let message = format!("waiting for environment-controller to look at {gateway}");
            return Dialect::Unknown(Problem::progressing(
                Reason::ResourceHealthProgressing,
                message,
            ));
        };
        match (
            found.class_name.as_deref(),
            found.controller_name.as_deref(),
        ) {
            (_, Some(ENVOY_CONTROLLER)) => Dialect::Envoy,
            (_, Some(TRAEFIK_CONTROLLER)) => Dialect::Traefik,
            (_, Some(other)) => Dialect::Neither(format!(
                "{gateway} is served by {other}, and policies need Envoy Gateway or Traefik"
            )),
            (Some(class), None) => {
                Dialect::Neither(format!("the class {class} of {gateway} does not exist"))
            }
            (None, None) => Dialect::Neither(format!("{gateway} does not exist")),
        }
    }
}
