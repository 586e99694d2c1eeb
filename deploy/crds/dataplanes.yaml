# Generated from the types by `just generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: dataplanes.openchoreo.dev
spec:
  group: openchoreo.dev
  names:
    categories:
    - pavane
    kind: DataPlane
    listKind: DataPlaneList
    plural: dataplanes
    shortNames:
    - dp
    - dps
    singular: dataplane
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=='Ready')].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].reason
      name: Reason
      type: string
    - jsonPath: .status.version
      name: Version
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A cluster that runs components.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: A cluster that runs components.
            properties:
              backups:
                description: Where backups go.
                properties:
                  platform:
                    description: How the organization's own objects are backed up to that bucket.
                    properties:
                      enabled:
                        description: "`false` stops the backups by the schedule and before hooks. Default: true."
                        type: boolean
                      keep:
                        description: The scheduled backups that are kept.
                        properties:
                          daily:
                            description: "The last one of each of this many days. Default: 7."
                            format: int32
                            maximum: 200
                            minimum: 1
                            type: integer
                          weekly:
                            description: "The last one of each of this many weeks. Default: 4."
                            format: int32
                            maximum: 100
                            minimum: 0
                            type: integer
                        type: object
                      schedule:
                        description: "A cron line of five fields, in UTC. Default: once a night."
                        type: string
                    type: object
                  s3:
                    description: "A bucket outside the cluster. Default: claims on the plane, which are lost with it."
                    properties:
                      bucket:
                        description: The bucket.
                        pattern: ^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$
                        type: string
                      endpoint:
                        description: The store's address, such as `https://s3.eu-west-1.amazonaws.com`.
                        pattern: ^https?://[A-Za-z0-9.\[\]:-]+/?$
                        type: string
                      prefix:
                        description: What every key starts with.
                        pattern: ^([A-Za-z0-9_-][A-Za-z0-9._-]*/?)*$
                        type: string
                      secretRef:
                        description: >-
                          A Secret in this namespace, of no project, with `AWS_ACCESS_KEY_ID` and
                          `AWS_SECRET_ACCESS_KEY`.
                        pattern: ^[a-z0-9][a-z0-9.-]*$
                        type: string
                    required:
                    - endpoint
                    - bucket
                    - secretRef
                    type: object
                type: object
              gateway:
                description: The gateways that routes attach to.
                properties:
                  allowedDomains:
                    description: "The domains that projects may serve as their own. Default: none where projects are isolated, and otherwise any that is not below one of the three above."
                    items:
                      description: A domain that some projects may use.
                      properties:
                        domain:
                          description: A host, or `*.example.com` for every host below that domain.
                          pattern: ^(\*\.)?[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                          type: string
                        projects:
                          description: "The projects that may use it. Default: all."
                          items:
                            type: string
                          type: array
                      required:
                      - domain
                      type: object
                    type: array
                  authHost:
                    description: "Where Traefik finds `gateway-auth`, such as its Service's fixed IPv4 address. Default: that Service's name."
                    pattern: ^[a-z0-9][a-z0-9.-]*$
                    type: string
                  namespace:
                    description: "The Gateways' namespace. Default: `openchoreo-data-plane`."
                    type: string
                  organizationName:
                    description: "The organization's Gateway. Default: `gateway-internal`."
                    type: string
                  organizationVirtualHost:
                    description: The domain of Organization routes.
                    type: string
                  port:
                    description: "The port of the addresses in status. Default: the scheme's own."
                    format: int32
                    maximum: 65535
                    minimum: 1
                    type: integer
                  publicName:
                    description: "The public Gateway. Default: `gateway-external`."
                    type: string
                  publicVirtualHost:
                    description: The domain of Public routes.
                    type: string
                  scheme:
                    description: "The scheme of the addresses in status. Default: `https`."
                    enum:
                    - http
                    - https
                    type: string
                  trustedProxies:
                    description: >-
                      The addresses or ranges of the balancers in front of Traefik. Address rules
                      believe what those add to `X-Forwarded-For`.
                    items:
                      type: string
                    type: array
                  webAppVirtualHost:
                    description: "The domain of web applications. Default: `choreoapps.localhost`."
                    type: string
                required:
                - publicVirtualHost
                - organizationVirtualHost
                type: object
              kubernetesCluster:
                description: How to reach the cluster.
                properties:
                  agent:
                    description: >-
                      Reach the cluster through its `plane-agent`, and by none of the above. `pavane
                      plane join` sets it.
                    properties:
                      tokenDigest:
                        description: >-
                          The SHA-256 of the token with which the agent joins. Changing or removing it
                          revokes the token and the agent.
                        type: string
                      tokenExpires:
                        description: When the token can't be used any more.
                        format: date-time
                        type: string
                    type: object
                  auth:
                    description: The credential that the broker uses.
                    properties:
                      bearerToken:
                        description: "A token. In a Secret: key `token`."
                        properties:
                          secretRef:
                            description: A Secret in this namespace.
                            type: string
                          value:
                            description: "The value itself, which anyone who can read this object can read. Certificates and keys: PEM, plain or in base64."
                            type: string
                        type: object
                      mtls:
                        description: A client certificate.
                        properties:
                          clientCert:
                            description: "The certificate. In a Secret: key `tls.crt`."
                            properties:
                              secretRef:
                                description: A Secret in this namespace.
                                type: string
                              value:
                                description: "The value itself, which anyone who can read this object can read. Certificates and keys: PEM, plain or in base64."
                                type: string
                            type: object
                          clientKey:
                            description: "Its key. In a Secret: key `tls.key`."
                            properties:
                              secretRef:
                                description: A Secret in this namespace.
                                type: string
                              value:
                                description: "The value itself, which anyone who can read this object can read. Certificates and keys: PEM, plain or in base64."
                                type: string
                            type: object
                        required:
                        - clientCert
                        - clientKey
                        type: object
                    type: object
                  passthrough:
                    description: Hand this credential to controllers, in place of short-lived tokens.
                    type: boolean
                  server:
                    description: The API server's `https` address.
                    type: string
                  tls:
                    description: How to verify the server.
                    properties:
                      ca:
                        description: "The certificate authority. In a Secret: key `ca.crt`."
                        properties:
                          secretRef:
                            description: A Secret in this namespace.
                            type: string
                          value:
                            description: "The value itself, which anyone who can read this object can read. Certificates and keys: PEM, plain or in base64."
                            type: string
                        type: object
                    required:
                    - ca
                    type: object
                required:
                - server
                - tls
                - auth
                type: object
              logs:
                description: Where the pods' logs are stored.
                properties:
                  opensearch:
                    description: An OpenSearch, to which Fluent Bit writes.
                    properties:
                      index:
                        description: "An index, an alias or a pattern. Default: `pavane-logs-*`."
                        pattern: ^[a-z0-9][a-z0-9._*-]*$
                        type: string
                      onPlane:
                        description: >-
                          The address is `http://SERVICE.NAMESPACE:PORT` on this plane, and is reached
                          through the plane's API server.
                        type: boolean
                      secretRef:
                        description: >-
                          A Secret in this namespace, of type `kubernetes.io/basic-auth` or
                          `pavane.dev/http-headers`.
                        type: string
                      url:
                        description: Its address as the control plane reaches it, with no credential.
                        type: string
                    required:
                    - url
                    type: object
                type: object
              observer:
                description: An observability service. Not used; reported when set.
                properties:
                  authentication:
                    description: Its credential.
                    properties:
                      basicAuth:
                        description: A name and a password.
                        properties:
                          password:
                            description: The password.
                            type: string
                          username:
                            description: The name.
                            type: string
                        required:
                        - username
                        - password
                        type: object
                    required:
                    - basicAuth
                    type: object
                  url:
                    description: Its address.
                    type: string
                required:
                - url
                - authentication
                type: object
              policy:
                description: What tenants may do on the cluster.
                properties:
                  confineToProject:
                    description: >-
                      Refuse a Release's cluster-scoped objects, and those outside its project's
                      namespace.
                    type: boolean
                  networkIsolation:
                    description: "Give each project's namespace a network policy. Default: true."
                    type: boolean
                  trustedAddresses:
                    description: "Addresses or ranges that may reach every project: of a gateway on the nodes' network, or a balancer that calls pods."
                    items:
                      type: string
                    type: array
                  trustedNamespaces:
                    description: Namespaces that may reach every project, such as that of monitoring.
                    items:
                      type: string
                    type: array
                type: object
              prometheus:
                description: Where metrics, analyses and alerts get their figures.
                properties:
                  headersSecretRef:
                    description: >-
                      A Secret of type `pavane.dev/http-headers` in this namespace. Each key is sent
                      as a header, such as `Authorization` or `X-Scope-OrgID`.
                    type: string
                  namespaceLabel:
                    description: "The label that names a series' namespace, by which users' queries are kept to their project. Default: `namespace`."
                    pattern: ^[a-zA-Z_][a-zA-Z0-9_]*$
                    type: string
                  onPlane:
                    description: >-
                      The address is `http://SERVICE.NAMESPACE:PORT` on this plane, and is reached
                      through the plane's API server.
                    type: boolean
                  url:
                    description: Its address as the control plane reaches it, with no credential.
                    type: string
                required:
                - url
                type: object
              registry:
                description: Where the cluster pulls built images from.
                properties:
                  prefix:
                    description: Put before a built image that names no registry.
                    type: string
                  secretRef:
                    description: >-
                      The pods' pull Secret. One of type `kubernetes.io/dockerconfigjson` in this
                      namespace is copied to each project's.
                    type: string
                required:
                - prefix
                type: object
              secretStoreRef:
                description: >-
                  The External Secrets store from which a ComponentType takes those values, in
                  place of that Vault.
                properties:
                  name:
                    description: Its name.
                    minLength: 1
                    type: string
                required:
                - name
                type: object
              vault:
                description: The Vault that `vaultKey` values come from.
                properties:
                  address:
                    description: "Default: `http://choreo-dataplane-vault:8200`."
                    type: string
                  role:
                    description: "Default: `choreo-secret-reader-role`."
                    type: string
                type: object
            required:
            - kubernetesCluster
            - gateway
            - registry
            type: object
          status:
            description: What the controller last saw.
            properties:
              agent:
                description: What `plane-relay` knows of the cluster's agent.
                properties:
                  certificate:
                    description: The SHA-256 of the one certificate by which the agent is known.
                    type: string
                  expires:
                    description: When that certificate stops counting, unless it is renewed.
                    format: date-time
                    type: string
                  joinedWith:
                    description: The digest of the last token that was used.
                    type: string
                  relay:
                    description: The relay's address for agents.
                    type: string
                  relayCa:
                    description: The authority of the relay's certificate, in PEM.
                    type: string
                type: object
              conditions:
                description: "`Ready`, `Stalled` when only an edit can help, and those of the kind."
                items:
                  description: One aspect of an object's state.
                  properties:
                    lastTransitionTime:
                      description: When `status` last changed.
                      format: date-time
                      type: string
                    message:
                      description: The cause, for people.
                      type: string
                    observedGeneration:
                      description: The generation that this condition speaks of.
                      format: int64
                      type: integer
                    reason:
                      description: The cause, as one word for programs.
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: The aspect.
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - message
                  type: object
                type: array
              domainsRestricted:
                description: >-
                  Whether each own domain needs an entry in `allowedDomains`, since the
                  organization isolates its projects.
                type: boolean
              gateways:
                description: What was found of the two Gateways.
                items:
                  description: A Gateway as it was found on the plane.
                  properties:
                    className:
                      description: Its class. None if the Gateway does not exist.
                      type: string
                    controllerName:
                      description: That class's controller, which decides how policies are rendered.
                      type: string
                    httpPort:
                      description: >-
                        The port of its listener for HTTP, or else its annotation
                        `pavane.dev/http-port`.
                      format: int32
                      type: integer
                    httpsPort:
                      description: The port of its listener for HTTPS.
                      format: int32
                      type: integer
                    name:
                      description: Its name.
                      type: string
                    namespace:
                      description: Its namespace.
                      type: string
                  required:
                  - namespace
                  - name
                  type: object
                type: array
              missingFields:
                description: >-
                  The fields that Pavane renders, and that the cluster's version of Envoy Gateway
                  lacks.
                items:
                  type: string
                type: array
              observedGeneration:
                description: The generation that this status speaks of.
                format: int64
                type: integer
              servedKinds:
                description: The optional kinds that the cluster serves.
                items:
                  type: string
                type: array
              version:
                description: The cluster's Kubernetes version.
                type: string
            type: object
        type: object
    selectableFields: []
    served: true
    storage: true
    subresources:
      status: {}
