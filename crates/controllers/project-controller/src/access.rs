//! The rights on the control plane that a project's `access` gives, where projects are isolated.
//!
//! RBAC can't tell projects apart, so a developer may write every project's kinds and `admission` narrows that. Nothing
//! is given, therefore, unless the API server asks `admission` about this namespace.

use api_types::{
    GROUP, OrganizationSpec, Problem, Project, ProjectSpec, Reason, Role, items, labels, names,
    text,
};
use controller_runtime::{Cache, Cx, Kit, Name, Writer, watch};
use k8s_openapi::api::{
    admissionregistration::v1::ValidatingWebhookConfiguration, core::v1::Namespace,
    rbac::v1 as rbac,
};
use kube::{
    ResourceExt,
    api::{ApiResource, Patch},
};
use serde_json::{Value, json};

use crate::namespace::{RBAC, subjects};

/// On a Role or RoleBinding: the Project whose `access` it comes from.
const ACCESS_OF: &str = "pavane.dev/access-of";
const WEBHOOK: &str = "projects.pavane.dev";

#[derive(Clone)]
pub struct Grants {
    pub namespaces: Cache,
    registrations: Cache,
    /// Roles, and then their bindings.
    kinds: [(ApiResource, Cache); 2],
}

/// The Roles and RoleBindings of a project that has these Secrets.
fn wanted(project: &Project, secrets: &[String]) -> Vec<Value> {
    // A developer has all that `pavane-oncall` gives.
    let holders = |least: Role| {
        let holds = |role: Role| role == least || (role > least && least != Role::Oncall);
        subjects(project.spec.access.iter().filter(|entry| holds(entry.role)))
    };
    let object = |kind: &str, name: &str, mut body: Value| {
        body["apiVersion"] = format!("{RBAC}/v1").into();
        body["kind"] = kind.into();
        body["metadata"] = json!({ "name": name, "labels": labels::of([(ACCESS_OF, project.name())]), "ownerReferences": [project.as_owner()] });
        body
    };
    let rule = |group: &str, resource: &str, names: &[String], verbs: &[&str]| json!({ "apiGroups": [group], "resources": [resource], "resourceNames": names, "verbs": verbs });
    // A rule that names no object is for all.
    let of_secrets = (!secrets.is_empty()).then(|| {
        rule(
            "",
            "secrets",
            secrets,
            &["get", "update", "patch", "delete"],
        )
    });
    let of_project = rule(
        GROUP,
        "projects",
        &[project.name().into()],
        &["update", "patch"],
    );
    let own_roles = [
        ("secrets", Role::Developer, of_secrets),
        ("admin", Role::Admin, Some(of_project)),
    ];
    let mut objects = Vec::new();
    let mut bind = |what: &str, least: Role, rule: Option<Value>| {
        let name = names::name(&["pavane", project.name(), what]);
        let role = match rule {
            Some(_) => json!({ "apiGroup": RBAC, "kind": "Role", "name": name }),
            None => {
                json!({ "apiGroup": RBAC, "kind": "ClusterRole", "name": format!("pavane-{what}") })
            }
        };
        if !holders(least).is_empty() {
            objects.extend(rule.map(|rule| object("Role", &name, json!({ "rules": [rule] }))));
            objects.push(object(
                "RoleBinding",
                &name,
                json!({ "roleRef": role, "subjects": holders(least) }),
            ));
        }
    };
    for role in [Role::Viewer, Role::Oncall, Role::Developer] {
        bind(role.word(), role, None);
    }
    for (what, least, rule) in own_roles.into_iter().filter(|(.., rule)| rule.is_some()) {
        bind(what, least, rule);
    }
    objects
}

impl Grants {
    /// Watches the namespaces, webhook registrations and RBAC objects that it needs.
    pub fn watch(kit: &mut Kit) -> Self {
        let namespaces = kit.cache(
            &watch::resource::<Namespace>(),
            [String::new()].into(),
            None,
        );
        let registrations = kit.cache(
            &watch::resource::<ValidatingWebhookConfiguration>(),
            [String::new()].into(),
            None,
        );
        let kinds = [
            watch::resource::<rbac::Role>(),
            watch::resource::<rbac::RoleBinding>(),
        ]
        .map(|resource| {
            let cache = kit.cache(&resource, kit.namespaces(), Some(ACCESS_OF));
            (resource, cache)
        });
        Self {
            namespaces,
            registrations,
            kinds,
        }
    }

