//! The objects that bring the values in use to the plane: ConfigMaps, and for Vault SecretProviderClasses.

use api_types::given;
use component_types::RemoteRef;
use k8s_openapi::api::core::v1::ConfigMap;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use crate::{
    App, Manifest,
    configuration::{Configuration, Used},
    encode,
    manifest::{listed, metadata, with_spec},
    schemas::{SecretProviderSpec, SyncedKey, SyncedSecret, VaultObject, VaultParameters},
};

pub(crate) fn objects(app: &App, configuration: &Configuration) -> Vec<Manifest> {
    let all = || configuration.used.iter();
    let plain = all().filter(|(_, used)| !used.plain.is_empty());
    let in_vault = all().filter(|(_, used)| !used.vault.is_empty());
    plain
        .map(|(name, used)| config_map(app, name, used))
        .chain(in_vault.map(|(name, used)| secret_provider(app, name, used)))
        .collect()
}

fn config_map(app: &App, name: &str, used: &Used) -> Manifest {
    let map = ConfigMap {
        metadata: metadata(name, &app.labels),
        data: Some(used.plain.clone()),
        ..Default::default()
    };
    (format!("{name}-configmap"), encode(map))
}

fn secret_provider(app: &App, name: &str, used: &Used) -> Manifest {
    let vault = app.place.plane.vault.clone().unwrap_or_default();
    let objects = used.vault.iter().map(|(name, source)| {
        let RemoteRef {
            key,
            property,
            version,
        } = RemoteRef::parse(source);
        VaultObject {
            object_name: name.clone(),
            secret_key: if property.is_empty() {
                "value".into()
            } else {
                property
            },
            secret_path: if version.is_empty() {
                key
            } else {
                format!(
                    "{key}?version={}",
                    utf8_percent_encode(&version, NON_ALPHANUMERIC)
                )
            },
        }
    });
    let synced = used.synced.iter().map(|key| SyncedKey {
        object_name: key.clone(),
        key: key.clone(),
    });
    let spec = SecretProviderSpec {
        provider: "vault",
        parameters: VaultParameters {
            vault_address: given(&vault.address)
                .unwrap_or("http://choreo-dataplane-vault:8200")
                .into(),
            role_name: given(&vault.role)
                .unwrap_or("choreo-secret-reader-role")
                .into(),
            // The provider reads YAML, of which JSON is a kind in which a path can't be taken for structure.
            objects: encode(objects.collect::<Vec<_>>()).to_string(),
        },
        secret_objects: listed(synced).map(|data| {
            vec![SyncedSecret {
                secret_name: name.into(),
                r#type: "Opaque",
                data,
            }]
        }),
    };
    let provider = with_spec(
        "secrets-store.csi.x-k8s.io/v1",
        "SecretProviderClass",
        name,
        &app.labels,
        spec,
    );
    (format!("{name}-secretproviderclass"), provider)
}
