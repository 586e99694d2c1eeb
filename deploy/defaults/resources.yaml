# One server with one disk for each environment: no replica and no failover.
# `pavane.dev/format-2-templates` is the digest of the `templates` that format 2 shipped, as JSON with sorted keys. An upgrade
# gives a stored class that still has those this `backup` and `client`.
apiVersion: v1
kind: List
items:
  - apiVersion: pavane.dev/v1alpha1
    kind: ResourceClass
    metadata: { name: postgres, annotations: { pavane.dev/format-2-templates: "253de5f9e57bb86b" } }
    spec:
      parameters:
        version: { type: integer, enum: [16, 17, 18], default: 17, description: A change dumps the data and loads it. }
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
      backup:
        upgradeOn: [version]
        endsWith: "-- PostgreSQL database dump complete"
        dump:
          - sh
          - -ec
          - |
            export PGHOST=${instance.name} PGUSER=app PGDATABASE=app PGPASSWORD="$PASSWORD" PGCONNECT_TIMEOUT=30
            if [ "$STOPPED" = true ]; then
              # It asks for no password, which may be what was lost, and nothing else can reach it.
              echo 'local all all trust' >/tmp/hba
              chmod 700 /data/postgres
              rm -f /data/postgres/postmaster.pid
              pg_ctl -D /data/postgres -s -t 3600 -o "-h '' -k /tmp -c hba_file=/tmp/hba" start >&2
              trap 'pg_ctl -D /data/postgres -s -t 3600 stop >&2' EXIT
              PGHOST=/tmp
            fi
            # The user app may have made further roles and databases.
            others=$(psql -XAtc "SELECT count(*) FROM pg_roles WHERE rolname !~ '^pg_' AND rolname <> 'app'")
            if [ "$others" != 0 ]; then
              pg_dumpall --roles-only -l app >/tmp/roles
              grep -Ev '^(CREATE|ALTER) ROLE app( WITH |;)' /tmp/roles
            fi
            pg_dump
            psql -XAtc "SELECT datname FROM pg_database WHERE datallowconn AND datname NOT IN ('app', 'postgres', 'template1')" >/tmp/others
            while IFS= read -r PGDATABASE; do pg_dump --create; done </tmp/others
        load:
          - sh
          - -ec
          - |
            export PGHOST=/tmp PGUSER=app PGPASSWORD="$PASSWORD"
            rm -rf /data/new /data/postgres
            printf %s "$PASSWORD" >/tmp/password
            initdb -D /data/new -U app -A scram-sha-256 -E UTF8 --pwfile /tmp/password --no-sync >/dev/null
            echo 'host all all all scram-sha-256' >>/data/new/pg_hba.conf
            quick="-c fsync=off -c full_page_writes=off -c wal_level=minimal -c max_wal_senders=0 -c max_wal_size=128MB"
            pg_ctl -D /data/new -s -l /tmp/log -o "-h '' -k /tmp $quick" start </dev/null
            psql -Xq -d postgres -c 'CREATE DATABASE app'
            psql -Xq -d app -v ON_ERROR_STOP=1 -v VERBOSITY=terse >/dev/null
            psql -Xq -d app -c ANALYZE
            pg_ctl -D /data/new -s -t 3600 stop
            initdb -D /data/new --sync-only >/dev/null
            mv /data/new /data/postgres
            sync /data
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
                  volumes:
                    - &volume { name: data, persistentVolumeClaim: { claimName: "${instance.name}" } }
                    # Parallel queries need more than a container's 64 MB of shared memory.
                    - { name: shm, emptyDir: { medium: Memory } }
                  containers:
                    - name: main
                      # Another Debian may sort text differently, which would break the indexes.
                      image: docker.io/library/postgres:${parameters.version}-trixie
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
                      env: [&variable { name: PASSWORD, valueFrom: { secretKeyRef: { name: "${instance.secret}", key: password } } }]
                      readinessProbe: { exec: { command: [pg_isready, -h, /tmp, -U, app] }, periodSeconds: 2, timeoutSeconds: 5 }
                      resources: &resources { requests: { cpu: 50m, memory: "${parameters.memory}" }, limits: { memory: "${parameters.memory}" } }
                      securityContext: &container { allowPrivilegeEscalation: false, capabilities: { drop: [ALL] } }
                      volumeMounts: [&mount { name: data, mountPath: /data }, { name: shm, mountPath: /dev/shm }]
  - apiVersion: pavane.dev/v1alpha1
    kind: ResourceClass
    metadata: { name: valkey, annotations: { pavane.dev/format-2-templates: "85f7f336578111ea" } }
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
      backup:
        upgradeOn: [version]
        dump:
          - sh
          - -ec
          - |
            if [ "$STOPPED" != true ]; then
              REDISCLI_AUTH="$PASSWORD" exec valkey-cli -h ${instance.name} --rdb -
            fi
            valkey-server --dir /data --appendonly yes --port 0 --unixsocket /tmp/socket --repl-diskless-sync-delay 0 >&2 &
            until [ "$(valkey-cli -s /tmp/socket PING 2>&1)" = PONG ]; do kill -0 $!; sleep 1; done
            valkey-cli -s /tmp/socket --rdb -
            valkey-cli -s /tmp/socket SHUTDOWN NOSAVE >&2
        load:
          - sh
          - -ec
          - |
            rm -rf /data/appendonlydir
            cat >/data/dump.rdb
            valkey-server --dir /data --save '' --port 0 --unixsocket /tmp/socket >&2 &
            ask() { valkey-cli -s /tmp/socket "$@" 2>&1; }
            until [ "$(ask PING)" = PONG ]; do kill -0 $!; sleep 1; done
            # The server reads only its append-only files, which this writes.
            test "$(ask CONFIG SET appendonly yes)" = OK
            until [ "$(ask INFO persistence | grep -cE '^aof_rewrite_(in_progress|scheduled):0')" = 2 ]; do kill -0 $!; sleep 1; done
            ask INFO persistence | grep -q '^aof_last_bgrewrite_status:ok'
            ask SHUTDOWN NOSAVE
            wait $!
            rm /data/dump.rdb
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
                  volumes: [*volume]
                  containers:
                    - name: main
                      image: docker.io/valkey/valkey:${parameters.version}
                      command:
                        - sh
                        - -ec
                        - |
                          # When full it refuses writes, and is not killed. A rewrite of its files may need the other half.
                          printf 'requirepass %s\ndir /data\nappendonly yes\nmaxmemory %s\n' "$PASSWORD" $((MEMORY / 2)) >/tmp/valkey.conf
                          exec valkey-server /tmp/valkey.conf
                      env: [*variable, { name: MEMORY, valueFrom: { resourceFieldRef: { resource: limits.memory } } }]
                      readinessProbe: { tcpSocket: { port: 6379 }, periodSeconds: 2 }
                      resources: *resources
                      securityContext: *container
                      volumeMounts: [*mount]
