//! Keeps each Release's objects on its environment's plane.
//!
//! Watches Releases, Environments, DataPlanes and Projects' names, and through the engine each plane in use.
//!
//! ```text
//! Release ─ environmentName ─▶ Environment ─ dataPlaneRef ─▶ DataPlane
//!    └─ resources ─▶ DesiredState ─▶ apply-engine
//! ```

mod peers;
#[cfg(test)]
mod tests;

use std::{collections::BTreeMap, time::Duration};

use api_types::{Kind, Problem, Reason, Release, ReleaseSpec, duration, given};
pub use apply_engine::profiles::RELEASES as PROFILE;
use apply_engine::{Engine, GroupKind, Request};
use controller_runtime::{Cx, Flags, Kit, Name, Ready, Reconciler, Service, jittered};
use dataplane_client::Broker;
use peers::Others;
use plan::reads;

/// Keeps each Release's objects on its environment's plane.
#[derive(Clone, Debug, clap::Parser)]
#[command(name = "release-controller", version)]
pub struct Options {
    #[command(flatten)]
    flags: Flags,
    #[command(flatten)]
    broker: Broker,
    /// Look here for an Environment that a Release's own namespace lacks. Every tenant can then use its planes
    #[arg(long, env = "PAVANE_FALLBACK_NAMESPACE", num_args = 0..=1, default_missing_value = "default")]
    fallback_namespace: Option<String>,
}

impl Service for Options {
    const NAME: &'static str = PROFILE.manager;

    fn flags(&self) -> &Flags {
        &self.flags
    }

    fn set_up(self, kit: &mut Kit) -> impl Future<Output = anyhow::Result<()>> {
        let releases = Releases {
            engine: Engine::new(&PROFILE, self.broker, kit)
                .sharing(self.fallback_namespace.clone()),
            planner: plan::Planner {
                fallback: self.fallback_namespace,
            },
        };
        kit.watch(reads::RELEASES.objects)
            .watch_summaries(reads::RELEASES.summaries);
        kit.index(Kind::Release, peers::wants).control(releases);
        kit.shardable();
        std::future::ready(Ok(()))
    }
}

struct Releases {
    engine: Engine,
    planner: plan::Planner,
}

impl Reconciler for Releases {
    type Spec = ReleaseSpec;

    async fn reconcile(
        &self,
        cx: &mut Cx<ReleaseSpec>,
        release: &Release,
    ) -> Result<Ready, Problem> {
        let mut desired_state = self.planner.desired_state(cx, release)?;
        self.engine
            .back_up_before_hooks(cx, &mut desired_state)
            .await?;
        let others = Others {
            read: cx.read.clone(),
            planner: &self.planner,
            own: cx.summary.clone(),
        };
        let outcome = self
            .engine
            .sync(
                cx,
                Request {
                    desired_states: vec![desired_state],
                    peers: Some(&others),
                    claim: None,
                },
            )
            .await;
        let (stated, default) = if outcome.is_ok() {
            (&release.spec.interval, 300)
        } else {
            (&release.spec.progressing_interval, 10)
        };
        let interval = given(stated)
            .and_then(|text| duration::parse(text).ok())
            .unwrap_or(Duration::from_secs(default));
        if !interval.is_zero() {
            cx.recheck_after(jittered(interval));
        }
        outcome.map(|()| {
            Ready::new(
                Reason::ResourcesActive,
                "every object is applied and healthy",
            )
        })
    }

    async fn finalize(&self, cx: &mut Cx<ReleaseSpec>, release: &Release) -> Result<(), Problem> {
        let kinds: Vec<GroupKind> = release
            .spec
            .objects()
            .iter()
            .filter_map(|(_, object)| Some(GroupKind::of(object)?.0))
            .collect();
        let expected = self.planner.plane(cx, release);
        let others = Others {
            read: cx.read.clone(),
            planner: &self.planner,
            own: cx.summary.clone(),
        };
        self.engine
            .remove(
                cx,
                expected,
                &kinds,
                Request {
                    peers: Some(&others),
                    ..Default::default()
                },
            )
            .await
    }

    fn first_annotations(
        &self,
        cx: &Cx<ReleaseSpec>,
        release: &Release,
    ) -> BTreeMap<&'static str, String> {
        self.engine
            .first_annotations(cx, self.planner.plane(cx, release))
    }

    fn forget(&self, name: &Name) {
        self.engine.forget(Kind::Release, name);
    }
}
