# Apply to each build namespace, `openchoreo-ci-<organization>`, after setting the step image.
# A Workload above 4 KiB needs Tekton's feature flags `results-from: sidecar-logs` and `max-result-size`.
apiVersion: tekton.dev/v1
kind: Pipeline
metadata: { name: docker }
spec:
  params:
    - { name: project-name }
    - { name: component-name }
    - { name: git-repo }
    - { name: branch }
    - { name: commit }
    - { name: app-path }
    - { name: image-name }
    - { name: image-tag }
    - { name: docker-context, default: "" }
    - { name: dockerfile-path, default: "" }
    - { name: default-branch, default: "" }
    - { name: git-secret, default: none }
    - { name: registry-prefix, default: "" }
    - { name: registry-plain-http, default: "" }
    - { name: registry-secret, default: none }
  results:
    - { name: image, value: $(tasks.build.results.image) }
    - { name: workload-cr, value: $(tasks.build.results.workload-cr) }
  tasks:
    - name: build
      taskSpec:
        results: [{ name: image }, { name: workload-cr }]
        volumes:
          - name: git
            secret: { secretName: $(params.git-secret), optional: true }
          - name: registry-secret
            secret: { secretName: $(params.registry-secret), optional: true }
        stepTemplate:
          image: pavane/build-steps
          env:
            - { name: REGISTRY, value: "registry.pavane-system.svc:5000" }
            - { name: RESULTS, value: /tekton/results }
            - { name: PARAM_PROJECT_NAME, value: $(params.project-name) }
            - { name: PARAM_COMPONENT_NAME, value: $(params.component-name) }
            - { name: PARAM_GIT_REPO, value: $(params.git-repo) }
            - { name: PARAM_BRANCH, value: $(params.branch) }
            - { name: PARAM_DEFAULT_BRANCH, value: $(params.default-branch) }
            - { name: PARAM_COMMIT, value: $(params.commit) }
            - { name: PARAM_APP_PATH, value: $(params.app-path) }
            - { name: PARAM_IMAGE_NAME, value: $(params.image-name) }
            - { name: PARAM_IMAGE_TAG, value: $(params.image-tag) }
            - { name: PARAM_DOCKER_CONTEXT, value: $(params.docker-context) }
            - { name: PARAM_DOCKERFILE_PATH, value: $(params.dockerfile-path) }
            - { name: PARAM_REGISTRY_PREFIX, value: $(params.registry-prefix) }
            - { name: PARAM_REGISTRY_PLAIN_HTTP, value: $(params.registry-plain-http) }
        steps:
          - name: clone
            command: [pavane-step, clone]
            volumeMounts: [{ name: git, mountPath: /secrets/git, readOnly: true }]
          - name: build
            command: [pavane-step, build]
            securityContext: &buildah { seccompProfile: { type: Unconfined }, appArmorProfile: { type: Unconfined } }
          - name: push
            command: [pavane-step, push]
            securityContext: *buildah
            volumeMounts: [{ name: registry-secret, mountPath: /secrets/registry, readOnly: true }]
          - { name: describe, command: [pavane-step, describe] }
