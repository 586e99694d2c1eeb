//! What several pages show.

use api_types::Reason;
use hierarchy::Summary;
use k8s_openapi::jiff::Timestamp;
use maud::{Markup, Render, html};
use operations::{
    ControlPlane, Row, Selector, health,
    processes::{self, ProcessState},
    tree::State,
};

use super::{urls::At, wording::for_a_page};

/// Words in the colour of a state.
pub fn badge(state: State, words: impl Render) -> Markup {
    html! { span.badge.(format!("{state:?}").to_lowercase()) { (words) } }
}

/// An object's state.
pub fn state(plane: &ControlPlane, of: &Summary) -> State {
    health::of(plane, of).0
}

/// The badge of an object's state.
pub fn readiness(plane: &ControlPlane, of: &Summary) -> Markup {
    let state = state(plane, of);
    let is_cancelled = of
        .ready
        .as_ref()
        .is_some_and(|ready| ready.reason == Reason::BuildCancelled);
    badge(
        state,
        if is_cancelled {
            "Cancelled".into()
        } else {
            format!("{state:?}")
        },
    )
}

/// Why an object is as it is.
pub fn detail(plane: &ControlPlane, of: &Summary) -> String {
    match health::of(plane, of) {
        (State::Unknown, Some(cause)) => cause.message,
        _ => for_a_page(of.ready.as_ref().map_or("", |ready| &ready.message)),
    }
}

/// Whether a row's new version was turned down, and the one before it serves.
pub fn is_held(row: &Row) -> bool {
    row.state == State::Incomplete && !row.ready
}

/// A row's health in a word or two.
pub fn health(row: &Row) -> Markup {
    let words = match row.state {
        State::Resting => row.health.trim_start_matches("Resources").into(),
        _ if is_held(row) => "Earlier version serves".into(),
        state => format!("{state:?}"),
    };
    badge(row.state, words)
}

/// Without its registry, and with only the start of a digest.
pub fn image(name: &str) -> Markup {
    let last = name.rsplit('/').next().unwrap_or(name);
    let short = last
        .split_once("@sha256:")
        .map_or(last.into(), |(tag, digest)| format!("{tag}@{digest:.8}"));
    html! { code title=(name) { (short) } }
}

/// A link, if a browser can follow it.
pub fn address(url: &str) -> Markup {
    let (scheme, rest) = url.split_once("://").unwrap_or(("", url));
    // A name with no dot is known only inside the project.
    if ["https", "http"].contains(&scheme)
        && rest
            .split('/')
            .next()
            .is_some_and(|host| host.contains('.'))
    {
        html! { a.address href=(url) rel="noreferrer" title=(url) { (rest) } }
    } else {
        html! { span.address.help { (url) } }
    }
}

/// A time in UTC, or nothing.
pub fn time(when: Option<Timestamp>) -> Markup {
    html! { @if let Some(when) = when { time datetime=(when) { (when.strftime("%b %-d, %H:%M UTC")) } } }
}

/// Says what to do next.
pub fn empty(what: &str, next: impl Render) -> Markup {
    html! { div.empty { strong { (what) } p { (next) } } }
}

/// A table that scrolls sideways, with `name` as its accessible label.
pub fn table(name: &str, columns: &[&str], rows: Markup) -> Markup {
    html! {
        div.scroll role="region" aria-label=(name) tabindex="0" {
            table { thead { tr { @for column in columns { th scope="col" { (column) } } } } tbody { (rows) } }
        }
    }
}

/// The environments of a project's pipeline, in its order.
pub fn environments(plane: &ControlPlane, project: &str) -> Vec<String> {
    let pipeline = plane.read.pipeline_of(project).unwrap_or_default();
    pipeline
        .spec
        .ordered()
        .unwrap_or_else(|cycle| cycle)
        .into_iter()
        .map(String::from)
        .collect()
}

/// Whether a row is of this environment, by any of its names.
pub fn is_in(plane: &ControlPlane, row: &Row, environment: &str) -> bool {
    row.environment
        .as_ref()
        .is_some_and(|own| plane.read.is_same_environment(own, environment))
}

/// Links to one of a component's pages in each environment.
pub fn switch(plane: &ControlPlane, at: At, page: &str, current: &str) -> Markup {
    html! {
        nav.switch aria-label="Environment" {
            @for name in environments(plane, at.project) { a href=(at.url_in(&[page], &name)) aria-current=[(name == current).then_some("true")] { (name) } }
        }
    }
}

/// A list to choose how far a page looks back.
pub fn since(choices: &[&str], current: &str) -> Markup {
    html! {
        select name="since" aria-label="Since" {
            @for choice in choices.iter().chain((!choices.contains(&current)).then_some(&current)) {
                option value=(choice) selected[*choice == current] { "Last " (choice) }
            }
        }
    }
}

/// Says why a store has given nothing.
pub fn unavailable(failure: &crate::Failure) -> Markup {
    html! { p.notice.failing role="alert" { (for_a_page(&failure.error)) } }
}

/// A process's pods, ready of wanted.
pub fn pods(
    plane: &ControlPlane,
    which: &Selector,
    environment: &str,
    state: &ProcessState,
) -> Option<String> {
    let wanted = processes::wanted_pods(plane, which, environment, Some(&state.name))
        .ok()
        .flatten();
    let usual = state.pods?.max(i64::from(!state.is_off));
    let wanted = wanted.filter(|_| !state.is_off).map_or(usual, i64::from);
    Some(format!("{} of {wanted} pods ready", state.ready))
}

/// A table with a heading and its buttons, or what to do if it has no rows.
pub fn section(
    name: &str,
    actions: Markup,
    columns: &[&str],
    rows: Markup,
    without: &str,
) -> Markup {
    html! {
        div.heading.section { h2 { (name) } div.actions { (actions) } }
        @if rows.0.is_empty() { p.help { (without) } } @else { (table(name, columns, rows)) }
    }
}
