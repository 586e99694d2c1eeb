//! Who is calling, and whether they may.

use api_types::{GROUP, PlaneRef};
use broker_proto::AUDIENCE;
use controller_runtime::Writer;
use k8s_openapi::api::authorization::v1::ResourceAttributes;
use tonic::Status;

/// The controller that `token` belongs to, if it may connect to `plane`. Each refusal is logged.
pub async fn check(
    write: &Writer,
    namespace: &str,
    token: &str,
    plane: &PlaneRef,
) -> Result<String, Status> {
    let mut caller = String::from("unknown");
    let verdict = async {
        if token.is_empty() {
            return Err(Status::unauthenticated("the call has no bearer token"));
        }
        let unavailable = |problem: api_types::Problem| Status::unavailable(problem.message);
        let invalid = || {
            Status::unauthenticated(format!(
                "the token is not valid for the audience {AUDIENCE}"
            ))
        };
        let user = write
            .holder_of(token, AUDIENCE)
            .await
            .map_err(unavailable)?
            .ok_or_else(invalid)?;
        caller = user.username.clone().unwrap_or_default();

        let connect = ResourceAttributes {
            verb: Some("connect".into()),
            group: Some(GROUP.into()),
            resource: Some(plane.kind().plural().into()),
            namespace: Some(plane.namespace.clone()),
            name: Some(plane.name.clone()),
            ..Default::default()
        };
        if !write.may(&user, connect).await.map_err(unavailable)? {
            return Err(Status::permission_denied(format!(
                "{caller} lacks the verb connect on {plane}"
            )));
        }
        let controller = caller
            .strip_prefix(&format!("system:serviceaccount:{namespace}:"))
            .filter(|name| dataplane_client::accounts::role(name).is_some());
        let stranger = || {
            Status::permission_denied(format!(
                "{caller} is not one of Pavane's controllers in {namespace}"
            ))
        };
        controller.map(String::from).ok_or_else(stranger)
    };
    verdict.await.inspect_err(|status| {
        controller_runtime::metrics::METRICS
            .grants
            .get_or_create(&[("outcome", "refused")])
            .inc();
        tracing::warn!(caller, %plane, cause = status.message(), "refused");
    })
}
