//! What a project's namespace holds in one environment. Pure.

use api_types::{
    Access, BasicUser, CertificateRecord, Environment, Problem, ProjectSpec, Role,
    auth_policy::USERS_KEY,
};
use base64::{Engine, prelude::BASE64_STANDARD};
use controller_runtime::ProjectSecret;
use render::{Labels, Manifest, manifest};
use serde_json::{Value, json};
use sha1::{Digest, Sha1};

pub const RBAC: &str = "rbac.authorization.k8s.io";

fn resource(namespace: &str, api_version: &str, kind: &str, name: &str, body: Value) -> Manifest {
    let mut object = manifest(api_version, kind, name, &Labels::new(), body);
    object["metadata"]["namespace"] = namespace.into();
    (
        format!("{namespace}-{}-{name}", kind.to_lowercase()),
        object,
    )
}

/// The users and groups of some entries, as a RoleBinding lists them.
pub fn subjects<'a>(entries: impl Iterator<Item = &'a Access>) -> Vec<Value> {
    let holders = entries.flat_map(|entry| {
        entry
            .users
            .iter()
            .map(|name| ("User", name))
            .chain(entry.groups.iter().map(|name| ("Group", name)))
    });
    let holders = std::collections::BTreeSet::from_iter(holders);
    holders
        .iter()
        .map(|(kind, name)| json!({ "apiGroup": RBAC, "kind": kind, "name": name }))
        .collect()
}

/// The RoleBindings, the ResourceQuota and the LimitRange.
pub fn guards(namespace: &str, project: &ProjectSpec, environment: &Environment) -> Vec<Manifest> {
    let settings = &environment.spec;
    let own = project.access.iter().map(|entry| {
        (
            if settings.is_production {
                Role::Viewer
            } else {
                entry.role
            },
            entry,
        )
    });
    let entries: Vec<(Role, &Access)> = own
        .chain(settings.access.iter().map(|entry| (entry.role, entry)))
        .collect();
    let mut objects = Vec::new();
    for (role, cluster_role) in [
        (Role::Viewer, "view"),
        (Role::Developer, "edit"),
        (Role::Admin, "admin"),
    ] {
        let subjects = subjects(
            entries
                .iter()
                .filter(|(held, _)| *held == role || (*held, role) == (Role::Oncall, Role::Viewer))
                .map(|(_, entry)| *entry),
        );
        let body = json!({ "roleRef": { "apiGroup": RBAC, "kind": "ClusterRole", "name": cluster_role }, "subjects": subjects });
        if !subjects.is_empty() {
            objects.push(resource(
                namespace,
                &format!("{RBAC}/v1"),
                "RoleBinding",
                &format!("pavane-{cluster_role}"),
                body,
            ));
        }
    }
    objects.extend(limits(namespace, environment));
    objects
}

/// The ResourceQuota and the LimitRange.
fn limits(namespace: &str, environment: &Environment) -> Vec<Manifest> {
    let mut objects = Vec::new();
    let quota = environment.spec.quota.clone().unwrap_or_default();
    if !quota.hard.is_empty() {
        objects.push(resource(
            namespace,
            "v1",
            "ResourceQuota",
            "pavane",
            json!({ "spec": { "hard": quota.hard } }),
        ));
    }
    if let Some(defaults) = quota
        .defaults
        .filter(|defaults| *defaults != Default::default())
    {
        let limit = json!({ "type": "Container", "default": defaults.limits, "defaultRequest": defaults.requests });
        objects.push(resource(
            namespace,
            "v1",
            "LimitRange",
            "pavane",
            json!({ "spec": { "limits": [limit] } }),
        ));
    }
    objects
}

/// The copy of a project's Secret on the plane.
pub fn secret(namespace: &str, secret: &ProjectSecret) -> Manifest {
    let (id, mut object) = resource(
        namespace,
        "v1",
        "Secret",
        &secret.name,
        json!({ "type": secret.r#type, "data": secret.data }),
    );
    // A Secret's type can change only by its being made again.
    object["metadata"]["annotations"] = json!({ api_types::labels::FORCE: "true" });
    (id, object)
}

/// What may be told of a Secret that holds a certificate.
pub fn certificate(environment: &str, secret: &ProjectSecret) -> Option<CertificateRecord> {
    let key = secret
        .data
        .get("tls.key")
        .map(|key| key.0.as_slice())
        .unwrap_or_default();
    let hosts = controller_runtime::tls::certified_names(&secret.data.get("tls.crt")?.0, key);
    Some(CertificateRecord {
        name: secret.name.clone(),
        environment: environment.into(),
        fault: hosts
            .is_none()
            .then(|| "tls.crt and tls.key are not a certificate and its key, in PEM".into()),
        hosts: hosts.unwrap_or_default(),
    })
}

/// The file of users that the gateways read for basic authentication. Envoy knows no hash but SHA-1.
pub fn users(
    namespace: &str,
    name: &str,
    users: &[BasicUser],
    password: impl Fn(&str) -> Result<String, Problem>,
) -> Result<Manifest, Problem> {
    let line = |user: &BasicUser| {
        Ok(format!(
            "{}:{{SHA}}{}\n",
            user.username,
            BASE64_STANDARD.encode(Sha1::digest(password(&user.password_from_secret)?))
        ))
    };
    let file = users
        .iter()
        .map(line)
        .collect::<Result<String, Problem>>()?;
    Ok(resource(
        namespace,
        "v1",
        "Secret",
        name,
        json!({ "stringData": { USERS_KEY: file } }),
    ))
}

#[cfg(test)]
mod tests {
    use api_types::decode;

    use super::*;

    #[test]
    fn in_production_a_projects_entries_only_read_and_the_environments_keep_their_role() {
        let project =
            decode(&json!({ "deploymentPipelineRef": "", "access": [{ "role": "admin", "users": ["lead"] }] }))
                .unwrap();
        let spec =
            decode(&json!({ "isProduction": true, "access": [{ "role": "admin", "groups": ["on-call"] }] })).unwrap();
        let bindings = guards("ns", &project, &Environment::new("org", "production", spec));
        let held = bindings.iter().map(|(_, binding)| {
            json!([
                binding["roleRef"]["name"],
                binding["subjects"][0]["name"],
                binding["subjects"][1]
            ])
        });
        assert_eq!(
            Value::from_iter(held),
            json!([["view", "lead", null], ["admin", "on-call", null]])
        );
    }

    #[test]
    fn a_password_is_hashed_as_htpasswd_does() {
        let user = BasicUser {
            username: "foo".into(),
            password_from_secret: "s".into(),
        };
        let (_, secret) = users("ns", "n", &[user], |_| Ok("password".into())).unwrap();
        assert_eq!(
            secret["stringData"][".htpasswd"],
            "foo:{SHA}W6ph5Mm5Pz8GgiULbPgzG37mj9g=\n"
        );
    }
}
