//! A summary in one small allocation. Most of a cache is summaries, and their strings would each take one.

use api_types::{Condition, Kind, PlaneRef, Truth};
use k8s_openapi::{apimachinery::pkg::apis::meta::v1::Time, jiff::Timestamp};
use serde::{Deserialize, Serialize};

use crate::{Lineage, Summary};

/// A [`Summary`] in few bytes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PackedSummary(Box<[u8]>);

type Plane<'a> = (&'a str, &'a str, bool);

/// Unlike the API's own types, it leaves out no field, which a format without field names can't.
#[derive(Serialize, Deserialize)]
struct Form<'a> {
    kind: usize,
    /// The namespace, the name, the logical name, the UID and the reference.
    names: [&'a str; 5],
    new_names: Vec<&'a str>,
    lineage: [&'a str; 5],
    created: Option<i128>,
    /// Whether it is being deleted, is stalled, is blocked, and is held.
    states: [bool; 4],
    controller: Option<&'a str>,
    ready: Option<Ready<'a>>,
    planes: Vec<(Plane<'a>, Vec<&'a str>)>,
    first_plane: Option<Plane<'a>>,
}

#[derive(Serialize, Deserialize)]
struct Ready<'a> {
    status: Truth,
    reason: &'a str,
    message: &'a str,
    generation: Option<i64>,
    since: Option<i128>,
}

fn pack_plane(plane: &PlaneRef) -> Plane<'_> {
    (&plane.namespace, &plane.name, plane.build)
}

fn unpack_plane((namespace, name, build): Plane) -> PlaneRef {
    PlaneRef {
        build,
        ..PlaneRef::data(namespace, name)
    }
}

fn time(nanoseconds: i128) -> Option<Timestamp> {
    Timestamp::from_nanosecond(nanoseconds).ok()
}

impl PackedSummary {
    /// Packs a summary.
    pub fn of(summary: &Summary) -> Self {
        let Lineage {
            project,
            component,
            track,
            environment,
            deployment,
        } = &summary.lineage;
        let planes = summary.planes.iter();
        let form = Form {
            kind: summary.kind as usize,
            names: [
                &summary.namespace,
                &summary.name,
                &summary.logical_name,
                &summary.uid,
                &summary.reference,
            ],
            new_names: summary.new_names.iter().map(String::as_str).collect(),
            lineage: [project, component, track, environment, deployment],
            created: summary.created.map(Timestamp::as_nanosecond),
            states: [
                summary.deleting,
                summary.stalled,
                summary.is_blocked,
                summary.is_held,
            ],
            controller: summary.controller.as_deref(),
            ready: summary.ready.as_ref().map(|ready| Ready {
                status: ready.status,
                reason: &ready.reason,
                message: &ready.message,
                generation: ready.observed_generation,
                since: ready
                    .last_transition_time
                    .as_ref()
                    .map(|time| time.0.as_nanosecond()),
            }),
            planes: planes
                .map(|(plane, used)| (pack_plane(plane), used.iter().map(String::as_str).collect()))
                .collect(),
            first_plane: summary.first_plane.as_deref().map(pack_plane),
        };
        Self(
            postcard::to_allocvec(&form)
                .expect("it holds only plain values")
                .as_slice()
                .into(),
        )
    }

    /// Gives the summary back.
    pub fn unpack(&self) -> Summary {
        let form: Form = postcard::from_bytes(&self.0).expect("it was packed by this program");
        let [namespace, name, logical_name, uid, reference] = form.names.map(String::from);
        let [project, component, track, environment, deployment] = form.lineage.map(String::from);
        let [deleting, stalled, is_blocked, is_held] = form.states;
        let planes = form.planes.into_iter();
        Summary {
            kind: Kind::ALL[form.kind],
            namespace,
            name,
            logical_name,
            new_names: form.new_names.into_iter().map(String::from).collect(),
            uid,
            created: form.created.and_then(time),
            deleting,
            lineage: Lineage {
                project,
                component,
                track,
                environment,
                deployment,
            },
            controller: form.controller.map(String::from),
            ready: form.ready.map(|ready| Condition {
                r#type: api_types::READY.into(),
                status: ready.status,
                reason: ready.reason.into(),
                message: ready.message.into(),
                observed_generation: ready.generation,
                last_transition_time: ready.since.and_then(time).map(Time),
            }),
            stalled,
            is_blocked,
            is_held,
            reference,
            planes: planes
                .map(|(plane, used)| {
                    (
                        unpack_plane(plane),
                        used.into_iter().map(String::from).collect(),
                    )
                })
                .collect(),
            first_plane: form.first_plane.map(unpack_plane).map(Box::new),
        }
    }
}
