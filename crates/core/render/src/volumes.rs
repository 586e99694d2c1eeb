//! An application's own disks.

use api_types::{Application, DeletionPolicy, Problem, Volume, given, labels, names};
use k8s_openapi::{
    api::core::v1::{
        self as core, Container, PersistentVolumeClaim, PersistentVolumeClaimSpec,
        PersistentVolumeClaimVolumeSource, PodSecurityContext, PodSpec, VolumeMount,
        VolumeResourceRequirements,
    },
    apimachinery::pkg::{api::resource::Quantity, apis::meta::v1::ObjectMeta},
};
use serde_json::Value;

use crate::{App, Manifest, check, encode, manifest::metadata, merge::overlay};

/// The group that may write to the volumes, unless the class names one. Every process of the pod is put into it.
const FILE_GROUP: i64 = 1000;

/// Marks an object as data of `owner`, which nothing deletes by the way.
pub fn mark_as_data(object: &mut Value, owner: &str) {
    let marks = ObjectMeta {
        labels: Some(labels::of([(labels::DATA_OF, owner)])),
        annotations: Some([(labels::PRUNE.into(), "disabled".into())].into()),
        ..Default::default()
    };
    overlay(&mut object["metadata"], encode(marks));
}

fn claim_name(app: &App, volume: &Volume) -> String {
    app.names.below("volume").group(&volume.name)
}

pub(crate) fn claims(app: &App) -> Vec<Manifest> {
    let claim = |volume: &Volume| {
        let mut claim = encode(PersistentVolumeClaim {
            metadata: metadata(&claim_name(app, volume), &app.labels),
            spec: Some(PersistentVolumeClaimSpec {
                access_modes: Some(vec!["ReadWriteOnce".into()]),
                storage_class_name: given(&volume.storage_class).map(String::from),
                resources: Some(VolumeResourceRequirements {
                    requests: Some([("storage".into(), Quantity(volume.size.clone()))].into()),
                    limits: None,
                }),
                ..Default::default()
            }),
            status: None,
        });
        if volume.deletion_policy != Some(DeletionPolicy::Delete) {
            mark_as_data(&mut claim, &app.place.component);
        }
        (app.names.id(&format!("{}-volume", volume.name)), claim)
    };
    app.application.volumes.iter().map(claim).collect()
}

/// Gives the main container of a pod's spec its volumes.
pub(crate) fn mount(pod: &mut Value, app: &App) {
    for volume in app.application.main_volumes() {
        let name = names::dns_label(&["volume", &volume.name]);
        let mount = VolumeMount {
            name: name.clone(),
            mount_path: volume.mount_path.clone(),
            ..Default::default()
        };
        let main = Container {
            name: names::as_dns_label(&app.main),
            volume_mounts: Some(vec![mount]),
            ..Default::default()
        };
        let claim = PersistentVolumeClaimVolumeSource {
            claim_name: claim_name(app, volume),
            read_only: None,
        };
        let source = core::Volume {
            name,
            persistent_volume_claim: Some(claim),
            ..Default::default()
        };
        let mut added = PodSpec {
            containers: vec![main],
            volumes: Some(vec![source]),
            ..Default::default()
        };
        if pod["securityContext"]["fsGroup"].is_null() {
            added.security_context = Some(PodSecurityContext {
                fs_group: Some(FILE_GROUP),
                fs_group_change_policy: Some("OnRootMismatch".into()),
                ..Default::default()
            });
        }
        overlay(pod, encode(added));
    }
}

/// With `whole`, files that share a path are let be, as they may be stored so: the last one counts.
fn check_paths(field: &str, application: &Application, whole: bool) -> Result<(), Problem> {
    let files = application.file_mounts.iter().enumerate();
    let files = files.map(|(index, file)| (format!("fileMounts[{index}]"), &file.mount_path));
    let folders = application.file_mounts_from.iter().enumerate();
    let folders = folders.filter_map(|(index, from)| {
        Some((
            format!("fileMountsFrom[{index}]"),
            &from.secret_ref.as_ref()?.mount_path,
        ))
    });
    let volumes = application.volumes.iter().enumerate();
    let all =
        Vec::from_iter(files.chain(folders).chain(
            volumes.map(|(index, volume)| (format!("volumes[{index}]"), &volume.mount_path)),
        ));
    for (index, (mount, path)) in all
        .iter()
        .enumerate()
        .filter(|(_, (mount, _))| !whole || mount.starts_with("volumes"))
    {
        if let Some((other, _)) = all[..index]
            .iter()
            .find(|(_, other)| std::path::Path::new(other) == std::path::Path::new(path))
        {
            return Err(Problem::invalid(
                format!("{field}.{mount}.mountPath"),
                format!("{other} is at {path:?} too; move one"),
            ));
        }
    }
    Ok(())
}

pub(crate) fn check(field: &str, application: &Application, whole: bool) -> Result<(), Problem> {
    check_paths(field, application, whole)?;
    for (index, volume) in application.volumes.iter().enumerate() {
        let field = format!("{field}.volumes[{index}]");
        let is_first = application.volumes[..index]
            .iter()
            .all(|earlier| earlier.name != volume.name);
        let cause = format!(
            "{:?} must be lower-case letters, digits and -, and used once",
            volume.name
        );
        check::require(
            names::is_dns_label(&volume.name) && is_first,
            format!("{field}.name"),
            cause,
        )?;
        check::backup_policy(&format!("{field}.backup"), &volume.backup)?;
        check::mount_path(format!("{field}.mountPath"), &volume.mount_path)?;
        check::require(
            check::quantity(&format!("{field}.size"), &volume.size)? > 0.0,
            format!("{field}.size"),
            "it must be above 0",
        )?;
    }
    let most = application
        .scaling
        .as_ref()
        .and_then(|scaling| scaling.hpa.as_ref()?.max_replicas)
        .or(application.replicas);
    let cause = "only one pod at a time can write to a volume; remove them, or run one replica";
    check::require(
        application.main_volumes().next().is_none() || most.is_none_or(|most| most <= 1),
        format!("{field}.volumes"),
        cause,
    )
}
