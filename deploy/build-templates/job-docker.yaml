# The job engine's built-in template `docker`. To change it, apply a copy to the organization's namespace.
# Every container gets each parameter as PARAM_<NAME>, and REGISTRY. The volumes `git` and `registry-secret` hold
# the credentials, if any.
apiVersion: v1
kind: PodTemplate
metadata: { name: docker }
template:
  spec:
    automountServiceAccountToken: false
    volumes:
      - { name: workspace, emptyDir: {} }
      - { name: git, emptyDir: {} }
      - { name: registry-secret, emptyDir: {} }
    initContainers:
      - name: clone
        <<: &step
          image: pavane/build-steps
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts: [&workspace { name: workspace, mountPath: /workspace }]
        command: [pavane-step, clone]
        volumeMounts: [*workspace, { name: git, mountPath: /secrets/git, readOnly: true }]
      - name: build
        <<: *step
        command: [pavane-step, build]
        # buildah makes a user namespace and mounts in it, which the runtimes' default profiles forbid.
        securityContext: &buildah { seccompProfile: { type: Unconfined }, appArmorProfile: { type: Unconfined } }
      - name: push
        <<: *step
        command: [pavane-step, push]
        securityContext: *buildah
        volumeMounts: [*workspace, { name: registry-secret, mountPath: /secrets/registry, readOnly: true }]
    containers:
      - { name: describe, <<: *step, command: [pavane-step, describe] }
