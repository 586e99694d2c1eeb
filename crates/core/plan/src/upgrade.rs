//! Brings objects of an earlier format, and OpenChoreo's, to today's, so that what runs keeps running.
//!
//! Before format 3, an API, a web application or an Endpoint that named no level was public, and now it is private. So
//! `Public` is written into each one whose status shows that it was published, and into what it was copied from. A
//! status that states its `format` has been through this.

use std::collections::BTreeSet;

use api_types::{
    BindingSpec, Endpoint, EndpointSpec, KeptRevision, Kind, Object, Release, Running, decode,
    items, labels, revision_digest, text,
};
use hierarchy::{Scope, Summary, View};
use serde_json::{Value, json};

use crate::Placement;

/// A stored manifest, and what it must become.
pub struct Edit {
    pub stored: Value,
    pub wanted: Value,
}

/// The field of a manifest that holds the level of the endpoint `name`, and the value that means public there.
fn level_field<'a>(manifest: &'a mut Value, name: &str) -> Option<(&'a mut Value, Value)> {
    let kind = Kind::of(manifest)?;
    let spec = manifest.get_mut("spec")?;
    let visible = json!({ "public": { "enable": true } });
    Some(match kind {
        Kind::Service | Kind::ServiceBinding => (
            &mut spec.get_mut("apis")?.get_mut(name)?["rest"]["exposeLevels"],
            json!(["Public"]),
        ),
        Kind::API => (&mut spec["rest"]["exposeLevels"], json!(["Public"])),
        Kind::WebApplication | Kind::WebApplicationBinding => {
            (&mut spec["exposeLevel"], json!("Public"))
        }
        Kind::Endpoint => (&mut spec["networkVisibilities"], visible),
        Kind::DeploymentTrack => (&mut spec["networkVisibilities"][name], visible),
        Kind::DeployableArtifact => {
            let templates = spec
                .pointer_mut("/configuration/endpointTemplates")?
                .as_array_mut()?;
            let is_named = |template: &&mut Value| {
                template["metadata"]["name"].as_str().unwrap_or("endpoint") == name
            };
            (
                &mut templates.iter_mut().find(is_named)?["spec"]["networkVisibilities"],
                visible,
            )
        }
        _ => return None,
    })
}

fn kept_public(manifest: &Value) -> BTreeSet<String> {
    let names = text(&manifest["metadata"]["annotations"][labels::KEPT_PUBLIC]).split(',');
    names
        .filter(|name| !name.is_empty())
        .map(String::from)
        .collect()
}

/// `manifest` with `Public` for each of these endpoints that names no level. `None` if there is none.
fn published(manifest: &Value, names: &BTreeSet<String>) -> Option<Value> {
    let mut wanted = manifest.clone();
    let mut written = BTreeSet::new();
    for name in names {
        if let Some((level, public)) = level_field(&mut wanted, name)
            && [Value::Null, json!([]), json!({})].contains(level)
        {
            *level = public;
            written.insert(name.clone());
        }
    }
    if written.is_empty() {
        return None;
    }
    written.extend(kept_public(manifest));
    wanted["metadata"]["annotations"][labels::KEPT_PUBLIC] =
        Vec::from_iter(written).join(",").into();
    Some(wanted)
}

fn edit(view: &View, found: &Summary, names: &BTreeSet<String>) -> Option<Edit> {
    let stored = view.manifest(found.kind, &found.name)?;
    Some(Edit {
        wanted: published(&stored, names)?,
        stored,
    })
}

/// `new` with the levels that an upgrade wrote into `old`, if it leaves any out. So a file that is applied again as it
/// was takes no address away.
pub fn keep_public(old: &Value, new: &Value) -> Option<Value> {
    let mut names = kept_public(old);
    names.retain(|name| {
        level_field(&mut old.clone(), name).is_some_and(|(level, public)| *level == public)
    });
    if names.is_empty() {
        None
    } else {
        published(new, &names)
    }
}

/// The spec in a revision's `data`, in today's format. `now` is what the revision is of.
pub fn revision_spec(data: &Value, now: &Placement) -> Value {
    let mut spec = data["spec"].clone();
    if data["format"].is_null() {
        let now = now.to_value();
        let then = json!({ "apiVersion": now["apiVersion"], "kind": now["kind"], "spec": spec });
        if let Some(mut kept) = keep_public(&now, &then) {
            spec = kept["spec"].take();
        }
    }
    spec
}

/// The endpoints that a status of an earlier format shows as public.
fn formerly_public(status: &Running) -> BTreeSet<String> {
    let public = status
        .endpoints
        .iter()
        .filter(|endpoint| status.format.is_none() && endpoint.public.is_some());
    public.map(|endpoint| endpoint.name.clone()).collect()
}

