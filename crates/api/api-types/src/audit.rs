//! The kind that the audit trail is kept in. It has a group of its own and no namespace, so that no role in an
//! organization covers it, and it outlives one.

use k8s_openapi::jiff::Timestamp;
use kube_core::ApiResource;
use serde_json::{Value, json};

use crate::{VERSION, crd};

const GROUP: &str = "audit.pavane.dev";
const KIND: &str = "AuditEntry";
const PLURAL: &str = "auditentries";

choice! {
    /// What somebody did.
    pub enum Action {
        #[default]
        Create,
        Update,
        Delete,
        Refused,
        SignIn,
        Exec,
        PortForward,
        Run,
        RestorePlatform,
    }
}

model! {
    /// One thing that somebody did.
    #[schemars(rename = "AuditEntry")]
    pub struct Entry {
        /// When, in RFC 3339.
        pub time: String,
        /// Who.
        pub user: String,
        /// What.
        pub action: Action,
        /// The organization.
        pub organization: String,
        /// The project.
        pub project: Option<String>,
        /// The component.
        pub component: Option<String>,
        /// The environment.
        pub environment: Option<String>,
        /// The object's kind.
        pub kind: Option<String>,
        /// The object's name.
        pub name: Option<String>,
        /// The fields that changed.
        pub changes: Vec<FieldChange>,
        /// Who approved it.
        pub approver: Option<String>,
        /// The reason that was given for going through a freeze.
        pub freeze_override: Option<String>,
        /// The controller that made the change for `user`.
        pub through: Option<String>,
        /// Why it was refused, or what else there is to say.
        pub detail: Option<String>,
        /// For a deletion that was refused: the object's resource version.
        pub refused_deletion_of: Option<String>,
        /// Whether it could not be found out any more if the change was stored.
        pub unconfirmed: bool,
    }

    /// One field, before and after. A secret's value reads `(hidden)`.
    pub struct FieldChange {
        /// Its path.
        pub field: String,
        /// What it was, if it was there.
        pub from: Option<String>,
        /// What it is, if it is there.
        pub to: Option<String>,
    }

    /// A write that has been asked for, and how to tell whether it was stored.
    pub struct Attempt {
        /// The object's `metadata.name`.
        pub stored_as: String,
        /// The object's UID.
        pub uid: String,
        /// The object's resource version before the write. None for a creation.
        pub version_before: Option<String>,
        /// A resource version of its kind from which a watch shows the write.
        pub watch_from: String,
        /// A hash of what an update would leave.
        pub digest: Option<String>,
    }
}

impl Entry {
    /// Something that a user does now.
    pub fn new(user: &str, action: Action, organization: &str) -> Self {
        Self {
            time: Timestamp::now().to_string(),
            user: user.into(),
            action,
            organization: organization.into(),
            ..Default::default()
        }
    }

    /// When it was.
    pub fn timestamp(&self) -> Timestamp {
        self.time.parse().unwrap_or_default()
    }

    /// Its kind and name.
    pub fn object(&self) -> String {
        Vec::from_iter(self.kind.iter().chain(&self.name).map(String::as_str)).join(" ")
    }

    /// All that there is to say besides its changes, a sentence each.
    pub fn remarks(&self) -> Vec<String> {
        let said = [
            ("", &self.detail),
            ("approved by ", &self.approver),
            ("through a freeze: ", &self.freeze_override),
            ("carried out by ", &self.through),
        ];
        let said = said
            .into_iter()
            .filter_map(|(start, text)| Some(format!("{start}{}", text.as_ref()?)));
        said.chain(
            self.unconfirmed
                .then(|| "it is not known whether this was stored".into()),
        )
        .collect()
    }
}

impl std::fmt::Display for FieldChange {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match (&self.from, &self.to) {
            (Some(from), Some(to)) => write!(f, "~ {}: {from} → {to}", self.field),
            (Some(from), None) => write!(f, "- {}: {from}", self.field),
            (None, Some(to)) => write!(f, "+ {}: {to}", self.field),
            (None, None) => f.write_str(&self.field),
        }
    }
}

/// The kind as a client addresses it.
pub fn resource() -> ApiResource {
    ApiResource {
        group: GROUP.into(),
        version: VERSION.into(),
        api_version: format!("{GROUP}/{VERSION}"),
        kind: KIND.into(),
        plural: PLURAL.into(),
    }
}

/// Its CustomResourceDefinition.
pub fn definition() -> Value {
    let unchanged = json!({
        "rule": "has(oldSelf.attempt) || (!has(self.attempt) && self.spec == oldSelf.spec)",
        "message": "an entry can't be changed",
    });
    let schema = json!({
        "type": "object",
        "required": ["spec"],
        "properties": { "spec": crd::schema_of::<Entry>(), "attempt": crd::schema_of::<Attempt>() },
        "x-kubernetes-validations": [unchanged],
    });
    let columns = ["time", "user", "action", "kind", "name"].map(
        |field| json!({ "name": field, "type": "string", "jsonPath": format!(".spec.{field}") }),
    );
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": { "name": format!("{PLURAL}.{GROUP}") },
        "spec": {
            "group": GROUP,
            "names": { "kind": KIND, "listKind": format!("{KIND}List"), "plural": PLURAL, "singular": KIND.to_lowercase() },
            "scope": "Cluster",
            "versions": [{
                "name": VERSION,
                "served": true,
                "storage": true,
                "additionalPrinterColumns": columns,
                "schema": { "openAPIV3Schema": schema },
            }],
        },
    })
}
