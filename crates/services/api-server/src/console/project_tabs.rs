//! A project's Resources, its Secrets, and who has a role in it.

use api_types::{Kind, ProjectSpec, text};
use hierarchy::Scope;
use maud::html;

use super::{Page, Visit, offers::button, parts, urls::At};
use crate::Failure;

/// The page of its Resources.
pub async fn resources(visit: Visit) -> Result<Page, Failure> {
    let plane = visit.call.open().await?;
    let at = At::of(&visit.call);
    let may = visit.offers(&plane).develop(at.project, None).await;
    let rows = html! {
        @for resource in plane.read.summaries(Kind::Resource, &Scope::project(at.project)) {
            tr {
                th scope="row" { (resource.logical_name) }
                td { (text(&plane.manifest(&resource)["spec"]["className"])) }
                td { @for instance in plane.instances(&resource) { div { (instance.lineage.environment) } } }
                td { (parts::readiness(&plane, &resource)) p.cause { (parts::detail(&plane, &resource)) } }
                td { (button(may, "small", at.form("delete_resource", &[("resource", &resource.logical_name)]), "Delete")) }
            }
        }
    };
    let actions = html! {
        (button(may, "", at.form("delete_kept_data", &[]), "Delete kept data"))
        (button(may, "primary", at.form("create_resource", &[]), "New Resource"))
    };
    let without = "None yet. A Resource is a database or the like. It runs in each environment where a component connects to it.";
    let body = parts::section(
        "Resources",
        actions,
        &["Resource", "Class", "Runs in", "Health", "Change"],
        rows,
        without,
    );
    Ok(Page::of_project(at, "Resources", body))
}

/// The page of its Secrets. No value is ever read.
pub async fn secrets(visit: Visit) -> Result<Page, Failure> {
    let plane = visit.call.open().await?;
    let at = At::of(&visit.call);
    let may = visit.offers(&plane).develop(at.project, None).await;
    let rows = html! {
        @for secret in operations::secrets::list(&plane, at.project)? {
            @let environment = ("environment", secret.environment.as_deref().unwrap_or_default());
            tr {
                th scope="row" { (secret.name) }
                td { (secret.environment.as_deref().unwrap_or("all")) }
                td { @for key in &secret.keys { div { code { (key) } } } }
                td { div.actions {
                    (button(may, "small", at.form("set_secret_key", &[("secret", &secret.name), environment]), "Set a key"))
                    (button(may, "small", at.form("delete_secret", &[("name", &secret.name), environment]), "Delete"))
                } }
            }
        }
    };
    let new = button(
        may,
        "primary",
        at.form("set_secret_key", &[]),
        "Set a secret",
    );
    let without = "None yet. A value can be written here, and never read.";
    let body = parts::section(
        "Secrets",
        new,
        &["Secret", "Environment", "Keys", "Change"],
        rows,
        without,
    );
    Ok(Page::of_project(at, "Secrets", body))
}

/// The page of its roles.
pub async fn access(visit: Visit) -> Result<Page, Failure> {
    let plane = visit.call.open().await?;
    let at = At::of(&visit.call);
    let project = plane.read.named::<ProjectSpec>(at.project)?;
    let may = visit
        .offers(&plane)
        .on_project("patch", Some(project.name()))
        .await;
    let may_delete = visit
        .offers(&plane)
        .on_project("delete", Some(project.name()))
        .await;
    let rows = html! {
        @for entry in &project.spec.access {
            @for (kind, names) in [("user", &entry.users), ("group", &entry.groups)] {
                @for name in names {
                    tr {
                        th scope="row" { (name) } td { (kind) } td { (entry.role.word()) }
                        td { (button(may, "small", at.form("remove_role", &[(kind, name)]), "Remove")) }
                    }
                }
            }
        }
    };
    let new = button(may, "primary", at.form("set_role", &[]), "Give a role");
    let body = parts::section(
        "Access",
        new,
        &["Who", "Kind", "Role", "Change"],
        rows,
        "Nobody has a role of their own here.",
    );
    let actions = button(
        may_delete,
        "",
        at.form("delete_project", &[]),
        "Delete the project",
    );
    Ok(Page {
        actions,
        ..Page::of_project(at, "Access", body)
    })
}
