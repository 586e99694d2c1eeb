# The job engine's built-in template `docker`. To change it, apply a copy to the organization's namespace.
# Every container gets each parameter as PARAM_<NAME>, and REGISTRY. The volume `git` holds the credential, if any.
apiVersion: v1
kind: PodTemplate
metadata: { name: docker }
template:
  spec:
    automountServiceAccountToken: false
    volumes:
      - { name: workspace, emptyDir: {} }
      - { name: git, emptyDir: {} }
    initContainers:
      - name: clone
        <<: &step
          image: pavane/build-steps
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts: [&workspace { name: workspace, mountPath: /workspace }]
        command: [pavane-step, clone]
        volumeMounts: [*workspace, { name: git, mountPath: /secrets/git, readOnly: true }]
      - { name: build, <<: *step, command: [pavane-step, build] }
      - { name: push, <<: *step, command: [pavane-step, push] }
    containers:
      - { name: describe, <<: *step, command: [pavane-step, describe] }
