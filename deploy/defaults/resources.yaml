# One server with one disk for each environment: no replica, no failover and no backup.
apiVersion: v1
kind: List
items:
  - apiVersion: pavane.dev/v1alpha1
    kind: ResourceClass
    metadata: { name: postgres }
    spec:
      parameters:
        version: { type: integer, enum: [16, 17, 18], default: 17, description: It can't read the data of another. }
        size: &size { type: string, pattern: "^[1-9][0-9]*(Mi|Gi|Ti)$", default: 1Gi }
        memory: &memory { type: string, pattern: "^[1-9][0-9]*(Mi|Gi)$", default: 512Mi }
      passwords: [password]
      outputs:
        host: &host { value: "${instance.name}" }
        port: { value: "5432" }
        database: { value: app }
        username: { value: app }
        password: &password { secretRef: { name: "${instance.secret}", key: password } }
        url: { value: "postgresql://app:{{ .password }}@{{ .host }}:5432/app" }
      client: [sh, -c, 'PGPASSWORD="$PASSWORD" exec psql -h /tmp -U app -d app "$@"', psql]
      templates:
        - &claim
          id: data
          object:
            apiVersion: v1
            kind: PersistentVolumeClaim
            metadata: &named { name: "${instance.name}" }
            spec: { accessModes: [ReadWriteOnce], resources: { requests: { storage: "${parameters.size}" } } }
        - id: service
          object:
            apiVersion: v1
            kind: Service
            metadata: *named
            spec: { selector: "${instance.labels}", ports: [{ name: postgres, port: 5432 }] }
        - id: server
          object:
            apiVersion: apps/v1
            kind: Deployment
            metadata: *named
            spec:
              replicas: 1
              strategy: { type: Recreate }
              # Nodes learn of a ready pod a moment later, and a consumer's first hook has only one try.
              minReadySeconds: 5
              selector: &selector { matchLabels: "${instance.labels}" }
              template:
                metadata: &labelled { labels: "${instance.labels}" }
                spec:
                  automountServiceAccountToken: false
                  securityContext: &pod
                    { runAsNonRoot: true, runAsUser: 999, runAsGroup: 999, fsGroup: 999, fsGroupChangePolicy: OnRootMismatch,
                      seccompProfile: { type: RuntimeDefault } }
                  volumes: &volumes [{ name: data, persistentVolumeClaim: { claimName: "${instance.name}" } }]
                  containers:
                    - name: main
                      image: docker.io/library/postgres:${parameters.version}
                      # The folder gets its name only once it is whole, so a start that is cut short does no harm.
                      command:
                        - sh
                        - -ec
                        - |
                          if [ ! -d /data/postgres ]; then
                            rm -rf /data/new
                            printf %s "$PASSWORD" >/tmp/password
                            initdb -D /data/new -U app -A scram-sha-256 -E UTF8 --pwfile /tmp/password
                            echo 'CREATE DATABASE app' | postgres --single -D /data/new postgres
                            echo 'host all all all scram-sha-256' >>/data/new/pg_hba.conf
                            mv /data/new /data/postgres
                          fi
                          chmod 700 /data/postgres
                          exec postgres -D /data/postgres -h '*' -k /tmp
                      env: &env [{ name: PASSWORD, valueFrom: { secretKeyRef: { name: "${instance.secret}", key: password } } }]
                      readinessProbe: { exec: { command: [pg_isready, -h, /tmp, -U, app] }, periodSeconds: 2, timeoutSeconds: 5 }
                      resources: &resources { requests: { cpu: 50m, memory: "${parameters.memory}" }, limits: { memory: "${parameters.memory}" } }
                      securityContext: &container { allowPrivilegeEscalation: false, capabilities: { drop: [ALL] } }
                      volumeMounts: &mounts [{ name: data, mountPath: /data }]
  - apiVersion: pavane.dev/v1alpha1
    kind: ResourceClass
    metadata: { name: valkey }
    spec:
      parameters:
        version: { type: integer, enum: [8, 9], default: 9 }
        size: *size
        memory: *memory
      passwords: [password]
      outputs:
        host: *host
        port: { value: "6379" }
        password: *password
        url: { value: "redis://default:{{ .password }}@{{ .host }}:6379" }
      client: [sh, -c, 'REDISCLI_AUTH="$PASSWORD" exec valkey-cli "$@"', valkey-cli]
      templates:
        - *claim
        - id: service
          object:
            apiVersion: v1
            kind: Service
            metadata: *named
            spec: { selector: "${instance.labels}", ports: [{ name: valkey, port: 6379 }] }
        - id: server
          object:
            apiVersion: apps/v1
            kind: Deployment
            metadata: *named
            spec:
              replicas: 1
              strategy: { type: Recreate }
              minReadySeconds: 5
              selector: *selector
              template:
                metadata: *labelled
                spec:
                  automountServiceAccountToken: false
                  securityContext: *pod
                  volumes: *volumes
                  containers:
                    - name: main
                      image: docker.io/valkey/valkey:${parameters.version}
                      command:
                        - sh
                        - -ec
                        - |
                          printf 'requirepass %s\ndir /data\nappendonly yes\n' "$PASSWORD" >/tmp/valkey.conf
                          exec valkey-server /tmp/valkey.conf
                      env: *env
                      readinessProbe: { tcpSocket: { port: 6379 }, periodSeconds: 2 }
                      resources: *resources
                      securityContext: *container
                      volumeMounts: *mounts
