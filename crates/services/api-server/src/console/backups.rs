//! A project's Resources and volumes, with their backups and restores.

use api_types::{Kind, RestoreSpec, RunPhase};
use hierarchy::Scope;
use maud::{Markup, html};
use operations::{ControlPlane, backups};

use super::{Page, Visit, csrf, parts, urls::At};
use crate::Failure;

/// The newest Restores that are shown.
const MOST_RESTORES: usize = 20;

fn schedules(plane: &ControlPlane, at: At, may: bool) -> Result<Markup, Failure> {
    let all = backups::schedules(plane, None)?;
    if all.is_empty() {
        return Ok(parts::empty(
            "Nothing to back up",
            "A Resource or a volume is backed up every night, once it runs.",
        ));
    }
    let rows = html! {
        @for schedule in &all {
            @let environment = schedule.environment.as_deref().unwrap_or_default();
            @let fields = [("environment", environment), ("data", &schedule.data)];
            tr {
                th scope="row" { (schedule.data) }
                td { (environment) }
                td.cause { (schedule.state) p.help { (schedule.message) } }
                td { (parts::time(schedule.last.as_ref().map(|time| time.0))) }
                td { (parts::time(schedule.next.as_ref().map(|time| time.0))) }
                td { @if may { div.actions {
                    a.button href=(at.form("create_backup", &fields)) { "Back up now" }
                    a.button href=(at.form("restore_backup", &fields)) { "Restore the newest" }
                } } }
            }
        }
    };
    Ok(parts::table(
        "Data",
        &["Data", "Environment", "State", "Last", "Next", "Actions"],
        rows,
    ))
}

fn taken(visit: &Visit, plane: &ControlPlane, at: At, may: bool) -> Result<Markup, Failure> {
    let all = backups::list(plane, None, None)?;
    let rows = html! {
        @for backup in all.iter().rev() {
            @let fields = [("environment", backup.environment.as_str()), ("data", &backup.data), ("from", &backup.name)];
            tr {
                th scope="row" { (backup.data) p.help { (backup.name) } }
                td { (backup.environment) }
                td { (format!("{:?}", backup.cause)) }
                td.cause { (format!("{:?}", backup.phase)) @if let Some(failure) = &backup.failure { p.help { (failure) } } }
                td { (parts::time(backup.time.as_ref().map(|time| time.0))) }
                td { @if may && backup.phase == RunPhase::Succeeded {
                    form.actions method="post" action=(super::urls::with_query(&at.url(&["backups", "download"]), fields)) {
                        (csrf::csrf_field(&visit.principal))
                        a.button href=(at.form("restore_backup", &fields)) { "Restore" }
                        button { "Download" }
                    }
                } }
            }
        }
    };
    Ok(html! {
        @if !all.is_empty() {
            h2 { "Backups" }
            (parts::table("Backups", &["Backup", "Environment", "Cause", "State", "Taken", "Actions"], rows))
        }
    })
}

fn restores(plane: &ControlPlane, at: At) -> Markup {
    let mut all = plane.read.summaries(
        Kind::Restore,
        &Scope::project(&plane.read.project_name(at.project)),
    );
    all.retain(|restore| {
        plane
            .read
            .full_object::<RestoreSpec>(restore)
            .is_some_and(|found| !found.spec.download)
    });
    all.sort_by_key(|restore| std::cmp::Reverse(restore.created));
    let rows = html! {
        @for restore in all.iter().take(MOST_RESTORES) {
            tr {
                th scope="row" { (plane.read.full_object::<RestoreSpec>(restore).unwrap_or_default().spec.data) }
                td { (restore.lineage.environment) }
                td { (parts::readiness(plane, restore)) }
                td.cause { @if let Some(ready) = &restore.ready { (ready.message) } }
                td { (parts::time(restore.created)) }
            }
        }
    };
    html! {
        @if !all.is_empty() {
            h2 { "Restores" }
            (parts::table("Restores", &["Data", "Environment", "State", "Detail", "Asked"], rows))
        }
    }
}

/// The page of a project's backups.
pub async fn page(visit: Visit) -> Result<Page, Failure> {
    let plane = visit.call.open().await?;
    let at = At::of(&visit.call);
    let may = visit.offers(&plane).develop(at.project, None).await;
    let body = html! { (schedules(&plane, at, may)?) (restores(&plane, at)) (taken(&visit, &plane, at, may)?) };
    Ok(Page::of_project(at, "Backups", body))
}

/// Answers the button that downloads a backup.
pub async fn download(visit: Visit) -> Result<super::Answer, Failure> {
    if visit.form.is_none() {
        return Ok(super::Answer::Go(At::of(&visit.call).url(&["backups"])));
    }
    let [environment, data] =
        ["environment", "data"].map(|field| visit.asked(field).unwrap_or_default());
    let from = visit.asked("from").map(String::from);
    let dump = crate::rest::dumps::download(&visit.principal, &visit.call, environment, data, from)
        .await?;
    Ok(super::Answer::File(dump))
}
