//! An application's own ServiceAccount.

use serde_json::json;

use crate::{App, Resource, manifest};

pub(crate) fn name(app: &App) -> Option<String> {
    app.application
        .service_account
        .as_ref()
        .map(|_| app.names.deployment())
}

pub(crate) fn account(app: &App) -> Option<Resource> {
    let mut account = manifest("v1", "ServiceAccount", &name(app)?, &app.labels, json!({}));
    account["metadata"]["annotations"] =
        json!(app.application.service_account.as_ref()?.annotations);
    Some((app.names.id("serviceaccount"), account))
}
