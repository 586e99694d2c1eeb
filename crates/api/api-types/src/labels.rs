//! The labels and annotations that users and other programs rely on.

use std::collections::BTreeMap;

/// An object's organization.
pub const ORGANIZATION: &str = "openchoreo.dev/organization";
/// An object's project.
pub const PROJECT: &str = "openchoreo.dev/project";
/// An object's component.
pub const COMPONENT: &str = "openchoreo.dev/component";
/// An object's DeploymentTrack.
pub const TRACK: &str = "openchoreo.dev/deployment-track";
/// An object's environment.
pub const ENVIRONMENT: &str = "openchoreo.dev/environment";
/// An Endpoint's Deployment.
pub const DEPLOYMENT: &str = "openchoreo.dev/deployment";
/// The name by which others refer to an object.
pub const NAME: &str = "openchoreo.dev/name";
/// On a Build: the BuildPlane that runs it.
pub const BUILD_PLANE: &str = "openchoreo.dev/build-plane";
/// On a plane's object: the controller that applies it.
pub const MANAGED_BY: &str = "openchoreo.dev/managed-by";
/// On a namespace: the controller that made it.
pub const CREATED_BY: &str = "openchoreo.dev/created-by";
/// An annotation with a name for people.
pub const DISPLAY_NAME: &str = "openchoreo.dev/display-name";
/// An annotation with a description for people.
pub const DESCRIPTION: &str = "openchoreo.dev/description";

/// Each hierarchy label with its older spelling, which is read but never written.
pub const OLDER_SPELLINGS: [(&str, &str); 7] = [
    (ORGANIZATION, "core.choreo.dev/organization-name"),
    (PROJECT, "core.choreo.dev/project-name"),
    (COMPONENT, "core.choreo.dev/component-name"),
    (TRACK, "core.choreo.dev/deploymenttrack-name"),
    (ENVIRONMENT, "core.choreo.dev/environment-name"),
    (DEPLOYMENT, "core.choreo.dev/deployment-name"),
    (NAME, "core.choreo.dev/name"),
];

