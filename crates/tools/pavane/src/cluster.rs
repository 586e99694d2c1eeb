//! Reaching clusters as the user, by kubectl's conventions.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use api_types::{ClientCertificate, Credential, Kind, KubernetesCluster, Reason};
use apply_engine::GroupKind;
use base64::{Engine, prelude::BASE64_STANDARD};
use controller_runtime::{is_status, watch};
use k8s_openapi::api::authorization::v1::SelfSubjectAccessReview;
use kube::{
    Api, Client, Config,
    api::{ApiResource, DynamicObject, GroupVersionKind, PatchParams, PostParams},
    config::{KubeConfigOptions, Kubeconfig},
    discovery::{self, Scope},
};
use operations::{ControlPlane, Naming, Refused, identity};
pub use operations::{MANAGER, refused};
use serde_json::{Value, json};

const TIMEOUT: Duration = Duration::from_secs(60);

/// A cluster's own API server, as its pods reach it.
pub(crate) const OWN_SERVER: &str = "https://kubernetes.default.svc";
pub(crate) const LASTING_TOKEN: &str = "Use a ServiceAccount's token that lasts: on that cluster, bind an account to \
    cluster-admin, create a Secret of type kubernetes.io/service-account-token for it, and put that Secret's token into \
    the kubeconfig";

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Connection")]
pub struct Target {
    /// The kubeconfig [default: $KUBECONFIG, or ~/.kube/config]
    #[arg(long, global = true, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
    /// The control plane's context [default: the current one]
    #[arg(long, global = true)]
    pub context: Option<String>,
    /// The organization [default: the context's namespace]
    #[arg(short, long, global = true)]
    pub namespace: Option<String>,
    /// The project of what is made [default: default], or of a component whose name several projects have
    #[arg(long, global = true, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub project: Option<String>,
    /// Act as this user, as with kubectl
    #[arg(long = "as", global = true, value_name = "USER")]
    pub as_user: Option<String>,
    /// And as a member of this group; repeatable
    #[arg(long, global = true, value_name = "GROUP", requires = "as_user")]
    pub as_group: Vec<String>,
}

impl Target {
    /// The current context of this kubeconfig.
    pub fn file(path: &Path) -> Self {
        Self {
            kubeconfig: Some(path.into()),
            ..Self::default()
        }
    }

    /// The organization for a command that asks no cluster.
    pub fn offline_namespace(&self) -> &str {
        self.namespace.as_deref().unwrap_or(api_types::DEFAULT)
    }

    /// The project of what a command prints or makes.
    pub fn offline_project(&self) -> &str {
        self.project.as_deref().unwrap_or(api_types::DEFAULT)
    }

    pub(crate) fn naming<'a>(&'a self, name: &'a str, is_web: bool) -> Naming<'a> {
        Naming {
            namespace: self.namespace.as_deref(),
            project: self.offline_project(),
            name,
            is_web,
            is_marked: false,
        }
    }

    fn read(&self) -> Result<Kubeconfig> {
        match &self.kubeconfig {
            Some(path) => Kubeconfig::read_from(path)
                .with_context(|| format!("can't read {}", path.display())),
            None => Kubeconfig::read().context(
                "can't read a kubeconfig; pass --kubeconfig, or start pavane up or pavane dev",
            ),
        }
    }

    pub(crate) fn has_login_plugin(&self) -> Result<bool> {
        let file = self.read()?;
        let wanted = self.context.as_ref().or(file.current_context.as_ref());
        let context = file
            .contexts
            .iter()
            .find(|found| Some(&found.name) == wanted);
        let user = context.and_then(|found| found.context.as_ref()?.user.as_ref());
        let login = file
            .auth_infos
            .iter()
            .find(|found| Some(&found.name) == user)
            .and_then(|found| found.auth_info.as_ref());
        Ok(login.is_some_and(|login| login.exec.is_some() || login.auth_provider.is_some()))
    }

    /// Reads the kubeconfig, and makes a client.
    pub async fn connect(&self) -> Result<Cluster> {
        Cluster::of(self.read()?, self).await
    }

