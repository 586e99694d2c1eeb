use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

use super::given;

model! {
    /// A cluster that runs components.
    pub struct DataPlaneSpec {
        /// How to reach the cluster.
        pub kubernetes_cluster: KubernetesCluster,
        /// The gateways that routes attach to.
        pub gateway: PlaneGateway,
        /// Where the cluster pulls built images from.
        pub registry: Registry,
        /// An observability service. Not used; reported when set.
        pub observer: Option<Observer>,
        /// The Vault that `vaultKey` values come from.
        pub vault: Option<Vault>,
        /// The External Secrets store from which a ComponentType takes those values, in place of that Vault.
        pub secret_store_ref: Option<SecretStoreRef>,
        /// What tenants may do on the cluster.
        pub policy: Option<PlanePolicy>,
        /// Where metrics, analyses and alerts get their figures.
        pub prometheus: Option<Prometheus>,
        /// Where the pods' logs are stored.
        pub logs: Option<PlaneLogs>,
        /// Where backups go.
        pub backups: Option<super::PlaneBackups>,
    }

    /// A ClusterSecretStore on the plane.
    pub struct SecretStoreRef {
        /// Its name.
        #[schemars(length(min = 1))]
        pub name: String,
    }

    /// A Prometheus, or something with its API.
    pub struct Prometheus {
        /// Its address as the control plane reaches it, with no credential.
        pub url: String,
        /// The address is `http://SERVICE.NAMESPACE:PORT` on this plane, and is reached through the plane's API server.
        pub on_plane: bool,
        /// A Secret of type `pavane.dev/http-headers` in this namespace. Each key is sent as a header, such as
        /// `Authorization` or `X-Scope-OrgID`.
        pub headers_secret_ref: Option<String>,
        /// The label that names a series' namespace, by which users' queries are kept to their project. Default: `namespace`.
        #[schemars(regex(pattern = r"^[a-zA-Z_][a-zA-Z0-9_]*$"))]
        pub namespace_label: Option<String>,
    }

    /// A store of logs.
    pub struct PlaneLogs {
        /// An OpenSearch, to which Fluent Bit writes.
        pub opensearch: Option<OpenSearch>,
    }

    /// An OpenSearch with the pods' logs.
    pub struct OpenSearch {
        /// Its address as the control plane reaches it, with no credential.
        pub url: String,
        /// The address is `http://SERVICE.NAMESPACE:PORT` on this plane, and is reached through the plane's API server.
        pub on_plane: bool,
        /// An index, an alias or a pattern. Default: `pavane-logs-*`.
        #[schemars(regex(pattern = r"^[a-z0-9][a-z0-9._*-]*$"))]
        pub index: Option<String>,
        /// A Secret in this namespace, of type `kubernetes.io/basic-auth` or `pavane.dev/http-headers`.
        pub secret_ref: Option<String>,
    }

    /// A cluster that runs builds.
    pub struct BuildPlaneSpec {
        /// How to reach the cluster.
        pub kubernetes_cluster: KubernetesCluster,
        /// Where builds push. Default: the template's own `REGISTRY`, or else build-controller's `--registry`.
        pub registry: Option<PushRegistry>,
        /// Where generated Dockerfiles get `python`, `node` and the like. Default: `docker.io/library`.
        #[schemars(regex(pattern = r"^[A-Za-z0-9.\[\]:-]+(/[a-z0-9._-]+)*$"))]
        pub base_images: Option<String>,
        /// An observability service. Not used; reported when set.
        pub observer: Option<Observer>,
    }

    /// The registry that builds push to.
    pub struct PushRegistry {
        /// The registry's host as the cluster's pods reach it, and any path that goes before an image's name.
        #[schemars(regex(pattern = r"^[A-Za-z0-9.\[\]:-]+(/[a-z0-9._-]+)*/?$"))]
        pub prefix: String,
        /// A Secret of type `kubernetes.io/dockerconfigjson` in this namespace, with a credential that may push.
        pub secret_ref: Option<String>,
        /// The certificate authority that the registry is verified with, beside the image's own, in PEM.
        pub ca: Option<String>,
        /// The registry has no TLS.
        pub plain_http: bool,
    }

    /// How a cluster is reached.
    pub struct KubernetesCluster {
        /// The API server's `https` address.
        pub server: String,
        /// How to verify the server.
        pub tls: ClusterTls,
        /// The credential that the broker uses.
        pub auth: ClusterAuth,
        /// Hand this credential to controllers, in place of short-lived tokens.
        pub passthrough: bool,
        /// Reach the cluster through its `plane-agent`, and by none of the above. `pavane plane join` sets it.
        pub agent: Option<Agent>,
    }

    /// The invitation for a plane's agent.
    pub struct Agent {
        /// The SHA-256 of the token with which the agent joins. Changing or removing it revokes the token and the agent.
        pub token_digest: Option<String>,
        /// When the token can't be used any more.
        pub token_expires: Option<Time>,
    }

    /// The agent that has joined.
    pub struct AgentStatus {
        /// The relay's address for agents.
        pub relay: Option<String>,
        /// The authority of the relay's certificate, in PEM.
        pub relay_ca: Option<String>,
        /// The digest of the last token that was used.
        pub joined_with: Option<String>,
        /// The SHA-256 of the one certificate by which the agent is known.
        pub certificate: Option<String>,
        /// When that certificate stops counting, unless it is renewed.
        pub expires: Option<Time>,
    }

    /// The authority that a cluster's certificate is checked against.
    pub struct ClusterTls {
        /// The certificate authority. In a Secret: key `ca.crt`.
        pub ca: Credential,
    }

    /// The credential for a cluster.
    pub struct ClusterAuth {
        /// A client certificate.
        pub mtls: Option<ClientCertificate>,
        /// A token. In a Secret: key `token`.
        pub bearer_token: Option<Credential>,
    }

    /// A client certificate with its key.
    pub struct ClientCertificate {
        /// The certificate. In a Secret: key `tls.crt`.
        pub client_cert: Credential,
        /// Its key. In a Secret: key `tls.key`.
        pub client_key: Credential,
    }

    /// A value in a Secret, or inline.
    pub struct Credential {
        /// A Secret in this namespace.
        pub secret_ref: Option<String>,
        /// The value itself, which anyone who can read this object can read. Certificates and keys: PEM, plain or in base64.
        pub value: Option<String>,
    }

    /// A plane's Gateways and hosts.
    pub struct PlaneGateway {
        /// The domain of Public routes.
        pub public_virtual_host: String,
        /// The domain of Organization routes.
        pub organization_virtual_host: String,
        /// The domain of web applications. Default: `choreoapps.localhost`.
        pub web_app_virtual_host: Option<String>,
        /// The Gateways' namespace. Default: `openchoreo-data-plane`.
        pub namespace: Option<String>,
        /// The public Gateway. Default: `gateway-external`.
        pub public_name: Option<String>,
        /// The organization's Gateway. Default: `gateway-internal`.
        pub organization_name: Option<String>,
        /// The scheme of the addresses in status. Default: `https`.
        #[schemars(extend("enum" = ["http", "https"]))]
        pub scheme: Option<String>,
        /// The port of the addresses in status. Default: the scheme's own.
        #[schemars(range(min = 1, max = 65535))]
        pub port: Option<i32>,
        /// The domains that projects may serve as their own. Default: none where projects are isolated, and otherwise any that is not below one of the three above.
        pub allowed_domains: Vec<AllowedDomain>,
        /// Where Traefik finds `gateway-auth`, such as its Service's fixed IPv4 address. Default: that Service's name.
        #[schemars(regex(pattern = r"^[a-z0-9][a-z0-9.-]*$"))]
        pub auth_host: Option<String>,
        /// The addresses or ranges of the balancers in front of Traefik. Address rules believe what those add to `X-Forwarded-For`.
        pub trusted_proxies: Vec<String>,
    }

    /// A domain that some projects may use.
    pub struct AllowedDomain {
        /// A host, or `*.example.com` for every host below that domain.
        #[schemars(regex(pattern = r"^(\*\.)?[a-z0-9]([a-z0-9.-]*[a-z0-9])?$"))]
        pub domain: String,
        /// The projects that may use it. Default: all.
        pub projects: Vec<String>,
    }

    /// The registry that a plane pulls built images from.
    pub struct Registry {
        /// Put before a built image that names no registry.
        pub prefix: String,
        /// The pods' pull Secret. One of type `kubernetes.io/dockerconfigjson` in this namespace is copied to each project's.
        pub secret_ref: Option<String>,
    }

    /// OpenChoreo's observability service. Pavane does not call it.
    pub struct Observer {
        /// Its address.
        pub url: String,
        /// Its credential.
        pub authentication: ObserverAuthentication,
    }

    /// The credential for that service.
    pub struct ObserverAuthentication {
        /// A name and a password.
        pub basic_auth: ObserverBasicAuth,
    }

    /// A user name and a password.
    pub struct ObserverBasicAuth {
        /// The name.
        pub username: String,
        /// The password.
        pub password: String,
    }

    /// The Vault that holds groups' secret values.
    pub struct Vault {
        /// Default: `http://choreo-dataplane-vault:8200`.
        pub address: Option<String>,
        /// Default: `choreo-secret-reader-role`.
        pub role: Option<String>,
    }

    /// What projects may do on a plane.
    pub struct PlanePolicy {
        /// Refuse a Release's cluster-scoped objects, and those outside its project's namespace.
        pub confine_to_project: bool,
        /// Give each project's namespace a network policy. Default: true.
        pub network_isolation: Option<bool>,
        /// Namespaces that may reach every project, such as that of monitoring.
        pub trusted_namespaces: Vec<String>,
        /// Addresses or ranges that may reach every project: of a gateway on the nodes' network, or a balancer that calls pods.
        pub trusted_addresses: Vec<String>,
    }

    /// What a plane was found to have.
    pub struct PlaneDetails {
        /// The cluster's Kubernetes version.
        pub version: Option<String>,
        /// The optional kinds that the cluster serves.
        pub served_kinds: Vec<String>,
        /// What was found of the two Gateways.
        pub gateways: Vec<FoundGateway>,
        /// The fields that Pavane renders, and that the cluster's version of Envoy Gateway lacks.
        pub missing_fields: Vec<String>,
        /// What `plane-relay` knows of the cluster's agent.
        pub agent: Option<AgentStatus>,
        /// Whether each own domain needs an entry in `allowedDomains`, since the organization isolates its projects.
        pub domains_restricted: bool,
    }

    /// A Gateway as it was found on the plane.
    pub struct FoundGateway {
        /// Its namespace.
        pub namespace: String,
        /// Its name.
        pub name: String,
        /// Its class. None if the Gateway does not exist.
        pub class_name: Option<String>,
        /// That class's controller, which decides how policies are rendered.
        pub controller_name: Option<String>,
        /// The port of its listener for HTTPS.
        pub https_port: Option<i32>,
        /// The port of its listener for HTTP, or else its annotation `pavane.dev/http-port`.
        pub http_port: Option<i32>,
    }
}

