//! What is around every page.

use axum::{
    http::StatusCode,
    response::{Html, IntoResponse, Response},
};
use maud::{DOCTYPE, Markup, html};

use super::{
    Visit,
    urls::{self, At},
    wording,
};
use crate::{Failure, principal::Principal, rest};

#[derive(Clone, Default, PartialEq)]
pub enum Refresh {
    #[default]
    Never,
    OnChange,
    /// For logs, whose changes no stream tells of.
    Often,
    /// At each event of the stream with this address.
    With(String),
}

#[derive(Default)]
pub struct Page {
    pub status: StatusCode,
    pub title: String,
    /// The entry of the navigation that it is under.
    pub section: &'static str,
    /// The pages above it, each after its name.
    pub trail: Vec<(String, String)>,
    pub actions: Markup,
    pub body: Markup,
    pub refresh: Refresh,
}

/// The first tab is the place's own page, and each other is below that under its name.
fn tabs_of(at: At, label: &str, tabs: &[&str], current: &str, environment: &str) -> Markup {
    html! {
        nav.tabs aria-label=(label) {
            @for (index, name) in tabs.iter().enumerate() {
                @let below = name.to_lowercase();
                a href=(at.url_in((index > 0).then_some(&*below).as_slice(), environment)) aria-current=[(*name == current).then_some("page")] { (name) }
            }
        }
    }
}

impl Page {
    /// One that follows changes.
    pub fn live(section: &'static str, title: &str, body: Markup) -> Self {
        Self {
            title: title.into(),
            section,
            body,
            refresh: Refresh::OnChange,
            ..Default::default()
        }
    }

    /// Gives the page the breadcrumbs of this place.
    pub fn below(self, at: At) -> Self {
        let steps = [
            ("Projects", at.project("")),
            (at.project, at.component("")),
            (at.component, at),
        ];
        let trail = steps
            .into_iter()
            .filter(|(name, _)| !name.is_empty())
            .map(|(name, at)| (name.into(), at.url(&[])));
        Self {
            trail: trail.collect(),
            ..self
        }
    }

    /// One of a component's pages. Its tabs keep the environment.
    pub fn of_component(visit: &Visit, tab: &str, body: Markup) -> Self {
        let at = At::of(&visit.call);
        let tabs = [
            "Overview",
            "Metrics",
            "Logs",
            "Processes",
            "History",
            "Builds",
            "Configuration",
            "Compare",
            "Audit",
            "Settings",
        ];
        let links = tabs_of(
            at,
            "Component",
            &tabs,
            tab,
            visit.asked("environment").unwrap_or_default(),
        );
        Self::live("Projects", at.component, html! { (links) (body) }).below(at.component(""))
    }

    /// One of a project's pages.
    pub fn of_project(at: At, tab: &str, body: Markup) -> Self {
        let links = tabs_of(
            at,
            "Project",
            &[
                "Components",
                "Metrics",
                "Resources",
                "Backups",
                "Secrets",
                "Access",
                "Audit",
            ],
            tab,
            "",
        );
        Self::live("Projects", at.project, html! { (links) (body) }).below(at.project(""))
    }

    /// The page that shows an error.
    pub fn of(failure: Failure) -> Self {
        let body = html! { p.notice.failing role="alert" { (wording::for_a_page(&failure.error)) } p { a href="/" { "Go to the first page" } } };
        Self {
            status: failure.status,
            title: failure.status.canonical_reason().unwrap_or_default().into(),
            body,
            ..Default::default()
        }
    }

    /// `visit` is the visitor, and the organization that they are looking at.
    pub fn show(self, visit: Option<(&Principal, Option<&str>)>) -> Response {
        let organization = visit.and_then(|(_, organization)| organization);
        let stream = match (&self.refresh, organization) {
            (Refresh::With(address), _) => Some(address.clone()),
            (Refresh::OnChange, Some(name)) => {
                Some(rest::ROOT.to_owned() + &urls::path(&["orgs", name, "changes"]))
            }
            _ => None,
        };
        let sections = [
            ("Projects", None),
            ("Promotions", Some("promotions")),
            ("Platform", Some("platform")),
            ("Audit", Some("audit")),
        ];
        let whole = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { (self.title) " · Pavane" }
                    link rel="stylesheet" href="/console.css";
                    link rel="icon" href="/icon.svg";
                    script type="module" src="/console.js" {}
                }
                body {
                    a.skip href="#content" { "Skip to the content" }
                    header.bar {
                        a.brand href="/" { img src="/icon.svg" alt="" width="22" height="22"; "Pavane" }
                        @if let Some(name) = organization {
                            a.organization href="/?all=true" title="Organizations" { (name) }
                            nav aria-label="Main" {
                                @for (section, below) in sections {
                                    a href=(At { org: name, project: "", component: "" }.url(below.as_slice())) aria-current=[(section == self.section).then_some("true")] { (section) }
                                }
                            }
                        }
                        @if let Some((principal, _)) = visit {
                            form.account method="post" action="/logout" {
                                a href="/token" title=(principal.name()) { (principal.name().rsplit(':').next().unwrap_or_default()) }
                                button.small { "Sign out" }
                            }
                        }
                    }
                    p.notice.incomplete id="connection" role="status" hidden { "Disconnected. This page may be out of date, and catches up by itself." }
                    main id="content" data-stream=[stream] data-poll[self.refresh == Refresh::Often] {
                        @if !self.trail.is_empty() {
                            nav.trail aria-label="Breadcrumb" { @for (name, url) in &self.trail { a href=(url) { (name) } } }
                        }
                        div.heading { h1 { (self.title) } div.actions { (self.actions) } }
                        (self.body)
                    }
                }
            }
        };
        (self.status, Html(whole.into_string())).into_response()
    }
}