    /// The organization's objects.
    pub(crate) async fn open(&self) -> Result<ControlPlane> {
        let cluster = self.connect().await?;
        self.in_the_project(cluster.watch(&cluster.namespace).await?)
    }

    /// Like [`Target::open`], but with `--project` it reads little of the others.
    pub(crate) async fn open_to_read(&self) -> Result<ControlPlane> {
        let Some(project) = &self.project else {
            return self.open().await;
        };
        let cluster = self.connect().await?;
        let plane =
            ControlPlane::watch_project(cluster.client.clone(), &cluster.namespace, project);
        self.in_the_project(plane.await.with_context(|| cluster.server())?)
    }

    fn in_the_project(&self, mut plane: ControlPlane) -> Result<ControlPlane> {
        plane.project.clone_from(&self.project);
        plane.check_organization().map(|()| plane)
    }

    /// The cluster at `server`, through whichever of the user's own contexts leads there, or through their login.
    pub async fn connect_to(&self, server: &str) -> Result<Cluster> {
        let is_there = |found: &kube::config::NamedCluster| {
            found
                .cluster
                .as_ref()
                .and_then(|cluster| cluster.server.as_ref())
                .is_some_and(|known| known.trim_end_matches('/') == server.trim_end_matches('/'))
        };
        for file in [self.read(), Self::default().read()].into_iter().flatten() {
            let leads_there = |context: &kube::config::Context| {
                file.clusters
                    .iter()
                    .any(|found| found.name == context.cluster && is_there(found))
            };
            if let Some(name) = file
                .contexts
                .iter()
                .find(|found| found.context.as_ref().is_some_and(leads_there))
                .map(|found| found.name.clone())
            {
                return Cluster::of(
                    file,
                    &Self {
                        context: Some(name),
                        namespace: None,
                        ..self.clone()
                    },
                )
                .await;
            }
        }
        let mut own = self.connect().await?;
        if let Some(console) = own.server().strip_suffix(api_server::CONTROL_PATH) {
            own.config.cluster_url = format!(
                "{console}{}",
                api_server::plane_path(&own.namespace, server)
            )
            .parse()?;
            return Ok(Cluster {
                client: Client::try_from(own.config.clone())?,
                ..own
            });
        }
        if server.trim_end_matches('/') == OWN_SERVER {
            return Ok(own);
        }
        bail!(
            "none of your kubeconfig's contexts leads to {server}; add one, or list its file in KUBECONFIG"
        )
    }
}

#[derive(Clone)]
pub struct Cluster {
    pub client: Client,
    pub config: Config,
    pub namespace: String,
}

impl Cluster {
    async fn of(file: Kubeconfig, target: &Target) -> Result<Self> {
        let Target {
            context,
            namespace,
            as_user,
            as_group,
            ..
        } = target.clone();
        controller_runtime::install_crypto();
        let mut config = Config::from_custom_kubeconfig(
            file,
            &KubeConfigOptions {
                context,
                ..Default::default()
            },
        )
        .await?;
        config.connect_timeout = Some(Duration::from_secs(10));
        if as_user.is_some() {
            config.auth_info.impersonate = as_user;
            config.auth_info.impersonate_groups = Some(as_group);
        }
        let namespace = namespace.unwrap_or(config.default_namespace.clone());
        ensure!(
            api_types::names::is_dns_label(&namespace),
            "{namespace:?} is not a namespace's name"
        );
        Ok(Self {
            client: Client::try_from(config.clone())?,
            namespace,
            config,
        })
    }

    /// Whether it is a plane that is reached through a console.
    pub fn is_login(&self) -> bool {
        self.config.cluster_url.path().contains("/clusters/planes/")
    }

    /// The API server's address.
    pub fn server(&self) -> String {
        self.config
            .cluster_url
            .to_string()
            .trim_end_matches('/')
            .into()
    }

    /// The objects of one namespace, or of all if that is empty.
    pub(crate) async fn watch(&self, namespace: &str) -> Result<ControlPlane> {
        ControlPlane::watch(self.client.clone(), namespace)
            .await
            .with_context(|| self.server())
    }

