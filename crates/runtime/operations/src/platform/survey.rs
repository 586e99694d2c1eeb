//! How the planes differ from what is held.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use anyhow::Result;
use api_types::{
    DataPlaneSpec, Inventory, Kind, PlaneRef, PromotionSpec, ResourceRecord, decode, items, labels,
    names, text,
};
use apply_engine::{DIGEST, GroupKind, ObjectKey, kinds, profiles};
use hierarchy::{Scope, Summary};
use k8s_openapi::api::core::v1::Secret;
use kube::{
    Api, Client, ResourceExt,
    api::{DynamicObject, ListParams},
    discovery::Discovery,
};
use kube_cache::watch;
use serde_json::{Value, json};

use crate::{ControlPlane, Offline, Rendering, identity, refused};

/// The kinds that put objects on a data plane.
const HOLDERS: [Kind; 4] = [
    Kind::Release,
    Kind::Deployment,
    Kind::Endpoint,
    Kind::Project,
];

/// How a plane stands to what is held, from the mildest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub enum Standing {
    /// The plane is as the backup knew it.
    Unchanged,
    /// Something is gone from the plane, and would be made again.
    Missing,
    /// The plane is newer than the backup, and holds what is asked for now.
    CaughtUp,
    /// The plane is newer than the backup, and going on would change or delete that.
    Differs,
    /// The plane can't be reached.
    Unknown,
}

/// One object on a plane that is not as the backup knew it.
#[derive(Debug, serde::Serialize)]
pub struct Finding {
    pub standing: Standing,
    pub message: String,
}

/// What goes on as one: a project, a Resource, or a component in one environment.
#[derive(Debug, serde::Serialize)]
pub struct Unit {
    pub project: String,
    /// Such as `component/cart`.
    pub name: String,
    pub environment: Option<String>,
    pub standing: Standing,
    pub findings: Vec<Finding>,
    #[serde(skip)]
    pub(super) held: Vec<Arc<Summary>>,
    /// The targets of its Promotions that the plane has, and the backup does not.
    #[serde(skip)]
    pub(super) overtaken: Vec<(Kind, String)>,
}

/// One organization's held objects against its planes.
#[derive(Debug, Default, serde::Serialize)]
pub struct Survey {
    pub units: Vec<Unit>,
    /// What runs on a plane, and is in no backup. Nothing touches it until its files are applied again.
    pub unknown: Vec<String>,
}

/// A holder's kind and its name as a label.
type Holder = (Kind, String);
type OnPlane = BTreeMap<Holder, BTreeMap<ObjectKey, DynamicObject>>;

fn label_of(kind: Kind, part: &str) -> String {
    format!("{}/{}-{part}", api_types::GROUP, kind.name().to_lowercase())
}

/// The unit's rank, project, name and environment. What others depend on comes first.
fn unit_of(plane: &ControlPlane, held: &Summary) -> (u8, String, String, Option<String>) {
    let lineage = &held.lineage;
    let project = plane.read.project_name(if held.kind == Kind::Project {
        &held.name
    } else {
        &lineage.project
    });
    let resource = lineage.component.strip_prefix("resource_");
    let resource = if held.kind == Kind::Resource {
        Some(held.logical_name.as_str())
    } else {
        resource
    };
    if let Some(resource) = resource {
        (1, project, format!("resource/{resource}"), None)
    } else if lineage.component.is_empty() {
        (0, project.clone(), format!("project/{project}"), None)
    } else {
        let environment = (!lineage.environment.is_empty())
            .then(|| plane.read.environment_name(&lineage.environment));
        (
            2,
            project,
            format!("component/{}", lineage.component),
            environment,
        )
    }
}

