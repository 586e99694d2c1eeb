//! The addresses at which an endpoint is reached.

use api_types::{Address, EndpointStatus, EndpointType};

use crate::{BasePath, Level, Route};

pub(crate) fn address(scheme: Option<&str>, host: &str, port: i32, path: &BasePath) -> Address {
    let implied = matches!(
        (scheme, port),
        (Some("http" | "ws"), 80) | (Some("https" | "wss"), 443)
    );
    let authority = if implied {
        host.into()
    } else {
        format!("{host}:{port}")
    };
    Address {
        uri: Some(scheme.map_or(authority.clone(), |scheme| {
            format!("{scheme}://{authority}{}", path.as_str())
        })),
        host: host.into(),
        port,
        scheme: scheme.map(String::from),
        base_path: Some(path.as_str().into()).filter(|path: &String| !path.is_empty()),
    }
}

/// An endpoint's address inside its project.
pub fn project_address(r#type: EndpointType, service: &str, port: i32, path: &BasePath) -> Address {
    let scheme = match r#type {
        EndpointType::TCP | EndpointType::UDP => None,
        EndpointType::Grpc => Some("grpc"),
        EndpointType::Websocket => Some("ws"),
        _ if [443, 8443].contains(&port) => Some("https"),
        _ => Some("http"),
    };
    address(scheme, service, port, path)
}

/// An endpoint's addresses at every level.
pub fn statuses<'a>(
    name: &str,
    r#type: EndpointType,
    project: Option<Address>,
    routes: impl IntoIterator<Item = &'a Route>,
) -> EndpointStatus {
    let mut status = EndpointStatus {
        name: name.into(),
        r#type,
        project,
        ..Default::default()
    };
    for route in routes {
        if route.domain.is_some() {
            status.domains.push(route.address.clone());
            continue;
        }
        let slot = if route.level == Level::Public {
            &mut status.public
        } else {
            &mut status.organization
        };
        slot.get_or_insert_with(|| route.address.clone());
    }
    status
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_scheme_follows_the_type_and_a_default_port_is_left_out() {
        let uri = |r#type, port| {
            project_address(r#type, "svc", port, &BasePath::default())
                .uri
                .unwrap()
        };
        assert_eq!(uri(EndpointType::REST, 80), "http://svc");
        assert_eq!(uri(EndpointType::HTTP, 443), "https://svc");
        assert_eq!(uri(EndpointType::HTTP, 8443), "https://svc:8443");
        assert_eq!(uri(EndpointType::Grpc, 80), "grpc://svc:80");
        assert_eq!(uri(EndpointType::Websocket, 81), "ws://svc:81");
        assert_eq!(uri(EndpointType::UDP, 53), "svc:53");
    }
}
