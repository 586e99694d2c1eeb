//! Projects: their namespaces on every plane, made, filled and removed.

use std::collections::{BTreeMap, BTreeSet};

use api_types::{
    DeploymentPipelineSpec, Endpoint, EndpointSpec, Kind, PlaneRef, Problem, Project, ProjectSpec,
    Reason, decode, given,
    names::{self, label_value},
};
use apply_engine::{
    DesiredState, Engine, ObjectKey, ProjectNamespace, Request, kinds, orphans, stuck,
};
use controller_runtime::{
    Cx, Name, ProjectSecret, ProjectSecrets, Ready, Reconciler, RegistrySecrets,
};
use hierarchy::{Scope, Summary, Target};
use render::{Level, network, policy};

use crate::{
    access::Grants, credentials, namespace, notifications::Receivers, rolling::SecretCopy,
    secret_changes, secret_records, tidy,
};

/// The kinds that put something into a project's namespace.
pub const DEPLOYED: &[Kind] = &[Kind::Release, Kind::Deployment, Kind::Endpoint];

pub struct Projects {
    pub engine: Engine,
    pub grants: Grants,
    pub secrets: ProjectSecrets,
    pub registries: RegistrySecrets,
    pub receivers: Receivers,
}

fn with_users(project: &str, environment: &str) -> Scope {
    Scope::project_in(project, environment).named("basic-auth")
}

/// Indexes the Endpoints that need a Secret of users, so that no other's change reconciles the whole project.
pub fn needing_users(manifest: &serde_json::Value) -> Vec<Scope> {
    let Ok(endpoint) = decode::<Endpoint>(manifest) else {
        return Vec::new();
    };
    let levels = Level::of_endpoint(&endpoint.spec);
    let users = Vec::from_iter(
        levels
            .iter()
            .filter_map(|(_, visibility)| policy::basic_users(visibility)),
    );
    let passwords = users
        .iter()
        .copied()
        .flatten()
        .map(|user| credentials::used_by_us(&user.password_from_secret));
    let lineage = Summary::of(Kind::Endpoint, &endpoint.metadata, manifest).lineage;
    passwords
        .chain((!users.is_empty()).then(|| with_users(&lineage.project, &lineage.environment)))
        .collect()
}

impl Projects {
    /// The pipeline's environments, and any other in which something of the project is deployed.
    fn environments(cx: &Cx<ProjectSpec>, project: &Project) -> Result<BTreeSet<String>, Problem> {
        let pipeline = cx.named::<DeploymentPipelineSpec>(project.spec.pipeline())?;
        let is_used = |name: &str| {
            cx.summary
                .names()
                .any(|own| cx.any(DEPLOYED, &Scope::project_in(own, name)))
        };
        let all = cx.summaries(Kind::Environment, &Scope::organization());
        let used = all
            .iter()
            .filter(|environment| environment.names().any(is_used))
            .map(|environment| environment.logical_name.clone());
        Ok(pipeline
            .spec
            .environments()
            .map(|name| cx.environment_name(name))
            .chain(used)
            .collect())
    }

    fn own_secrets(&self, cx: &Cx<ProjectSpec>) -> Vec<ProjectSecret> {
        cx.summary
            .names()
            .flat_map(|own| self.secrets.of_project(cx, own))
            .collect()
    }

    /// Each under its name on the plane. One that is labelled for this environment wins over one that is for all.
    fn secrets_in(&self, cx: &Cx<ProjectSpec>, environment: &str) -> Vec<ProjectSecret> {
        let mut all = self.own_secrets(cx);
        all.retain(|secret| {
            secret
                .environment
                .as_ref()
                .is_none_or(|name| cx.is_same_environment(environment, name))
        });
        all.sort_by_key(|secret| (secret.environment.is_none(), secret.name.clone()));
        let namespace =
            names::project_namespace(cx.namespace(), &cx.summary.logical_name, environment);
        let mut by_name = BTreeMap::new();
        for secret in all {
            let mut records = cx.status.details.planes().flat_map(|(_, records)| records);
            // A pod may use a copy that was made before the Secret had a logical name.
            let is_there = records.any(|record| {
                record.kind == "Secret"
                    && record.namespace == namespace
                    && record.name == secret.name
            });
            for name in [Some(&secret.logical_name), is_there.then_some(&secret.name)]
                .into_iter()
                .flatten()
            {
                by_name
                    .entry(name.clone())
                    .or_insert_with(|| ProjectSecret {
                        name: name.clone(),
                        ..secret.clone()
                    });
            }
        }
        by_name.into_values().collect()
    }