    /// A kind's objects in the organization.
    pub fn api(&self, kind: Kind) -> Api<DynamicObject> {
        watch::api(
            &self.client,
            &kind.resource(),
            if kind.is_namespaced() {
                &self.namespace
            } else {
                ""
            },
        )
    }

    /// The kind of a manifest as this cluster serves it, and whether it has namespaces.
    pub async fn resource(&self, manifest: &Value) -> Result<(ApiResource, bool)> {
        if let Some(kind) = Kind::of(manifest) {
            return Ok((kind.resource(), kind.is_namespaced()));
        }
        let (kind, version) =
            GroupKind::of(manifest).context("it needs an apiVersion and a kind")?;
        let found = discovery::pinned_kind(
            &self.client,
            &GroupVersionKind::gvk(&kind.group, version, &kind.kind),
        )
        .await;
        let (resource, about) = found
            .map_err(|_| anyhow!("kind: the cluster does not serve {kind} in version {version}"))?;
        Ok((resource, about.scope == Scope::Namespaced))
    }

    /// The objects of a manifest's kind, in its namespace.
    pub async fn api_for(&self, manifest: &Value) -> Result<Api<DynamicObject>> {
        let (resource, namespaced) = self.resource(manifest).await?;
        let namespace = manifest["metadata"]["namespace"]
            .as_str()
            .unwrap_or(&self.namespace);
        Ok(watch::api(
            &self.client,
            &resource,
            if namespaced { namespace } else { "" },
        ))
    }

    /// Applies server-side, under strict validation.
    pub async fn apply(&self, manifest: &Value) -> Result<Value> {
        self.send(manifest, false).await
    }

    /// Applies a manifest, unless its object exists.
    pub(crate) async fn create_missing(&self, manifest: &Value) -> Result<()> {
        let api = self.api_for(manifest).await?;
        if api
            .get_opt(&identity(manifest)[2])
            .await
            .map_err(refused)?
            .is_none()
        {
            self.apply_patiently(manifest, false).await?;
        }
        Ok(())
    }

    /// Whether the user may do everything.
    pub(crate) async fn is_administrator(&self) -> Result<bool> {
        let everything = json!({ "spec": { "resourceAttributes": { "verb": "*", "group": "*", "resource": "*" } } });
        let review: SelfSubjectAccessReview = serde_json::from_value(everything)?;
        let reviewed = Api::all(self.client.clone())
            .create(&Default::default(), &review)
            .await
            .map_err(refused)?;
        Ok(reviewed.status.is_some_and(|status| status.allowed))
    }

    /// Applies a manifest, or with `dry_run` only has the server check it.
    pub(crate) async fn send(&self, manifest: &Value, dry_run: bool) -> Result<Value> {
        let api = self.api_for(manifest).await?;
        let name = manifest["metadata"]["name"]
            .as_str()
            .context("metadata.name: it is missing")?;
        let mut manifest = manifest.clone();
        // A file that was saved from a cluster has these.
        if let Some(meta) = manifest["metadata"].as_object_mut() {
            meta.retain(|key, _| {
                !["uid", "resourceVersion", "managedFields"].contains(&key.as_str())
            });
        }
        let params = PatchParams {
            dry_run,
            ..PatchParams::apply(MANAGER).force().validation_strict()
        };
        let written = match api
            .patch(name, &params, &controller_runtime::applying(&manifest))
            .await
        {
            // A developer may create a Secret, and may patch it only once it is there.
            Err(error) if manifest["kind"] == "Secret" && is_status(&error, 403) => {
                let params = PostParams {
                    dry_run,
                    field_manager: Some(MANAGER.into()),
                };
                let created = api
                    .create(&params, &serde_json::from_value(manifest)?)
                    .await;
                match created {
                    Err(other) if is_status(&other, 409) => {
                        return Err(refused(error)
                            .context("one that you may not read is changed by pavane secret set"));
                    }
                    created => created,
                }
            }
            outcome => outcome,
        };
        Ok(json!(written.map_err(refused)?))
    }

