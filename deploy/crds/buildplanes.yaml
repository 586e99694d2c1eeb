# Generated from the types by `just generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: buildplanes.openchoreo.dev
spec:
  group: openchoreo.dev
  names:
    categories:
    - pavane
    kind: BuildPlane
    listKind: BuildPlaneList
    plural: buildplanes
    singular: buildplane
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
        description: A cluster that runs builds.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: A cluster that runs builds.
            properties:
              baseImages:
                description: "Where generated Dockerfiles get `python`, `node` and the like. Default: `docker.io/library`."
                pattern: ^[A-Za-z0-9.\[\]:-]+(/[a-z0-9._-]+)*$
                type: string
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
              registry:
                description: "Where builds push. Default: the template's own `REGISTRY`, or else build-controller's `--registry`."
                properties:
                  ca:
                    description: >-
                      The certificate authority that the registry is verified with, beside the
                      image's own, in PEM.
                    type: string
                  plainHttp:
                    description: The registry has no TLS.
                    type: boolean
                  prefix:
                    description: >-
                      The registry's host as the cluster's pods reach it, and any path that goes
                      before an image's name.
                    pattern: ^[A-Za-z0-9.\[\]:-]+(/[a-z0-9._-]+)*/?$
                    type: string
                  secretRef:
                    description: >-
                      A Secret of type `kubernetes.io/dockerconfigjson` in this namespace, with a
                      credential that may push.
                    type: string
                required:
                - prefix
                type: object
            required:
            - kubernetesCluster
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