    /// The plane's pull Secret, unless the project has its own of that name. With neither, the cluster must provide it.
    fn pull_secret(
        &self,
        cx: &Cx<ProjectSpec>,
        target: &Target,
        own: &[ProjectSecret],
    ) -> Option<ProjectSecret> {
        let name = given(&target.plane.spec.registry.secret_ref)?;
        own.iter().all(|secret| secret.name != name).then_some(())?;
        Some(ProjectSecret {
            name: name.into(),
            logical_name: name.into(),
            stored_as: name.into(),
            project: cx.summary.logical_name.clone(),
            environment: None,
            uid: String::new(),
            first_uid: String::new(),
            version: String::new(),
            r#type: Some(RegistrySecrets::TYPE.into()),
            data: [(RegistrySecrets::KEY.into(), self.registries.get(cx, name)?)].into(),
        })
    }

    /// Carries out the requested changes of the project's Secrets, lists them in the status, and grants their readers.
    async fn sync_secrets(&self, cx: &mut Cx<ProjectSpec>, project: &Project) -> Vec<Problem> {
        let mut problems = Vec::new();
        let secrets = self.own_secrets(cx);
        let requests: Vec<_> = cx
            .summary
            .names()
            .flat_map(|own| self.secrets.requests(cx, own))
            .collect();
        for (change, request) in requests {
            if let Err(problem) = secret_changes::carry_out(cx, change, &request, &secrets).await {
                problems.push(problem);
            }
        }
        cx.status.details.secrets = secret_records::records(&secrets, &cx.status.details.secrets);
        let records = cx.status.details.secrets.iter();
        let readable = records.filter(|record| secret_records::is_readable(cx, project, record));
        let readable: Vec<String> = readable.map(|record| record.stored_as.clone()).collect();
        if let Err(problem) = self.grants.ensure(cx, project, &readable).await {
            problems.push(problem);
        }
        problems
    }

    /// Gives the project a furnished namespace on each target of these environments, and tidies away any other.
    async fn sync_namespaces(
        &self,
        cx: &mut Cx<ProjectSpec>,
        project: &Project,
        environments: &BTreeSet<String>,
    ) -> Vec<Problem> {
        let mut problems = Vec::new();
        let mut desired_states = BTreeMap::<PlaneRef, DesiredState>::new();
        let mut copies = Vec::new();
        // The environments that keep what they have until every reference resolves.
        let mut unsure = BTreeSet::new();
        for name in environments {
            let staying = cx.require_not_deleting(Kind::Environment, &Scope::organization(), name);
            let targets = staying
                .and_then(|_| cx.targets(name))
                .unwrap_or_else(|problem| {
                    unsure.extend(possibly_meant(cx, name));
                    problems.push(problem);
                    Vec::new()
                });
            for target in targets {
                let plane = target.plane_ref();
                let cluster = self.engine.open(cx, &plane).await;
                let cilium = cluster.is_ok_and(|cluster| cluster.serves(&kinds::CILIUM_POLICY));
                let desired_state = desired_states.entry(plane.clone()).or_insert(DesiredState {
                    plane,
                    sync_namespaces: true,
                    ..Default::default()
                });
                problems.extend(self.furnish(
                    cx,
                    project,
                    &target,
                    cilium,
                    desired_state,
                    &mut copies,
                ));
            }
        }
        let (remaining, obstacles) =
            tidy::dropped(&self.engine, cx, &mut desired_states, &unsure).await;
        problems.extend(obstacles);
        freeze_remaining(cx, &mut desired_states, remaining.as_ref());

        let request = Request {
            desired_states: desired_states.into_values().collect(),
            ..Default::default()
        };
        if let Err(problem) = self.engine.sync(cx, request).await {
            problems.push(problem);
        }
        for copy in copies {
            if let Err(problem) = copy.roll_if_changed(&self.engine, cx).await {
                problems.push(problem);
            }
        }
        problems
    }

