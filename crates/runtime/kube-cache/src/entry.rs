//! What a cache keeps of one object.

use std::sync::Arc;

use api_types::{AnyObject, Kind, labels};
use hierarchy::{PackedSummary, Scope, Summary};
use kube::api::{DynamicObject, ObjectMeta};
use serde_json::{Value, json};

use crate::{
    Topic, Versioned,
    packing::{Packed, Packer, Recent},
    store::scope_topic,
    version_of,
    watch::Detail,
};

/// Further scopes that an object is found under, worked out from its `spec` and `status`, and its `metadata` if it is kept whole.
pub type Indexer = fn(&Value) -> Vec<Scope>;

/// How much of each object of a kind is kept.
#[derive(Clone, Copy, Default)]
pub struct CacheOptions {
    pub whole: bool,
    /// For a kind of which there are many: each is kept compressed, and read anew when it is needed.
    pub packed: bool,
    /// Keep a plane's inline credentials.
    pub credentials: bool,
    /// Keep the annotation in which `kubectl apply` repeats the spec. A plane never keeps it.
    pub last_applied: bool,
    pub indexer: Option<Indexer>,
    pub trim: Option<fn(&mut Value)>,
}

impl CacheOptions {
    /// Takes out what is never kept.
    fn strip(&self, kind: Kind, object: &mut DynamicObject) {
        object.metadata.managed_fields = None;
        let is_a_plane = matches!(kind, Kind::DataPlane | Kind::BuildPlane);
        // It repeats the spec, with any credential in it.
        if is_a_plane || !self.last_applied {
            labels::set(&mut object.metadata.annotations, labels::LAST_APPLIED, None);
        }
        if is_a_plane && !self.credentials {
            blank_credentials(&mut object.data);
        }
    }

    /// How much of each object the watch must read.
    pub fn detail(&self) -> Detail {
        if self.whole || self.indexer.is_some() {
            Detail::Unmanaged
        } else {
            Detail::Summary
        }
    }
}

enum Content {
    Plain(Arc<Summary>, Option<Box<Result<AnyObject, String>>>),
    Packed(PackedSummary, Option<Packed>),
}

/// One cached object.
pub struct Entry {
    content: Content,
    pub generation: Option<i64>,
    /// A hash of what someone other than its own reconcile may have changed.
    pub(crate) edits: Topic,
    /// A hash of what a reader may go by. A new version with the same wakes only those of a scope that it joins or leaves.
    pub(crate) shown: Topic,
    pub(crate) scopes: Box<[Topic]>,
    version: u64,
}

impl Versioned for Entry {
    fn version(&self) -> u64 {
        self.version
    }
}

impl Entry {
    pub(crate) fn of(
        kind: Kind,
        cache_options: CacheOptions,
        packer: &mut Packer,
        mut object: DynamicObject,
    ) -> Self {
        cache_options.strip(kind, &mut object);
        let summary = Summary::of(kind, &object.metadata, &object.data);
        if cache_options.whole {
            object.data["metadata"] = json!(object.metadata);
        }
        let extra = cache_options
            .indexer
            .map(|indexer| indexer(&object.data))
            .unwrap_or_default();
        let scopes = summary.scopes().into_iter().chain(
            extra
                .into_iter()
                .map(|scope| (summary.namespace.as_str(), scope)),
        );
        let scopes: Box<[Topic]> = scopes
            .map(|(namespace, scope)| scope_topic(kind, namespace, &scope))
            .collect();
        let edits = edits(&object.metadata);
        if let Some(trim) = cache_options.trim {
            trim(&mut object.data);
        }
        let manifest = cache_options.whole.then_some(&object.data);
        let packed = PackedSummary::of(&summary);
        let plain = summary
            .without_first_plane()
            .as_ref()
            .map(PackedSummary::of);
        let body = manifest.map(|manifest| (edits, &manifest["status"], &manifest["spec"]));
        let shown = Topic::of((plain.as_ref().unwrap_or(&packed), body));
        let content = if cache_options.packed {
            let is_ready = summary
                .ready
                .as_ref()
                .is_some_and(api_types::Condition::is_true);
            Content::Packed(
                packed,
                manifest.map(|manifest| packer.pack(manifest, is_ready)),
            )
        } else {
            Content::Plain(
                Arc::new(summary),
                manifest.map(|manifest| kind.decode(manifest).into()),
            )
        };
        Self {
            content,
            generation: object.metadata.generation,
            edits,
            shown,
            scopes,
            version: version_of(&object.metadata),
        }
    }

    /// Its summary.
    pub fn summary(&self) -> Arc<Summary> {
        match &self.content {
            Content::Plain(summary, _) => summary.clone(),
            Content::Packed(summary, _) => Arc::new(summary.unpack()),
        }
    }

    /// The manifest of a packed object, with any field that this version does not know.
    pub fn manifest(&self, kind: Kind) -> Option<Value> {
        let Content::Packed(_, Some(packed)) = &self.content else {
            return None;
        };
        let mut manifest = packed.unpack().ok()?;
        manifest["apiVersion"] = kind.api_version().into();
        manifest["kind"] = kind.name().into();
        Some(manifest)
    }

    /// `None` where only summaries are kept; `Err` for an object that can't be read as its kind.
    pub(crate) fn object(&self, kind: Kind, recent: &Recent) -> Option<Result<AnyObject, String>> {
        match &self.content {
            Content::Plain(_, object) => object.as_deref().cloned(),
            Content::Packed(_, manifest) => manifest
                .as_ref()
                .map(|manifest| recent.read(kind, manifest)),
        }
    }
}

fn edits(meta: &ObjectMeta) -> Topic {
    // These two arrive with the finalizer.
    let is_stated = |(key, _): &(&String, &String)| {
        ![labels::FIRST_PLANE, labels::BUILD_ORDER].contains(&key.as_str())
    };
    let annotations = Vec::from_iter(meta.annotations.iter().flatten().filter(is_stated));
    let owners = Vec::from_iter(
        meta.owner_references
            .iter()
            .flatten()
            .map(|owner| &owner.uid),
    );
    Topic::of((
        &meta.uid,
        meta.generation,
        meta.deletion_timestamp.is_some(),
        &meta.labels,
        annotations,
        owners,
    ))
}

/// Replaces a plane's inline secrets by a mark that says that there was one.
pub fn blank_credentials(body: &mut Value) {
    for path in [
        "/spec/kubernetesCluster/auth/mtls/clientKey/value",
        "/spec/kubernetesCluster/auth/bearerToken/value",
        "/spec/observer/authentication/basicAuth/password",
    ] {
        if let Some(secret) = body.pointer_mut(path).filter(|secret| **secret != "") {
            *secret = json!("(dropped)");
        }
    }
}
