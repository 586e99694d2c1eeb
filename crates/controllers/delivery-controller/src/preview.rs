//! Previews: a Build of the commit, a Release of its result, and a comment with the address.

use api_types::{BuildSpec, Kind, Preview, PreviewSpec, Problem, Reason, ReleaseSpec, labels};
use controller_runtime::{Cx, Ready, Reconciler};
use hierarchy::Scope;

use crate::{
    builds,
    git_host::{GitHosts, Source},
};

/// What would end Markdown's `<…>`, in which it reads nothing but an address.
const NOT_IN_A_LINK: &percent_encoding::AsciiSet =
    &percent_encoding::CONTROLS.add(b'<').add(b'>').add(b' ');

pub struct Previews {
    pub hosts: GitHosts,
}

fn running_at(spec: &PreviewSpec) -> Ready {
    Ready::new(Reason::ResourcesActive, format!("it runs {}", spec.commit))
}

/// Removes the preview's pods, which may hold what they should not have.
async fn stop(cx: &mut Cx<PreviewSpec>) -> Result<(), Problem> {
    cx.status.details.address = None;
    cx.status.details.endpoints.clear();
    match cx.summary(Kind::Release, &cx.summary.name) {
        Some(release) => cx.write.delete(&release).await,
        None => Ok(()),
    }
}

impl Reconciler for Previews {
    type Spec = PreviewSpec;
    const ACTS_ONCE: bool = true;

    async fn reconcile(
        &self,
        cx: &mut Cx<PreviewSpec>,
        preview: &Preview,
    ) -> Result<Ready, Problem> {
        let spec = &preview.spec;
        let source = Source::of(cx, &spec.owner)?;
        let host = self.hosts.of(cx, &source)?;
        let build = &*built(cx, preview, &source, &host).await?;
        let printed = build
            .status
            .details
            .printed_workload
            .as_ref()
            .map(|text| plan::printed(build, text))
            .transpose()?;
        let current = cx.get::<ReleaseSpec>(preview.name());
        let image = build.image().ok_or_else(|| waiting_for(build))?;
        if current
            .as_ref()
            .is_some_and(|release| plan::upgrade::is_earlier_preview(release, image))
        {
            cx.summary(Kind::Release, preview.name())
                .map_or(Ok(()), |release| release.readiness())?;
            return Ok(running_at(spec));
        }
        let built = printed.map(|workload| workload.spec.template);
        let (release, running) =
            match plan::preview::release(cx, preview, image, built, current.as_deref()) {
                Err(problem) if problem.reason == Reason::PreviewNotIsolated => {
                    return stop(cx).await.and(Err(problem));
                }
                planned => planned?,
            };
        cx.write.ensure(current.as_deref(), &release).await?;
        cx.status.details.address = running.address.clone();
        cx.status.details.endpoints = running.endpoints;
        cx.summary(Kind::Release, preview.name())
            .map_or(Ok(()), |release| release.readiness())?;
        if let Some(address) = running.address.filter(|address| {
            host.takes_posts() && cx.status.details.posted.as_ref() != Some(address)
        }) {
            let plain = percent_encoding::utf8_percent_encode(&address, NOT_IN_A_LINK);
            host.comment(
                spec.number,
                &format!("The preview `{}` is at <{plain}>.", preview.name()),
            )
            .await?;
            cx.status.details.posted = Some(address);
        }
        Ok(running_at(spec))
    }
}

fn waiting_for(build: &api_types::Build) -> Problem {
    Problem::progressing(
        Reason::BuildInProgress,
        format!("waiting for Build {}", build.name()),
    )
}

/// Starts the Build of the preview's commit, and removes those of earlier ones. Gives it once it has succeeded. Until
/// then, the commit before goes on running.
async fn built(
    cx: &Cx<PreviewSpec>,
    preview: &Preview,
    source: &Source,
    host: &crate::git_host::GitHost<'_>,
) -> Result<std::sync::Arc<api_types::Build>, Problem> {
    let spec = &preview.spec;
    let mut wanted = builds::new(source, preview.name(), &spec.commit);
    wanted.add_labels([(labels::PREVIEW, spec.number.to_string().as_str())]);
    wanted.metadata.owner_references = Some(vec![preview.as_owner()]);
    if cx.summary(Kind::Build, wanted.name()).is_none() {
        plan::preview::environment(cx, &spec.owner.project_name)?;
        cx.write.ensure(None, &wanted).await?;
    }
    let mut own = None;
    for build in cx.list::<BuildSpec>(&Scope::owner(&spec.owner)) {
        if build.name() == wanted.name() {
            own = Some(build);
        } else if build.is_made_by(preview) {
            builds::remove(cx, &cx.write, host, &build).await?;
        }
    }
    let summary = cx.summary(Kind::Build, wanted.name());
    summary.ok_or_else(|| waiting_for(&wanted))?.readiness()?;
    own.ok_or_else(|| waiting_for(&wanted))
}
