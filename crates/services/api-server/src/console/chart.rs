//! One figure over time, as SVG.

use k8s_openapi::jiff::Timestamp;
use maud::{Markup, html};
use monitoring::Figure;

use crate::rest::metrics::{History, Metrics};

const WIDTH: f64 = 360.0;
const HEIGHT: f64 = 110.0;
/// Above the highest value, for the releases' numbers.
const TOP: f64 = 16.0;

/// A line through the steps' ends, with a gap where a value is missing.
fn path(figure: &Figure, history: &History, highest: f64) -> String {
    let width = WIDTH / history.steps.len() as f64;
    let mut is_drawing = false;
    let mut path = String::new();
    for (index, step) in history.steps.iter().enumerate() {
        let value = (figure.value)(step);
        if let Some(value) = value {
            let (x, y) = (
                index as f64 * width,
                HEIGHT - (HEIGHT - TOP) * value / highest,
            );
            path += &format!(
                "{}{x:.1} {y:.1}h{width:.1}",
                if is_drawing { 'L' } else { 'M' }
            );
        }
        is_drawing = value.is_some();
    }
    path
}

/// The card of a figure. During a canary, those of requests have a line for each version.
pub fn card(figure: &Figure, metrics: &Metrics) -> Markup {
    let has_it = |history: &&History| {
        history
            .steps
            .iter()
            .any(|step| (figure.value)(step).is_some())
    };
    let apart = Vec::from_iter(metrics.versions.iter().skip(1).filter(has_it));
    let shown = if apart.is_empty() {
        Vec::from_iter(metrics.versions.iter().take(1).filter(has_it))
    } else {
        apart
    };
    let values = shown
        .iter()
        .flat_map(|history| &history.steps)
        .filter_map(figure.value);
    let highest = values.fold(0.0, f64::max);
    let seconds = i64::from(metrics.step)
        * shown
            .first()
            .map_or(1, |history| history.steps.len() as i64);
    let start = metrics.end - seconds;
    let totals = shown.iter().map(|history| {
        format!(
            "{}: {}",
            history.name,
            figure.show((figure.value)(&history.total))
        )
    });
    let time = |second| super::parts::time(Timestamp::from_second(second).ok());
    html! {
        section.card id=(figure.name) {
            h2 { (figure.title) }
            @if shown.is_empty() {
                p.help { "Prometheus has no such figure for this time." }
            } @else {
                p.legend { @for (history, total) in shown.iter().zip(totals.clone()) { span.(history.name) { (total) } } }
                svg.chart role="img" aria-label=(format!("{} over time; {}", figure.title, Vec::from_iter(totals).join(", "))) viewBox=(format!("0 0 {WIDTH} {}", HEIGHT + 2.0)) {
                    @for mark in &metrics.releases {
                        @let x = (WIDTH * (mark.time - start) as f64 / seconds as f64).clamp(0.0, WIDTH);
                        g.release {
                            title { "Revision " (mark.revision) ": " (mark.runs.as_deref().unwrap_or_default()) }
                            path d=(format!("M{x:.1} 0V{HEIGHT}")) {}
                            text x=(format!("{:.1}", (x + 3.0).min(WIDTH - 20.0))) y="10" { "r" (mark.revision) }
                        }
                    }
                    @for history in &shown { path.(history.name) d=(path(figure, history, highest.max(f64::MIN_POSITIVE))) {} }
                }
                p.help.axis { (time(start)) span { "at most " (figure.show(Some(highest))) " in " (metrics.step) " s" } }
            }
        }
    }
}
