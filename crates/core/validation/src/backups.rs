//! How a class dumps and loads an instance, and the faults of Backups, Restores and backup policies.

use std::collections::BTreeMap;

use api_types::{
    BackupCause, BackupSpec, ClassBackup, Json, Problem, ResourceClassSpec, RestoreSpec, decode,
    given, text,
};
use k8s_openapi::api::core::v1::PodSpec;
use render::check::require;
use serde_json::json;
use templates::template;

use crate::{Checked, Instance, faults::Findings};

const FOR_CONTROLLERS: &str = "only Pavane's controllers set it";

/// An instance's one claim, the pod that serves it, and the class's commands with their expressions worked out.
pub struct Dumpable {
    /// The name that its host and its Secret start with.
    pub instance: String,
    pub claim: String,
    pub server: PodSpec,
    pub commands: ClassBackup,
}

impl Instance<'_> {
    /// `None` if its class does not say how to dump it.
    pub fn dumpable(&self) -> Result<Option<Dumpable>, Problem> {
        let Some(commands) = &self.class.spec.backup else {
            return Ok(None);
        };
        let invalid = |cause: &str| self.in_class(Problem::invalid("spec.backup", cause));
        let objects = self.objects()?;
        let of_kind = |kind: &'static str| {
            let all = objects.iter().map(|(_, object)| object);
            all.filter(move |object| object["kind"] == kind)
        };
        let claims: Vec<_> = of_kind("PersistentVolumeClaim").collect();
        let ([claim], Some(server)) = (&claims[..], of_kind("Deployment").next()) else {
            return Err(invalid(
                "it needs exactly one PersistentVolumeClaim and a Deployment among the templates",
            ));
        };
        let filled = template::fill("spec.backup", &json!(commands), &self.context)
            .map_err(|problem| self.in_class(problem))?;
        Ok(Some(Dumpable {
            instance: text(&self.variables["instance"]["name"]).into(),
            claim: text(&claim["metadata"]["name"]).into(),
            server: decode(&server["spec"]["template"]["spec"]).map_err(|cause| invalid(&cause))?,
            commands: decode(&filled).map_err(|cause| invalid(&cause))?,
        }))
    }

    /// The values of the parameters that decide whether a server can read the data.
    pub fn data_format(&self) -> BTreeMap<String, Json> {
        let backup = self.class.spec.backup.iter();
        backup
            .flat_map(|backup| &backup.upgrade_on)
            .map(|name| {
                (
                    name.clone(),
                    Json::from(&self.variables["parameters"][name]),
                )
            })
            .collect()
    }
}

/// The faults of a class's `backup`.
pub(crate) fn of_class(class: &ResourceClassSpec) -> Findings {
    let Some(backup) = &class.backup else {
        return Vec::new();
    };
    let mut findings = vec![
        require(
            !backup.dump.is_empty(),
            "spec.backup.dump",
            "give a command",
        ),
        require(
            !backup.load.is_empty(),
            "spec.backup.load",
            "give a command",
        ),
        template::check("spec.backup", &json!(backup), templates::Dialect::Class),
    ];
    for name in &backup.upgrade_on {
        findings.push(require(
            class.parameters.contains_key(name),
            "spec.backup.upgradeOn",
            format!("there is no parameter {name:?}"),
        ));
    }
    findings
}

impl Checked for api_types::DataPlaneSpec {
    fn findings(&self) -> Findings {
        let policy = self.backups.clone().unwrap_or_default().platform;
        let store = |field, stated: Option<(&String, bool)>| {
            stated.map_or(Ok(()), |(url, is_on_plane)| {
                render::check::store_url(field, url, is_on_plane).map(drop)
            })
        };
        vec![
            render::check::backup_policy("spec.backups.platform", &policy),
            render::network::trusted_ranges(self).map(drop),
            render::network::trusted_proxies(self).map(drop),
            store(
                "spec.prometheus.url",
                self.prometheus.as_ref().map(|it| (&it.url, it.on_plane)),
            ),
            store(
                "spec.logs.opensearch.url",
                self.opensearch().map(|it| (&it.url, it.on_plane)),
            ),
        ]
    }
}

impl Checked for BackupSpec {
    fn findings(&self) -> Findings {
        let cause = self.cause.unwrap_or_default();
        vec![
            require(
                matches!(cause, BackupCause::Manual | BackupCause::Upload),
                "spec.cause",
                "write Manual or Upload; the others are for Pavane's controllers",
            ),
            require(
                self.stopped_claim.is_none(),
                "spec.stoppedClaim",
                FOR_CONTROLLERS,
            ),
        ]
    }
}

impl Checked for RestoreSpec {
    fn findings(&self) -> Findings {
        let names_a_source =
            given(&self.backup).is_some() || given(&self.from_environment).is_some();
        vec![
            require(!self.is_an_upgrade(), "spec.parameters", FOR_CONTROLLERS),
            require(
                !(self.current && (names_a_source || self.download)),
                "spec.current",
                "it reads no backup; leave out backup, fromEnvironment and download",
            ),
        ]
    }
}