    fn check_guarded(&self, cx: &Cx<ProjectSpec>) -> Result<(), Problem> {
        let registration = self.registrations.get(cx, &Name::new("", "pavane"));
        if !registration.is_some_and(|found| {
            items(&found.data["webhooks"])
                .iter()
                .any(|webhook| webhook["name"] == WEBHOOK)
        }) {
            let message = "spec.access gives no right on the control plane; install or upgrade the chart admission";
            return Err(Problem::waiting(Reason::AccessWithheld, message));
        }
        let namespace = self.namespaces.get(cx, &Name::new("", cx.namespace()));
        if namespace.is_some_and(|found| {
            labels::get(&found.metadata.labels, labels::ISOLATED) == Some("true")
        }) {
            Ok(())
        } else {
            Err(Problem::progressing(
                Reason::ResourceHealthProgressing,
                "waiting for the namespace to be isolated",
            ))
        }
    }

    /// `secrets` are those that its developers may read, by their names on the control plane.
    pub async fn ensure(
        &self,
        cx: &mut Cx<ProjectSpec>,
        project: &Project,
        secrets: &[String],
    ) -> Result<(), Problem> {
        let isolated = cx
            .get::<OrganizationSpec>(project.org())
            .is_some_and(|found| found.spec.isolate_projects);
        cx.status.details.isolated = isolated;
        let all = if isolated {
            wanted(project, secrets)
        } else {
            Vec::new()
        };
        let guarded = if all.is_empty() {
            Ok(())
        } else {
            self.check_guarded(cx)
        };
        for (resource, cache) in &self.kinds {
            let api = watch::api(&cx.write.client, resource, project.org());
            let stored = cache.group(cx, &names::label_value(project.name()));
            let wanted = Vec::from_iter(
                all.iter()
                    .filter(|object| guarded.is_ok() && object["kind"] == resource.kind),
            );
            for name in stored.iter().map(|found| found.name_any()) {
                if wanted
                    .iter()
                    .all(|object| object["metadata"]["name"] != name)
                {
                    Writer::call(
                        format!("delete {} {name}", resource.kind),
                        api.delete(&name, &Default::default()),
                    )
                    .await?;
                }
            }
            for object in wanted {
                let name = text(&object["metadata"]["name"]);
                let found = stored.iter().find(|found| found.name_any() == name);
                if found.is_none_or(|found| {
                    ["rules", "subjects"]
                        .iter()
                        .any(|field| found.data[field] != object[field])
                }) {
                    let params = cx.write.patch_params().force();
                    Writer::call(
                        format!("apply {} {name}", resource.kind),
                        api.patch(name, &params, &Patch::Apply(object)),
                    )
                    .await?;
                }
            }
        }
        guarded
    }

    /// Whether some project of the reader's organization still gives rights.
    pub fn any_left(&self, read: &controller_runtime::Reader) -> bool {
        let projects = read.summaries(api_types::Kind::Project, &hierarchy::Scope::organization());
        projects.iter().any(|project| {
            !self.kinds[1]
                .1
                .group(read, &names::label_value(&project.name))
                .is_empty()
        })
    }
}

#[cfg(test)]
mod tests {
    use fixtures::*;

    use super::*;

    #[test]
    fn each_role_includes_the_lesser_ones_and_no_rule_is_for_every_secret() {
        let access = "access: [{role: viewer, users: [v]}, {role: admin, groups: [a]}]";
        let project: Project = typed(ours(
            "Project",
            "shop",
            with(yaml(access), "deploymentPipelineRef: p"),
        ));
        let outline = |secrets: &[String]| {
            let of = |object: &Value| {
                json!([
                    object["roleRef"]["kind"],
                    items(&object["subjects"]).len(),
                    object["rules"][0]["resourceNames"]
                ])
            };
            Value::from_iter(wanted(&project, secrets).iter().map(of))
        };
        assert_eq!(
            outline(&[]),
            json!([
                ["ClusterRole", 2, null],
                ["ClusterRole", 1, null],
                [null, 0, ["shop"]],
                ["Role", 1, null]
            ])
        );
        assert_eq!(outline(&["db".into()])[2], json!([null, 0, ["db"]]));
    }
}
