//! The audit trail, as objects of the control plane. Their names sort the newest first.

use std::ops::ControlFlow;

use api_types::{
    Kind,
    audit::{self, Entry},
    decode, names,
};
use hierarchy::Summary;
use k8s_openapi::jiff::Timestamp;
use kube::{
    Api, Client,
    api::{DynamicObject, ListParams},
};
use serde_json::json;

use crate::is_status;

/// A label on what the service `audit-recorder` still has to see to.
pub const STATE: &str = "audit.pavane.dev/state";
/// A write that may yet be stored. It is no part of the trail.
pub const ATTEMPTED: &str = "Attempted";
/// An entry that has not been exported.
pub const NEW: &str = "New";
/// A label: a hash of the user's name.
pub const USER: &str = "audit.pavane.dev/user";
/// An annotation: about how many bytes it takes to store.
pub const SIZE: &str = "audit.pavane.dev/size";

const ORGANIZATION: &str = "audit.pavane.dev/organization";
const COMPONENT: &str = "audit.pavane.dev/component";
/// The version of the object whose deletion was refused.
const REFUSED_DELETION: &str = "audit.pavane.dev/refused-deletion";
/// The server's own metadata of an entry.
const OVERHEAD: usize = 1000;
const LONGEST_DETAIL: usize = 1000;
/// In microseconds: the year 2286.
const END_OF_TIME: i64 = 9_999_999_999_999_999;

#[derive(Clone)]
pub struct Trail {
    pub api: Api<DynamicObject>,
}

/// Which entries are asked for.
pub struct Selection<'a> {
    pub organization: &'a str,
    pub user: Option<&'a str>,
    /// Any of a component's names. With none, all count.
    pub component: &'a [String],
    pub since: Timestamp,
}

/// The time of the entry with this name.
pub fn time_of(name: &str) -> Option<Timestamp> {
    let countdown: i64 = name.split('-').next()?.parse().ok()?;
    Timestamp::from_microsecond(END_OF_TIME - countdown).ok()
}

/// The name under which an entry is kept. It is the same each time, so that none is added twice.
pub fn name_of(entry: &Entry) -> String {
    let about = [&entry.user, &entry.organization, &entry.object()];
    format!(
        "{:016}-{}",
        END_OF_TIME - entry.timestamp().as_microsecond(),
        names::digest(&format!("{about:?}"), 8)
    )
}

/// An entry as an object, with this name and state.
pub fn object(name: &str, entry: &Entry, state: Option<&str>) -> DynamicObject {
    let mut entry = entry.clone();
    if let Some(detail) = &mut entry.detail {
        detail.truncate(detail.floor_char_boundary(LONGEST_DETAIL));
    }
    let body = json!({ "spec": entry });
    let user = names::digest(&entry.user, 16);
    let labels = [
        (ORGANIZATION, Some(&*entry.organization)),
        (USER, Some(&user)),
        (COMPONENT, entry.component.as_deref()),
        (REFUSED_DELETION, entry.refused_deletion_of.as_deref()),
        (STATE, state),
    ];
    let mut object = DynamicObject::new(name, &audit::resource());
    object.metadata.labels = Some(api_types::labels::of(
        labels
            .into_iter()
            .filter_map(|(key, value)| Some((key, value?))),
    ));
    object.metadata.annotations =
        Some([(SIZE.into(), (body.to_string().len() + OVERHEAD).to_string())].into());
    object.data(body)
}

/// An entry, with what an object is and whose.
pub fn about(entry: Entry, object: &Summary) -> Entry {
    let parent = |kind, name: &String| {
        Some(if object.kind == kind {
            &object.logical_name
        } else {
            name
        })
        .filter(|name| !name.is_empty())
        .cloned()
    };
    Entry {
        project: parent(Kind::Project, &object.lineage.project),
        component: parent(Kind::Component, &object.lineage.component),
        environment: parent(Kind::Environment, &object.lineage.environment),
        kind: Some(object.kind.name().into()),
        name: Some(object.name.clone()),
        ..entry
    }
}

/// The same for a Secret.
pub fn about_secret(entry: Entry, secret: &kube::api::ObjectMeta) -> Entry {
    use api_types::labels::{self, ENVIRONMENT, NAME, PROJECT};
    let label = |key| labels::get(&secret.labels, key).map(String::from);
    Entry {
        project: label(PROJECT),
        environment: label(ENVIRONMENT),
        kind: Some("Secret".into()),
        name: label(NAME).or(secret.name.clone()),
        ..entry
    }
}

impl Trail {
    /// The trail, as far as a client of the control plane may use it.
    pub fn new(client: &Client) -> Self {
        Self {
            api: Api::all_with(client.clone(), &audit::resource()),
        }
    }

    /// Stores an entry, unless it is there.
    pub async fn store(&self, entry: &Entry, state: Option<&str>) -> kube::Result<()> {
        match self
            .api
            .create(&Default::default(), &object(&name_of(entry), entry, state))
            .await
        {
            Err(error) if !is_status(&error, 409) => Err(error),
            _ => Ok(()),
        }
    }

    /// Adds an entry, if the trail is installed and the client may.
    pub async fn add(&self, entry: &Entry) -> kube::Result<()> {
        match self.store(entry, Some(NEW)).await {
            Err(error) if is_status(&error, 403) || is_status(&error, 404) => Ok(()),
            outcome => outcome,
        }
    }

    /// Adds an entry, and does not wait for that.
    pub fn add_later(&self, entry: Entry) {
        let trail = self.clone();
        tokio::spawn(async move {
            if let Err(problem) =
                crate::Writer::call("add to the audit trail", trail.add(&entry)).await
            {
                tracing::warn!(%problem);
            }
        });
    }

    /// The refusals to delete an object of this version. The server's cache answers, so each deletion may ask.
    pub async fn refused_deletions(&self, version: &str) -> kube::Result<Vec<Entry>> {
        let selected = ListParams::default().labels(&format!("{REFUSED_DELETION}={version}"));
        let listed = self.api.list(&selected.match_any()).await?;
        let entry = |object: &DynamicObject| decode(&object.data["spec"]).ok();
        Ok(listed.iter().filter_map(entry).collect())
    }

    /// Hands `on` each entry, the newest first, until it has enough.
    pub async fn read(
        &self,
        selection: &Selection<'_>,
        mut on: impl FnMut(Entry) -> ControlFlow<()>,
    ) -> kube::Result<()> {
        let mut selector = format!(
            "{ORGANIZATION}={},{STATE}!={ATTEMPTED}",
            names::label_value(selection.organization)
        );
        if let Some(user) = selection.user {
            selector += &format!(",{USER}={}", names::digest(user, 16));
        }
        if !selection.component.is_empty() {
            let values = Vec::from_iter(
                selection
                    .component
                    .iter()
                    .map(|name| names::label_value(name)),
            );
            selector += &format!(",{COMPONENT} in ({})", values.join(","));
        }
        let mut page = ListParams::default().labels(&selector).limit(250);
        loop {
            let listed = self.api.list(&page).await?;
            for entry in listed
                .items
                .iter()
                .filter_map(|object| decode::<Entry>(&object.data["spec"]).ok())
            {
                if entry.timestamp() < selection.since || on(entry).is_break() {
                    return Ok(());
                }
            }
            match api_types::given(&listed.metadata.continue_) {
                Some(token) => page = page.continue_token(token),
                None => return Ok(()),
            }
        }
    }
}
