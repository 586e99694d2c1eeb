//! Each host and path on a plane has one owner, whatever its organization or flow.
//!
//! A route is not applied while another owner's has its address. Of two that were applied at once, the younger goes.

use api_types::{Problem, Reason, items, labels, text};
use controller_runtime::{Name, Reader};
use kube::api::DynamicObject;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    Cluster, GroupKind, kinds,
    profiles::{ENDPOINTS, RELEASES},
    survey::{Facts, Subject},
    wanted::{DesiredObjects, Wanted},
};

/// The label of the routes that Pavane renders. Those of a hand-written Release may share an address on purpose.
const COMPONENT: &str = "component-name";

const fn routes(kind: GroupKind) -> Subject {
    Subject {
        kind,
        labels: "openchoreo.dev/managed-by,component-name",
        fields: "",
        read,
    }
}

static ROUTES: [Subject; 2] = [routes(kinds::HTTP_ROUTE), routes(kinds::GRPC_ROUTE)];

/// A route that has an address. They sort as Gateway API ranks them.
#[derive(Clone, Debug, Default, Deserialize, Serialize, PartialEq, Eq, PartialOrd, Ord)]
struct Holder {
    created: i64,
    route: String,
    manager: String,
    organization: String,
    owner: String,
    /// For messages.
    component: String,
}

fn addresses(spec: &Value) -> Vec<String> {
    let path = text(&spec["rules"][0]["matches"][0]["path"]["value"]).trim_end_matches('/');
    items(&spec["hostnames"])
        .iter()
        .map(|host| format!("{}{path}", text(host)))
        .collect()
}

fn read(route: &DynamicObject) -> Facts {
    let meta = &route.metadata;
    let label = |key: &str| labels::get(&meta.labels, key).unwrap_or_default();
    let Some(profile) = [&RELEASES, &ENDPOINTS]
        .into_iter()
        .find(|profile| profile.manager == label(labels::MANAGED_BY))
    else {
        return Facts::default();
    };
    let holder = Holder {
        created: meta
            .creation_timestamp
            .as_ref()
            .map_or(0, |time| time.0.as_second()),
        route: format!(
            "{}/{}",
            meta.namespace.as_deref().unwrap_or_default(),
            meta.name.as_deref().unwrap_or_default()
        ),
        manager: profile.manager.into(),
        organization: label(&profile.label("namespace")).into(),
        owner: label(&profile.label("name")).into(),
        component: format!(
            "{}/{} in {}",
            label("project-name"),
            label(COMPONENT),
            label("environment-name")
        ),
    };
    Facts {
        keys: addresses(&route.data["spec"]),
        value: json!(holder),
    }
}

/// Why an owner may not have an address that `holders` have.
fn clash(manager: &str, owner: &Name, address: &str, holders: Vec<Holder>) -> Option<Problem> {
    let first = holders.into_iter().min()?;
    let is_ours = first.organization == *owner.namespace;
    if is_ours && first.manager == manager && first.owner == *owner.name {
        return None;
    }
    let (whose, fix) = if is_ours {
        (
            first.component.as_str(),
            "rename one of the two components, or choose another domain or path",
        )
    } else {
        (
            "another organization",
            "give this DataPlane virtual hosts of its own, or choose another domain",
        )
    };
    Some(Problem::waiting(
        Reason::AddressTaken,
        format!("{address} is not published, since {whose} has it; {fix}"),
    ))
}

impl Cluster {
    async fn clash(
        &self,
        read: &Reader,
        owner: &Name,
        route: &Wanted,
    ) -> Result<Option<Problem>, Problem> {
        for address in addresses(&route.body["spec"]) {
            let mut holders = Vec::new();
            for subject in &ROUTES {
                holders.extend(
                    self.survey(read, subject, &address)
                        .await?
                        .iter()
                        .flat_map(api_types::decode::<Holder>),
                );
            }
            if let Some(clash) = clash(self.profile.manager, owner, &address, holders) {
                return Ok(Some(clash));
            }
        }
        Ok(None)
    }

    /// Takes each route whose address is another's out of `wants`, with any Gateway that was only for it, and adds its
    /// addresses to `taken`. Says why.
    pub(crate) async fn yield_addresses(
        &self,
        read: &Reader,
        owner: &Name,
        desired: &mut DesiredObjects,
        taken: &mut Vec<String>,
    ) -> Result<Vec<Problem>, Problem> {
        let is_ours = |wanted: &&Wanted| {
            ROUTES.iter().any(|subject| subject.kind == wanted.key.kind)
                && wanted.body["metadata"]["labels"][COMPONENT].is_string()
        };
        let parent = |route: &Wanted| route.body["spec"]["parentRefs"][0]["name"].clone();
        let mut clashes = Vec::new();
        let mut lost = Vec::new();
        let mut parents_of_lost = Vec::new();
        let mut parents_of_kept = Vec::new();
        for route in desired.objects.iter().filter(is_ours) {
            match self.clash(read, owner, route).await? {
                Some(clash) => {
                    clashes.push(clash);
                    taken.extend(addresses(&route.body["spec"]));
                    lost.push(route.key.clone());
                    parents_of_lost.push(parent(route));
                }
                None => parents_of_kept.push(parent(route)),
            }
        }
        desired.objects.retain(|wanted| {
            let is_by_acme = wanted.key.kind == kinds::ACME_CERTIFICATE;
            let name = if is_by_acme {
                &wanted.body["spec"]["gateway"]
            } else {
                &wanted.body["metadata"]["name"]
            };
            let is_idle = (is_by_acme
                || [kinds::GATEWAY, kinds::CERTIFICATE].contains(&wanted.key.kind))
                && parents_of_lost.contains(name)
                && !parents_of_kept.contains(name);
            !is_idle && !lost.contains(&wanted.key)
        });
        Ok(clashes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_oldest_route_keeps_an_address_and_another_organizations_names_stay_hidden() {
        let holder = |created, organization: &str, owner: &str| Holder {
            created,
            manager: "m".into(),
            organization: organization.into(),
            owner: owner.into(),
            component: "shop/portal in production".into(),
            ..Default::default()
        };
        let message = |holders| {
            clash("m", &Name::new("acme", "own"), "host", holders).map(|problem| problem.message)
        };
        assert_eq!(message(vec![]), None);
        assert_eq!(
            message(vec![holder(2, "acme", "other"), holder(1, "acme", "own")]),
            None
        );
        assert!(
            message(vec![holder(1, "acme", "other"), holder(2, "acme", "own")])
                .unwrap()
                .contains("shop/portal")
        );
        assert!(
            !message(vec![holder(1, "rival", "own")])
                .unwrap()
                .contains("shop/portal")
        );
        assert!(
            clash(
                "another",
                &Name::new("acme", "own"),
                "host",
                vec![holder(1, "acme", "own")]
            )
            .is_some()
        );
    }
}