/// `"true"` on a Release, Deployment or Endpoint stops writes to the plane.
pub const SUSPEND: &str = "pavane.dev/suspend";
/// A new value forces a full apply.
pub const RECONCILE_AT: &str = "pavane.dev/reconcile-at";
/// `orphan` lets go of a deleted object without touching its plane.
pub const DELETION_POLICY: &str = "pavane.dev/deletion-policy";
/// `"true"` on a wanted object recreates it when an immutable field changes.
pub const FORCE: &str = "pavane.dev/force";
/// `"true"` on a wanted object takes over one that exists.
pub const ADOPT: &str = "pavane.dev/adopt";
/// `disabled` on an object keeps it when it is not wanted any more. `enabled` lets a hand-written Release's claim go.
pub const PRUNE: &str = "pavane.dev/prune";
/// On a wanted object: a whole number. It is applied once the objects with lower ones are healthy. Default: 0.
pub const WAVE: &str = "pavane.dev/wave";
/// `"true"` on a wanted object: it is refused unless it is in the project's namespace.
pub const CONFINED: &str = "pavane.dev/confined";
/// `"true"` on a StatefulSet whose pods wait for a hook, as those of a paused Deployment do.
pub const PAUSED: &str = "pavane.dev/paused";
/// `"true"` on a wanted Job: once started it is left alone, unless it has failed and its content has changed.
pub const ONCE: &str = "pavane.dev/once";
/// On a wanted Secret: keys, with commas between, that get a random value on the plane if they have none.
pub const GENERATED_KEYS: &str = "pavane.dev/generated-keys";
/// A label on kept data: the Resource or component that it is of. Its namespace is not deleted while it is there.
pub const DATA_OF: &str = "pavane.dev/data-of";
/// On a claim that a Restore deletes: its volume moves to another claim, so nothing is lost.
pub const MOVING: &str = "pavane.dev/moving";
/// On a claim that a Restore made: what tells its data from other data.
pub const DATA_ID: &str = "pavane.dev/data-id";
/// On a claim that a Restore has loaded: that Restore.
pub const RESTORED_BY: &str = "pavane.dev/restored-by";
/// On a Resource's Release: the values, as JSON, of the class's `upgradeOn` parameters that its data was written with.
pub const DATA_FORMAT: &str = "pavane.dev/data-format";
/// A label on the pods of a Backup or a Restore: the name of their Job.
pub const TRANSFER: &str = "pavane.dev/transfer";
/// On an object from a backup of the platform: no controller acts on it until `pavane restore resume`.
pub const HELD: &str = "pavane.dev/held";
/// On an object from a backup of the platform: the UID that it first had.
pub const FIRST_UID: &str = "pavane.dev/first-uid";
/// On an object from a backup of the platform: when it was first created.
pub const FIRST_CREATED: &str = "pavane.dev/first-created";
/// On a wanted object: CEL that says when it is healthy.
pub const READY_WHEN: &str = "pavane.dev/ready-when";
/// On a wanted object: CEL that says when it has failed.
pub const FAILED_WHEN: &str = "pavane.dev/failed-when";
/// `"true"` allows a deletion that takes down something in production.
pub const CASCADE: &str = "pavane.dev/cascade";
/// The endpoints, with commas between, into which an upgrade or a takeover wrote `Public`. An edit that names no level
/// leaves them public.
pub const KEPT_PUBLIC: &str = "pavane.dev/kept-public";
/// On a preview's Release: the format of stored objects that it was rendered in.
pub const FORMAT: &str = "pavane.dev/format";
/// On a Secret that only asks for a change of the project's Secret with the same labels. See [`crate::SecretChange`].
pub const SECRET_CHANGE: &str = "pavane.dev/secret-change";
/// On a project's Secret: the last such request that was carried out.
pub const LAST_CHANGE: &str = "pavane.dev/last-change";
/// On a Promotion: the receivers, with commas between, that have been told that it waits for approval.
pub const NOTIFIED: &str = "pavane.dev/notified";
/// Who last changed the spec.
pub const CHANGED_BY: &str = "pavane.dev/changed-by";
/// Starts the key of a Build's annotation that holds the digest of a deleted Build's image.
pub const LEFT_IMAGE: &str = "left-images.pavane.dev/";
/// On what runs a component: the names of the Procfile's lines that have become its hook and its processes.
pub const PROCFILE: &str = "pavane.dev/procfile";
/// Who approved the spec, in an environment that asks for approval.
pub const APPROVED_BY: &str = "pavane.dev/approved-by";
/// On a Promotion: who asked for it.
pub const REQUESTED_BY: &str = "pavane.dev/requested-by";
/// On a Binding or Deployment: the UID of the last Promotion that was applied to it.
pub const PROMOTION: &str = "pavane.dev/promotion";
/// On a Binding or Deployment whose promotion was taken back: why. The next promotion removes it.
pub const ROLLED_BACK: &str = "pavane.dev/rolled-back";
/// Beside that: a hash of the promoted version that was taken back. The rest of its Promotion then follows.
pub const ROLLED_BACK_FROM: &str = "pavane.dev/rolled-back-from";
/// On a Binding, Deployment or Rollout: the last ten uses of the right to recover, one on each line.
pub const RECOVERIES: &str = "pavane.dev/recoveries";
/// Beside that: the last line that has been posted as an event.
pub const RECOVERY_POSTED: &str = "pavane.dev/recovery-posted";
/// On a Component: the names that `pavane rename` has given it, with commas between. The last is shown.
pub const RENAMED_TO: &str = "pavane.dev/renamed-to";
/// A label on the objects and the pods of a process other than the main one: its name.
pub const PROCESS: &str = "pavane.dev/process";
/// On the main process's Deployment or CronJob: a hash of the other processes, which are part of its version.
pub const PROCESSES: &str = "pavane.dev/processes";
/// On a process that is stopped while only the stable version has it: what its spec said before.
pub const STOPPED_FROM: &str = "pavane.dev/stopped-from";
/// On a Job of `pavane run`: `task` for a task's own command, else `command`.
pub const RUN: &str = "pavane.dev/run";
/// On a Binding or Deployment: the revisions, with commas between, that rollbacks have left behind.
pub const TURNED_DOWN: &str = "pavane.dev/turned-down";
/// On a Binding or Deployment: the generation that its last rollback made.
pub const ROLLBACK: &str = "pavane.dev/rollback";
/// The other changes of the same `pavane apply`, as JSON. This one takes effect once those have arrived.
pub const APPLIED_WITH: &str = "pavane.dev/applied-with";
/// The reason why this write goes through a freeze. It takes the verb `override` on the Environment.
pub const FREEZE_OVERRIDE: &str = "pavane.dev/freeze-override";
/// On a Release: the stage of its Rollout that it was rendered for.
pub const ROLLOUT_STAGE: &str = "pavane.dev/rollout-stage";
/// A label on the objects of a version that is being tried: a hash of its pods.
pub const CANDIDATE: &str = "pavane.dev/candidate";
/// A label on a Build that a push started.
pub const TRIGGERED: &str = "pavane.dev/triggered";
/// A label on a preview's Build, whose result goes nowhere else: the pull request's number.
pub const PREVIEW: &str = "pavane.dev/preview";
/// On a Build: the state that the git host has been told.
pub const REPORTED: &str = "pavane.dev/reported";
/// On a Binding: the digest of the Workload that it does not follow.
pub const PINNED: &str = "pavane.dev/pinned";
/// On a Promotion: when it was approved or rejected. `admission` writes it.
pub const DECIDED_AT: &str = "pavane.dev/decided-at";
/// On a Build: its run is stopped.
pub const CANCELLED: &str = "pavane.dev/cancelled";
/// On a Release: the ids, as a JSON list, of routes to delete at once because their protection can't be rendered.
pub const WITHHELD: &str = "pavane.dev/withheld";
/// On a Release that was OpenChoreo's: what is kept of that, as JSON.
pub const TAKEN_OVER: &str = "pavane.dev/taken-over";
/// `"true"` on a Binding drops its former hosts, and on a Project isolates the namespaces that OpenChoreo made.
pub const TAKEOVER_FINISHED: &str = "pavane.dev/takeover-finished";
/// On a route: the APIClass whose policies it has.
pub const API_CLASS: &str = "pavane.dev/api-class";
/// `"true"` on an organization's namespace: `admission` is asked who may write which project there.
pub const ISOLATED: &str = "pavane.dev/isolate-projects";
/// On a Gateway with no listener for HTTP: the port on which own domains redirect to HTTPS.
pub const HTTP_PORT: &str = "pavane.dev/http-port";
/// On a Binding or Deployment: the environment that its last promotion came from.
pub const PROMOTED_FROM: &str = "pavane.dev/promoted-from";
/// On a Build, and on what it changed: text that sorts Builds by age.
pub const BUILD_ORDER: &str = "pavane.dev/build-order";
/// On a Workload that a build printed: each endpoint's base path, as a JSON map.
pub const CONTEXTS: &str = "pavane.dev/contexts";
/// On a ControllerRevision: the UID of the Binding or Deployment that it is of.
pub const REVISION_OF: &str = "pavane.dev/revision-of";
/// On a ControllerRevision: its number.
pub const REVISION: &str = "pavane.dev/revision";
/// The first plane that an owner wrote to; it arrives with the finalizer, which saves a write.
pub const FIRST_PLANE: &str = "pavane.dev/first-plane";
/// A finalizer that keeps a plane's credential until the plane is gone, since cleaning up on the plane needs it.
pub const PLANE_CREDENTIAL: &str = "pavane.dev/plane-credential";
/// A label that Argo gives the pods of a Workflow: its name.
pub const ARGO_WORKFLOW: &str = "workflows.argoproj.io/workflow";
/// The annotation in which `kubectl apply` repeats the whole manifest.
pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// The value of a label or annotation, in either spelling.
pub fn get<'a>(map: &'a Option<BTreeMap<String, String>>, key: &str) -> Option<&'a str> {
    let map = map.as_ref()?;
    let older = || {
        OLDER_SPELLINGS
            .iter()
            .find(|(new, _)| *new == key)
            .and_then(|(_, old)| map.get(*old))
    };
    map.get(key)
        .or_else(older)
        .map(String::as_str)
        .filter(|value| !value.is_empty())
}

/// Sets a label or annotation, or with `None` removes it.
pub fn set(map: &mut Option<BTreeMap<String, String>>, key: &str, value: Option<String>) {
    if let Some(value) = value {
        map.get_or_insert_default().insert(key.into(), value);
    } else if let Some(map) = map {
        map.remove(key);
    }
}

/// A label map in which every value is made valid.
pub fn of<'a>(pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> BTreeMap<String, String> {
    pairs
        .into_iter()
        .map(|(key, value)| (key.into(), crate::names::label_value(value)))
        .collect()
}
