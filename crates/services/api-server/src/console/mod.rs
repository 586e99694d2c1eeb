//! The web console. Every page is rendered here; the script only fetches it again when something has changed.

mod account;
mod audit;
mod backups;
mod builds;
mod chart;
mod compare;
mod component;
mod configuration;
mod csrf;
mod difference;
mod forms;
mod graph;
mod history;
mod home;
mod layout;
mod login;
mod logs;
mod metrics;
mod offers;
mod parts;
mod platform;
mod processes;
mod project;
mod project_tabs;
mod promotions;
mod settings;
mod stored_logs;
mod urls;
mod visit;
mod wording;

use std::sync::Arc;

pub use account::{DEVICE_PATH, REDEEM_PATH};
use axum::{
    Router,
    extract::{Request, State},
    http::{HeaderMap, Method, StatusCode, Uri, header},
    response::{IntoResponse, Redirect, Response},
    routing::{MethodRouter, get, post},
};
use layout::Page;
use visit::{Answer, Pairs, Visit, pairs};

use crate::{
    Failure, identity,
    principal::Principal,
    rest::{
        Caller,
        http::{Names, call},
    },
    server::{Server, read_body},
};

const ASSETS: [(&str, &str, &str); 3] = [
    (
        "/console.css",
        "text/css; charset=utf-8",
        include_str!("../../assets/console.css"),
    ),
    (
        "/console.js",
        "text/javascript; charset=utf-8",
        include_str!("../../assets/console.js"),
    ),
    (
        "/icon.svg",
        "image/svg+xml",
        include_str!("../../assets/icon.svg"),
    ),
];

async fn visit(principal: &Principal, names: Names, request: Request) -> Result<Visit, Failure> {
    let query = pairs(request.uri().query().unwrap_or_default().as_bytes());
    let form = if request.method() == Method::POST {
        Some(pairs(&read_body(request.into_body()).await?))
    } else {
        None
    };
    if form
        .as_ref()
        .is_some_and(|form| form.get(csrf::CSRF) != Some(&csrf::csrf(principal)))
    {
        return Err(Failure::forbidden(
            "the form lacks its CSRF token; load its page again",
        ));
    }
    Ok(Visit {
        call: call(principal, names)?,
        principal: principal.clone(),
        query,
        form,
    })
}

/// Serves a page to a visitor, and sends anybody else to sign in.
fn page<F, A>(render: fn(Visit) -> F) -> MethodRouter<Arc<Server>>
where
    F: Future<Output = Result<A, Failure>> + Send + 'static,
    A: Into<Answer>,
{
    let serve = move |State(server): State<Arc<Server>>, names: Names, request: Request| async move {
        let token =
            identity::session(&server, request.headers()).or(identity::bearer(request.headers()));
        let principal = match Principal::with(&server, token.unwrap_or_default()).await {
            Ok(principal) => principal,
            Err(failure) if failure.status.is_server_error() => {
                return Page::of(failure).show(None);
            }
            Err(_) => {
                return Redirect::to(&urls::with_query(
                    "/login",
                    [("next", &*request.uri().to_string())],
                ))
                .into_response();
            }
        };
        let organization = names
            .as_ref()
            .ok()
            .and_then(|names| names.get("org").cloned());
        let answer = match visit(&principal, names, request).await {
            Ok(visit) => render(visit).await.map(Into::into),
            Err(failure) => Err(failure),
        };
        match answer.unwrap_or_else(|failure| Page::of(failure).into()) {
            Answer::Page(page) => page.show(Some((&principal, organization.as_deref()))),
            Answer::Go(url) => Redirect::to(&url).into_response(),
            Answer::File(response) => response,
        }
    };
    get(serve).post(serve)
}

/// Somebody who has signed in keeps the navigation of the organization in the address, or of their first.
async fn missing(State(server): State<Arc<Server>>, headers: HeaderMap, uri: Uri) -> Response {
    let page = Page::of(Failure::new(
        StatusCode::NOT_FOUND,
        "NOT_FOUND",
        "there is no such page",
    ));
    let token = identity::session(&server, &headers).unwrap_or_default();
    let Ok(principal) = Principal::with(&server, token).await else {
        return page.show(None);
    };
    let all = principal.organizations().await.unwrap_or_default();
    let names = Vec::from_iter(all.iter().map(|plane| plane.read.namespace()));
    let named = names
        .iter()
        .find(|name| uri.path().split('/').nth(2) == Some(name));
    page.show(Some((&principal, named.or(names.first()).copied())))
}

/// Every route of the console.
pub fn routes() -> Router<Arc<Server>> {
    let of_project = |page: &str| format!("/orgs/{{org}}/projects/{{project}}/{page}");
    let of_component =
        |page: &str| format!("/orgs/{{org}}/projects/{{project}}/components/{{component}}{page}");
    let router = Router::new()
        .route("/", page(home::organizations))
        .route("/token", page(account::page))
        .route(DEVICE_PATH, page(account::device))
        .route(REDEEM_PATH, post(account::redeem))
        .route("/orgs/{org}", page(home::page))
        .route("/orgs/{org}/promotions", page(promotions::page))
        .route("/orgs/{org}/platform", page(platform::page))
        .route("/orgs/{org}/audit", page(audit::page))
        .route(&of_project("audit"), page(audit::page))
        .route(&of_component("/audit"), page(audit::page))
        .route(&of_project("metrics"), page(metrics::of_project))
        .route(&of_component("/metrics"), page(metrics::of_component))
        .route("/orgs/{org}/do/{operation}", page(forms::page))
        .route("/orgs/{org}/projects/{project}", page(project::page))
        .route(&of_project("backups"), page(backups::page))
        .route(&of_project("backups/download"), page(backups::download))
        .route(&of_project("resources"), page(project_tabs::resources))
        .route(&of_project("secrets"), page(project_tabs::secrets))
        .route(&of_project("access"), page(project_tabs::access))
        .route(&of_component("/processes"), page(processes::page))
        .route(&of_component("/compare"), page(compare::page))
        .route(&of_component("/history"), page(history::page))
        .route(&of_component("/settings"), page(settings::page))
        .route(&of_component(""), page(component::page))
        .route(&of_component("/logs"), page(logs::page))
        .route(&of_component("/builds"), page(builds::list))
        .route(&of_component("/builds/{name}"), page(builds::one))
        .route(&of_component("/configuration"), page(configuration::page))
        .merge(login::routes())
        .fallback(missing);
    ASSETS
        .into_iter()
        .fold(router, |router, (path, r#type, text)| {
            router.route(path, get(([(header::CONTENT_TYPE, r#type)], text)))
        })
}