/// What the controllers have applied to a plane for an organization. Jobs come and go, and count for nothing.
async fn read_plane(
    client: &Client,
    organization: &str,
    recorded: &BTreeSet<GroupKind>,
) -> Result<OnPlane> {
    let usual = [
        profiles::RELEASES.net,
        profiles::ENDPOINT_KINDS,
        &[kinds::RESOURCE_QUOTA, kinds::LIMIT_RANGE],
    ]
    .concat();
    let discovery = Discovery::new(client.clone())
        .run_aggregated()
        .await
        .map_err(refused)?;
    let mut found = OnPlane::new();
    for (resource, _) in discovery
        .groups()
        .flat_map(|group| group.resources_by_stability())
    {
        let kind = GroupKind::new(&resource.group, &resource.kind);
        if kind == kinds::JOB || !(usual.contains(&kind) || recorded.contains(&kind)) {
            continue;
        }
        let applied = ListParams::default().labels(labels::MANAGED_BY);
        for object in watch::api(client, &resource, "")
            .list(&applied)
            .await
            .map_err(refused)?
        {
            let label = |kind, part| {
                labels::get(&object.metadata.labels, &label_of(kind, part)).map(String::from)
            };
            let holder = HOLDERS
                .into_iter()
                .find(|kind| label(*kind, "namespace").as_deref() == Some(organization));
            if let Some(holder) = holder
                && object.annotations().contains_key(DIGEST)
            {
                let key = ObjectKey::new(
                    kind.clone(),
                    &object.namespace().unwrap_or_default(),
                    &object.name_any(),
                );
                found
                    .entry((holder, label(holder, "name").unwrap_or_default()))
                    .or_default()
                    .insert(key, object);
            }
        }
    }
    Ok(found)
}

fn images(object: &Value) -> String {
    let containers = items(&render::canary::pod_template(object)["spec"]["containers"]).iter();
    Vec::from_iter(containers.map(|container| text(&container["image"]))).join(", ")
}

/// What the control plane asks for now.
struct Asked {
    rendering: Rendering,
    /// The projects' Secrets.
    secrets: Vec<Secret>,
}

impl Asked {
    fn object(&self, holder: &Summary, key: &ObjectKey) -> Option<&Value> {
        let owner = [holder.kind.name(), &holder.namespace, &holder.name].map(String::from);
        let wanted = [&*key.kind.kind, &key.name.namespace, &key.name.name];
        self.rendering
            .outcomes
            .get(&owner)?
            .objects
            .iter()
            .find(|object| identity(object) == wanted)
    }

    /// Whether applying what is asked for would leave `live` as it is.
    fn is_met_by(&self, holder: &Summary, key: &ObjectKey, live: &DynamicObject) -> bool {
        if holder.kind == Kind::Project && key.kind == kinds::SECRET {
            return self.secrets.iter().any(|secret| {
                let label = |key| labels::get(&secret.metadata.labels, key);
                label(labels::PROJECT)
                    .is_some_and(|project| holder.names().any(|name| name == project))
                    && label(labels::NAME).unwrap_or(&secret.name_any()) == &*key.name.name
                    && json!(secret.data) == live.data["data"]
            });
        }
        let Some(mut wanted) = self.object(holder, key).cloned() else {
            return false;
        };
        let uid = label_of(holder.kind, "uid");
        wanted["metadata"]["labels"][&uid] = json!(live.labels().get(&uid));
        live.annotations().get(DIGEST) == Some(&names::digest(&wanted.to_string(), 16))
    }

