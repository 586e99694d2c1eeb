//! What the command line changes. Each change can be seen first, and then made only if it is still the same.

use std::collections::BTreeMap;

use api_types::{ReleaseState, RolloutAction, Verdict, names};
use axum::http::{Method, StatusCode};
use operations::{Change, ControlPlane, Promotion, promotions, rollouts, secrets};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{COMPONENT, Call, Nothing, ORG, Operation, PLACED, PROJECT, objects};
use crate::Failure;

/// The operations that change what runs.
pub fn all() -> Vec<Operation> {
    [on_a_component(), on_a_rollout(), on_a_project()]
        .into_iter()
        .flatten()
        .collect()
}

fn on_a_component() -> Vec<Operation> {
    vec![
        Operation::new(
            Method::POST,
            [COMPONENT, "/image"],
            "set_image",
            "Deploy an image",
            set_image,
        ),
        Operation::new(
            Method::POST,
            [PLACED, "/promote"],
            "promote",
            "Promote",
            promote,
        ),
        Operation::new(
            Method::POST,
            [PLACED, "/rollback"],
            "rollback",
            "Roll back",
            rollback,
        ),
        Operation::new(
            Method::POST,
            [PLACED, "/suspend"],
            "suspend",
            "Suspend",
            |call, asked| set_state(call, asked, ReleaseState::Suspend),
        ),
        Operation::new(
            Method::POST,
            [PLACED, "/resume"],
            "resume",
            "Resume",
            |call, asked| set_state(call, asked, ReleaseState::Active),
        ),
        Operation::new(
            Method::POST,
            [PLACED, "/undeploy"],
            "undeploy",
            "Undeploy",
            |call, asked| set_state(call, asked, ReleaseState::Undeploy),
        ),
        Operation::new(
            Method::POST,
            [PLACED, "/restart"],
            "restart",
            "Restart",
            restart,
        ),
        Operation::new(Method::POST, [PLACED, "/scale"], "scale", "Scale", scale),
    ]
}

fn on_a_rollout() -> Vec<Operation> {
    vec![
        Operation::new(
            Method::POST,
            [PLACED, "/rollout/advance"],
            "advance_rollout",
            "Advance the canary",
            |call, asked| command(call, asked, RolloutAction::Advance),
        ),
        Operation::new(
            Method::POST,
            [PLACED, "/rollout/abort"],
            "abort_rollout",
            "Abort the canary",
            |call, asked| command(call, asked, RolloutAction::Abort),
        ),
        Operation::new(
            Method::POST,
            [PLACED, "/rollout/retry"],
            "retry_rollout",
            "Try the aborted version again",
            |call, asked| command(call, asked, RolloutAction::Retry),
        ),
    ]
}

fn on_a_project() -> Vec<Operation> {
    vec![
        Operation::new(
            Method::POST,
            [PROJECT, "/promotions"],
            "request_promotion",
            "Ask for a promotion",
            request,
        )
        .creating(),
        Operation::new(
            Method::POST,
            [ORG, "/promotions/{name}/approve"],
            "approve",
            "Approve",
            |call, asked| decide(call, asked, Verdict::Approved),
        ),
        Operation::new(
            Method::POST,
            [ORG, "/promotions/{name}/reject"],
            "reject",
            "Reject",
            |call, asked| decide(call, asked, Verdict::Rejected),
        ),
        Operation::new(
            Method::POST,
            [ORG, "/promotions/{name}/override"],
            "override_freeze",
            "Go through the freeze",
            override_freeze,
        ),
        Operation::new(
            Method::POST,
            [ORG, "/promotions/{name}/undo"],
            "undo_promotion",
            "Undo the promotion",
            undo,
        ),
        Operation::new(
            Method::POST,
            [PROJECT, "/secrets/{name}"],
            "set_secret",
            "Set keys of a Secret",
            set_secret,
        ),
        Operation::new(
            Method::DELETE,
            [PROJECT, "/secrets/{name}"],
            "delete_secret",
            "Delete a Secret, or keys of it",
            delete_secret,
        ),
    ]
}

/// What every change takes, beside its `own` fields.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Asked<T> {
    #[serde(flatten)]
    pub own: T,
    /// The track, Binding or Deployment, where the component has several in one environment
    pub track: Option<String>,
    /// The component's name, to let a volume with deletionPolicy Delete go
    drop_data: Option<String>,
    /// The `seen` of a dry run; the change is refused if its starting point has moved since
    seen: Option<String>,
    /// Go through a freeze, for this reason; it takes the verb override on the Environment
    override_freeze: Option<String>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Changed {
    pub kind: String,
    pub name: String,
    /// For an approval, what the Promotion would do.
    pub effects: Vec<Effect>,
    /// What happens, in words, where the objects would not tell.
    pub summary: Vec<String>,
    /// Stands for the object as it is, and after the dot for what is copied into it.
    pub seen: String,
}

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Effect {
    pub object: String,
    pub before: Option<Value>,
    pub after: Option<Value>,
}

