//! The pages' addresses. Each name in one is encoded.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

const SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.');

/// A path of these segments.
pub fn path(parts: &[&str]) -> String {
    parts
        .iter()
        .map(|part| format!("/{}", utf8_percent_encode(part, SEGMENT)))
        .collect()
}

/// `path` with those pairs that have a value.
pub fn with_query<'a>(path: &str, pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    let pairs = pairs.into_iter().filter(|(_, value)| !value.is_empty());
    let query = url::form_urlencoded::Serializer::new(String::new())
        .extend_pairs(pairs)
        .finish();
    if query.is_empty() {
        path.into()
    } else {
        format!("{path}?{query}")
    }
}

/// An organization, a project or a component. What it is not in is empty.
#[derive(Clone, Copy)]
pub struct At<'a> {
    pub org: &'a str,
    pub project: &'a str,
    pub component: &'a str,
}

impl<'a> At<'a> {
    /// The place that a call's path names.
    pub fn of(call: &'a crate::rest::Call) -> Self {
        Self {
            org: call.name("org"),
            project: call.name("project"),
            component: call.name("component"),
        }
    }

    /// A project of the same organization.
    pub fn project(self, project: &'a str) -> Self {
        Self {
            project,
            component: "",
            ..self
        }
    }

    /// A component of the same project.
    pub fn component(self, component: &'a str) -> Self {
        Self { component, ..self }
    }

    /// The address of this place, with further segments.
    pub fn url(&self, below: &[&str]) -> String {
        let all = [
            ["orgs", self.org],
            ["projects", self.project],
            ["components", self.component],
        ];
        path(&Vec::from_iter(
            all.into_iter()
                .take_while(|[_, name]| !name.is_empty())
                .flatten()
                .chain(below.iter().copied()),
        ))
    }

    /// The same for one environment, unless that is empty.
    pub fn url_in(&self, below: &[&str], environment: &str) -> String {
        with_query(&self.url(below), [("environment", environment)])
    }

    /// The form of an operation, with these further fields filled in.
    pub fn form(&self, operation: &str, fields: &[(&str, &str)]) -> String {
        let own = [("project", self.project), ("component", self.component)];
        with_query(
            &path(&["orgs", self.org, "do", operation]),
            own.iter().chain(fields).copied(),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_stays_one_part_of_an_address() {
        let at = At {
            org: "a/b",
            project: "p?",
            component: "",
        };
        assert_eq!(at.url(&["#"]), "/orgs/a%2Fb/projects/p%3F/%23");
        assert_eq!(
            at.form("scale", &[("to", "x&y=z")]),
            "/orgs/a%2Fb/do/scale?project=p%3F&to=x%26y%3Dz"
        );
    }
}