    fn judge(
        &self,
        holder: &Summary,
        key: &ObjectKey,
        live: &DynamicObject,
        record: Option<&ResourceRecord>,
    ) -> Option<Finding> {
        let digest = labels::get(&live.metadata.annotations, DIGEST);
        let content =
            apply_engine::content(&key.kind, digest, api_types::version_of(&live.metadata));
        let is_kept = labels::get(&live.metadata.annotations, labels::PRUNE) == Some("disabled");
        let wanted = self.object(holder, key);
        let is_as_recorded =
            record.is_some_and(|record| record.content == content && record.uid == live.uid());
        if is_as_recorded || (is_kept && record.is_none() && wanted.is_none()) {
            return None;
        }
        if self.is_met_by(holder, key, live) {
            let message = format!("{key} is newer than the backup, and is as asked for");
            return Some(Finding {
                standing: Standing::CaughtUp,
                message,
            });
        }
        let mut message = if wanted.is_some() || record.is_some() {
            format!("{key} has changed since the backup, and would be changed back")
        } else {
            format!("{key} is newer than the backup, and would be deleted")
        };
        let mut running = json!(live);
        running["kind"] = (&*key.kind.kind).into();
        if let Some(wanted) = wanted.filter(|wanted| images(wanted) != images(&running)) {
            message += &format!(
                ": it runs {}, and {} is asked for",
                images(&running),
                images(wanted)
            );
        }
        Some(Finding {
            standing: Standing::Differs,
            message,
        })
    }

    /// One holder's `records` against its objects on that plane.
    fn compare(
        &self,
        holder: &Summary,
        records: &[ResourceRecord],
        live: &BTreeMap<ObjectKey, DynamicObject>,
    ) -> Vec<Finding> {
        let records: BTreeMap<ObjectKey, &ResourceRecord> = records
            .iter()
            .map(|record| (ObjectKey::of(record), record))
            .collect();
        let mut findings =
            Vec::from_iter(live.iter().filter_map(|(key, live)| {
                self.judge(holder, key, live, records.get(key).copied())
            }));
        for (key, record) in records {
            if key.kind != kinds::JOB && record.uid.is_some() && !live.contains_key(&key) {
                let message = format!("{key} is gone from the plane");
                findings.push(Finding {
                    standing: Standing::Missing,
                    message,
                });
            }
        }
        findings
    }
}

fn inventory(plane: &ControlPlane, holder: &Summary) -> Inventory {
    decode(&plane.manifest(holder)["status"]).unwrap_or_default()
}

/// Each DataPlane's objects, or why they can't be read. `reach` gives the caller's own client for a server.
async fn read_planes(
    plane: &ControlPlane,
    reach: impl AsyncFn(&str) -> Result<Client>,
) -> BTreeMap<PlaneRef, Result<OnPlane>> {
    let read = &plane.read;
    let mut recorded = BTreeSet::new();
    for holder in read.summaries_of(&HOLDERS, &Scope::organization()) {
        let inventory = inventory(plane, &holder);
        let records = inventory.planes().flat_map(|(_, records)| records);
        recorded.extend(records.map(|record| GroupKind::new(&record.group, &record.kind)));
    }
    let mut planes = BTreeMap::new();
    for found in read.list::<DataPlaneSpec>(&Scope::organization()) {
        let objects = async {
            read_plane(
                &reach(&found.spec.kubernetes_cluster.server).await?,
                read.namespace(),
                &recorded,
            )
            .await
        };
        planes.insert(PlaneRef::data(found.org(), found.name()), objects.await);
    }
    planes
}

fn findings(
    asked: &Asked,
    holder: &Summary,
    inventory: &Inventory,
    planes: &BTreeMap<PlaneRef, Result<OnPlane>>,
) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (name, objects) in planes {
        let records = inventory
            .planes()
            .find(|(other, _)| *other == name)
            .map(|(_, records)| records);
        match (objects, records) {
            (Err(cause), Some(_)) => {
                let message = format!("{name} can't be compared: {cause:#}");
                findings.push(Finding {
                    standing: Standing::Unknown,
                    message,
                });
            }
            (Err(_), None) => {}
            (Ok(objects), records) => {
                let mut live = objects
                    .get(&(holder.kind, names::label_value(&holder.name)))
                    .cloned()
                    .unwrap_or_default();
                // Two planes may be one cluster.
                let others = inventory.planes().filter(|(other, _)| *other != name);
                let elsewhere: Vec<&ResourceRecord> =
                    others.flat_map(|(_, records)| records).collect();
                live.retain(|_, object| elsewhere.iter().all(|record| record.uid != object.uid()));
                findings.extend(asked.compare(holder, records.unwrap_or_default(), &live));
            }
        }
    }
    findings
}

