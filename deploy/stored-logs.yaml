# What `pavane up --logs` runs on its node: OpenSearch, and rsyslog, which writes the same documents as Fluent Bit does with
# fluent-bit-values.yaml. The programs and their libraries are this machine's. OpenSearch has no password, so it listens only
# on the pod's loopback.
apiVersion: v1
kind: List
items:
  - { apiVersion: v1, kind: Namespace, metadata: { name: logs } }
  - { apiVersion: v1, kind: ServiceAccount, metadata: &metadata { name: opensearch, namespace: logs } }
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: { name: pavane-logs }
    roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view }
    subjects: [{ kind: ServiceAccount, name: opensearch, namespace: logs }]
  - apiVersion: v1
    kind: ConfigMap
    metadata: *metadata
    data:
      opensearch.yml: |
        discovery.type: single-node
        network.host: 127.0.0.1
        path: { data: /data/opensearch, logs: /tmp }
        bootstrap.system_call_filter: false
        cluster.routing.allocation.disk.threshold_enabled: false
      log4j2.properties: |
        appender.console.type = Console
        appender.console.name = console
        rootLogger.level = warn
        rootLogger.appenderRef.console.ref = console
      start-opensearch: |
        cd /opensearch/libexec/opensearch
        mkdir -p /tmp/home/plugins /tmp/home/config && cp /config/opensearch.yml /config/log4j2.properties /tmp/home/config
        ln -sf "$PWD/bin" "$PWD/lib" "$PWD/modules" /tmp/home
        exec /opensearch/lib/jvm/bin/java -Xms512m -Xmx512m -XX:+UseSerialGC -javaagent:agent/opensearch-agent.jar \
          -Dopensearch.path.home=/tmp/home -Dopensearch.path.conf=/tmp/home/config -Dopensearch.distribution.type=tar \
          -Dopensearch.bundled_jdk=false -Dlog4j2.disable.jmx=true -Dopensearch.cgroups.hierarchy.override=/ \
          -cp 'lib/*' org.opensearch.bootstrap.OpenSearch
      start-rsyslog: |
        until wget -qO /dev/null 127.0.0.1:9200 2>/dev/null; do sleep 1; done
        mkdir -p /data/rsyslog
        export LD_LIBRARY_PATH=$(echo /rsyslog/usr/lib/*-linux-gnu)
        exec /rsyslog/usr/sbin/rsyslogd -n -i NONE -M "$LD_LIBRARY_PATH/rsyslog" -f /config/rsyslog.conf
      rsyslog.conf: |
        global(workDirectory="/data/rsyslog" maxMessageSize="64k" parser.escapeControlCharactersOnReceive="off")
        module(load="imfile" mode="polling" pollingInterval="1")
        module(load="mmutf8fix")
        module(load="omelasticsearch")
        module(load="mmkubernetes" kubernetesurl="https://kubernetes.default.svc" sslpartialchain="off"
               tls.cacert="/var/run/secrets/kubernetes.io/serviceaccount/ca.crt" tokenfile="/var/run/secrets/kubernetes.io/serviceaccount/token"
               filenamerulebase="/config/files.rulebase" containerrulebase="/config/files.rulebase")
        input(type="imfile" file="/var/log/containers/*_dp-*.log" tag="pod" addMetadata="on")
        input(type="imfile" file="/var/log/containers/*_openchoreo-ci-*.log" tag="pod" addMetadata="on")
        input(type="imfile" file="/var/log/containers/*_traefik_*.log" tag="pod" addMetadata="on")
        template(name="document" type="list") {
          constant(value="{\"@timestamp\":\"") property(name="$.time" format="json")
          constant(value="\",\"stream\":\"") property(name="$.stream" format="json")
          constant(value="\",\"log\":\"") property(name="$.log" format="json")
          constant(value="\",\"kubernetes\":") property(name="$!kubernetes") constant(value="}")
        }
        template(name="index" type="string" string="pavane-logs-%$year%.%$month%.%$day%")
        action(type="mmutf8fix")
        action(type="mmkubernetes")
        set $.time = field($msg, 32, 1);
        set $.stream = field($msg, 32, 2);
        set $.log = re_extract($msg, "^[^ ]+ [^ ]+ [^ ]+ (.*)", 0, 1, "");
        action(type="omelasticsearch" server="127.0.0.1" serverport="9200" searchIndex="index" dynSearchIndex="on" searchType=""
               template="document" bulkmode="on" action.resumeRetryCount="-1" action.resumeInterval="2")
      files.rulebase: |
        version=2
        rule=:/var/log/containers/%pod_name:char-to:_%_%namespace_name:char-to:_%_%container_name_and_id:char-to:.%.log
  - { apiVersion: v1, kind: PersistentVolumeClaim, metadata: *metadata, spec: { accessModes: [ReadWriteOnce], resources: { requests: { storage: 10Gi } } } }
  - apiVersion: apps/v1
    kind: Deployment
    metadata: *metadata
    spec:
      strategy: { type: Recreate }
      selector: { matchLabels: &labels { app.kubernetes.io/name: opensearch } }
      template:
        metadata: { labels: *labels }
        spec:
          serviceAccountName: opensearch
          enableServiceLinks: false
          containers:
            - name: opensearch
              image: pavane/busybox:local
              command: [sh, /config/start-opensearch]
              securityContext: { runAsUser: 65532 }
              readinessProbe: { exec: { command: [wget, -qO-, "127.0.0.1:9200/pavane-logs-*/_search?size=0&allow_no_indices=false"] }, periodSeconds: 2 }
              volumeMounts:
                - &config { name: config, mountPath: /config }
                - &data { name: data, mountPath: /data }
                - &lib { name: lib, mountPath: /lib, readOnly: true }
                - &lib64 { name: lib64, mountPath: /lib64, readOnly: true }
                - { name: programs, subPath: opensearch-3, mountPath: /opensearch, readOnly: true }
            - name: rsyslog
              image: pavane/busybox:local
              command: [sh, /config/start-rsyslog]
              volumeMounts:
                - *config
                - *data
                - *lib
                - *lib64
                - { name: programs, subPath: rsyslog, mountPath: /rsyslog, readOnly: true }
                - { name: logs, mountPath: /var/log, readOnly: true }
          volumes:
            - { name: config, configMap: { name: opensearch } }
            - { name: data, persistentVolumeClaim: { claimName: opensearch } }
            - { name: programs, hostPath: { path: /run/pavane/cache } }
            - { name: lib, hostPath: { path: /lib } }
            - { name: lib64, hostPath: { path: /lib64 } }
            - { name: logs, hostPath: { path: /var/log } }
  - { apiVersion: v1, kind: Service, metadata: *metadata, spec: { clusterIP: None, selector: *labels, ports: [{ port: 9200 }] } }
