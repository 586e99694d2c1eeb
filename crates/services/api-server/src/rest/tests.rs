//! The operations, on recorded objects.

use std::{collections::BTreeSet, sync::Arc};

use api_types::{Reason, items};
use fixtures::*;
use kube::Client;
use kube_cache::recorder::Recorder;
use operations::{ControlPlane, logs::Pods};

use super::{Call, Caller, OPERATIONS, Operation, input, openapi};
use crate::Failure;

struct Administrator(Recorder);

#[async_trait::async_trait]
impl Caller for Administrator {
    fn client(&self) -> Client {
        self.0.client()
    }

    async fn organizations(&self) -> Result<Vec<ControlPlane>, Failure> {
        Ok(vec![self.open(ORG).await?])
    }

    async fn open(&self, organization: &str) -> Result<ControlPlane, Failure> {
        Ok(ControlPlane::watch(self.client(), organization).await?)
    }

    async fn reach_as_developer(
        &self,
        _: &ControlPlane,
        _: &str,
        _: &str,
    ) -> Result<Client, Failure> {
        Err(Failure::unavailable("this test has no plane"))
    }

    async fn user(&self) -> Result<k8s_openapi::api::authentication::v1::UserInfo, Failure> {
        Ok(Default::default())
    }

    async fn reach_stores(&self, _: &api_types::DataPlane) -> Result<Client, Failure> {
        Err(Failure::unavailable("this test has no plane"))
    }

    async fn reach(&self, _: &ControlPlane, _: &Pods) -> Result<Client, Failure> {
        Err(Failure::unavailable("this test has no plane"))
    }
}

/// Three components, of which `cart` runs in development.
fn server() -> Recorder {
    let server = Recorder::default();
    let components = ["cart", "mail", "till"].map(|name| component(name, "Service"));
    let running = reporting(
        Reason::ResourcesActive,
        binding("cart", "development", "cart:1"),
    );
    for manifest in organization(components.into_iter().chain([running])) {
        server.put(manifest);
    }
    server
}

async fn run(
    server: &Recorder,
    operation: &str,
    component: &str,
    input: Value,
) -> Result<Value, Failure> {
    let names = [
        ("org", ORG),
        ("project", "default"),
        ("component", component),
        ("environment", "development"),
    ];
    let operation = Operation::named(operation).unwrap();
    let used = names
        .into_iter()
        .filter(|(part, _)| operation.parameters().any(|name| name == *part));
    let names = used
        .map(|(part, name)| (part.into(), name.into()))
        .collect();
    operation
        .run(
            Call::new(Arc::new(Administrator(server.clone())), names),
            input,
        )
        .await
}

#[test]
fn each_operation_has_its_own_name_and_route_in_the_document() {
    let names = BTreeSet::from_iter(OPERATIONS.iter().map(|operation| operation.name));
    assert_eq!(names.len(), OPERATIONS.len());
    let document = openapi::document();
    for operation in OPERATIONS.iter() {
        let path = &document["paths"][format!("{}{}", super::ROOT, operation.path)];
        assert_eq!(
            path[operation.method.as_str().to_lowercase()]["operationId"],
            operation.name
        );
    }
}

#[tokio::test]
async fn a_list_is_cut_into_pages() {
    let server = server();
    for (paging, expected) in [
        (json!({}), &["cart", "mail", "till"][..]),
        (json!({ "page": 2, "pageSize": 2 }), &["till"]),
        (json!({ "page": u32::MAX, "pageSize": u32::MAX }), &[]),
    ] {
        let page = run(&server, "list_components", "", paging).await.unwrap();
        let names = Vec::from_iter(
            items(&page["items"])
                .iter()
                .map(|item| item["name"].clone()),
        );
        assert_eq!(
            (json!(names), &page["totalCount"]),
            (json!(expected), &json!(3))
        );
    }
}

#[tokio::test]
async fn a_name_that_means_nothing_is_a_404_with_a_suggestion() {
    let failure = run(&server(), "get_component", "crat", json!({}))
        .await
        .unwrap_err();
    assert_eq!(
        (failure.status.as_u16(), failure.code.as_str()),
        (404, "COMPONENT_NOT_FOUND")
    );
    assert!(
        failure.error.ends_with("did you mean cart?"),
        "{}",
        failure.error
    );
}

#[tokio::test]
async fn bad_input_names_its_field_and_writes_nothing() {
    let server = server();
    for (input, field) in [
        (json!({ "replica": 2 }), "replica"),
        (json!({ "replicas": "two" }), "replicas"),
        (json!({ "replicas": 2, "dryRun": "yes" }), "dryRun"),
    ] {
        let failure = run(&server, "scale", "cart", input).await.unwrap_err();
        assert_eq!(
            (failure.status.as_u16(), failure.field.as_deref()),
            (400, Some(field))
        );
    }
    assert!(server.take_writes().is_empty());
}

#[test]
fn a_form_gives_each_field_its_type() {
    let schema = json!({ "properties": { "count": { "type": ["integer", "null"] }, "name": { "type": "string" } } });
    let fields = input::from_pairs(&schema, b"count=2&name=2&empty=");
    assert_eq!(Value::Object(fields), json!({ "count": 2, "name": "2" }));
}

#[test]
fn nothing_that_would_change_a_path_passes_for_a_name() {
    let passes = ["cart", "../secrets", "a/b", "a?watch=1", ""]
        .map(|name| input::check_name("name", name).is_ok());
    assert_eq!(passes, [true, false, false, false, false]);
}
