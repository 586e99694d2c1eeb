//! The steps of a Restore that move volumes.

use api_types::{Problem, Remedy, decode, labels, names, now};
use k8s_openapi::{
    api::core::v1::{ConfigMap, PersistentVolumeClaim as Claim, PersistentVolumeClaimSpec},
    jiff::SignedDuration,
};
use kube::{ResourceExt, api::ObjectMeta};

use super::{Step, own_claim};
use crate::{
    claims::{create_unless_there, volume_of, waiting},
    schedule::has_come,
};

/// Pods that are not ready after this have a trouble of their own, which their owner reports.
const STARTING: SignedDuration = SignedDuration::from_mins(5);

/// A claim like `model`, without what Kubernetes has given that. To hooks it is the same data, so none runs again: a
/// migration may be what did the harm.
fn like(model: &Claim) -> Claim {
    let mut annotations = model.annotations().clone();
    annotations.retain(|key, _| {
        !key.contains("kubernetes.io/") && key != labels::MOVING && key != labels::RESTORED_BY
    });
    annotations
        .entry(labels::DATA_ID.into())
        .or_insert(model.uid().unwrap_or_default());
    Claim {
        metadata: ObjectMeta {
            name: model.metadata.name.clone(),
            labels: model.metadata.labels.clone(),
            annotations: Some(annotations),
            ..Default::default()
        },
        spec: model.spec.clone().map(|spec| PersistentVolumeClaimSpec {
            volume_name: None,
            selector: None,
            data_source: None,
            data_source_ref: None,
            ..spec
        }),
        status: None,
    }
}

