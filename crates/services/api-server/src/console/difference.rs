//! What a change would do.

use maud::{Markup, html};
use serde_json::Value;

use crate::rest::changes::Changed;

/// In words where there are any. The objects follow those only if they are asked for.
pub fn show(preview: &Changed, with_objects: bool) -> Markup {
    let objects = html! { @for effect in &preview.effects { h3 { (effect.object) } (lines(&effect.before, &effect.after)) } };
    html! {
        @if preview.summary.is_empty() { (objects) } @else {
            ul.summary { @for line in &preview.summary { li { (line) } } }
            @if with_objects { (objects) }
        }
    }
}

/// The lines of YAML that differ.
pub fn lines(before: &Option<Value>, after: &Option<Value>) -> Markup {
    let [before, after] = [before, after].map(|spec| {
        spec.as_ref()
            .and_then(|spec| serde_saphyr::to_string(spec).ok())
            .unwrap_or_default()
    });
    let lines = similar::TextDiff::from_lines(&before, &after)
        .unified_diff()
        .to_string();
    html! {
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
