//! An application's own disks.

use api_types::{Application, DeletionPolicy, Problem, Volume, given, labels, names};
use serde_json::{Value, json};

use crate::{App, Resource, check, manifest, merge::overlay};

/// The group that may write to the volumes, unless the class names one. Every process of the pod is put into it.
const FILE_GROUP: u32 = 1000;

/// Marks an object as data of `owner`, which nothing deletes by the way.
pub fn keep(object: &mut Value, owner: &str) {
    let marks = json!({ "labels": labels::of([(labels::DATA_OF, owner)]), "annotations": { labels::PRUNE: "disabled" } });
    overlay(&mut object["metadata"], marks);
}

fn claim_name(app: &App, volume: &Volume) -> String {
    app.names.below("volume").group(&volume.name)
}

pub(crate) fn claims(app: &App) -> Vec<Resource> {
    let claim = |volume: &Volume| {
        let spec = json!({
            "accessModes": ["ReadWriteOnce"],
            "storageClassName": given(&volume.storage_class),
            "resources": { "requests": { "storage": volume.size } },
        });
        let mut claim = manifest(
            "v1",
            "PersistentVolumeClaim",
            &claim_name(app, volume),
            &app.labels,
            json!({ "spec": spec }),
        );
        if volume.deletion_policy != Some(DeletionPolicy::Delete) {
            keep(&mut claim, &app.place.component);
        }
        (app.names.id(&format!("{}-volume", volume.name)), claim)
    };
    app.application.volumes.iter().map(claim).collect()
}

/// Gives the main container of a pod's spec its volumes.
pub(crate) fn mount(pod: &mut Value, app: &App) {
    for volume in &app.application.volumes {
        let name = names::dns_label(&["volume", &volume.name]);
        let main = json!({ "name": names::as_dns_label(&app.main), "volumeMounts": [{ "name": name, "mountPath": volume.mount_path }] });
        let source = json!({ "name": name, "persistentVolumeClaim": { "claimName": claim_name(app, volume) } });
        let access = json!({ "fsGroup": FILE_GROUP, "fsGroupChangePolicy": "OnRootMismatch" });
        let access = pod["securityContext"]["fsGroup"]
            .is_null()
            .then_some(access);
        overlay(
            pod,
            json!({ "containers": [main], "volumes": [source], "securityContext": access }),
        );
    }
}

/// With `whole`, files that share a path are let be, as they may be stored so: the last one counts.
pub(crate) fn check(field: &str, application: &Application, whole: bool) -> Result<(), Problem> {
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
        application.volumes.is_empty() || most.is_none_or(|most| most <= 1),
        format!("{field}.volumes"),
        cause,
    )
}
