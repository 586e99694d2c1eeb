//! What the user asks for, checked before anything is looked at.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use api_types::names;
use oci_client::Reference;
use serde_json::{Value, json};

use super::releases;
use crate::manifests;

/// The keys of `--values` that name no chart: the values of all services, and the two planes' specs.
pub const SERVICES: &str = "services";
pub const DATA_PLANE: &str = "dataPlane";
pub const BUILD_PLANE: &str = "buildPlane";

/// The flags, and the file of values.
#[derive(Clone, Debug, Default)]
pub struct Wishes {
    pub domain: String,
    pub registry: String,
    pub tag: String,
    pub namespace: String,
    pub values: Values,
}

impl Wishes {
    /// The whole name of one of Pavane's images.
    pub fn image(&self, name: &str) -> String {
        format!("{}/{name}:{}", self.registry, self.tag)
    }

    /// The domain of the organization's gateway.
    pub fn internal_domain(&self) -> String {
        format!("internal.{}", self.domain)
    }

    /// The gateway class that the values name.
    pub fn gateway_class(&self) -> Option<&str> {
        self.values.0["data-plane"]["gatewayClass"]["name"].as_str()
    }
}

/// The content of `--values`.
#[derive(Clone, Debug, Default)]
pub struct Values(pub Value);

impl Values {
    /// Later documents are laid over earlier ones.
    pub fn read(path: &Path) -> Result<Self> {
        let file = path.display().to_string();
        let known = Vec::from_iter(
            [SERVICES, DATA_PLANE, BUILD_PLANE]
                .into_iter()
                .chain(releases::charts()),
        );
        let mut all = json!({});
        for document in manifests::parse_plain(&file, &manifests::text(path)?)? {
            if document.is_null() {
                continue;
            }
            let fields = document.as_object().with_context(|| {
                format!("{file}: it must be a map, with a chart's name as each key")
            })?;
            for (key, value) in fields {
                ensure!(
                    known.contains(&key.as_str()),
                    "{file}: {key:?} is not known; the keys are {}",
                    known.join(", ")
                );
                ensure!(
                    value.is_object() || value.is_null(),
                    "{file}: {key}: it must be a map"
                );
            }
            json_patch::merge(&mut all, &document);
        }
        Ok(Self(all))
    }

    /// What stands under a key, or an empty map.
    pub fn under(&self, key: &str) -> Value {
        self.0.get(key).cloned().unwrap_or(json!({}))
    }
}

/// Parses `--domain`.
pub fn domain(text: &str) -> Result<String> {
    let domain = text.trim_end_matches('.').to_ascii_lowercase();
    let has_a_top_level = domain
        .rsplit_once('.')
        .is_some_and(|(_, last)| last.starts_with(char::is_alphabetic));
    // A generated host has two more labels in front.
    let longest = format!("{}.internal.{domain}", "a".repeat(63));
    ensure!(
        has_a_top_level
            && names::is_subdomain(&longest)
            && domain.split('.').all(names::is_dns_label),
        "that is no domain; give one such as apps.example.com, with no scheme, port or *"
    );
    Ok(domain)
}

/// Parses `--registry`.
pub fn registry(text: &str) -> Result<String> {
    let registry = text.trim_end_matches('/');
    let image = format!("{registry}/admission:1").parse::<Reference>();
    ensure!(
        image.is_ok_and(|image| registry.split('/').next() == Some(image.registry())),
        "give a registry's host and any path, such as registry.example.com/pavane, in lower case and with no scheme or tag"
    );
    Ok(registry.into())
}

/// Parses `--tag`.
pub fn tag(text: &str) -> Result<String> {
    let image = format!("example.com/admission:{text}").parse::<Reference>();
    ensure!(
        image.is_ok_and(|image| image.tag() == Some(text)),
        "that is no tag of an image"
    );
    Ok(text.into())
}

/// Parses `--system-namespace`.
pub fn namespace(text: &str) -> Result<String> {
    ensure!(names::is_dns_label(text), "that is no name of a namespace");
    Ok(text.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_domain_and_a_registry_are_taken_as_people_write_them_and_nothing_else_is() {
        assert_eq!(domain("Apps.Example.com.").unwrap(), "apps.example.com");
        let long = format!("{0}.{0}.{0}.com", "a".repeat(62));
        for bad in [
            "",
            "example",
            "https://example.com",
            "*.example.com",
            "10.0.0.1",
            "a..com",
            "a b.com",
            "example.com:443",
            &long,
        ] {
            assert!(domain(bad).is_err(), "{bad}");
        }
        assert_eq!(
            registry("localhost:5000/team/").unwrap(),
            "localhost:5000/team"
        );
        for bad in [
            "",
            "pavane",
            "https://r.example.com",
            "r.example.com/Team",
            "r.example.com/a:1",
        ] {
            assert!(registry(bad).is_err(), "{bad}");
        }
    }
}