impl KubernetesCluster {
    fn secrets(&self) -> impl Iterator<Item = &Credential> {
        self.auth
            .mtls
            .iter()
            .map(|mtls| &mtls.client_key)
            .chain(&self.auth.bearer_token)
    }

    /// Whether a key or a token stands in the object itself.
    pub fn has_inline_secret(&self) -> bool {
        self.secrets()
            .any(|credential| given(&credential.value).is_some())
    }

    /// The Secrets that the credential and the authority come from.
    pub fn secret_names(&self) -> impl Iterator<Item = &str> {
        let public = self
            .auth
            .mtls
            .iter()
            .map(|mtls| &mtls.client_cert)
            .chain([&self.tls.ca]);
        self.secrets()
            .chain(public)
            .filter_map(|credential| given(&credential.secret_ref))
    }
}

impl DataPlaneSpec {
    /// Where its logs are stored, if anywhere.
    pub fn opensearch(&self) -> Option<&OpenSearch> {
        self.logs.as_ref()?.opensearch.as_ref()
    }
}

impl PlaneGateway {
    /// The namespace of the plane's Gateways.
    pub fn namespace(&self) -> &str {
        given(&self.namespace).unwrap_or("openchoreo-data-plane")
    }
}

/// The warning for a credential that stands in a plane's own spec.
pub const INLINE_CREDENTIAL: &str =
    "anyone who can read this object can read its inline credential; move it to a Secret";
