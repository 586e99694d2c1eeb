//! Image references.

use api_types::{FromImage, Owner, Problem, given, names};

/// The image that an artifact names.
pub fn named(from: &FromImage) -> Result<String, Problem> {
    match (given(&from.image), given(&from.tag)) {
        (Some(image), Some(tag)) => Ok(with_tag(image, tag)),
        (Some(image), None) => Ok(image.into()),
        (None, Some(whole)) if whole.contains([':', '/']) => Ok(whole.into()),
        (None, _) => Err(Problem::invalid(
            "spec.targetArtifact.fromImageRef.image",
            "it is missing; name the image",
        )),
    }
}

/// Refuses what can't be an image's name, such as a whole command or a pasted space.
pub fn check(field: &str, image: &str) -> Result<(), Problem> {
    let is_plain = |sign: char| sign.is_ascii_alphanumeric() || "._-/:@[]".contains(sign);
    let is_fit = !image.is_empty()
        && image.chars().all(is_plain)
        && !image.contains("//")
        && !image.ends_with([':', '/', '@']);
    crate::check::require(
        is_fit,
        field,
        format!("{image:?} is not an image's name; write one such as nginx:1.27, with no space"),
    )
}

/// `image` with `tag` in place of its tag or digest.
pub fn with_tag(image: &str, tag: &str) -> String {
    let image = image.split('@').next().unwrap_or_default();
    let name = image
        .rsplit_once(':')
        .filter(|(_, old)| !old.contains('/'))
        .map_or(image, |(name, _)| name);
    format!(
        "{name}{}{tag}",
        if tag.starts_with("sha256:") { '@' } else { ':' }
    )
}

/// OpenChoreo's name for a component's images, which `billing-eu/api` and `billing/eu-api` share.
fn joined_name(owner: &Owner) -> String {
    names::as_dns_label(&format!("{}-{}", owner.project_name, owner.component_name))
}

/// The name that a component's built images have in a registry. No other project's component has it.
pub fn built_name(owner: &Owner) -> String {
    let joined = joined_name(owner);
    if joined.split('-').next() == Some(&owner.project_name) {
        return joined;
    }
    format!(
        "{}_{}",
        names::as_dns_label(&owner.project_name),
        names::as_dns_label(&owner.component_name)
    )
}

/// Whether `image` is one that a Build of this component made. Any other, such as `redis`, is pulled as it is named.
pub fn is_built_for(image: &str, owner: &Owner) -> bool {
    let name = image
        .split([':', '@'])
        .next()
        .and_then(|name| name.rsplit('/').next())
        .unwrap_or_default();
    name == built_name(owner) || name == joined_name(owner)
}

/// A built image as a plane pulls it: one that names no registry gets the plane's.
pub fn in_registry(image: &str, prefix: &str) -> String {
    let has_registry = image
        .split_once('/')
        .is_some_and(|(first, _)| first.contains(['.', ':']) || first == "localhost");
    if has_registry || prefix.is_empty() {
        image.into()
    } else {
        format!("{}/{image}", prefix.trim_end_matches('/'))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_registrys_port_is_not_a_tag() {
        assert_eq!(with_tag("host:5000/app", "v2"), "host:5000/app:v2");
        assert_eq!(
            with_tag("host:5000/app:v1@sha256:ab", "v2"),
            "host:5000/app:v2"
        );
        assert_eq!(with_tag("app:v1", "sha256:cd"), "app@sha256:cd");
    }

    #[test]
    fn only_an_image_without_a_registry_gets_the_prefix() {
        assert_eq!(
            in_registry("shop-cart:v1.2", "r.example/"),
            "r.example/shop-cart:v1.2"
        );
        assert_eq!(in_registry("team/cart", "r.example"), "r.example/team/cart");
        assert_eq!(in_registry("localhost/cart", "r.example"), "localhost/cart");
    }
}