    /// Adds one environment's namespace to its plane's desired state. Gives what could not be added.
    fn furnish(
        &self,
        cx: &Cx<ProjectSpec>,
        project: &Project,
        target: &Target,
        cilium: bool,
        desired_state: &mut DesiredState,
        copies: &mut Vec<SecretCopy>,
    ) -> Vec<Problem> {
        let own_namespace = ProjectNamespace::new(
            project.org(),
            project.logical_name(),
            target.environment.logical_name(),
        );
        let namespace = &own_namespace.namespace;
        let secrets = self.secrets_in(cx, target.environment.logical_name());
        desired_state.objects.extend(namespace::guards(
            namespace,
            &project.spec,
            &target.environment,
        ));
        let encoded = secret_records::percent_encoded(
            cx,
            project,
            target.environment.logical_name(),
            &secrets,
        );
        for secret in secrets
            .iter()
            .filter(|secret| !credentials::is_withheld(cx, project, target, secret))
            .chain(&encoded)
        {
            desired_state
                .objects
                .push(namespace::secret(namespace, secret));
            copies.push(SecretCopy::of(
                &cx.status.details,
                &desired_state.plane,
                namespace,
                secret,
            ));
        }
        desired_state.objects.extend(
            self.pull_secret(cx, target, &secrets)
                .map(|secret| namespace::secret(namespace, &secret)),
        );

        let mut problems = Vec::new();
        for users in basic_auth_users(cx, target, namespace, &secrets) {
            match users {
                Ok(secret) => desired_state.objects.push(secret),
                Err(problem) => problems.push(problem),
            }
        }
        let wanted = network::policy(&target.plane.spec, namespace, cilium);
        let others = [kinds::NETWORK_POLICY, kinds::CILIUM_POLICY]
            .into_iter()
            .filter(|kind| {
                wanted
                    .as_ref()
                    .is_none_or(|policy| policy["kind"] != *kind.kind)
            });
        desired_state
            .discarded
            .extend(others.map(|kind| ObjectKey::new(kind, namespace, network::NAME)));
        desired_state.shared.extend(wanted);
        desired_state.isolates_inherited =
            project.annotation(api_types::labels::TAKEOVER_FINISHED) == Some("true");
        desired_state.own_namespaces.push(own_namespace);
        problems
    }
}

impl Reconciler for Projects {
    type Spec = ProjectSpec;

    async fn reconcile(
        &self,
        cx: &mut Cx<ProjectSpec>,
        project: &Project,
    ) -> Result<Ready, Problem> {
        cx.status.set(
            "Created",
            true,
            Reason::Created(Kind::Project),
            "the project exists",
        );
        if !cx.names_of(&cx.summary).contains(&project.logical_name()) {
            return Err(Problem::waiting(
                Reason::NameTaken,
                format!(
                    "another Project has the name {:?}; rename this one",
                    project.logical_name()
                ),
            ));
        }
        let mut problems = Vec::from_iter(
            cx.summary(Kind::Organization, project.org())
                .is_none()
                .then(|| Problem::not_found(Kind::Organization, project.org())),
        );
        problems.extend(
            project
                .spec
                .notifications
                .iter()
                .filter_map(|entry| self.receivers.url(cx, project, entry).err()),
        );
        problems.extend(self.sync_secrets(cx, project).await);
        let environments = Self::environments(cx, project)?;
        let mut certificates = Vec::new();
        for name in &environments {
            let secrets = self.secrets_in(cx, name);
            certificates.extend(
                secrets
                    .iter()
                    .filter_map(|secret| namespace::certificate(name, secret)),
            );
        }
        cx.status.details.certificates = certificates;
        problems.extend(self.sync_namespaces(cx, project, &environments).await);
        Problem::join(problems)?;
        Ok(Ready::new(
            Reason::ProjectReady,
            format!(
                "it has a namespace in {}",
                Vec::from_iter(environments).join(", ")
            ),
        ))
    }

