# PostgreSQL with failover and point-in-time recovery, by CloudNativePG 1.26 or later and its Barman Cloud plugin.
# It follows their documentation, and is untried: neither has been run with it.
apiVersion: pavane.dev/v1alpha1
kind: ResourceClass
metadata: { name: cloudnative-pg }
spec:
  parameters:
    version: { type: integer, enum: [16, 17, 18], default: 17, description: A higher one upgrades in place and offline. }
    instances: { type: integer, minimum: 1, maximum: 5, default: 3 }
    size: { type: string, pattern: "^[1-9][0-9]*(Gi|Ti)$", default: 10Gi }
    endpoint: { type: string, pattern: "^https?://[A-Za-z0-9.:-]+$", description: The address of the S3 store. }
    bucket: { type: string, pattern: "^[a-z0-9][a-z0-9.-]+$" }
    secret:
      type: string
      default: backup-store
      description: A Secret of the project with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. Its pods can read it.
    days: { type: integer, minimum: 1, default: 28, description: How far back a recovery can go. }
    recoverFrom: { type: string, default: "", description: The Cluster whose backups a new instance starts from. }
    recoverTo: { type: string, default: "", description: "The moment to recover to, in RFC 3339. Default: the last." }
  required: [endpoint, bucket]
  templates:
    - id: store
      holdsData: true
      object:
        apiVersion: barmancloud.cnpg.io/v1
        kind: ObjectStore
        metadata: &named { name: "${instance.name}" }
        spec:
          retentionPolicy: "${parameters.days}d"
          configuration:
            destinationPath: s3://${parameters.bucket}/${instance.namespace}/
            endpointURL: ${parameters.endpoint}
            s3Credentials:
              accessKeyId: { name: "${parameters.secret}", key: AWS_ACCESS_KEY_ID }
              secretAccessKey: { name: "${parameters.secret}", key: AWS_SECRET_ACCESS_KEY }
            wal: { compression: gzip }
    - id: cluster
      holdsData: true
      readyWhen: status.readyInstances == spec.instances
      object:
        apiVersion: postgresql.cnpg.io/v1
        kind: Cluster
        metadata: *named
        spec:
          instances: ${parameters.instances}
          imageName: ghcr.io/cloudnative-pg/postgresql:${parameters.version}
          storage: { size: "${parameters.size}" }
          plugins:
            - { name: &plugin barman-cloud.cloudnative-pg.io, isWALArchiver: true, parameters: { barmanObjectName: "${instance.name}" } }
          bootstrap: >-
            ${parameters.recoverFrom == '' ? null : {'recovery': {'source': 'origin', 'database': 'app', 'owner': 'app',
            'recoveryTarget': parameters.recoverTo == '' ? null : {'targetTime': parameters.recoverTo}}}}
          externalClusters: >-
            ${parameters.recoverFrom == '' ? null : [{'name': 'origin', 'plugin': {'name': 'barman-cloud.cloudnative-pg.io',
            'parameters': {'barmanObjectName': instance.name, 'serverName': parameters.recoverFrom}}}]}
    - id: schedule
      object:
        apiVersion: postgresql.cnpg.io/v1
        kind: ScheduledBackup
        metadata: *named
        spec:
          # The first of its six fields is the second.
          schedule: 0 0 2 * * *
          immediate: true
          cluster: *named
          method: plugin
          pluginConfiguration: { name: *plugin }
  outputs:
    url: { secretRef: { name: "${instance.name}-app", key: uri } }
    password: { secretRef: { name: "${instance.name}-app", key: password } }
    host: { value: "${instance.name}-rw" }