/// Compares what is held in the organization with its planes. `reach` gives the caller's own client for a server.
pub async fn survey(
    plane: &ControlPlane,
    reach: impl AsyncFn(&str) -> Result<Client>,
) -> Result<Survey> {
    let read = &plane.read;
    let planes = read_planes(plane, reach).await;
    let secrets = Api::<Secret>::namespaced(plane.client.clone(), read.namespace());
    let asked = Asked {
        secrets: secrets
            .list(&ListParams::default().labels(labels::PROJECT))
            .await
            .map_err(refused)?
            .items,
        rendering: Offline::new(plane.manifests()).render(),
    };
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    let namespaced = Kind::ALL.iter().filter(|kind| kind.is_namespaced());
    for held in namespaced
        .flat_map(|kind| read.summaries(*kind, &Scope::organization()))
        .filter(|found| found.is_held)
    {
        groups.entry(unit_of(plane, &held)).or_default().push(held);
    }
    let unknown = unknown_holders(plane, &planes);
    let mut units = Vec::new();
    for ((_, project, name, environment), held) in groups {
        let holders = held.iter().filter(|held| HOLDERS.contains(&held.kind));
        let findings = Vec::from_iter(
            holders.flat_map(|holder| findings(&asked, holder, &inventory(plane, holder), &planes)),
        );
        let standing = findings
            .iter()
            .map(|finding| finding.standing)
            .max()
            .unwrap_or(Standing::Unchanged);
        let overtaken = overtaken(plane, &held, &unknown);
        units.push(Unit {
            project,
            name,
            environment,
            standing,
            findings,
            held,
            overtaken,
        });
    }
    let unknown = unknown
        .iter()
        .map(|((kind, name), objects)| format!("{kind} {name}: {objects}"));
    Ok(Survey {
        units,
        unknown: unknown.collect(),
    })
}

/// The holders that only the planes know of, each with what it runs. Kept data alone is no news.
fn unknown_holders(
    plane: &ControlPlane,
    planes: &BTreeMap<PlaneRef, Result<OnPlane>>,
) -> BTreeMap<Holder, String> {
    let known = plane.read.summaries_of(&HOLDERS, &Scope::organization());
    let known: BTreeSet<Holder> = known
        .iter()
        .map(|holder| (holder.kind, names::label_value(&holder.name)))
        .collect();
    let mut unknown = BTreeMap::new();
    for (holder, objects) in planes.values().flatten().flatten() {
        let running = objects
            .keys()
            .filter(|key| ![kinds::CLAIM, kinds::SECRET, kinds::CONFIG_MAP].contains(&key.kind));
        let running = Vec::from_iter(running.map(ToString::to_string)).join(", ");
        if !known.contains(holder) && !running.is_empty() {
            unknown.insert(holder.clone(), running);
        }
    }
    unknown
}

/// The Bindings and Deployments that a held Promotion would create, and that have run on a plane since the backup.
fn overtaken(
    plane: &ControlPlane,
    held: &[Arc<Summary>],
    unknown: &BTreeMap<Holder, String>,
) -> Vec<(Kind, String)> {
    let promotions = held.iter().filter(|held| held.kind == Kind::Promotion);
    let promotions = promotions.filter_map(|held| plane.read.full_object::<PromotionSpec>(held));
    let mut targets = Vec::new();
    for item in promotions.flat_map(|promotion| promotion.status.details.items.clone()) {
        let Some(kind) = Kind::from_name(&item.kind) else {
            continue;
        };
        let holder = if kind == Kind::Deployment {
            kind
        } else {
            Kind::Release
        };
        if unknown.contains_key(&(holder, names::label_value(&item.target))) {
            targets.push((kind, item.target));
        }
    }
    targets
}
