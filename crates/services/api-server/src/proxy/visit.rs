//! What the audit trail says of a request to a plane.

use api_types::{
    audit::{Action, Entry},
    labels,
};
use axum::{extract::Request, http::Method};
use controller_runtime::Trail;
use k8s_openapi::api::core::v1::Pod;
use kube::{Api, Client};
use operations::ControlPlane;

use crate::{
    Failure,
    principal::{Place, Principal},
};

pub struct Visit {
    trail: Trail,
    entry: Entry,
    /// Whether it does more than look.
    counts: bool,
}

impl Visit {
    pub fn of(
        principal: &Principal,
        plane: &ControlPlane,
        place: Place,
        path: &[&str],
        request: &Request,
    ) -> Self {
        let query = request.uri().query().unwrap_or_default().as_bytes();
        // Of a command, only the program: its arguments may hold a secret.
        let first = |key| {
            url::form_urlencoded::parse(query)
                .find(|(name, _)| name == key)
                .map(|(_, value)| value.into_owned())
        };
        let pod = |name: &str| Some(["Pod".to_owned(), name.into()]);
        let (action, object, detail) = match (request.method(), path) {
            (_, [.., "pods", name, "exec"]) => (Some(Action::Exec), pod(name), first("command")),
            (_, [.., "pods", name, "portforward"]) => {
                (Some(Action::PortForward), pod(name), first("ports"))
            }
            (&Method::POST, _) => (Some(Action::Run), None, None),
            (&Method::DELETE, [.., plural, name])
                if let Some(kind) = super::kept_data::kind(plural) =>
            {
                (
                    Some(Action::Delete),
                    Some([kind.kind, (*name).into()]),
                    Some("kept data".into()),
                )
            }
            _ => (None, None, None),
        };
        let home = place
            .home(plane)
            .ok()
            .map(|both| both.map(|found| found.logical_name.clone()));
        let [[project, environment], [kind, name]] =
            [home, object].map(|pair| pair.map(|pair| pair.map(Some)).unwrap_or_default());
        let entry = Entry::new(
            principal.name(),
            action.unwrap_or_default(),
            plane.read.namespace(),
        );
        Self {
            trail: principal.server.trail.clone(),
            entry: Entry {
                project,
                environment,
                kind,
                name,
                detail,
                ..entry
            },
            counts: action.is_some(),
        }
    }

    /// Adds it to the trail. `plane` tells whose a pod is.
    pub async fn record(&self, plane: &Client, namespace: &str) -> Result<(), Failure> {
        if !self.counts {
            return Ok(());
        }
        let mut entry = self.entry.clone();
        if let (Some("Pod"), Some(name)) = (entry.kind.as_deref(), &entry.name) {
            let pod = Api::<Pod>::namespaced(plane.clone(), namespace)
                .get_metadata(name)
                .await?;
            entry.component = labels::get(&pod.metadata.labels, "component-name").map(String::from);
        }
        Ok(self.trail.add(&entry).await?)
    }

    /// Adds its refusal, if that is for lack of a right.
    pub fn record_refusal(self, failure: &Failure) {
        if failure.is_own_refusal() {
            self.trail.add_later(Entry {
                action: Action::Refused,
                detail: Some(failure.error.clone()),
                ..self.entry
            });
        }
    }
}
