//! What older versions of Envoy Gateway lack, back to 1.2. A plane's CRDs say which it has.

use api_types::{Problem, Reason, items};
use serde_json::Value;

use crate::Place;

pub(crate) const SECURITY: &str = "SecurityPolicy";
pub(crate) const TRAFFIC: &str = "BackendTrafficPolicy";

/// A field below `spec` that we render, and that older versions lack.
pub struct NewerField {
    pub kind: &'static str,
    pub path: &'static str,
    /// For an access rule: what it is, and a version that has it. Any other field is done without.
    needed_for: Option<(&'static str, &'static str)>,
}

const fn optional(kind: &'static str, path: &'static str) -> NewerField {
    NewerField {
        kind,
        path,
        needed_for: None,
    }
}

const fn needed(path: &'static str, rule: &'static str, version: &'static str) -> NewerField {
    NewerField {
        kind: SECURITY,
        path,
        needed_for: Some((rule, version)),
    }
}

pub(crate) const KEY_REMOVAL: NewerField = optional(SECURITY, "apiKeyAuth.sanitize");
pub(crate) const CLIENT_NAME: NewerField = optional(SECURITY, "apiKeyAuth.forwardClientIDHeader");
pub(crate) const LIMIT_BY_PATH: NewerField =
    optional(TRAFFIC, "rateLimit.local.rules.clientSelectors.path");
pub(crate) const LIMIT_BY_METHOD: NewerField =
    optional(TRAFFIC, "rateLimit.local.rules.clientSelectors.methods");

/// Every such field.
pub const NEWER_FIELDS: &[NewerField] = &[
    optional(SECURITY, "mergeType"),
    needed("apiKeyAuth", "an API key", "1.3"),
    KEY_REMOVAL,
    CLIENT_NAME,
    needed(
        "authorization.rules.principal.jwt",
        "a rule on a token's scopes or claims",
        "1.2",
    ),
    needed(
        "authorization.rules.operation.path",
        "a scope for one operation",
        "1.9",
    ),
    optional(TRAFFIC, "mergeType"),
    optional(TRAFFIC, "timeout.http.requestTimeout"),
    LIMIT_BY_PATH,
    LIMIT_BY_METHOD,
];

/// The names of the newer fields that a CRD, given by its `spec`, lacks.
pub fn missing_fields(definition: &Value) -> Vec<String> {
    let schema = &definition["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"];
    let lacking = NEWER_FIELDS
        .iter()
        .filter(|field| definition["names"]["kind"] == field.kind && !field.is_in(schema));
    lacking.map(NewerField::name).collect()
}

impl NewerField {
    /// As a plane's status names it.
    pub fn name(&self) -> String {
        format!("{}.spec.{}", self.kind, self.path)
    }

    /// Whether a CRD's schema of `spec` has it. One that checks nothing has every field.
    pub fn is_in(&self, spec: &Value) -> bool {
        let mut schema = spec;
        for step in self.path.split('.') {
            let Some(fields) = schema.get("items").unwrap_or(schema).get("properties") else {
                return true;
            };
            let Some(field) = fields.get(step) else {
                return false;
            };
            schema = field;
        }
        true
    }

    pub(crate) fn is_lacking(&self, place: &Place) -> bool {
        place.found.missing_fields.contains(&self.name())
    }

    fn is_used(&self, spec: &Value) -> bool {
        let mut found = vec![spec];
        for step in self.path.split('.') {
            let each = found
                .iter()
                .flat_map(|value| items(value).iter().chain([*value]));
            found = each.filter_map(|value| value.get(step)).collect();
        }
        !found.is_empty()
    }
}

/// A policy's spec without what the plane lacks. Fails if that would let in someone whom it keeps out.
pub(crate) fn fit(place: &Place, kind: &str, mut spec: Value) -> Result<Value, Problem> {
    for field in NEWER_FIELDS
        .iter()
        .filter(|field| field.kind == kind && field.is_lacking(place))
    {
        match field.needed_for {
            Some((rule, version)) if field.is_used(&spec) => {
                let message = format!(
                    "{rule} needs Envoy Gateway {version} or later; the plane's lacks {}",
                    field.name()
                );
                return Err(Problem::waiting(Reason::GatewayUnsupported, message));
            }
            _ => drop(
                spec.pointer_mut(&format!("/{}", field.path.replace('.', "/")))
                    .map(Value::take),
            ),
        }
    }
    Ok(spec)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_field_is_looked_for_through_lists() {
        let field = optional(SECURITY, "rules.path");
        let with = |name: &str| json!({ "properties": { "rules": { "items": { "properties": { name: {} } } } } });
        assert_eq!(
            [with("path"), with("other"), Value::Null].map(|spec| field.is_in(&spec)),
            [true, false, true]
        );
        let specs = [
            json!({ "rules": [{}, { "path": 1 }] }),
            json!({ "rules": [{ "other": 1 }] }),
        ];
        assert_eq!(specs.map(|spec| field.is_used(&spec)), [true, false]);
    }
}
