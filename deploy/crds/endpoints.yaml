# Generated from the types by `just generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: endpoints.openchoreo.dev
spec:
  group: openchoreo.dev
  names:
    categories:
    - pavane
    kind: Endpoint
    listKind: EndpointList
    plural: endpoints
    singular: endpoint
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=='Ready')].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].reason
      name: Reason
      type: string
    - jsonPath: .status.environment
      name: Environment
      type: string
    - jsonPath: .status.address
      name: Address
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A port of a Deployment, and who may reach it.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: A port of a Deployment, and who may reach it.
            properties:
              backendRef:
                description: Where requests go.
                properties:
                  basePath:
                    description: The path that the backend serves under.
                    type: string
                  componentRef:
                    description: The component's own container.
                    properties:
                      port:
                        description: The container's port.
                        format: int32
                        type: integer
                    required:
                    - port
                    type: object
                  target:
                    description: A service outside the cluster.
                    properties:
                      url:
                        description: An `http` or `https` URL.
                        type: string
                    required:
                    - url
                    type: object
                  type:
                    description: Which of `componentRef` and `target` is used.
                    enum:
                    - componentRef
                    - target
                    type: string
                required:
                - type
                type: object
              networkVisibilities:
                description: "Who may reach it from outside the project. Default: nobody."
                properties:
                  organization:
                    description: Through the organization's gateway.
                    properties:
                      enable:
                        description: Whether there is a route.
                        type: boolean
                      policies:
                        description: The route's policies, at most one of each type.
                        items:
                          description: One policy of a level.
                          properties:
                            name:
                              description: A name for messages.
                              type: string
                            policySpec:
                              description: The settings for that type.
                              properties:
                                apiKeyAuth:
                                  description: API keys.
                                  properties:
                                    keySource:
                                      description: Where the key is.
                                      properties:
                                        header:
                                          description: The header.
                                          type: string
                                        headerAuthScheme:
                                          description: The word before the key. Only `Bearer` can be done.
                                          type: string
                                      required:
                                      - header
                                      type: object
                                    secretRefs:
                                      description: Secrets in the project's namespace on the plane, with a key for each client.
                                      items:
                                        type: string
                                      type: array
                                  required:
                                  - keySource
                                  type: object
                                basicAuth:
                                  description: Names and passwords.
                                  properties:
                                    header:
                                      description: The header. Only `Authorization` can be done.
                                      type: string
                                    headerAuthScheme:
                                      description: The word before the credential. Only `Basic` can be done.
                                      type: string
                                    users:
                                      description: Who may call.
                                      items:
                                        description: A user, and the Secret with the password.
                                        properties:
                                          passwordFromSecret:
                                            description: A Secret with the project's label, whose key `password` is the password.
                                            type: string
                                          username:
                                            description: The name.
                                            type: string
                                        required:
                                        - username
                                        - passwordFromSecret
                                        type: object
                                      type: array
                                  required:
                                  - header
                                  - headerAuthScheme
                                  type: object
                                cors:
                                  description: Which web pages may call.
                                  properties:
                                    allowCredentials:
                                      description: Whether pages may send cookies and tokens.
                                      type: boolean
                                    allowHeaders:
                                      description: Request headers.
                                      items:
                                        type: string
                                      type: array
                                    allowMethods:
                                      description: Methods.
                                      items:
                                        type: string
                                      type: array
                                    allowOrigins:
                                      description: Origins, such as `https://*.example.com`, or `*`.
                                      items:
                                        type: string
                                      type: array
                                    exposeHeaders:
                                      description: Response headers that pages may read.
                                      items:
                                        type: string
                                      type: array
                                    maxAge:
                                      description: Seconds for which a browser may remember the answer.
                                      format: int64
                                      type: integer
                                  type: object
                                oauth2:
                                  description: Tokens, verified with the Environment's keys.
                                  properties:
                                    jwt:
                                      description: What tokens must hold.
                                      properties:
                                        authorization:
                                          description: Scopes, by operation.
                                          properties:
                                            apiType:
                                              description: Which of the three is used.
                                              enum:
                                              - REST
                                              - GRPC
                                              - GraphQL
                                              type: string
                                            graphql:
                                              description: >-
                                                By operation. A gateway can't see those, so a route with such scopes is not
                                                published.
                                              properties:
                                                claimsToHeaders:
                                                  description: Claims that the backend gets as headers.
                                                  items:
                                                    description: A claim that is passed on as a header.
                                                    properties:
                                                      header:
                                                        description: The header.
                                                        type: string
                                                      name:
                                                        description: The claim.
                                                        type: string
                                                    required:
                                                    - name
                                                    - header
                                                    type: object
                                                  type: array
                                                operations:
                                                  description: The operations that need scopes. Any other needs only a valid token.
                                                  items:
                                                    description: A GraphQL operation. A gateway can't tell those apart.
                                                    properties:
                                                      name:
                                                        description: The operation.
                                                        type: string
                                                      scopes:
                                                        description: Tokens must have all of these scopes.
                                                        items:
                                                          type: string
                                                        type: array
                                                      type:
                                                        description: Query, mutation or subscription.
                                                        type: string
                                                    required:
                                                    - name
                                                    - type
                                                    type: object
                                                  type: array
                                              type: object
                                            grpc:
                                              description: By service and method.
                                              properties:
                                                claimsToHeaders:
                                                  description: Claims that the backend gets as headers.
                                                  items:
                                                    description: A claim that is passed on as a header.
                                                    properties:
                                                      header:
                                                        description: The header.
                                                        type: string
                                                      name:
                                                        description: The claim.
                                                        type: string
                                                    required:
                                                    - name
                                                    - header
                                                    type: object
                                                  type: array
                                                operations:
                                                  description: The operations that need scopes. Any other needs only a valid token.
                                                  items:
                                                    description: A gRPC service's methods.
                                                    properties:
                                                      methods:
                                                        description: Its methods.
                                                        items:
                                                          description: A gRPC method, with the scopes that it needs.
                                                          properties:
                                                            name:
                                                              description: The method.
                                                              type: string
                                                            scopes:
                                                              description: Tokens must have all of these scopes.
                                                              items:
                                                                type: string
                                                              type: array
                                                          required:
                                                          - name
                                                          type: object
                                                        type: array
                                                      name:
                                                        description: The service, with its package.
                                                        type: string
                                                    required:
                                                    - name
                                                    type: object
                                                  type: array
                                              type: object
                                            rest:
                                              description: By method and path.
                                              properties:
                                                claimsToHeaders:
                                                  description: Claims that the backend gets as headers.
                                                  items:
                                                    description: A claim that is passed on as a header.
                                                    properties:
                                                      header:
                                                        description: The header.
                                                        type: string
                                                      name:
                                                        description: The claim.
                                                        type: string
                                                    required:
                                                    - name
                                                    - header
                                                    type: object
                                                  type: array
                                                operations:
                                                  description: The operations that need scopes. Any other needs only a valid token.
                                                  items:
                                                    description: A method and a path, with the scopes that they need.
                                                    properties:
                                                      method:
                                                        description: The method.
                                                        enum:
                                                        - GET
                                                        - HEAD
                                                        - POST
                                                        - PUT
                                                        - DELETE
                                                        - CONNECT
                                                        - OPTIONS
                                                        - TRACE
                                                        - PATCH
                                                        type: string
                                                      scopes:
                                                        description: Tokens must have all of these scopes.
                                                        items:
                                                          type: string
                                                        type: array
                                                      target:
                                                        description: The path below the base path, such as `/books/{id}`.
                                                        type: string
                                                    required:
                                                    - method
                                                    - target
                                                    type: object
                                                  type: array
                                              type: object
                                          required:
                                          - apiType
                                          type: object
                                        claims:
                                          description: Every token must have each of these claims, with one of its values.
                                          items:
                                            description: A claim, and the values that pass.
                                            properties:
                                              key:
                                                description: The claim.
                                                type: string
                                              values:
                                                description: The values that are accepted.
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            type: object
                                          type: array
                                      required:
                                      - authorization
                                      type: object
                                  required:
                                  - jwt
                                  type: object
                                rateLimit:
                                  description: How often callers may call.
                                  properties:
                                    apiLevel:
                                      description: For all requests together.
                                      properties:
                                        requestLimit:
                                          description: Requests in each unit of time, for each gateway replica.
                                          format: int64
                                          type: integer
                                        timeUnit:
                                          description: "`second`, `minute`, `hour`, `day`, or a duration such as `10s`."
                                          type: string
                                      required:
                                      - requestLimit
                                      - timeUnit
                                      type: object
                                    operationLevel:
                                      description: For single operations.
                                      properties:
                                        rest:
                                          description: By method and path.
                                          items:
                                            description: One operation's limit.
                                            properties:
                                              method:
                                                description: The method.
                                                type: string
                                              requestLimit:
                                                description: Requests in each unit of time, for each gateway replica.
                                                format: int64
                                                type: integer
                                              target:
                                                description: The path below the base path, such as `/books/{id}`.
                                                type: string
                                              timeUnit:
                                                description: "`second`, `minute`, `hour`, `day`, or a duration such as `10s`."
                                                type: string
                                            required:
                                            - method
                                            - target
                                            - requestLimit
                                            - timeUnit
                                            type: object
                                          type: array
                                      type: object
                                  type: object
                              type: object
                            type:
                              description: "`oauth2`, `api-key`, `basic-auth`, `rate-limit` or `cors`."
                              type: string
                          required:
                          - name
                          - type
                          - policySpec
                          type: object
                        type: array
                    required:
                    - enable
                    type: object
                  public:
                    description: Through the public gateway.
                    properties:
                      enable:
                        description: Whether there is a route.
                        type: boolean
                      policies:
                        description: The route's policies, at most one of each type.
                        items:
                          description: One policy of a level.
                          properties:
                            name:
                              description: A name for messages.
                              type: string
                            policySpec:
                              description: The settings for that type.
                              properties:
                                apiKeyAuth:
                                  description: API keys.
                                  properties:
                                    keySource:
                                      description: Where the key is.
                                      properties:
                                        header:
                                          description: The header.
                                          type: string
                                        headerAuthScheme:
                                          description: The word before the key. Only `Bearer` can be done.
                                          type: string
                                      required:
                                      - header
                                      type: object
                                    secretRefs:
                                      description: Secrets in the project's namespace on the plane, with a key for each client.
                                      items:
                                        type: string
                                      type: array
                                  required:
                                  - keySource
                                  type: object
                                basicAuth:
                                  description: Names and passwords.
                                  properties:
                                    header:
                                      description: The header. Only `Authorization` can be done.
                                      type: string
                                    headerAuthScheme:
                                      description: The word before the credential. Only `Basic` can be done.
                                      type: string
                                    users:
                                      description: Who may call.
                                      items:
                                        description: A user, and the Secret with the password.
                                        properties:
                                          passwordFromSecret:
                                            description: A Secret with the project's label, whose key `password` is the password.
                                            type: string
                                          username:
                                            description: The name.
                                            type: string
                                        required:
                                        - username
                                        - passwordFromSecret
                                        type: object
                                      type: array
                                  required:
                                  - header
                                  - headerAuthScheme
                                  type: object
                                cors:
                                  description: Which web pages may call.
                                  properties:
                                    allowCredentials:
                                      description: Whether pages may send cookies and tokens.
                                      type: boolean
                                    allowHeaders:
                                      description: Request headers.
                                      items:
                                        type: string
                                      type: array
                                    allowMethods:
                                      description: Methods.
                                      items:
                                        type: string
                                      type: array
                                    allowOrigins:
                                      description: Origins, such as `https://*.example.com`, or `*`.
                                      items:
                                        type: string
                                      type: array
                                    exposeHeaders:
                                      description: Response headers that pages may read.
                                      items:
                                        type: string
                                      type: array
                                    maxAge:
                                      description: Seconds for which a browser may remember the answer.
                                      format: int64
                                      type: integer
                                  type: object
                                oauth2:
                                  description: Tokens, verified with the Environment's keys.
                                  properties:
                                    jwt:
                                      description: What tokens must hold.
                                      properties:
                                        authorization:
                                          description: Scopes, by operation.
                                          properties:
                                            apiType:
                                              description: Which of the three is used.
                                              enum:
                                              - REST
                                              - GRPC
                                              - GraphQL
                                              type: string
                                            graphql:
                                              description: >-
                                                By operation. A gateway can't see those, so a route with such scopes is not
                                                published.
                                              properties:
                                                claimsToHeaders:
                                                  description: Claims that the backend gets as headers.
                                                  items:
                                                    description: A claim that is passed on as a header.
                                                    properties:
                                                      header:
                                                        description: The header.
                                                        type: string
                                                      name:
                                                        description: The claim.
                                                        type: string
                                                    required:
                                                    - name
                                                    - header
                                                    type: object
                                                  type: array
                                                operations:
                                                  description: The operations that need scopes. Any other needs only a valid token.
                                                  items:
                                                    description: A GraphQL operation. A gateway can't tell those apart.
                                                    properties:
                                                      name:
                                                        description: The operation.
                                                        type: string
                                                      scopes:
                                                        description: Tokens must have all of these scopes.
                                                        items:
                                                          type: string
                                                        type: array
                                                      type:
                                                        description: Query, mutation or subscription.
                                                        type: string
                                                    required:
                                                    - name
                                                    - type
                                                    type: object
                                                  type: array
                                              type: object
                                            grpc:
                                              description: By service and method.
                                              properties:
                                                claimsToHeaders:
                                                  description: Claims that the backend gets as headers.
                                                  items:
                                                    description: A claim that is passed on as a header.
                                                    properties:
                                                      header:
                                                        description: The header.
                                                        type: string
                                                      name:
                                                        description: The claim.
                                                        type: string
                                                    required:
                                                    - name
                                                    - header
                                                    type: object
                                                  type: array
                                                operations:
                                                  description: The operations that need scopes. Any other needs only a valid token.
                                                  items:
                                                    description: A gRPC service's methods.
                                                    properties:
                                                      methods:
                                                        description: Its methods.
                                                        items:
                                                          description: A gRPC method, with the scopes that it needs.
                                                          properties:
                                                            name:
                                                              description: The method.
                                                              type: string
                                                            scopes:
                                                              description: Tokens must have all of these scopes.
                                                              items:
                                                                type: string
                                                              type: array
                                                          required:
                                                          - name
                                                          type: object
                                                        type: array
                                                      name:
                                                        description: The service, with its package.
                                                        type: string
                                                    required:
                                                    - name
                                                    type: object
                                                  type: array
                                              type: object
                                            rest:
                                              description: By method and path.
                                              properties:
                                                claimsToHeaders:
                                                  description: Claims that the backend gets as headers.
                                                  items:
                                                    description: A claim that is passed on as a header.
                                                    properties:
                                                      header:
                                                        description: The header.
                                                        type: string
                                                      name:
                                                        description: The claim.
                                                        type: string
                                                    required:
                                                    - name
                                                    - header
                                                    type: object
                                                  type: array
                                                operations:
                                                  description: The operations that need scopes. Any other needs only a valid token.
                                                  items:
                                                    description: A method and a path, with the scopes that they need.
                                                    properties:
                                                      method:
                                                        description: The method.
                                                        enum:
                                                        - GET
                                                        - HEAD
                                                        - POST
                                                        - PUT
                                                        - DELETE
                                                        - CONNECT
                                                        - OPTIONS
                                                        - TRACE
                                                        - PATCH
                                                        type: string
                                                      scopes:
                                                        description: Tokens must have all of these scopes.
                                                        items:
                                                          type: string
                                                        type: array
                                                      target:
                                                        description: The path below the base path, such as `/books/{id}`.
                                                        type: string
                                                    required:
                                                    - method
                                                    - target
                                                    type: object
                                                  type: array
                                              type: object
                                          required:
                                          - apiType
                                          type: object
                                        claims:
                                          description: Every token must have each of these claims, with one of its values.
                                          items:
                                            description: A claim, and the values that pass.
                                            properties:
                                              key:
                                                description: The claim.
                                                type: string
                                              values:
                                                description: The values that are accepted.
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            type: object
                                          type: array
                                      required:
                                      - authorization
                                      type: object
                                  required:
                                  - jwt
                                  type: object
                                rateLimit:
                                  description: How often callers may call.
                                  properties:
                                    apiLevel:
                                      description: For all requests together.
                                      properties:
                                        requestLimit:
                                          description: Requests in each unit of time, for each gateway replica.
                                          format: int64
                                          type: integer
                                        timeUnit:
                                          description: "`second`, `minute`, `hour`, `day`, or a duration such as `10s`."
                                          type: string
                                      required:
                                      - requestLimit
                                      - timeUnit
                                      type: object
                                    operationLevel:
                                      description: For single operations.
                                      properties:
                                        rest:
                                          description: By method and path.
                                          items:
                                            description: One operation's limit.
                                            properties:
                                              method:
                                                description: The method.
                                                type: string
                                              requestLimit:
                                                description: Requests in each unit of time, for each gateway replica.
                                                format: int64
                                                type: integer
                                              target:
                                                description: The path below the base path, such as `/books/{id}`.
                                                type: string
                                              timeUnit:
                                                description: "`second`, `minute`, `hour`, `day`, or a duration such as `10s`."
                                                type: string
                                            required:
                                            - method
                                            - target
                                            - requestLimit
                                            - timeUnit
                                            type: object
                                          type: array
                                      type: object
                                  type: object
                              type: object
                            type:
                              description: "`oauth2`, `api-key`, `basic-auth`, `rate-limit` or `cors`."
                              type: string
                          required:
                          - name
                          - type
                          - policySpec
                          type: object
                        type: array
                    required:
                    - enable
                    type: object
                type: object
              timeout:
                description: "The longest that a response may take, such as `30s`; `0` for no limit, as streams need. Default: the gateway's."
                x-kubernetes-int-or-string: true
              type:
                description: The protocol.
                enum:
                - HTTP
                - REST
                - gRPC
                - GraphQL
                - Websocket
                - TCP
                - UDP
                type: string
            required:
            - type
            - backendRef
            type: object
          status:
            description: What the controller last saw.
            properties:
              address:
                description: The widest address of the first endpoint that has one.
                type: string
              applied:
                description: >-
                  The objects that were last sent to the plane, unless they take more than 512
                  KiB. They are kept in repair while the spec has a fault, and are the stable version
                  during a rollout.
                items:
                  description: One object of a Release.
                  properties:
                    id:
                      description: A name for this entry, different from the others'.
                      minLength: 1
                      type: string
                    object:
                      description: The whole object.
                      x-kubernetes-preserve-unknown-fields: true
                  required:
                  - id
                  - object
                  type: object
                type: array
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
              endpoints:
                description: Each endpoint's addresses, sorted by name.
                items:
                  description: One endpoint's addresses.
                  properties:
                    domains:
                      description: Its addresses on the component's own domains.
                      items:
                        description: Where an endpoint is reached.
                        properties:
                          basePath:
                            description: The path that requests start with.
                            type: string
                          host:
                            description: The host.
                            type: string
                          port:
                            description: The port.
                            format: int32
                            type: integer
                          scheme:
                            description: The scheme; none for TCP and UDP.
                            type: string
                          uri:
                            description: All of it in one.
                            type: string
                        required:
                        - host
                        - port
                        type: object
                      type: array
                    name:
                      description: The endpoint.
                      type: string
                    organization:
                      description: Its address for the organization.
                      properties:
                        basePath:
                          description: The path that requests start with.
                          type: string
                        host:
                          description: The host.
                          type: string
                        port:
                          description: The port.
                          format: int32
                          type: integer
                        scheme:
                          description: The scheme; none for TCP and UDP.
                          type: string
                        uri:
                          description: All of it in one.
                          type: string
                      required:
                      - host
                      - port
                      type: object
                    project:
                      description: Its address inside the project.
                      properties:
                        basePath:
                          description: The path that requests start with.
                          type: string
                        host:
                          description: The host.
                          type: string
                        port:
                          description: The port.
                          format: int32
                          type: integer
                        scheme:
                          description: The scheme; none for TCP and UDP.
                          type: string
                        uri:
                          description: All of it in one.
                          type: string
                      required:
                      - host
                      - port
                      type: object
                    public:
                      description: Its address for everyone.
                      properties:
                        basePath:
                          description: The path that requests start with.
                          type: string
                        host:
                          description: The host.
                          type: string
                        port:
                          description: The port.
                          format: int32
                          type: integer
                        scheme:
                          description: The scheme; none for TCP and UDP.
                          type: string
                        uri:
                          description: All of it in one.
                          type: string
                      required:
                      - host
                      - port
                      type: object
                    type:
                      description: Its protocol.
                      type: string
                  required:
                  - name
                  - type
                  type: object
                type: array
              environment:
                description: The environment.
                type: string
              format:
                description: The format of stored objects that its spec has been brought to.
                format: int32
                type: integer
              formerHosts:
                description: >-
                  The hosts under which OpenChoreo served it. They answer beside its own until
                  `pavane migrate --finish`.
                items:
                  description: A host under which OpenChoreo served a component.
                  properties:
                    host:
                      description: The host.
                      type: string
                    public:
                      description: Whether it is on the public gateway, and not the organization's.
                      type: boolean
                  required:
                  - host
                  type: object
                type: array
              hookTargets:
                additionalProperties:
                  items:
                    type: string
                  type: array
                description: >-
                  The data and the image that each of those hooks is for. With others, it runs
                  again.
                type: object
              hooksRun:
                description: The last 100 hooks that have succeeded here, by their Jobs' names.
                items:
                  type: string
                type: array
              image:
                description: The main image of the version that serves.
                type: string
              lastAbort:
                description: The Rollout's UID and attempt of the last abort that has been entered.
                type: string
              lastHandledReconcileAt:
                description: The last value of `pavane.dev/reconcile-at` that was acted on.
                type: string
              lastRollback:
                description: The generation of the last rollback that has been entered.
                format: int64
                type: integer
              lost:
                description: >-
                  The claims and passwords that somebody else deleted, and that no restore has
                  mended.
                items:
                  type: string
                type: array
              observedGeneration:
                description: The generation that this status speaks of.
                format: int64
                type: integer
              otherPlanes:
                description: Further planes that hold objects of this owner, as during a move.
                items:
                  description: The objects on one plane.
                  properties:
                    plane:
                      description: The plane.
                      properties:
                        build:
                          description: Whether it is a BuildPlane.
                          type: boolean
                        name:
                          description: Its `metadata.name`.
                          type: string
                        namespace:
                          description: Its namespace.
                          type: string
                      required:
                      - namespace
                      - name
                      type: object
                    resources:
                      description: The objects.
                      items:
                        description: One object on a plane.
                        properties:
                          absent:
                            description: Whether every attempt to create it was refused.
                            type: boolean
                          cause:
                            description: Why it is not healthy, left out where the whole would not fit.
                            properties:
                              message:
                                description: A sentence, for people.
                                type: string
                              reason:
                                description: One word, for programs.
                                type: string
                            required:
                            - reason
                            - message
                            type: object
                          content:
                            description: "What tells whether it has changed since: the digest of what was applied, or a Secret's resource version."
                            type: string
                          dataId:
                            description: "For a claim that has taken another's place: what tells its data from other data."
                            type: string
                          digests:
                            additionalProperties:
                              type: string
                            description: "For a component's healthy Deployment: the image digest that each container runs, where its node names one."
                            type: object
                          ended:
                            description: >-
                              A hash of the content with which it ran to its end. It is not made again until
                              that changes.
                            type: string
                          fingerprint:
                            description: >-
                              A hash of the fields that the last apply gave us. It changes when someone else
                              edits one of them.
                            type: string
                          group:
                            description: Its API group; empty for the core group.
                            type: string
                          healthStatus:
                            description: Healthy, Progressing, Degraded, Suspended or Unknown.
                            type: string
                          id:
                            description: Its id in the owner's list.
                            type: string
                          kind:
                            description: Its kind.
                            type: string
                          lastObservedTime:
                            description: When `status` or `healthStatus` last changed.
                            format: date-time
                            type: string
                          name:
                            description: Its name.
                            type: string
                          namespace:
                            description: Its namespace, if it has one.
                            type: string
                          process:
                            description: The process that it is of, unless that is the main one.
                            type: string
                          restarts:
                            description: "For a component's Deployment: its containers' restarts."
                            properties:
                              count:
                                description: How many there have been.
                                format: int64
                                type: integer
                              last:
                                description: When the last was.
                                format: date-time
                                type: string
                              outOfMemory:
                                description: >-
                                  When a container that has not been restarted again was last killed for its
                                  memory.
                                format: date-time
                                type: string
                            required:
                            - count
                            type: object
                          rolledFor:
                            description: "For a project's Secret: a salted hash of the values that its pods were last rolled for."
                            type: string
                          runs:
                            description: "For a component's CronJob: its last ten runs, and its last three bad ones, the oldest first."
                            items:
                              description: One run of a task or of a scheduled process.
                              properties:
                                began:
                                  description: When it began, or should have.
                                  format: date-time
                                  type: string
                                cause:
                                  description: Why it failed.
                                  type: string
                                ended:
                                  description: When it ended.
                                  format: date-time
                                  type: string
                                job:
                                  description: Its Job. One that was missed has none.
                                  type: string
                                outcome:
                                  description: What became of it.
                                  enum:
                                  - Running
                                  - Succeeded
                                  - Failed
                                  - Missed
                                  type: string
                                output:
                                  description: Its last lines, with the values of its Secrets masked.
                                  type: string
                              required:
                              - outcome
                              type: object
                            type: array
                          status:
                            description: Its own status, left out where the whole would not fit.
                            x-kubernetes-preserve-unknown-fields: true
                          uid:
                            description: Its UID on the plane.
                            type: string
                          version:
                            description: Its API version.
                            type: string
                        required:
                        - id
                        - version
                        - kind
                        - name
                        type: object
                      type: array
                  required:
                  - plane
                  type: object
                type: array
              parked:
                description: >-
                  The objects of the stable version, while it is undeployed and another version
                  waits or was aborted.
                items:
                  description: One object of a Release.
                  properties:
                    id:
                      description: A name for this entry, different from the others'.
                      minLength: 1
                      type: string
                    object:
                      description: The whole object.
                      x-kubernetes-preserve-unknown-fields: true
                  required:
                  - id
                  - object
                  type: object
                type: array
              plane:
                description: The plane that `resources` are on.
                properties:
                  build:
                    description: Whether it is a BuildPlane.
                    type: boolean
                  name:
                    description: Its `metadata.name`.
                    type: string
                  namespace:
                    description: Its namespace.
                    type: string
                required:
                - namespace
                - name
                type: object
              renderedDigest:
                description: A hash of the objects that the conditions speak of.
                type: string
              resources:
                description: Each object that is wanted, or is not yet seen gone.
                items:
                  description: One object on a plane.
                  properties:
                    absent:
                      description: Whether every attempt to create it was refused.
                      type: boolean
                    cause:
                      description: Why it is not healthy, left out where the whole would not fit.
                      properties:
                        message:
                          description: A sentence, for people.
                          type: string
                        reason:
                          description: One word, for programs.
                          type: string
                      required:
                      - reason
                      - message
                      type: object
                    content:
                      description: "What tells whether it has changed since: the digest of what was applied, or a Secret's resource version."
                      type: string
                    dataId:
                      description: "For a claim that has taken another's place: what tells its data from other data."
                      type: string
                    digests:
                      additionalProperties:
                        type: string
                      description: "For a component's healthy Deployment: the image digest that each container runs, where its node names one."
                      type: object
                    ended:
                      description: >-
                        A hash of the content with which it ran to its end. It is not made again until
                        that changes.
                      type: string
                    fingerprint:
                      description: >-
                        A hash of the fields that the last apply gave us. It changes when someone else
                        edits one of them.
                      type: string
                    group:
                      description: Its API group; empty for the core group.
                      type: string
                    healthStatus:
                      description: Healthy, Progressing, Degraded, Suspended or Unknown.
                      type: string
                    id:
                      description: Its id in the owner's list.
                      type: string
                    kind:
                      description: Its kind.
                      type: string
                    lastObservedTime:
                      description: When `status` or `healthStatus` last changed.
                      format: date-time
                      type: string
                    name:
                      description: Its name.
                      type: string
                    namespace:
                      description: Its namespace, if it has one.
                      type: string
                    process:
                      description: The process that it is of, unless that is the main one.
                      type: string
                    restarts:
                      description: "For a component's Deployment: its containers' restarts."
                      properties:
                        count:
                          description: How many there have been.
                          format: int64
                          type: integer
                        last:
                          description: When the last was.
                          format: date-time
                          type: string
                        outOfMemory:
                          description: >-
                            When a container that has not been restarted again was last killed for its
                            memory.
                          format: date-time
                          type: string
                      required:
                      - count
                      type: object
                    rolledFor:
                      description: "For a project's Secret: a salted hash of the values that its pods were last rolled for."
                      type: string
                    runs:
                      description: "For a component's CronJob: its last ten runs, and its last three bad ones, the oldest first."
                      items:
                        description: One run of a task or of a scheduled process.
                        properties:
                          began:
                            description: When it began, or should have.
                            format: date-time
                            type: string
                          cause:
                            description: Why it failed.
                            type: string
                          ended:
                            description: When it ended.
                            format: date-time
                            type: string
                          job:
                            description: Its Job. One that was missed has none.
                            type: string
                          outcome:
                            description: What became of it.
                            enum:
                            - Running
                            - Succeeded
                            - Failed
                            - Missed
                            type: string
                          output:
                            description: Its last lines, with the values of its Secrets masked.
                            type: string
                        required:
                        - outcome
                        type: object
                      type: array
                    status:
                      description: Its own status, left out where the whole would not fit.
                      x-kubernetes-preserve-unknown-fields: true
                    uid:
                      description: Its UID on the plane.
                      type: string
                    version:
                      description: Its API version.
                      type: string
                  required:
                  - id
                  - version
                  - kind
                  - name
                  type: object
                type: array
              resourcesInUse:
                description: >-
                  The Resources that it connects to, with those of an earlier version that may
                  still run.
                items:
                  type: string
                type: array
              revision:
                description: The newest spec that became Ready, and is kept for rollbacks.
                properties:
                  digest:
                    description: A hash of the spec, and one of the ConfigurationGroups' values in use.
                    type: string
                  number:
                    description: Its number, from 1.
                    format: int64
                    type: integer
                  since:
                    description: When it became Ready.
                    format: date-time
                    type: string
                required:
                - number
                - digest
                type: object
              takenAddresses:
                description: The hosts and paths that it wants, and that another owner has.
                items:
                  type: string
                type: array
              trial:
                description: The stage of its Rollout, while a new version is tried.
                properties:
                  pending:
                    description: Why this stage is not healthy yet.
                    type: string
                  ports:
                    additionalProperties:
                      format: int32
                      type: integer
                    description: >-
                      The port on which the candidate serves each Endpoint, by the Endpoint's
                      `metadata.name`.
                    type: object
                  sent:
                    description: Whether the plane has been sent this stage.
                    type: boolean
                  service:
                    description: The Service that leads to the candidate alone.
                    type: string
                  stage:
                    description: The Rollout's attempt, phase and weight.
                    type: string
                  weight:
                    description: The candidate's percent of the requests.
                    format: int32
                    type: integer
                required:
                - stage
                - service
                - weight
                type: object
              versions:
                description: The last 20 versions. The one that is asked for is the last.
                items:
                  description: One version.
                  properties:
                    author:
                      description: Who asked for it.
                      type: string
                    cause:
                      description: Why its hook failed, or why it was aborted or rolled back.
                      type: string
                    content:
                      description: A hash of what a promotion carries of it.
                      type: string
                    digests:
                      additionalProperties:
                        type: string
                      description: The digest that each container ran, or is pinned to.
                      type: object
                    fate:
                      description: What became of it.
                      enum:
                      - Waiting
                      - Migrating
                      - HookFailed
                      - Trying
                      - Starting
                      - Serving
                      - Replaced
                      - Dropped
                      - Aborted
                      - RolledBack
                      type: string
                    id:
                      description: A hash of its pods. Their number and a restart don't change it.
                      type: string
                    image:
                      description: Its main image.
                      type: string
                    isWayBack:
                      description: Whether it is on its way back, and so takes no canary's steps.
                      type: boolean
                    revision:
                      description: The revision that it last became Ready as.
                      format: int64
                      type: integer
                    settings:
                      description: A hash of its `application`, with the environment's own settings.
                      type: string
                    values:
                      description: A hash of the groups' values that it uses.
                      type: string
                  required:
                  - id
                  - fate
                  type: object
                type: array
            type: object
        type: object
    selectableFields: []
    served: true
    storage: true
    subresources:
      status: {}
