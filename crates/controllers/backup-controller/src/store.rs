//! Where backups go, and the key and the credential that reach them.

use std::collections::BTreeMap;

use api_types::{BACKUP_KEY, BackupStore, Bucket, Problem, Reason, Spec, given, labels, names};
use apply_engine::Cluster;
use controller_runtime::{Cx, Writer};
use k8s_openapi::{
    ByteString,
    api::core::v1::{
        PersistentVolumeClaim, PersistentVolumeClaimSpec, Secret, VolumeResourceRequirements,
    },
    apimachinery::pkg::api::resource::Quantity,
};
use kube::{Api, api::ObjectMeta};
use render::transfer::STORE_FOLDER;

use crate::claims::create_unless_there;

const KEY: &str = "key";
const CREDENTIAL: [&str; 2] = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"];
const REGION: &str = "AWS_DEFAULT_REGION";
const GIB: f64 = (1 << 30) as f64;

/// The store that an environment's data is backed up to now.
pub fn of(
    view: &hierarchy::View,
    project: &str,
    environment: &str,
    data: &str,
) -> Result<BackupStore, Problem> {
    let target = view.main_target(environment)?;
    Ok(BackupStore {
        plane: target.plane_ref(),
        s3: target.plane.spec.bucket().cloned(),
        path: plan::backup::repository(view, project, environment, data),
    })
}

/// The claim that holds a repository, unless a bucket does.
pub fn claim(store: &BackupStore) -> Option<String> {
    store.s3.is_none().then(|| {
        let mut parts: Vec<&str> = store.path.split('/').skip(1).collect();
        let unique = names::digest(&store.path, 6);
        parts.push(&unique);
        names::limited(100, &parts)
    })
}

fn value(secret: &Secret, key: &str) -> Option<String> {
    let bytes = secret.data.as_ref()?.get(key)?;
    Some(String::from_utf8_lossy(&bytes.0).into())
}

fn key_secret(key: &str) -> Secret {
    Secret {
        metadata: ObjectMeta {
            name: Some(BACKUP_KEY.into()),
            ..Default::default()
        },
        data: Some([(KEY.into(), ByteString(key.into()))].into()),
        ..Default::default()
    }
}

/// A Secret of the organization. One with a project's label is copied to that project's pods, and so won't do.
async fn own_secret<S: Spec>(cx: &Cx<S>, name: &str) -> Result<Option<Secret>, Problem> {
    let api = Api::<Secret>::namespaced(cx.write.client.clone(), cx.namespace());
    let found = Writer::call("read a Secret", api.get_opt(name)).await?;
    if found
        .iter()
        .any(|secret| labels::get(&secret.metadata.labels, labels::PROJECT).is_some())
    {
        let cause = format!(
            "it has the label {}, so that project could read it; remove the label",
            labels::PROJECT
        );
        return Err(Problem::invalid(format!("Secret {name}"), cause));
    }
    Ok(found)
}

/// The organization's key. If the control plane has none, it gets the `plane`'s copy, or else a new one.
pub async fn key<S: Spec>(cx: &Cx<S>, plane: Option<&Cluster>) -> Result<String, Problem> {
    if let Some(secret) = own_secret(cx, BACKUP_KEY).await? {
        let lacking = || {
            Problem::invalid(
                format!("Secret {BACKUP_KEY}"),
                format!("it lacks the key {KEY:?}"),
            )
        };
        return value(&secret, KEY).ok_or_else(lacking);
    }
    let mut random = [0; 32];
    getrandom::fill(&mut random).map_err(|error| Problem::retry(Reason::InternalError, error))?;
    let mut key = hex::encode(random);
    if let Some(cluster) = plane {
        let api = Api::<Secret>::namespaced(
            cluster.client().clone(),
            &names::backup_namespace(cx.namespace()),
        );
        let copy = cluster
            .ask("read the key's copy", api.get_opt(BACKUP_KEY))
            .await?;
        key = copy.and_then(|copy| value(&copy, KEY)).unwrap_or(key);
    }
    let api = Api::<Secret>::namespaced(cx.write.client.clone(), cx.namespace());
    Writer::call(
        "store the key",
        api.create(&cx.write.post_params(), &key_secret(&key)),
    )
    .await?;
    Ok(key)
}

/// What restic needs to open the repository at `path`.
pub async fn variables<S: Spec>(
    cx: &Cx<S>,
    bucket: Option<&Bucket>,
    path: &str,
    key: &str,
) -> Result<BTreeMap<String, String>, Problem> {
    let mut variables = BTreeMap::from([("RESTIC_PASSWORD".to_owned(), key.to_owned())]);
    let mut repository = format!("{STORE_FOLDER}/repository");
    if let Some(bucket) = bucket {
        let name = &bucket.secret_ref;
        let secret = own_secret(cx, name).await?.unwrap_or_default();
        for key in CREDENTIAL {
            let cause = format!("there is no Secret {name:?} with the key {key}");
            let lacking = || Problem::invalid("the DataPlane's spec.backups.s3.secretRef", cause);
            variables.insert(
                key.into(),
                value(&secret, key).ok_or_else(lacking)?.trim().into(),
            );
        }
        variables
            .extend(value(&secret, REGION).map(|region| (REGION.into(), region.trim().into())));
        let parts = [
            &bucket.endpoint,
            &bucket.bucket,
            given(&bucket.prefix).unwrap_or_default(),
            path,
        ];
        let mut parts: Vec<&str> = parts.iter().map(|part| part.trim_matches('/')).collect();
        parts.retain(|part| !part.is_empty());
        repository = format!("s3:{}", parts.join("/"));
    }
    variables.insert("RESTIC_REPOSITORY".into(), repository);
    Ok(variables)
}

/// Gives the plane a copy of the key, and the repository's claim if it needs one. That gets twice the size of the
/// `data`'s. Neither is ever changed or deleted by Pavane.
pub async fn furnish(
    cluster: &Cluster,
    namespace: &str,
    store: &BackupStore,
    key: &str,
    data: &PersistentVolumeClaim,
) -> Result<(), Problem> {
    create_unless_there(cluster, namespace, &key_secret(key)).await?;
    let Some(name) = claim(store) else {
        return Ok(());
    };
    let spec = data.spec.clone().unwrap_or_default();
    let size = spec
        .resources
        .and_then(|resources| resources.requests?.remove("storage"));
    let bytes = size.and_then(|size| render::check::quantity("", &size.0).ok());
    let size = Quantity(format!("{}Gi", (2.0 * bytes.unwrap_or(GIB) / GIB).ceil()));
    let claim = PersistentVolumeClaim {
        metadata: ObjectMeta {
            name: Some(name),
            ..Default::default()
        },
        spec: Some(PersistentVolumeClaimSpec {
            access_modes: Some(vec!["ReadWriteOnce".into()]),
            storage_class_name: spec.storage_class_name,
            resources: Some(VolumeResourceRequirements {
                requests: Some([("storage".into(), size)].into()),
                limits: None,
            }),
            ..Default::default()
        }),
        status: None,
    };
    create_unless_there(cluster, namespace, &claim).await
}
