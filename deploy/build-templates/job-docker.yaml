# The job engine's built-in template `docker`. To change it, apply a copy to the organization's namespace.
# Every container gets each parameter as PARAM_<NAME>, and REGISTRY. The volumes `git`, `registry-secret` and
# `build-secrets` hold the credentials, if any. The step that runs the Dockerfile's commands gets only the last.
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
      - { name: build-secrets, emptyDir: {} }
    # Kubernetes takes a second to pass from one init container to the next. So these start together, and each waits
    # for the one before it in STEPS. Without that variable, they can be init containers.
    containers:
      - name: clone
        <<: &step
          image: pavane/build-steps
          env: [{ name: STEPS, value: clone pull build push describe }]
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts: [&workspace { name: workspace, mountPath: /workspace }]
        command: [pavane-step, clone]
        volumeMounts: [*workspace, { name: git, mountPath: /secrets/git, readOnly: true }]
      - name: pull
        <<: *step
        command: [pavane-step, pull]
        # buildah makes a user namespace and mounts in it, which the runtimes' default profiles forbid.
        securityContext: &buildah { seccompProfile: { type: Unconfined }, appArmorProfile: { type: Unconfined } }
        volumeMounts: &registry
          - *workspace
          - { name: registry-secret, mountPath: /secrets/registry, readOnly: true }
          # Where buildah notes which layers the registry has.
          - { name: workspace, subPath: known-layers, mountPath: /var/lib/containers/cache }
      - name: build
        <<: *step
        command: [pavane-step, build]
        securityContext: *buildah
        volumeMounts: [*workspace, { name: build-secrets, mountPath: /secrets/build, readOnly: true }]
      - name: push
        <<: *step
        command: [pavane-step, push]
        securityContext: *buildah
        volumeMounts: *registry
      - { name: describe, <<: *step, command: [pavane-step, describe] }