    async fn finalize(&self, cx: &mut Cx<ProjectSpec>, project: &Project) -> Result<(), Problem> {
        cx.delete_children().await?;
        if !orphans(cx) && cx.names_of(&cx.summary).contains(&project.logical_name()) {
            for (plane, _) in cx.status.details.planes() {
                // A plane that can't be reached is reported by the removal below.
                if let Ok(cluster) = self.engine.open(cx, plane).await {
                    tidy::all(cx, &cluster, plane).await.map_err(stuck)?;
                }
            }
        }
        self.engine.remove(cx, None, &[], Request::default()).await
    }

    fn forget(&self, name: &Name) {
        self.engine.forget(Kind::Project, name);
    }
}

/// The Secret of each Endpoint's users in one environment, or why it can't be made.
fn basic_auth_users(
    cx: &Cx<ProjectSpec>,
    target: &Target,
    namespace: &str,
    secrets: &[controller_runtime::ProjectSecret],
) -> Vec<Result<render::Manifest, Problem>> {
    let password = |name: &str| {
        let Some(secret) = secrets
            .iter()
            .find(|secret| secret.name == name || secret.stored_as == name)
        else {
            let message =
                format!("no Secret {name:?} is labelled for this project and environment");
            return Err(Problem::waiting(Reason::SecretNotFound, message));
        };
        secret.require("password")
    };
    let names = cx.environment_names(target.environment.logical_name());
    let scopes = cx
        .summary
        .names()
        .flat_map(|own| names.iter().map(move |name| with_users(own, name)));
    let mut all = Vec::new();
    for endpoint in scopes.flat_map(|scope| cx.list::<EndpointSpec>(&scope)) {
        for (level, visibility) in Level::of_endpoint(&endpoint.spec) {
            if let Some(users) = policy::basic_users(&visibility) {
                let name = policy::users_secret(endpoint.name(), level);
                let secret = namespace::users(namespace, &name, users, password);
                all.push(
                    secret
                        .map_err(|problem| problem.within(format!("Endpoint {}", endpoint.name()))),
                );
            }
        }
    }
    all
}

/// The environments that a name which does not resolve may mean. One that means nothing may be the misspelling of any.
fn possibly_meant(cx: &Cx<ProjectSpec>, name: &str) -> Vec<String> {
    let meant = match cx.environment(name) {
        Ok(found) => vec![found],
        Err(_) => cx.summaries(Kind::Environment, &Scope::organization()),
    };
    let staying = meant.iter().filter(|found| !found.deleting);
    staying
        .map(|found| label_value(&found.logical_name))
        .collect()
}

/// Nothing is pruned from a namespace that stays for now, or that another plane's entry keeps. With no list of the
/// `remaining` ones, all stay.
fn freeze_remaining(
    cx: &Cx<ProjectSpec>,
    desired_states: &mut BTreeMap<PlaneRef, DesiredState>,
    remaining: Option<&BTreeSet<String>>,
) {
    for (plane, records) in cx.status.details.planes() {
        for namespace in records
            .iter()
            .map(|record| &record.namespace)
            .collect::<BTreeSet<_>>()
        {
            let stays = remaining.is_none_or(|remaining| remaining.contains(namespace))
                || cx.any(DEPLOYED, &Scope::in_plane_namespace(plane, namespace));
            if stays
                && let Some(desired_state) = desired_states.get_mut(plane)
                && desired_state
                    .own_namespaces
                    .iter()
                    .all(|own| own.namespace != *namespace)
            {
                desired_state.frozen.push(namespace.clone());
            }
        }
    }
}
