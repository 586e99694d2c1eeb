//! The REST API's operations for the user of a kubeconfig. With a login the console runs them, and otherwise this
//! program does, with the user's own rights.

use std::{collections::BTreeMap, sync::Arc};

use anyhow::{Context, Result, anyhow, bail};
use api_server::{
    CONTROL_PATH, Failure,
    rest::{Call, Caller, Operation, ROOT},
};
use api_types::{
    DataPlane, Kind,
    audit::{Action, Entry},
    text,
};
use controller_runtime::Trail;
use k8s_openapi::api::authentication::v1::UserInfo;
use kube::Client;
use operations::{AccessFilter, ControlPlane, logs::Pods, rights};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::cluster::{Cluster, Target, refused};

/// The user of the kubeconfig, in one organization.
pub struct Operator {
    target: Target,
    cluster: Cluster,
    pub plane: ControlPlane,
}

#[async_trait::async_trait]
impl Caller for Operator {
    fn client(&self) -> Client {
        self.plane.client.clone()
    }

    async fn user(&self) -> Result<UserInfo, Failure> {
        Ok(rights::caller(&self.plane).await?)
    }

    async fn organizations(&self) -> Result<Vec<ControlPlane>, Failure> {
        Ok(vec![self.open(self.plane.read.namespace()).await?])
    }

    async fn open(&self, organization: &str) -> Result<ControlPlane, Failure> {
        let own = self.plane.read.namespace();
        if organization != own {
            return Err(Failure::unknown(
                "organization",
                format!("only {own} is served; start pavane mcp with -n"),
            ));
        }
        Ok(self
            .plane
            .share(self.client(), own, AccessFilter::default()))
    }

    async fn reach_as_developer(
        &self,
        _: &ControlPlane,
        server: &str,
        _: &str,
    ) -> Result<Client, Failure> {
        Ok(self.target.connect_to(server).await?.client)
    }

    async fn reach(&self, _: &ControlPlane, pods: &Pods) -> Result<Client, Failure> {
        Ok(self.target.connect_to(&pods.server).await?.client)
    }

    async fn reach_stores(&self, of: &DataPlane) -> Result<Client, Failure> {
        Ok(self
            .target
            .connect_to(&of.spec.kubernetes_cluster.server)
            .await?
            .client)
    }

    async fn delegate(
        &self,
        operation: &Operation,
        call: &Call,
        input: &Value,
    ) -> Option<Result<Value, Failure>> {
        let console = self.console().filter(|_| !operation.writes())?;
        Some(
            self.ask(&console, operation, call, input)
                .await
                .map_err(|error| Failure::unavailable(format!("{error:#}"))),
        )
    }
}

impl Operator {
    /// Reads the organization.
    pub async fn connect(target: &Target) -> Result<Arc<Self>> {
        Ok(Arc::new(Self {
            target: target.clone(),
            cluster: target.connect().await?,
            plane: target.open().await?,
        }))
    }

    /// The console's address, if the kubeconfig is a login.
    fn console(&self) -> Option<String> {
        self.cluster
            .server()
            .strip_suffix(CONTROL_PATH)
            .map(String::from)
    }

    async fn ask(
        &self,
        console: &str,
        operation: &Operation,
        call: &Call,
        input: &Value,
    ) -> Result<Value> {
        let mut url = url::Url::parse(&format!("{console}{ROOT}"))?;
        let parts = operation.path.split('/').skip(1);
        let parts = parts.map(|part| {
            call.names
                .get(part.trim_matches(['{', '}']))
                .filter(|_| part.starts_with('{'))
                .map_or(part, String::as_str)
        });
        url.path_segments_mut()
            .map_err(|()| anyhow!("{console} is no console's address"))?
            .extend(parts);
        for (name, value) in input
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(_, value)| !value.is_null())
        {
            url.query_pairs_mut().append_pair(
                name,
                &value
                    .as_str()
                    .map_or_else(|| value.to_string(), String::from),
            );
        }
        let mut config = self.cluster.config.clone();
        config.cluster_url = url[..url::Position::BeforePath].parse()?;
        let request = http::Request::get(&url[url::Position::BeforePath..])
            .body(kube::client::Body::empty())?;
        let answer = Client::try_from(config)?
            .send(request)
            .await
            .map_err(refused)?;
        let body = answer.into_body().collect_bytes().await.map_err(refused)?;
        let mut answer: Value =
            serde_json::from_slice(&body).context("the console's answer is not JSON")?;
        if answer["success"] != true {
            bail!("{}", text(&answer["error"]));
        }
        Ok(answer["data"].take())
    }

    /// Runs an operation that only reads, with these names in its path.
    pub async fn read<T: DeserializeOwned>(
        self: &Arc<Self>,
        name: &str,
        names: &[(&str, &str)],
        input: Value,
    ) -> Result<T> {
        let operation = Operation::named(name).context("there is no such operation")?;
        let own = [("org", self.plane.read.namespace())];
        let names = BTreeMap::from_iter(
            own.iter()
                .chain(names)
                .map(|(part, name)| (part.to_string(), name.to_string())),
        );
        let answer = operation.run(Call::new(self.clone(), names), input).await;
        Ok(serde_json::from_value(
            answer.map_err(|failure| anyhow!(failure.error))?,
        )?)
    }

    /// Adds to the audit trail what is done to a component's or a Resource's pods. With a login the console does that,
    /// and otherwise only a cluster's administrator may.
    pub async fn record(
        &self,
        action: Action,
        name: &str,
        environment: &str,
        detail: &str,
    ) -> Result<()> {
        if self.console().is_some() {
            return Ok(());
        }
        let user = rights::caller(&self.plane)
            .await?
            .username
            .unwrap_or_default();
        let entry = Entry::new(&user, action, self.plane.read.namespace());
        let entry = Entry {
            environment: Some(
                self.plane
                    .named(Kind::Environment, environment)?
                    .logical_name
                    .clone(),
            ),
            detail: (!detail.is_empty()).then(|| detail.into()),
            ..controller_runtime::trail::about(entry, &*self.plane.component_or_resource(name)?)
        };
        Trail::new(&self.plane.client)
            .add(&entry)
            .await
            .map_err(refused)
    }
}