impl<T> Asked<T> {
    /// `source` is whatever else than the changed object the outcome depends on.
    pub async fn make(
        &self,
        call: &Call,
        plane: &ControlPlane,
        mut change: Change,
        source: Value,
    ) -> Result<Changed, Failure> {
        let about = change.about.clone();
        let [before, after] = change.specs();
        let seen = [json!(before), source]
            .map(|part| names::digest(&part.to_string(), 16))
            .join(".");
        if self
            .seen
            .as_ref()
            .is_some_and(|earlier| !seen.starts_with(earlier))
        {
            let message =
                format!("{about} has changed since you saw it, so nothing was done; look again");
            return Err(Failure::new(StatusCode::CONFLICT, "CONFLICT", message).in_field("seen"));
        }
        if let Some(reason) = &self.override_freeze {
            change.override_freeze(reason);
        }
        change.consent.give_up_data(self.drop_data.as_deref());
        if change.changes_something() {
            objects::write(call, plane, change).await?;
        }
        let effects = vec![Effect {
            object: about.to_string(),
            before,
            after,
        }];
        Ok(Changed {
            kind: about.kind.name().into(),
            name: about.name,
            effects,
            summary: Vec::new(),
            seen,
        })
    }

    /// For a change that copies from elsewhere, so that what was seen is also what is written.
    async fn copy(
        &self,
        call: &Call,
        plane: &ControlPlane,
        change: Change,
    ) -> Result<Changed, Failure> {
        let [_, after] = change.specs();
        self.make(call, plane, change, json!(after)).await
    }
}

#[derive(Deserialize, JsonSchema)]
#[schemars(example = json!({ "image": "shop/cart:2" }))]
struct Image {
    /// The main container's new image, which the first environment then runs
    image: String,
}

async fn set_image(call: Call, asked: Asked<Image>) -> Result<Changed, Failure> {
    let plane = call.open().await?;
    asked
        .make(
            &call,
            &plane,
            operations::set_image(&plane, call.name("component"), &asked.own.image)?,
            Value::Null,
        )
        .await
}

#[derive(Deserialize, JsonSchema)]
struct Source {
    /// The environment to promote from, where the pipeline has several ways
    from: Option<String>,
    /// Promote even what is not Ready
    force: Option<bool>,
}

async fn promote(call: Call, asked: Asked<Source>) -> Result<Changed, Failure> {
    let plane = call.open().await?;
    let promotion = Promotion {
        which: call.which(asked.track.clone()),
        to: call.name("environment").into(),
        from: asked.own.from.clone(),
        force: asked.own.force == Some(true),
    };
    asked
        .copy(&call, &plane, operations::promote(&plane, &promotion)?)
        .await
}

#[derive(Deserialize, JsonSchema)]
struct RollbackRequest {
    /// Without it, the newest that differs from what is there now
    revision: Option<i64>,
}

async fn rollback(call: Call, asked: Asked<RollbackRequest>) -> Result<Changed, Failure> {
    let plane = call.open().await?;
    let change = operations::rollback(
        &plane,
        &call.which(asked.track.clone()),
        call.name("environment"),
        asked.own.revision,
    )
    .await?;
    asked.copy(&call, &plane, change).await
}

async fn set_state(
    call: Call,
    asked: Asked<Nothing>,
    state: ReleaseState,
) -> Result<Changed, Failure> {
    let plane = call.open().await?;
    let change = operations::set_state(
        &plane,
        &call.which(asked.track.clone()),
        call.name("environment"),
        state,
    )?;
    asked.make(&call, &plane, change, Value::Null).await
}

#[derive(Deserialize, JsonSchema)]
struct WhichProcess {
    /// Only this process; without it, all
    process: Option<String>,
}

async fn restart(call: Call, asked: Asked<WhichProcess>) -> Result<Changed, Failure> {
    let plane = call.open().await?;
    let change = operations::restart(
        &plane,
        &call.which(asked.track.clone()),
        call.name("environment"),
        asked.own.process.as_deref(),
    )?;
    asked.make(&call, &plane, change, Value::Null).await
}

#[derive(Deserialize, JsonSchema)]
#[schemars(example = json!({ "replicas": 3 }))]
struct Replicas {
    /// The number of pods in this environment; without it, the component's own
    replicas: Option<u16>,
    /// The process; without it, the main one
    process: Option<String>,
}

async fn scale(call: Call, asked: Asked<Replicas>) -> Result<Changed, Failure> {
    let plane = call.open().await?;
    let change = operations::scale(
        &plane,
        &call.which(asked.track.clone()),
        call.name("environment"),
        asked.own.process.as_deref(),
        asked.own.replicas.map(i32::from),
    )?;
    asked.make(&call, &plane, change, Value::Null).await
}

