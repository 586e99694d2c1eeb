# Generated from the types by `just generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: deploymenttracks.openchoreo.dev
spec:
  group: openchoreo.dev
  names:
    categories:
    - pavane
    kind: DeploymentTrack
    listKind: DeploymentTrackList
    plural: deploymenttracks
    shortNames:
    - deptrack
    - deptracks
    singular: deploymenttrack
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=='Ready')].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: One line of a component's versions, usually a branch.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: One line of a component's versions, usually a branch.
            properties:
              autoDeploy:
                description: Deploy each successful Build to the first environment.
                type: boolean
              buildTemplateSpec:
                description: Not used, as each Build names its own source; reported when set.
                properties:
                  branch:
                    description: The branch.
                    type: string
                  buildConfiguration:
                    description: How it is built.
                    properties:
                      buildpack:
                        description: With a buildpack.
                        properties:
                          name:
                            description: Its name.
                            type: string
                          version:
                            description: Its version.
                            type: string
                        required:
                        - name
                        type: object
                      docker:
                        description: With a Dockerfile.
                        properties:
                          context:
                            description: The build context.
                            type: string
                          dockerfilePath:
                            description: The Dockerfile.
                            type: string
                        required:
                        - context
                        - dockerfilePath
                        type: object
                    type: object
                  path:
                    description: The application's folder.
                    type: string
                required:
                - branch
                - path
                type: object
              networkVisibilities:
                additionalProperties:
                  description: Who may reach an Endpoint.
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
                description: "Who may reach the endpoints of the artifacts that Builds make, by endpoint. Default: the project only."
                type: object
            type: object
          status:
            description: What the controller last saw.
            properties:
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
              observedGeneration:
                description: The generation that this status speaks of.
                format: int64
                type: integer
            type: object
        type: object
    selectableFields: []
    served: true
    storage: true
    subresources:
      status: {}
