//! Who is calling, and whether they may.

use api_types::{GROUP, PlaneRef};
use broker_proto::AUDIENCE;
use controller_kit::Writer;
use k8s_openapi::api::{
    authentication::v1::{TokenReview, TokenReviewSpec},
    authorization::v1::ResourceAttributes,
};
use kube::Api;
use tonic::Status;

use crate::mint;

/// The controller that `token` belongs to, if it may connect to `plane`. Each refusal is logged.
pub async fn check(write: &Writer, namespace: &str, token: &str, plane: &PlaneRef) -> Result<String, Status> {
    let mut caller = String::from("unknown");
    let verdict = async {
        if token.is_empty() {
            return Err(Status::unauthenticated("the call has no bearer token"));
        }
        let unavailable = |problem: api_types::Problem| Status::unavailable(problem.message);
        let spec = TokenReviewSpec { audiences: Some(vec![AUDIENCE.into()]), token: Some(token.into()) };
        let api = Api::all(write.client.clone());
        let review = TokenReview { spec, ..Default::default() };
        let reviewed =
            Writer::call("review the token", api.create(&write.post_params(), &review)).await.map_err(unavailable)?;
        // An authenticator that knows nothing of audiences leaves them out of its answer.
        let meant_for_us =
            |audiences: &Option<Vec<String>>| audiences.iter().flatten().any(|audience| audience == AUDIENCE);
        let valid =
            reviewed.status.filter(|status| status.authenticated == Some(true) && meant_for_us(&status.audiences));
        let invalid = || Status::unauthenticated(format!("the token is not valid for the audience {AUDIENCE}"));
        let user = valid.and_then(|status| status.user).ok_or_else(invalid)?;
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
            return Err(Status::permission_denied(format!("{caller} lacks the verb connect on {plane}")));
        }
        let controller = caller
            .strip_prefix(&format!("system:serviceaccount:{namespace}:"))
            .filter(|name| mint::role(name).is_some());
        let stranger =
            || Status::permission_denied(format!("{caller} is not one of Pavane's controllers in {namespace}"));
        controller.map(String::from).ok_or_else(stranger)
    };
    verdict.await.inspect_err(|status| {
        controller_kit::metrics::METRICS.grants.get_or_create(&[("outcome", "refused")]).inc();
        tracing::warn!(caller, %plane, cause = status.message(), "refused");
    })
}
