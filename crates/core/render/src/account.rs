//! An application's own ServiceAccount.

use k8s_openapi::{api::core::v1::ServiceAccount, apimachinery::pkg::apis::meta::v1::ObjectMeta};

use crate::{App, Manifest, encode, manifest::metadata};

pub(crate) fn name(app: &App) -> Option<String> {
    app.application
        .service_account
        .as_ref()
        .map(|_| app.names.deployment())
}

pub(crate) fn account(app: &App) -> Option<Manifest> {
    let annotations = app
        .application
        .service_account
        .as_ref()?
        .annotations
        .clone();
    let account = ServiceAccount {
        metadata: ObjectMeta {
            annotations: Some(annotations),
            ..metadata(&name(app)?, &app.labels)
        },
        ..Default::default()
    };
    Some((app.names.id("serviceaccount"), encode(account)))
}
