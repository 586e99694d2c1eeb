//! The revisions of a component in one environment, each with a way back to it.

use maud::html;

use super::{Page, Visit, offers::button, parts, urls::At, wording};
use crate::Failure;

/// Their page.
pub async fn page(visit: Visit) -> Result<Page, Failure> {
    let plane = visit.call.open().await?;
    let at = At::of(&visit.call);
    let (which, environment) = visit.placed(&plane)?;
    let offers = visit.offers(&plane);
    let may = offers.recover(at.project) || offers.develop(at.project, Some(&environment)).await;
    let history = operations::history(&plane, &which, &environment).await;
    let track = which.track.as_deref().unwrap_or_default();
    let form = |number: i64| {
        at.form(
            "rollback",
            &[
                ("environment", &environment),
                ("track", track),
                ("revision", &number.to_string()),
            ],
        )
    };
    let body = html! {
        (parts::switch(&plane, at, "history", &environment))
        @match history {
            Err(error) => (parts::empty("No history here", wording::for_a_page(&format!("{error:#}")))),
            Ok(all) if all.is_empty() => (parts::empty("No revision yet", "A version gets one once it is Ready.")),
            Ok(all) => (parts::table("Revisions", &["Revision", "Runs", "By", "Fate", "Change"], html! {
                @for one in all.iter().rev() {
                    tr {
                        th scope="row" { (one.revision.map_or("none".into(), |number| number.to_string())) p.help { (parts::time(one.time.as_ref().map(|time| time.0))) } }
                        td { @if let Some(runs) = &one.runs { (parts::image(runs)) } }
                        td { (one.author.as_deref().unwrap_or_default()) @if let Some(name) = &one.approver { p.help { "approved by " (name) } } }
                        td { (wording::label(&format!("{:?}", one.fate))) @if let Some(cause) = &one.cause { p.help.cause { (cause) } } }
                        td { @if let Some(number) = one.revision.filter(|_| !one.current) { (button(may, "small", form(number), "Roll back to this")) } }
                    }
                }
            })),
        }
    };
    Ok(Page::of_component(&visit, "History", body))
}
