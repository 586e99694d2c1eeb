//! How a component differs along each path of its pipeline.

use maud::html;

use super::{Page, Visit, difference, urls::At};
use crate::Failure;

/// That page.
pub async fn page(visit: Visit) -> Result<Page, Failure> {
    let plane = visit.call.open().await?;
    let (which, _) = visit.placed(&plane)?;
    let pipeline = plane.read.pipeline_of(At::of(&visit.call).project)?;
    let body = html! {
        p.help { "Lines with - are those of the first environment, and lines with + those of the second." }
        @for (from, to) in pipeline.spec.edges() {
            @let (before, after) = (operations::outline(&plane, &which, from)?, operations::outline(&plane, &which, &to.name)?);
            h2 { (from) " → " (to.name) }
            @if before == after { p.help { "They run the same." } } @else { (difference::lines(&before, &after)) }
        }
    };
    Ok(Page::of_component(&visit, "Compare", body))
}
