# Values for Fluent Bit's own chart, which write the documents that `pavane logs` reads. They follow its documentation, and
# have not been run. Set `Host`, and put a user who may write `pavane-logs-*` into the Secret `opensearch`.
env:
  - { name: USERNAME, valueFrom: { secretKeyRef: { name: opensearch, key: username } } }
  - { name: PASSWORD, valueFrom: { secretKeyRef: { name: opensearch, key: password } } }
config:
  inputs: |
    [INPUT]
        Name              tail
        Tag               kube.*
        Path              /var/log/containers/*_dp-*.log,/var/log/containers/*_openchoreo-ci-*.log
        multiline.parser  docker, cri
        # A hook or a task may have ended before its file is found.
        Read_from_Head    On
        Refresh_Interval  5
        DB                /var/log/pavane-fluent-bit.db
        Mem_Buf_Limit     20MB
        Skip_Long_Lines   On
  filters: |
    [FILTER]
        Name         kubernetes
        Match        kube.*
        # A line's own JSON must not become fields, or it could name another project's namespace.
        Merge_Log    Off
        Annotations  Off
        Buffer_Size  0
  outputs: |
    [OUTPUT]
        Name                opensearch
        Match               kube.*
        Host                opensearch.example.com
        Port                9200
        tls                 On
        HTTP_User           ${USERNAME}
        HTTP_Passwd         ${PASSWORD}
        Logstash_Format     On
        Logstash_Prefix     pavane-logs
        Time_Key_Nanos      On
        Replace_Dots        On
        Generate_ID         On
        Suppress_Type_Name  On
        Retry_Limit         no_limits
