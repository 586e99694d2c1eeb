//! The operations that have a form: what each shows first, starts with, and leads to.

use api_types::text;
use operations::{ControlPlane, processes};
use serde_json::Value;

use crate::{
    console::{Pairs, urls::At},
    rest::Call,
};

/// One operation's form.
pub struct Entry {
    pub operation: &'static str,
    /// The fields that it opens with. Any others are folded away.
    pub first: &'static [&'static str],
    /// The page that shows what came of it, below the component, the project or the organization.
    next: &'static str,
}

const fn form(
    operation: &'static str,
    first: &'static [&'static str],
    next: &'static str,
) -> Entry {
    Entry {
        operation,
        first,
        next,
    }
}

#[rustfmt::skip]
static FORMS: &[Entry] = &[
    form("create_project", &["name", "displayName", "description"], ""),
    form("delete_project", &["confirm"], ""),
    form("set_role", &["user", "group", "role"], "access"),
    form("remove_role", &[], "access"),
    form("set_secret_key", &["secret", "key", "secretValue", "environment"], "secrets"),
    form("delete_secret", &[], "secrets"),
    form("create_resource", &["name", "className"], "resources"),
    form("delete_resource", &["confirm"], "resources"),
    form("delete_kept_data", &["owner", "environment", "confirm"], "resources"),
    form("create_backup", &["data"], "backups"),
    form("restore_backup", &["data", "from"], "backups"),
    form("init_component", &["name", "type", "image", "repo", "branch", "port", "expose"], ""),
    form("rename", &["name"], "settings"),
    form("set_repository", &["url", "branch", "appPath", "secretRef"], "builds"),
    form("delete_component", &["confirm"], ""),
    form("set_image", &["image"], ""),
    form("set_variable", &["key", "value"], "configuration"),
    form("remove_variable", &[], "configuration"),
    form("set_domain", &["host"], "settings"),
    form("remove_domain", &[], "settings"),
    form("set_volume", &["volume", "mountPath", "size"], "settings"),
    form("remove_volume", &[], "settings"),
    form("connect_resource", &["resource", "variable"], "settings"),
    form("remove_connection", &[], "settings"),
    form("build", &["commit", "branch"], "builds"),
    form("cancel_build", &[], "builds"),
    form("start_run", &["command"], "logs"),
    form("promote", &[], ""),
    form("rollback", &[], ""),
    form("suspend", &[], ""),
    form("resume", &[], ""),
    form("undeploy", &[], ""),
    form("restart", &[], ""),
    form("scale", &["replicas"], ""),
    form("advance_rollout", &[], ""),
    form("abort_rollout", &[], ""),
    form("retry_rollout", &[], ""),
    form("request_promotion", &[], "promotions"),
    form("approve", &["reason"], "promotions"),
    form("reject", &["reason"], "promotions"),
    form("override_freeze", &["reason"], "promotions"),
    form("undo_promotion", &[], "promotions"),
];

impl Entry {
    /// The form of this operation.
    pub fn named(operation: &str) -> Option<&'static Self> {
        FORMS.iter().find(|entry| entry.operation == operation)
    }

    /// Whether it takes something away, and so must not look like agreeing.
    pub fn is_destructive(&self) -> bool {
        [
            "delete", "remove", "reject", "abort", "cancel", "undeploy", "undo",
        ]
        .iter()
        .any(|verb| self.operation.starts_with(verb))
    }

    /// The page that it was opened from, as far as that is known.
    pub fn back(&self, call: &Call) -> String {
        let at = At::of(call);
        match self.next {
            "promotions" => at.project("").url(&["promotions"]),
            "" => at.url(&[]),
            page => at.url_in(&[page], call.name("environment")),
        }
    }

    /// The page that shows what came of it.
    pub fn next(&self, call: &Call, typed: &Pairs, outcome: &Value) -> String {
        let at = At::of(call);
        match self.operation {
            "create_project" => at.project(text(&outcome["name"])).url(&[]),
            "init_component" => at.component(&typed["name"]).url(&[]),
            "build" => at.url(&["builds", text(&outcome["name"])]),
            "delete_component" => at.component("").url(&[]),
            "delete_project" => at.project("").url(&[]),
            _ => self.back(call),
        }
    }

    /// What is there now, for the fields that the link leaves out. A value may be too long for an address.
    pub fn current(
        &self,
        call: &Call,
        plane: &ControlPlane,
        linked: &Pairs,
    ) -> Option<Vec<(&'static str, String)>> {
        let which = call.which(linked.get("track").cloned());
        let environment = call.name("environment");
        Some(match self.operation {
            "scale" => {
                let process = linked.get("process").map(String::as_str);
                let wanted = processes::wanted_pods(plane, &which, environment, process).ok()?;
                let rows = operations::rows(plane, &call.component(plane).ok()?);
                let here = rows
                    .iter()
                    .find(|row| crate::console::parts::is_in(plane, row, environment))?;
                let running = here
                    .processes
                    .iter()
                    .find(|state| state.name == process.unwrap_or(api_types::MAIN_PROCESS));
                vec![(
                    "replicas",
                    wanted.map(i64::from).or(running?.pods)?.to_string(),
                )]
            }
            "set_variable" => {
                let all = operations::variables(plane, &which, environment).ok()?;
                let found = all.into_iter().find(|variable| {
                    Some(&variable.name) == linked.get("replaces") && !variable.secret
                })?;
                vec![("key", found.name), ("value", found.value)]
            }
            "set_repository" => {
                let stored =
                    plane.manifest(&*call.component(plane).ok()?)["spec"]["build"]["repository"]
                        .take();
                let fields = [
                    ("url", &stored["url"]),
                    ("branch", &stored["revision"]["branch"]),
                    ("appPath", &stored["appPath"]),
                    ("secretRef", &stored["secretRef"]),
                ];
                fields
                    .map(|(name, value)| (name, text(value).to_owned()))
                    .into()
            }
            _ => Vec::new(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rest::Operation;

    #[test]
    fn each_form_is_of_an_operation_that_has_its_fields() {
        for entry in FORMS {
            let operation = Operation::named(entry.operation).expect(entry.operation);
            for field in entry.first {
                assert!(
                    operation.input["properties"][field].is_object(),
                    "{} {field}",
                    entry.operation
                );
            }
        }
    }
}
