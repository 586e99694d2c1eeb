//! A component's domains, volumes and connections in one environment; and its repository, its name and its end.

use api_types::{Application, text};
use maud::{Markup, html};
use operations::Settings;

use super::{Page, Visit, offers::button, parts, urls::At};
use crate::Failure;

/// `offer` gives the button of an operation with these fields.
fn of_the_environment(
    application: &Application,
    offer: impl Fn(&str, &[(&str, &str)], &str) -> Markup,
) -> Markup {
    let domains = html! {
        @for domain in &application.domains {
            @let path = domain.path.as_deref().unwrap_or_default();
            @let issuer = domain.tls.issuer_ref.as_ref().map(|issuer| format!("from {}", issuer.name));
            tr {
                th scope="row" { (domain.host) (path) }
                td { (domain.tls.secret_ref.as_ref().map(|name| format!("Secret {name}")).or(issuer).unwrap_or("by ACME".into())) }
                td { (offer("remove_domain", &[("host", &domain.host), ("path", path)], "Remove")) }
            }
        }
    };
    let volumes = html! {
        @for volume in &application.volumes {
            @let fields = [("volume", &*volume.name), ("mountPath", &volume.mount_path), ("size", &volume.size)];
            tr {
                th scope="row" { (volume.name) } td { code { (volume.mount_path) } } td { (volume.size) }
                td { div.actions { (offer("set_volume", &fields, "Edit")) (offer("remove_volume", &fields[..1], "Remove")) } }
            }
        }
    };
    let connections = html! {
        @for (name, connection) in &application.connections {
            tr {
                th scope="row" { (name) }
                td { @for variable in &connection.inject.env { div { code { (variable.name) } } } }
                td { (offer("remove_connection", &[("connection", name)], "Remove")) }
            }
        }
    };
    html! {
        (parts::section("Domains", offer("set_domain", &[], "Add a domain"), &["Address", "Certificate", "Change"], domains, "It has only its generated address."))
        (parts::section("Volumes", offer("set_volume", &[], "Add a volume"), &["Volume", "Folder", "Size", "Change"], volumes, "Its files go with each pod."))
        (parts::section("Connections", offer("connect_resource", &[], "Connect a Resource"), &["Connection", "Variables", "Change"], connections, "None beside those of its Workload."))
    }
}

/// Their page.
pub async fn page(visit: Visit) -> Result<Page, Failure> {
    let plane = visit.call.open().await?;
    let at = At::of(&visit.call);
    let component = visit.call.component(&plane)?;
    let may = visit.offers(&plane).develop(at.project, None).await;
    // A component whose project has no pipeline can still be mended or deleted.
    let mut placed = html! {};
    if let Ok((which, environment)) = visit.placed(&plane) {
        let may_here = visit
            .offers(&plane)
            .develop(at.project, Some(&environment))
            .await;
        let own = [
            ("environment", &*environment),
            ("track", which.track.as_deref().unwrap_or_default()),
        ];
        let offer = |operation: &str, fields: &[(&str, &str)], words: &str| {
            button(
                may_here,
                "small",
                at.form(operation, &[&own, fields].concat()),
                words,
            )
        };
        let application = Settings::of(&plane, &which, &environment)?.effective()?;
        placed = html! { (parts::switch(&plane, at, "settings", &environment)) (of_the_environment(&application, offer)) };
    }
    let repository = plane.manifest(&component)["spec"]["build"]["repository"].take();
    let body = html! {
        (placed)
        h2 { "In every environment" }
        div.card {
            dl {
                dt { "Name" } dd { (component.shown_name()) }
                dt { "Repository" } dd.cause { (repository["url"].as_str().unwrap_or("None; it runs an image.")) " " span.help { (text(&repository["revision"]["branch"])) } }
            }
            div.actions {
                (button(may, "", at.form("rename", &[]), "Rename"))
                (button(may, "", at.form("set_repository", &[]), "Set the repository"))
                (button(may, "", at.form("delete_component", &[]), "Delete the component"))
            }
        }
    };
    Ok(Page::of_component(&visit, "Settings", body))
}
