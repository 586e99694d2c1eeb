//! Each of a component's variables in one environment, and where it comes from.

use maud::html;
use operations::Settings;

use super::{Page, Visit, offers::button, parts, urls::At, wording};
use crate::Failure;

/// The page of a component's variables.
pub async fn page(visit: Visit) -> Result<Page, Failure> {
    let plane = visit.call.open().await?;
    let at = At::of(&visit.call);
    let (which, environment) = visit.placed(&plane)?;
    let may = visit
        .offers(&plane)
        .develop(at.project, Some(&environment))
        .await;
    let is_deployed =
        Settings::of(&plane, &which, &environment).is_ok_and(|settings| settings.is_deployed());
    let variables = operations::variables(&plane, &which, &environment);
    let track = which.track.as_deref().unwrap_or_default();
    let form = |operation, field: &str, name: &str| {
        at.form(
            operation,
            &[
                ("environment", &environment),
                ("track", track),
                (field, name),
            ],
        )
    };
    let body = html! {
        (parts::switch(&plane, at, "configuration", &environment))
        @match &variables {
            Err(error) if is_deployed => (parts::empty("No variables here", wording::for_a_page(&format!("{error:#}")))),
            Ok(all) if !all.is_empty() => (parts::table("Variables", &["Variable", "Value", "Source", "Change"], html! {
                @for variable in all {
                    tr {
                        th scope="row" { code { (variable.name) } }
                        td.cause { code { (variable.value) } }
                        td { (variable.source) }
                        td {
                            @if variable.secret { a href=(at.component("").url(&["secrets"])) { "Secrets" } }
                            @else if may { div.actions {
                                a href=(form("set_variable", "replaces", &variable.name)) aria-label=(format!("Edit {}", variable.name)) { "Edit" }
                                a href=(form("remove_variable", "key", &variable.name)) aria-label=(format!("Remove {}", variable.name)) { "Remove" }
                            } }
                        }
                    }
                }
            })),
            _ => (parts::empty("No variables yet", "Set one, and the pods of this environment get it, from their first start on.")),
        }
    };
    let actions = button(
        may,
        "primary",
        form("set_variable", "key", ""),
        "Set a variable",
    );
    Ok(Page {
        actions,
        ..Page::of_component(&visit, "Configuration", body)
    })
}
