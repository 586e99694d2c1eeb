//! The names of the objects of a new component.

use api_types::{API_VERSION, DEFAULT, labels};
use serde_json::{Value, json};

/// One component. Outside the default project its objects' names start with the project's, so that each project can have
/// a component of this name.
pub struct Naming<'a> {
    pub namespace: Option<&'a str>,
    pub project: &'a str,
    pub name: &'a str,
    /// A web application's host is made from the name by which its objects refer to it, and does not name the project.
    pub is_web: bool,
    /// Its objects' names end in a hash, since `api` in `billing-eu` and `eu-api` in `billing` would have the same.
    pub is_marked: bool,
}

impl Naming<'_> {
    /// The `metadata.name` of its objects, which other projects' don't have.
    pub fn object_name(&self) -> String {
        match self.project {
            project if self.is_marked => {
                api_types::names::name(&[project, self.name, &api_types::names::digest(project, 6)])
            }
            DEFAULT => self.name.into(),
            project => api_types::names::as_name(&format!("{project}-{}", self.name)),
        }
    }

    /// Its `spec.owner`.
    pub fn owner(&self) -> Value {
        let component = if self.is_web {
            self.object_name()
        } else {
            self.name.into()
        };
        json!({ "projectName": self.project, "componentName": component })
    }

    /// One of its objects.
    pub fn object(&self, kind: &str, spec: Value) -> Value {
        let name = self.object_name();
        let logical = (kind == "Component" && name != self.name)
            .then(|| labels::of([(labels::NAME, self.name)]));
        let metadata = json!({ "name": name, "namespace": self.namespace, "labels": logical });
        render::tidy(
            json!({ "apiVersion": API_VERSION, "kind": kind, "metadata": metadata, "spec": spec }),
        )
    }

    /// Its Component.
    pub fn component(&self, r#type: &str, build: Option<Value>) -> Value {
        let owner = json!({ "projectName": self.project });
        self.object(
            "Component",
            json!({ "owner": owner, "type": r#type, "build": build }),
        )
    }
}