    pub(crate) async fn apply_patiently(&self, manifest: &Value, dry_run: bool) -> Result<Value> {
        self.patiently(&identity(manifest)[1], dry_run, || {
            self.send(manifest, dry_run)
        })
        .await
    }

    /// Repeats a write into `namespace` while webhooks are starting, or that Organization's namespace is coming.
    pub(crate) async fn patiently<T, F>(
        &self,
        namespace: &str,
        dry_run: bool,
        write: impl Fn() -> F,
    ) -> Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        let began = tokio::time::Instant::now();
        loop {
            let error = match write().await {
                Err(error) if began.elapsed() < TIMEOUT => error,
                outcome => return outcome,
            };
            let Some(Refused {
                request: kube::Error::Api(status),
            }) = error.downcast_ref()
            else {
                return Err(error);
            };
            let lacks_namespace = status
                .details
                .as_ref()
                .is_some_and(|details| details.kind == "namespaces");
            let is_coming = lacks_namespace
                && !dry_run
                && self.api(Kind::Organization).get(namespace).await.is_ok();
            ensure!(is_coming || status.reason == Reason::InternalError, error);
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    }

    /// The server's certificate authority, as PEM in base64.
    pub fn authority(&self) -> Result<String> {
        let authorities = self.config.root_cert.as_ref().context(
            "its cluster has no certificate authority, and TLS is always verified; add one",
        )?;
        Ok(BASE64_STANDARD.encode(
            authorities
                .iter()
                .map(|der| sandbox::image::pem(der))
                .collect::<String>(),
        ))
    }

    /// This connection as a plane's `kubernetesCluster`, and the Secret that it names.
    pub fn as_plane(&self, namespace: &str, secret: &str) -> Result<(KubernetesCluster, Value)> {
        let user = json!(self.config.auth_info);
        let named = || Credential {
            secret_ref: Some(secret.into()),
            value: None,
        };
        let read = |inline: &str, file: &str| match (user[inline].as_str(), user[file].as_str()) {
            (Some(text), _) if inline == "token" => Ok(Some(BASE64_STANDARD.encode(text))),
            (Some(encoded), _) => Ok(Some(encoded.to_owned())),
            (_, Some(path)) => std::fs::read(path)
                .map(|bytes| Some(BASE64_STANDARD.encode(bytes)))
                .with_context(|| format!("can't read {path}")),
            _ => Ok(None),
        };
        let mut data = json!({ "ca.crt": self.authority()? });
        let mut cluster = KubernetesCluster {
            server: self.server(),
            ..Default::default()
        };
        cluster.tls.ca = named();
        match (
            read("client-certificate-data", "client-certificate")?
                .zip(read("client-key-data", "client-key")?),
            read("token", "tokenFile")?,
        ) {
            (Some((certificate, key)), _) => {
                data["tls.crt"] = certificate.into();
                data["tls.key"] = key.into();
                cluster.auth.mtls = Some(ClientCertificate {
                    client_cert: named(),
                    client_key: named(),
                });
            }
            (None, Some(token)) => {
                (data["token"], cluster.auth.bearer_token) = (token.into(), Some(named()))
            }
            (None, None) => {
                bail!("its user has neither a client certificate nor a token. {LASTING_TOKEN}")
            }
        }
        Ok((
            cluster,
            json!({ "apiVersion": "v1", "kind": "Secret", "metadata": { "name": secret, "namespace": namespace }, "data": data }),
        ))
    }
}

/// The failure of an exec or a port-forward, of which a server that refuses gives only the code.
pub fn refused_stream(error: kube::Error) -> anyhow::Error {
    match error {
        kube::Error::UpgradeConnection(kube::client::UpgradeConnectionError::ProtocolSwitch(
            code,
        )) if code.as_u16() == 403 => {
            anyhow!(
                "that takes the role developer on this environment's pods, and approval where it asks for that"
            )
        }
        other => refused(other),
    }
}
