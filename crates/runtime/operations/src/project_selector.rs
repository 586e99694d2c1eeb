//! The field selector that leaves other projects' objects on the server.

use api_types::Kind;
use hierarchy::Summary;
use kube::{Client, api::ListParams};
use kube_cache::watch;

/// Keeps the request's address within what proxies take. The other projects' objects then come along.
const MOST_LEFT_OUT: usize = 60;

/// It names the other projects, since an object may name its own by any of that one's names, or only in a label.
fn leaving_out_others(all: &[Summary], project: &str) -> String {
    let is_named = |found: &Summary, name: &str| found.names().any(|own| own == name);
    let named = Vec::from_iter(all.iter().filter(|found| is_named(found, project)));
    let is_ours = |found: &Summary| {
        named
            .iter()
            .any(|own| own.logical_name == found.logical_name || is_named(own, &found.name))
    };
    let others = all.iter().filter(|found| !is_ours(found));
    let terms = others.map(|other| format!("spec.owner.projectName!={}", other.name));
    Vec::from_iter(terms.take(MOST_LEFT_OUT)).join(",")
}

/// Fails if the caller may not list Projects, or the server does not take the selector.
pub async fn of(client: &Client, namespace: &str, project: &str) -> kube::Result<String> {
    let api = |kind: Kind| watch::api(client, &kind.resource(), namespace);
    let projects = api(Kind::Project).list(&ListParams::default()).await?;
    let summary =
        |found: &kube::api::DynamicObject| Summary::of(Kind::Project, &found.metadata, &found.data);
    let selector = leaving_out_others(&Vec::from_iter(projects.iter().map(summary)), project);
    let trial = ListParams::default().fields(&selector).limit(1);
    api(Kind::Component).list_metadata(&trial).await?;
    Ok(selector)
}

#[cfg(test)]
mod tests {
    use api_types::{decode, labels};
    use serde_json::json;

    use super::*;

    #[test]
    fn no_name_of_the_project_itself_is_left_out() {
        let all =
            [("shop-1", "shop"), ("shop-2", "shop"), ("bank", "bank")].map(|(name, logical)| {
                let metadata =
                    decode(&json!({ "name": name, "labels": { labels::NAME: logical } })).unwrap();
                Summary::of(Kind::Project, &metadata, &json!({}))
            });
        for name in ["shop", "shop-1", "shop-2"] {
            assert_eq!(
                leaving_out_others(&all, name),
                "spec.owner.projectName!=bank"
            );
        }
        assert_eq!(
            leaving_out_others(&all, "bank"),
            "spec.owner.projectName!=shop-1,spec.owner.projectName!=shop-2"
        );
    }
}
