//! Each of a component's variables in one environment, and where it comes from.

use maud::html;

use super::{
    Page, Visit, parts,
    urls::{self, At},
};
use crate::Failure;

/// The page of a component's variables.
pub async fn page(visit: Visit) -> Result<Page, Failure> {
    let plane = visit.call.open().await?;
    let at = At::of(&visit.call);
    let track = visit.asked("track");
    let which = visit.call.which(track.map(String::from));
    let environment = which.environment(&plane, visit.asked("environment"))?;
    let variables = operations::variables(&plane, &which, &environment);
    let form = |key, value| {
        at.form(
            "set_variable",
            &[
                ("environment", &environment),
                ("track", track.unwrap_or_default()),
                ("key", key),
                ("value", value),
            ],
        )
    };
    let url = |name: &str| urls::with_query(&at.url(&["configuration"]), [("environment", name)]);
    let body = html! {
        div.heading { (parts::switch(&parts::environments(&plane, at.project), &environment, url)) }
        @match &variables {
            Err(error) => (parts::empty("No variables here", format!("{error:#}"))),
            Ok(all) if all.is_empty() => (parts::empty("No variables yet", "Set one, and the pods of this environment get it.")),
            Ok(all) => (parts::table("Variables", &["Variable", "Value", "Source", "Change"], html! {
                @for variable in all {
                    tr {
                        th scope="row" { code { (variable.name) } }
                        td.cause { code { (variable.value) } }
                        td { (variable.source) }
                        td {
                            @if variable.is_secret() { span.help { "with pavane secret" } }
                            @else { a href=(form(&variable.name, &variable.value)) aria-label=(format!("Edit {}", variable.name)) { "Edit" } }
                        }
                    }
                }
            })),
        }
    };
    let actions = html! { @if variables.is_ok() { a.button.primary href=(form("", "")) { "Set a variable" } } };
    Ok(Page {
        actions,
        ..Page::of_component(at, "Configuration", body)
    })
}
