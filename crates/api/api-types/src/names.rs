//! Generated names. They match OpenChoreo's wherever that is valid, so that its objects can be taken over.

use sha2::{Digest, Sha256};

/// The SHA-256 of `text`, as `digits` hex digits.
pub fn digest(text: &str, digits: usize) -> String {
    let mut hex = hex::encode(Sha256::digest(text));
    hex.truncate(digits);
    hex
}

fn generate(limit: usize, parts: &[&str], dots: bool) -> String {
    readable(limit, parts, dots, &parts.join("-"))
}

/// Exactly OpenChoreo's name, valid or not, as a type asks for it. `extra` goes only into its hash.
pub fn hashed(limit: usize, parts: &[&str], extra: Option<&str>) -> String {
    readable(
        limit,
        parts,
        true,
        &[parts, extra.as_slice()].concat().join("-"),
    )
}

fn readable(limit: usize, parts: &[&str], dots: bool, hashed: &str) -> String {
    let room = limit.saturating_sub(8 + parts.len());
    let count = parts.len().max(1);
    let mut name = String::new();
    for (index, part) in parts.iter().enumerate() {
        let keep = |c: char| c.is_ascii_alphanumeric() || (dots && c == '.');
        let clean: String = part
            .chars()
            .map(|c| if keep(c) { c.to_ascii_lowercase() } else { '-' })
            .collect();
        let share = room / count + usize::from(index < room % count);
        name.extend(clean.trim_matches(['-', '.']).chars().take(share));
        name.push('-');
    }
    name += &digest(hashed, 8);
    name.trim_start_matches(['-', '.']).into()
}

/// A name for most kinds: a DNS subdomain of at most `limit` characters.
pub fn limited(limit: usize, parts: &[&str]) -> String {
    Some(generate(limit, parts, true))
        .filter(|name| is_subdomain(name))
        .unwrap_or_else(|| generate(limit, parts, false))
}

/// A name of at most 253 characters, made of the parts and their hash.
pub fn name(parts: &[&str]) -> String {
    limited(253, parts)
}

/// A name for a namespace, a container or a volume: a DNS label.
pub fn dns_label(parts: &[&str]) -> String {
    generate(63, parts, false)
}

/// A name for a Service, which must also start with a letter.
pub fn service(limit: usize, parts: &[&str]) -> String {
    let valid =
        |name: &String| is_dns_label(name) && name.starts_with(|c: char| c.is_ascii_lowercase());
    let candidates = [generate(limit, parts, true), dns_label(parts)];
    candidates
        .into_iter()
        .find(valid)
        .unwrap_or_else(|| format!("s-{}", generate(61, parts, false)))
}

/// A name for a CronJob, which leaves room for its Jobs' suffix.
pub fn cron_job(limit: usize, parts: &[&str]) -> String {
    Some(limited(limit, parts))
        .filter(|name| name.len() <= 52)
        .unwrap_or_else(|| limited(52, parts))
}

/// A project's namespace on a data plane.
pub fn project_namespace(organization: &str, project: &str, environment: &str) -> String {
    dns_label(&["dp", organization, project, environment])
}

/// An organization's namespace on a build plane.
pub fn build_namespace(organization: &str) -> String {
    as_dns_label(&format!("openchoreo-ci-{organization}"))
}

/// An organization's namespace for backups on a data plane. No project has a pod or a right there.
pub fn backup_namespace(organization: &str) -> String {
    as_dns_label(&format!("pavane-backups-{organization}"))
}

/// The ConfigMap that stands beside a claim while a Restore changes its volume. Nothing else makes the claim then.
pub fn claim_lock(claim: &str) -> String {
    name(&[claim, "restoring"])
}

/// The copy of a project's Secret whose values are percent-encoded.
pub fn percent_encoded_secret(secret: &str) -> String {
    name(&[secret, "percent-encoded"])
}

/// `text` if it is a DNS label, else one made from it.
pub fn as_dns_label(text: &str) -> String {
    if is_dns_label(text) {
        text.into()
    } else {
        dns_label(&[text])
    }
}

/// `text` if it is a valid object name, else one made from it.
pub fn as_name(text: &str) -> String {
    if is_subdomain(text) {
        text.into()
    } else {
        name(&[text])
    }
}

/// `text` if it is a valid label value, else one made from it.
pub fn label_value(text: &str) -> String {
    let valid = text.len() <= 63
        && text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        && text.trim_matches(['-', '_', '.']) == text;
    if valid {
        text.into()
    } else {
        dns_label(&[text])
    }
}

fn is_segment(text: &str) -> bool {
    !text.is_empty()
        && text
            .chars()
            .all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-')
        && text.trim_matches('-') == text
}

/// Whether `host` is that of a certificate's name, in which `*` stands for one label.
pub fn is_certified_by(host: &str, name: &str) -> bool {
    let parent = host.split_once('.').map(|(_, parent)| parent);
    name.eq_ignore_ascii_case(host)
        || name
            .strip_prefix("*.")
            .zip(parent)
            .is_some_and(|(a, b)| a.eq_ignore_ascii_case(b))
}

/// Whether it will do as a namespace's or a container's name.
pub fn is_dns_label(text: &str) -> bool {
    text.len() <= 63 && is_segment(text)
}

/// Whether it will do as a host, and as most objects' name.
pub fn is_subdomain(text: &str) -> bool {
    text.len() <= 253 && text.split('.').all(is_segment)
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn names_match_openchoreo() {
        assert_eq!(name(&["cart"]), "cart-1c42ddc0");
        assert_eq!(name(&["Shop_Front", "v1.2"]), "shop-front-v1.2-29c330c6");
        assert_eq!(
            project_namespace("default", "default", "development"),
            "dp-default-default-development-f8e58905"
        );
        assert_eq!(
            project_namespace("default", "gcp-microservice-demo", "development"),
            "dp-default-gcp-microserv-development-4b8b4fdc"
        );
        assert_eq!(service(253, &["redis"]), "redis-34fb46c8");
    }

    #[test]
    fn a_name_that_its_kind_forbids_is_mended() {
        assert!(service(253, &["3d.viewer"]).starts_with("s-3d-viewer-"));
        assert_eq!(cron_job(253, &[&"a".repeat(44)]).len(), 52);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_parts_give_valid_names(parts in prop::collection::vec("[a-c0-9._ É-]{0,90}", 1..5)) {
            let parts: Vec<&str> = parts.iter().map(String::as_str).collect();
            prop_assert!(is_subdomain(&name(&parts)));
            prop_assert!(is_dns_label(&dns_label(&parts)));
            let service = service(253, &parts);
            prop_assert!(is_dns_label(&service) && service.starts_with(char::is_alphabetic));
            let cron_job = cron_job(253, &parts);
            prop_assert!(is_subdomain(&cron_job) && cron_job.len() <= 52);
            let value = label_value(parts[0]);
            prop_assert_eq!(label_value(&value), value);
        }
    }
}
