//! The Builds of pushes and previews, and what the git host is told of them.

use crate::decisions::pushes::{self, CommitState};
use api_types::{Build, Kind, Problem, Revision, labels};
use controller_runtime::{Reader, Writer};

use crate::git_host::{GitHost, Source};

/// `of` is the name of the component, or of the preview.
pub fn new(source: &Source, of: &str, commit: &str) -> Build {
    let revision = Revision {
        branch: None,
        commit: Some(commit.into()),
    };
    let mut build = plan::build_of(
        &source.component,
        &pushes::build_name(of, commit),
        Some(revision),
    )
    .unwrap_or_default();
    build.add_labels([
        (labels::TRIGGERED, "true"),
        (labels::PROJECT, &source.component.spec.owner.project_name),
    ]);
    build
}

/// The name of a component's commit status.
pub fn context(owner: &api_types::Owner, is_a_preview: bool) -> String {
    let names = [&owner.project_name, &owner.component_name]
        .map(|name| api_types::names::label_value(name));
    format!(
        "pavane/{}{}",
        names.join("/"),
        if is_a_preview { "/preview" } else { "" }
    )
}

/// A Build's own messages may quote its output, so none is passed on.
async fn tell(host: &GitHost<'_>, build: &Build, state: CommitState) -> Result<(), Problem> {
    let is_a_preview = build.label(labels::PREVIEW).is_some();
    let context = context(&build.spec.owner, is_a_preview);
    let branch = if is_a_preview { None } else { host.branch };
    host.post_status(
        pushes::commit_of(build),
        branch,
        &context,
        state,
        &format!("{state:?}: Build {}", build.name()),
    )
    .await
}

/// Tells the host its state, unless that has been done.
pub async fn report(
    read: &Reader,
    write: &Writer,
    host: &GitHost<'_>,
    build: &Build,
) -> Result<(), Problem> {
    let Some(summary) = read
        .summary(Kind::Build, build.name())
        .filter(|found| !found.deleting && host.takes_posts())
    else {
        return Ok(());
    };
    let state = CommitState::of(&summary);
    let word = format!("{state:?}");
    if build.annotation(labels::REPORTED) != Some(&word) {
        tell(host, build, state).await?;
        let patch = serde_json::json!({ "metadata": { "uid": build.uid(), "annotations": { labels::REPORTED: word } } });
        write
            .merge(Kind::Build, build.org(), build.name(), &patch, true)
            .await?;
    }
    Ok(())
}

/// Deletes it. One that still runs is cancelled also while the host does not answer.
pub async fn remove(
    read: &Reader,
    write: &Writer,
    host: &GitHost<'_>,
    build: &Build,
) -> Result<(), Problem> {
    let Some(summary) = read
        .summary(Kind::Build, build.name())
        .filter(|found| !found.deleting)
    else {
        return Ok(());
    };
    write.delete(&summary).await?;
    if CommitState::of(&summary) == CommitState::Pending && host.takes_posts() {
        tell(host, build, CommitState::Cancelled).await
    } else {
        Ok(())
    }
}
