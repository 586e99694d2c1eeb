//! What several pages show.

use api_types::Remedy;
use hierarchy::Summary;
use k8s_openapi::jiff::Timestamp;
use maud::{Markup, Render, html};
use operations::{ControlPlane, Row, tree::State};

/// Words in the colour of a state.
pub fn badge(state: State, words: impl Render) -> Markup {
    html! { span.badge.(format!("{state:?}").to_lowercase()) { (words) } }
}

/// An object's state, from its `Ready` condition.
pub fn state(of: &Summary) -> State {
    match of.readiness() {
        Ok(()) => State::Ready,
        Err(_) if of.is_at_rest() => State::Resting,
        Err(problem) if problem.remedy == Remedy::InProgress => State::Progressing,
        Err(_) => State::Failing,
    }
}

/// The badge of an object's state.
pub fn readiness(of: &Summary) -> Markup {
    let state = state(of);
    badge(state, format!("{state:?}"))
}

/// A row's health in one word.
pub fn health(plane: &ControlPlane, row: &Row) -> Markup {
    let found =
        api_types::Kind::from_name(row.kind).and_then(|kind| plane.read.summary(kind, &row.name));
    let state = match found.map_or(State::Progressing, |found| state(&found)) {
        State::Ready if !row.ready => State::Failing,
        State::Ready if row.health != "Ready" => State::Incomplete,
        state => state,
    };
    badge(
        state,
        if state == State::Resting {
            row.health.trim_start_matches("Resources").into()
        } else {
            format!("{state:?}")
        },
    )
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

/// Links to the same page in each environment.
pub fn switch(environments: &[String], current: &str, url: impl Fn(&str) -> String) -> Markup {
    html! {
        nav.switch aria-label="Environment" {
            @for name in environments { a href=(url(name)) aria-current=[(name == current).then_some("true")] { (name) } }
        }
    }
}