async fn command(
    call: Call,
    asked: Asked<Nothing>,
    action: RolloutAction,
) -> Result<Changed, Failure> {
    let plane = call.open().await?;
    let (which, environment) = (call.which(asked.track.clone()), call.name("environment"));
    let change = rollouts::command(&plane, &which, environment, action)?;
    let canary = rollouts::progress(&plane, &which, environment)?;
    let candidate = canary.candidate.unwrap_or("The new version".into());
    let weight = canary.weight.unwrap_or_default();
    let summary = vec![match action {
        RolloutAction::Abort => format!(
            "{candidate} loses its {weight}% of the requests and its pods. The stable version serves them all."
        ),
        RolloutAction::Retry => format!("{candidate} starts again at the first step."),
        _ => format!(
            "{candidate} goes from {weight}% to {}% of the requests, past any analysis on the way that succeeds.",
            canary.next
        ),
    }];
    Ok(Changed {
        summary,
        ..asked.copy(&call, &plane, change).await?
    })
}

#[derive(Deserialize, JsonSchema)]
#[schemars(example = json!({ "to": "staging" }))]
struct Request {
    /// The environment to promote to
    to: String,
    /// Their names, with commas; without any, the whole project
    components: Option<String>,
    /// The environment to promote from, where the pipeline has several ways
    from: Option<String>,
}

async fn request(call: Call, asked: Asked<Request>) -> Result<Changed, Failure> {
    let plane = call.open().await?;
    let Request {
        to,
        components,
        from,
    } = &asked.own;
    let components = Vec::from_iter(
        components
            .iter()
            .flat_map(|list| list.split(','))
            .map(|name| name.trim().to_owned()),
    );
    let change = promotions::request(
        &plane,
        call.name("project"),
        &components,
        from.as_deref(),
        to,
    )?;
    let [_, after] = change.specs();
    let spec = api_types::decode(&after.unwrap_or_default()["spec"]).unwrap_or_default();
    let summary = promotions::describe(&plane, &api_types::Promotion::new("", "", spec));
    // What was shown is what is asked for.
    Ok(Changed {
        summary: summary.clone(),
        ..asked.make(&call, &plane, change, json!(summary)).await?
    })
}

#[derive(Deserialize, JsonSchema)]
#[schemars(example = json!({ "reason": "the fix can't wait" }))]
struct Excuse {
    /// Why it can't wait, for the record; it takes the verb override on the Environment
    reason: String,
}

async fn override_freeze(call: Call, Excuse { reason }: Excuse) -> Result<(), Failure> {
    let plane = call.open().await?;
    let change = promotions::override_freeze(&plane, call.name("name"), &reason)?;
    objects::write(&call, &plane, change).await.map(drop)
}

async fn undo(call: Call, asked: Asked<Nothing>) -> Result<Changed, Failure> {
    let plane = call.open().await?;
    let change = operations::rollback_promotion(&plane, call.name("name")).await?;
    let summary = vec![
        "Each component that it moved goes back to the version before, this one first.".into(),
    ];
    Ok(Changed {
        summary,
        ..asked.copy(&call, &plane, change).await?
    })
}

#[derive(Deserialize, JsonSchema)]
struct Why {
    /// Why, for the record
    reason: Option<String>,
}

async fn decide(call: Call, asked: Asked<Why>, verdict: Verdict) -> Result<Changed, Failure> {
    let plane = call.open().await?;
    let (change, effects) =
        promotions::decide(&plane, call.name("name"), verdict, asked.own.reason.clone())?;
    let stored = plane.read.full_object(&change.about).unwrap_or_default();
    let summary = promotions::describe(&plane, &stored);
    let changed = asked.make(&call, &plane, change, json!(effects)).await?;
    let effects = effects.into_iter().map(|(object, before, after)| Effect {
        object,
        before,
        after: Some(after),
    });
    Ok(Changed {
        effects: effects.collect(),
        summary,
        ..changed
    })
}

#[derive(Deserialize, JsonSchema)]
#[schemars(example = json!({ "values": { "token": "s3cret" } }))]
struct Values {
    /// Without it, for all environments
    environment: Option<String>,
    /// Other keys stay as they are
    values: BTreeMap<String, String>,
}

#[derive(Deserialize, JsonSchema)]
struct Keys {
    /// Without it, the one for all environments
    environment: Option<String>,
    /// Without it, the whole Secret
    #[schemars(length(min = 1))]
    keys: Option<Vec<String>>,
}

fn secret<'a>(call: &'a Call, environment: Option<&'a str>) -> secrets::Which<'a> {
    secrets::Which {
        project: call.name("project"),
        name: call.name("name"),
        environment,
        dry_run: call.dry_run,
    }
}

async fn set_secret(
    call: Call,
    Values {
        environment,
        values,
    }: Values,
) -> Result<(), Failure> {
    let data = values
        .into_iter()
        .map(|(key, value)| (key, k8s_openapi::ByteString(value.into())))
        .collect();
    Ok(secret(&call, environment.as_deref())
        .set(&call.open().await?, data)
        .await?)
}

async fn delete_secret(call: Call, Keys { environment, keys }: Keys) -> Result<(), Failure> {
    if keys.as_ref().is_some_and(Vec::is_empty) {
        return Err(Failure::invalid(
            "keys",
            "it is empty; leave it out to delete the whole Secret",
        ));
    }
    Ok(secret(&call, environment.as_deref())
        .delete(&call.open().await?, &keys.unwrap_or_default())
        .await?)
}
