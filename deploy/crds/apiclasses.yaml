# Generated from the types by `just generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: apiclasses.openchoreo.dev
spec:
  group: openchoreo.dev
  names:
    categories:
    - pavane
    kind: APIClass
    listKind: APIClassList
    plural: apiclasses
    singular: apiclass
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Gateway policies for the APIs that name it.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: Gateway policies for the APIs that name it.
            properties:
              grpcPolicy:
                description: Has no fields.
                type: object
              restPolicy:
                description: The policies. They guard gRPC routes too.
                properties:
                  defaults:
                    description: For every level.
                    properties:
                      authentication:
                        description: Who may call.
                        properties:
                          apikey:
                            description: Where keys are found.
                            properties:
                              header:
                                description: The header that holds the key.
                                type: string
                              queryParam:
                                description: The query parameter that holds the key.
                                type: string
                              secretRefs:
                                description: Secrets in the project's namespace on the plane, with a key for each client.
                                items:
                                  type: string
                                type: array
                            type: object
                          jwt:
                            description: How tokens are verified, for `jwt` and `oauth2`.
                            properties:
                              audience:
                                description: Tokens must name one of these audiences.
                                items:
                                  type: string
                                type: array
                              issuer:
                                description: The issuer that tokens must name.
                                type: string
                              jwks:
                                description: The key set's URL.
                                type: string
                            required:
                            - jwks
                            - issuer
                            type: object
                          oauth2:
                            description: The scopes that tokens must have.
                            properties:
                              scopes:
                                description: Tokens must have all of these scopes.
                                items:
                                  type: string
                                type: array
                              tokenUrl:
                                description: Where callers get tokens. For their information only.
                                type: string
                            required:
                            - tokenUrl
                            type: object
                          type:
                            description: "`jwt`, `oauth2`, `apikey` or `none`."
                            type: string
                        required:
                        - type
                        type: object
                      circuitBreaker:
                        description: How much the backend takes at once.
                        properties:
                          enabled:
                            description: Whether the limits apply.
                            type: boolean
                          maxConnections:
                            description: Open connections.
                            format: int32
                            type: integer
                          maxParallelRequests:
                            description: Requests under way.
                            format: int32
                            type: integer
                          maxParallelRetries:
                            description: Retries under way.
                            format: int32
                            type: integer
                          maxPendingRequests:
                            description: Requests that wait for a connection.
                            format: int32
                            type: integer
                        required:
                        - enabled
                        type: object
                      cors:
                        description: Which web pages may call.
                        properties:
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
                      mediation:
                        description: Changes to headers.
                        properties:
                          requestTransformations:
                            description: Changes to requests.
                            items:
                              description: One change of a header.
                              properties:
                                action:
                                  description: "`add`, `set` or `remove`."
                                  type: string
                                fields:
                                  additionalProperties:
                                    type: string
                                  description: Headers to add or set, with their values.
                                  type: object
                                headerName:
                                  description: One header.
                                  type: string
                                headerValue:
                                  description: Its value.
                                  type: string
                                headers:
                                  description: Headers to remove.
                                  items:
                                    type: string
                                  type: array
                                type:
                                  description: "`header`. Other types are reported."
                                  type: string
                              required:
                              - type
                              - action
                              type: object
                            type: array
                          responseTransformations:
                            description: Changes to responses.
                            items:
                              description: One change of a header.
                              properties:
                                action:
                                  description: "`add`, `set` or `remove`."
                                  type: string
                                fields:
                                  additionalProperties:
                                    type: string
                                  description: Headers to add or set, with their values.
                                  type: object
                                headerName:
                                  description: One header.
                                  type: string
                                headerValue:
                                  description: Its value.
                                  type: string
                                headers:
                                  description: Headers to remove.
                                  items:
                                    type: string
                                  type: array
                                type:
                                  description: "`header`. Other types are reported."
                                  type: string
                              required:
                              - type
                              - action
                              type: object
                            type: array
                        type: object
                      rateLimit:
                        description: How often.
                        properties:
                          requests:
                            description: Requests in each window, for each gateway replica.
                            format: int64
                            type: integer
                          window:
                            description: A duration, such as `10s` or `1m`.
                            type: string
                        required:
                        - requests
                        - window
                        type: object
                      security:
                        description: From where and how.
                        properties:
                          allowedIPs:
                            description: Only these addresses or ranges may call.
                            items:
                              type: string
                            type: array
                          blockedIPs:
                            description: These may not call, whatever is allowed.
                            items:
                              type: string
                            type: array
                          minTLSVersion:
                            description: A matter of the Gateway's listeners; reported when set.
                            type: string
                          requireTLS:
                            description: A matter of the Gateway's listeners; reported when set.
                            type: boolean
                        type: object
                    type: object
                  organization:
                    description: Merged over the defaults for Organization routes.
                    properties:
                      authentication:
                        description: Who may call.
                        properties:
                          apikey:
                            description: Where keys are found.
                            properties:
                              header:
                                description: The header that holds the key.
                                type: string
                              queryParam:
                                description: The query parameter that holds the key.
                                type: string
                              secretRefs:
                                description: Secrets in the project's namespace on the plane, with a key for each client.
                                items:
                                  type: string
                                type: array
                            type: object
                          jwt:
                            description: How tokens are verified, for `jwt` and `oauth2`.
                            properties:
                              audience:
                                description: Tokens must name one of these audiences.
                                items:
                                  type: string
                                type: array
                              issuer:
                                description: The issuer that tokens must name.
                                type: string
                              jwks:
                                description: The key set's URL.
                                type: string
                            required:
                            - jwks
                            - issuer
                            type: object
                          oauth2:
                            description: The scopes that tokens must have.
                            properties:
                              scopes:
                                description: Tokens must have all of these scopes.
                                items:
                                  type: string
                                type: array
                              tokenUrl:
                                description: Where callers get tokens. For their information only.
                                type: string
                            required:
                            - tokenUrl
                            type: object
                          type:
                            description: "`jwt`, `oauth2`, `apikey` or `none`."
                            type: string
                        required:
                        - type
                        type: object
                      circuitBreaker:
                        description: How much the backend takes at once.
                        properties:
                          enabled:
                            description: Whether the limits apply.
                            type: boolean
                          maxConnections:
                            description: Open connections.
                            format: int32
                            type: integer
                          maxParallelRequests:
                            description: Requests under way.
                            format: int32
                            type: integer
                          maxParallelRetries:
                            description: Retries under way.
                            format: int32
                            type: integer
                          maxPendingRequests:
                            description: Requests that wait for a connection.
                            format: int32
                            type: integer
                        required:
                        - enabled
                        type: object
                      cors:
                        description: Which web pages may call.
                        properties:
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
                      mediation:
                        description: Changes to headers.
                        properties:
                          requestTransformations:
                            description: Changes to requests.
                            items:
                              description: One change of a header.
                              properties:
                                action:
                                  description: "`add`, `set` or `remove`."
                                  type: string
                                fields:
                                  additionalProperties:
                                    type: string
                                  description: Headers to add or set, with their values.
                                  type: object
                                headerName:
                                  description: One header.
                                  type: string
                                headerValue:
                                  description: Its value.
                                  type: string
                                headers:
                                  description: Headers to remove.
                                  items:
                                    type: string
                                  type: array
                                type:
                                  description: "`header`. Other types are reported."
                                  type: string
                              required:
                              - type
                              - action
                              type: object
                            type: array
                          responseTransformations:
                            description: Changes to responses.
                            items:
                              description: One change of a header.
                              properties:
                                action:
                                  description: "`add`, `set` or `remove`."
                                  type: string
                                fields:
                                  additionalProperties:
                                    type: string
                                  description: Headers to add or set, with their values.
                                  type: object
                                headerName:
                                  description: One header.
                                  type: string
                                headerValue:
                                  description: Its value.
                                  type: string
                                headers:
                                  description: Headers to remove.
                                  items:
                                    type: string
                                  type: array
                                type:
                                  description: "`header`. Other types are reported."
                                  type: string
                              required:
                              - type
                              - action
                              type: object
                            type: array
                        type: object
                      rateLimit:
                        description: How often.
                        properties:
                          requests:
                            description: Requests in each window, for each gateway replica.
                            format: int64
                            type: integer
                          window:
                            description: A duration, such as `10s` or `1m`.
                            type: string
                        required:
                        - requests
                        - window
                        type: object
                      security:
                        description: From where and how.
                        properties:
                          allowedIPs:
                            description: Only these addresses or ranges may call.
                            items:
                              type: string
                            type: array
                          blockedIPs:
                            description: These may not call, whatever is allowed.
                            items:
                              type: string
                            type: array
                          minTLSVersion:
                            description: A matter of the Gateway's listeners; reported when set.
                            type: string
                          requireTLS:
                            description: A matter of the Gateway's listeners; reported when set.
                            type: boolean
                        type: object
                    type: object
                  public:
                    description: Merged over the defaults for Public routes.
                    properties:
                      authentication:
                        description: Who may call.
                        properties:
                          apikey:
                            description: Where keys are found.
                            properties:
                              header:
                                description: The header that holds the key.
                                type: string
                              queryParam:
                                description: The query parameter that holds the key.
                                type: string
                              secretRefs:
                                description: Secrets in the project's namespace on the plane, with a key for each client.
                                items:
                                  type: string
                                type: array
                            type: object
                          jwt:
                            description: How tokens are verified, for `jwt` and `oauth2`.
                            properties:
                              audience:
                                description: Tokens must name one of these audiences.
                                items:
                                  type: string
                                type: array
                              issuer:
                                description: The issuer that tokens must name.
                                type: string
                              jwks:
                                description: The key set's URL.
                                type: string
                            required:
                            - jwks
                            - issuer
                            type: object
                          oauth2:
                            description: The scopes that tokens must have.
                            properties:
                              scopes:
                                description: Tokens must have all of these scopes.
                                items:
                                  type: string
                                type: array
                              tokenUrl:
                                description: Where callers get tokens. For their information only.
                                type: string
                            required:
                            - tokenUrl
                            type: object
                          type:
                            description: "`jwt`, `oauth2`, `apikey` or `none`."
                            type: string
                        required:
                        - type
                        type: object
                      circuitBreaker:
                        description: How much the backend takes at once.
                        properties:
                          enabled:
                            description: Whether the limits apply.
                            type: boolean
                          maxConnections:
                            description: Open connections.
                            format: int32
                            type: integer
                          maxParallelRequests:
                            description: Requests under way.
                            format: int32
                            type: integer
                          maxParallelRetries:
                            description: Retries under way.
                            format: int32
                            type: integer
                          maxPendingRequests:
                            description: Requests that wait for a connection.
                            format: int32
                            type: integer
                        required:
                        - enabled
                        type: object
                      cors:
                        description: Which web pages may call.
                        properties:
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
                      mediation:
                        description: Changes to headers.
                        properties:
                          requestTransformations:
                            description: Changes to requests.
                            items:
                              description: One change of a header.
                              properties:
                                action:
                                  description: "`add`, `set` or `remove`."
                                  type: string
                                fields:
                                  additionalProperties:
                                    type: string
                                  description: Headers to add or set, with their values.
                                  type: object
                                headerName:
                                  description: One header.
                                  type: string
                                headerValue:
                                  description: Its value.
                                  type: string
                                headers:
                                  description: Headers to remove.
                                  items:
                                    type: string
                                  type: array
                                type:
                                  description: "`header`. Other types are reported."
                                  type: string
                              required:
                              - type
                              - action
                              type: object
                            type: array
                          responseTransformations:
                            description: Changes to responses.
                            items:
                              description: One change of a header.
                              properties:
                                action:
                                  description: "`add`, `set` or `remove`."
                                  type: string
                                fields:
                                  additionalProperties:
                                    type: string
                                  description: Headers to add or set, with their values.
                                  type: object
                                headerName:
                                  description: One header.
                                  type: string
                                headerValue:
                                  description: Its value.
                                  type: string
                                headers:
                                  description: Headers to remove.
                                  items:
                                    type: string
                                  type: array
                                type:
                                  description: "`header`. Other types are reported."
                                  type: string
                              required:
                              - type
                              - action
                              type: object
                            type: array
                        type: object
                      rateLimit:
                        description: How often.
                        properties:
                          requests:
                            description: Requests in each window, for each gateway replica.
                            format: int64
                            type: integer
                          window:
                            description: A duration, such as `10s` or `1m`.
                            type: string
                        required:
                        - requests
                        - window
                        type: object
                      security:
                        description: From where and how.
                        properties:
                          allowedIPs:
                            description: Only these addresses or ranges may call.
                            items:
                              type: string
                            type: array
                          blockedIPs:
                            description: These may not call, whatever is allowed.
                            items:
                              type: string
                            type: array
                          minTLSVersion:
                            description: A matter of the Gateway's listeners; reported when set.
                            type: string
                          requireTLS:
                            description: A matter of the Gateway's listeners; reported when set.
                            type: boolean
                        type: object
                    type: object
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