impl Step<'_> {
    /// The claim as it was before it was stopped.
    fn stopped(&self) -> Option<Claim> {
        decode(&self.cx.status.details.claim.as_ref()?.value()).ok()
    }

    /// The data's claim, as it is or as it was before it was stopped.
    pub async fn model(&self, name: &str) -> Result<Claim, Problem> {
        match self.stopped() {
            Some(claim) => Ok(claim),
            None => self
                .site
                .claims()
                .get(name)
                .await?
                .ok_or(waiting(format!("the claim {name} to be made"))),
        }
    }

    /// A claim of the same class and size that no other owner knows. It holds up its namespace's deletion.
    pub fn claim_beside(&self, model: &Claim, name: &str) -> Claim {
        let owner = self.restore.spec.data.split('/').next().unwrap_or_default();
        Claim {
            metadata: ObjectMeta {
                name: Some(name.into()),
                labels: Some(labels::of([(labels::DATA_OF, owner)])),
                ..Default::default()
            },
            ..like(model)
        }
    }

    /// Moves the old volume aside. The data's claim is then gone, and locked against being made again.
    pub async fn stop(&mut self) -> Result<(), Problem> {
        if self.stopped().is_none() {
            let data = self.data()?;
            let claims = self.site.claims();
            claims
                .await_jobs(&data.claim, &data.secrets(self.cx))
                .await?;
            let live = self.model(&data.claim).await?;
            self.cx.status.details.old_volume = claims.volume(&live).await?;
            let mut kept = like(&live);
            kept.spec.get_or_insert_default().volume_name = volume_of(&live).map(String::from);
            self.cx.status.details.claim = Some(serde_json::json!(kept).into());
            self.cx.checkpoint().await?;
        }
        let model = self.stopped().unwrap_or_default();
        let name = model.name_any();
        let lock = ConfigMap {
            metadata: ObjectMeta {
                name: Some(names::claim_lock(&name)),
                ..Default::default()
            },
            data: Some([("restore".into(), self.restore.name().into())].into()),
            ..Default::default()
        };
        create_unless_there(&self.site.cluster, &self.site.home.namespace, &lock).await?;
        let claims = self.site.claims();
        let live = claims.get(&name).await?;
        if live
            .as_ref()
            .is_some_and(|live| volume_of(live) != volume_of(&model))
        {
            self.cx.status.details.claim = None;
            return Err(waiting(format!(
                "the claim {name}, which has just got another volume"
            )));
        }
        match (&self.cx.status.details.old_volume, live) {
            (Some(volume), _) => {
                let aside = self.claim_beside(&model, &own_claim(self.restore, "old"));
                claims.move_volume(volume, &name, aside).await
            }
            (None, Some(empty)) => claims.vacate(&empty).await,
            (None, None) => Ok(()),
        }
    }

    async fn unlock(&self, claim: &str) -> Result<(), Problem> {
        self.site
            .claims()
            .delete::<ConfigMap>(&names::claim_lock(claim), &Default::default())
            .await
    }

    /// Gives the data's claim the new volume. In an upgrade, the new version's pod must first be the one that waits.
    pub async fn switch(&mut self) -> Result<(), Problem> {
        let spec = &self.restore.spec;
        if spec.is_an_upgrade()
            && let Some(release) = self.data().ok().and_then(|data| data.release(self.cx))
            && (plan::data_format::of(&release).as_ref() != Some(&spec.parameters)
                || release.ready().is_none())
        {
            return Err(waiting(format!(
                "Release {} to get the new version",
                release.name()
            )));
        }
        let mut claim = like(&self.stopped().unwrap_or_default());
        let name = claim.name_any();
        claim
            .annotations_mut()
            .insert(labels::RESTORED_BY.into(), self.restore.name().into());
        let volume = self
            .cx
            .status
            .details
            .new_volume
            .clone()
            .unwrap_or_default();
        self.site
            .claims()
            .move_volume(&volume, &own_claim(self.restore, "new"), claim)
            .await?;
        self.unlock(&name).await
    }

    /// Gives the data's claim its old volume back, from wherever the stop has got to.
    pub async fn revert(&mut self) -> Result<(), Problem> {
        let Some(model) = self.stopped() else {
            return Ok(());
        };
        let claims = self.site.claims();
        if let Some(volume) = &self.cx.status.details.old_volume {
            let live = claims.get(&model.name_any()).await?;
            if let Some(leaving) =
                live.filter(|live| live.annotations().contains_key(labels::MOVING))
            {
                claims.remove(&leaving).await?;
            }
            claims
                .move_volume(volume, &own_claim(self.restore, "old"), like(&model))
                .await?;
        }
        self.unlock(&model.name_any()).await
    }

    /// `Ok` once the new data is served.
    pub async fn await_pods(&mut self) -> Result<(), Problem> {
        let Ok(data) = self.data() else {
            return Ok(());
        };
        for secret in data.secrets(self.cx) {
            self.site.claims().replace_readers(&secret).await?;
        }
        let mut served = self.site.claims().await_servers(&data.claim).await;
        if let Some(release) = data.release(self.cx).filter(|release| !release.is_ready()) {
            served = Err(waiting(format!("Release {} to be Ready", release.name())));
        }
        let began = self.cx.status.details.run.began.clone().unwrap_or(now());
        match served {
            Err(problem)
                if problem.remedy == Remedy::InProgress
                    && has_come(self.cx, began.0 + STARTING) =>
            {
                Ok(())
            }
            outcome => outcome,
        }
    }

    /// Removes the Jobs, and the Restore's claim for the `new` or the `old` data.
    pub async fn discard(&mut self, which: &str) -> Result<(), Problem> {
        self.transfers.remove(self.cx).await?;
        match self
            .site
            .claims()
            .get(&own_claim(self.restore, which))
            .await?
        {
            Some(claim) => self.site.claims().remove(&claim).await,
            None => Ok(()),
        }
    }

    /// The old volume goes only if it was replaced and is backed up.
    pub async fn clean_up(&mut self) -> Result<(), Problem> {
        self.discard("new").await?;
        let details = &self.cx.status.details;
        if details.run.failure.is_none() && details.old_not_backed_up.is_none() {
            self.discard("old").await?;
        }
        Ok(())
    }
}