/// The edits that must be stored, in this order, before a Binding is rendered.
pub fn of_binding<S: BindingSpec>(view: &View, binding: &Object<S>) -> Vec<Edit> {
    let public = formerly_public(&binding.status.details);
    if public.is_empty() {
        return Vec::new();
    }
    let stored = binding.to_value();
    let own = published(&stored, &public);
    // The Binding goes first and notes the names, so that the rest is still found after a crash.
    let kept = kept_public(own.as_ref().unwrap_or(&stored));
    let mut edits = Vec::from_iter(own.map(|wanted| Edit { stored, wanted }));
    let component = Scope::owner(&binding.spec.common().owner);
    edits.extend(
        view.summaries_of(&Kind::RUNNABLES, &component)
            .iter()
            .filter_map(|found| edit(view, found, &kept)),
    );
    for api in view
        .summaries(Kind::API, &component)
        .iter()
        .filter(|api| public.contains(&api.logical_name))
    {
        edits.extend(edit(view, api, &[api.logical_name.clone()].into()));
    }
    edits
}

/// A Binding's newest revision as it counts after `edits`, which make no new version of what runs.
pub fn same_revision<S: BindingSpec>(binding: &Object<S>, edits: &[Edit]) -> Option<KeptRevision> {
    let mut revision = binding.status.details.revision.clone()?;
    let own = edits
        .first()
        .filter(|edit| Kind::of(&edit.wanted) == Some(S::KIND));
    if let Some(wanted) = own.and_then(|edit| decode::<S>(&edit.wanted["spec"]).ok()) {
        revision.digest = revision.digest.replacen(
            &revision_digest(&binding.spec),
            &revision_digest(&wanted),
            1,
        );
    }
    Some(revision)
}

/// The edit that an Endpoint needs before its routes are rendered.
pub fn of_endpoint(endpoint: &Endpoint) -> Option<Edit> {
    let status = &endpoint.status.details.running;
    // OpenChoreo's status has only the address.
    let was_taken_over =
        status.format.is_none() && status.endpoints.is_empty() && status.address.is_some();
    if !was_taken_over && formerly_public(status).is_empty() {
        return None;
    }
    let stored = endpoint.to_value();
    Some(Edit {
        wanted: published(&stored, &[endpoint.logical_name().to_owned()].into())?,
        stored,
    })
}

/// The edits that must be stored before a Deployment writes its Endpoints. They are of each artifact of its track, so
/// that a rollback keeps the address, and of the track if Builds make the artifacts.
pub fn of_deployment(view: &View, deployment: &Summary) -> Vec<Edit> {
    let lineage = &deployment.lineage;
    let endpoints = view.list::<EndpointSpec>(
        &lineage
            .environment_scope()
            .deployment(&deployment.logical_name),
    );
    let pending = endpoints
        .iter()
        .filter(|found| found.controller().is_some() && of_endpoint(found).is_some());
    let names = BTreeSet::from_iter(pending.map(|endpoint| endpoint.logical_name().to_owned()));
    if names.is_empty() {
        return Vec::new();
    }
    let mut sources = view.summaries(Kind::DeployableArtifact, &lineage.track_scope());
    if sources.iter().any(|artifact| artifact.controller.is_some()) {
        sources.extend(view.resolve(
            Kind::DeploymentTrack,
            &lineage.component_scope(),
            &lineage.track,
        ));
    }
    sources
        .iter()
        .filter_map(|found| edit(view, found, &names))
        .collect()
}

/// Whether a preview's Release is of an earlier format, and runs `image` already. It stays so until the next push.
pub fn is_earlier_preview(release: &Release, image: &str) -> bool {
    let runs_it = |(_, object): &render::Manifest| {
        let containers = items(&object["spec"]["template"]["spec"]["containers"]);
        containers
            .iter()
            .any(|container| text(&container["image"]).ends_with(image))
    };
    release.annotation(labels::FORMAT).is_none() && release.spec.objects().iter().any(runs_it)
}

/// A class of format 2 with the `shipped` one's `backup` and `client`, if nobody has changed its templates.
/// That changes no pod. `charts/pavane` does the same.
pub fn of_shipped_class(stored_spec: &Value, shipped: &Value) -> Option<Value> {
    let digest = api_types::names::digest(&stored_spec["templates"].to_string(), 16);
    if shipped["metadata"]["annotations"]["pavane.dev/format-2-templates"] != digest {
        return None;
    }
    let mut class = shipped.clone();
    class["spec"] = stored_spec.clone();
    for field in ["backup", "client"] {
        if stored_spec[field].is_null() {
            class["spec"][field] = shipped["spec"][field].clone();
        }
    }
    (class["spec"] != *stored_spec).then_some(class)
}
