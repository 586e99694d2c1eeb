//! What a change would do.

use maud::{Markup, html};

use crate::rest::changes::{Changed, Effect};

/// In words where there are any. The objects follow those only if they are asked for.
pub fn show(preview: &Changed, with_objects: bool) -> Markup {
    let objects = html! { @for effect in &preview.effects { (of_an_object(effect)) } };
    html! {
        @if preview.summary.is_empty() { (objects) } @else {
            ul.summary { @for line in &preview.summary { li { (line) } } }
            @if with_objects { (objects) }
        }
    }
}

fn of_an_object(effect: &Effect) -> Markup {
    let [before, after] = [&effect.before, &effect.after].map(|spec| {
        spec.as_ref()
            .and_then(|spec| serde_saphyr::to_string(spec).ok())
            .unwrap_or_default()
    });
    let lines = similar::TextDiff::from_lines(&before, &after)
        .unified_diff()
        .to_string();
    html! {
        h3 { (effect.object) }
        @if lines.is_empty() { p.help { "Nothing would change." } } @else {
            pre.difference tabindex="0" {
                @for line in lines.lines() {
                    @if line.starts_with('+') { ins { (line) } } @else if line.starts_with('-') { del { (line) } }
                    @else { span { (if line.starts_with('@') { "⋯" } else { line }) } }
                }
            }
        }
    }
}
