# Apply to the build plane, after setting the step image. The steps share a volume, so the plane needs a default
# StorageClass.
apiVersion: v1
kind: List
items:
  - apiVersion: argoproj.io/v1alpha1
    kind: ClusterWorkflowTemplate
    metadata: { name: docker }
    spec:
      <<: &workflow
        entrypoint: main
        arguments:
          parameters:
            - { name: docker-context, value: "" }
            - { name: dockerfile-path, value: "" }
            - { name: default-branch, value: "" }
            - { name: git-secret, value: none }
            - { name: registry-prefix, value: "" }
            - { name: registry-plain-http, value: "" }
            - { name: registry-secret, value: none }
        volumeClaimTemplates:
          - metadata: { name: workspace }
            spec: { accessModes: [ReadWriteOnce], resources: { requests: { storage: 10Gi } } }
        volumeClaimGC: { strategy: OnWorkflowCompletion }
        volumes:
          - name: git
            secret: { secretName: "{{workflow.parameters.git-secret}}", optional: true }
          - name: registry-secret
            secret: { secretName: "{{workflow.parameters.registry-secret}}", optional: true }
      templates:
        - name: main
          steps:
            - [{ name: clone, template: clone-step }]
            - [{ name: build, template: build-step }]
            - [{ name: push, template: push-step }]
            - [{ name: describe, template: workload-create-step }]
        - &clone
          name: clone-step
          container:
            <<: &step
              image: pavane/build-steps
              volumeMounts: [&workspace { name: workspace, mountPath: /workspace }]
              env:
                - { name: REGISTRY, value: "registry.pavane-system.svc:5000" }
                - { name: PARAM_PROJECT_NAME, value: "{{workflow.parameters.project-name}}" }
                - { name: PARAM_COMPONENT_NAME, value: "{{workflow.parameters.component-name}}" }
                - { name: PARAM_GIT_REPO, value: "{{workflow.parameters.git-repo}}" }
                - { name: PARAM_BRANCH, value: "{{workflow.parameters.branch}}" }
                - { name: PARAM_DEFAULT_BRANCH, value: "{{workflow.parameters.default-branch}}" }
                - { name: PARAM_COMMIT, value: "{{workflow.parameters.commit}}" }
                - { name: PARAM_APP_PATH, value: "{{workflow.parameters.app-path}}" }
                - { name: PARAM_IMAGE_NAME, value: "{{workflow.parameters.image-name}}" }
                - { name: PARAM_IMAGE_TAG, value: "{{workflow.parameters.image-tag}}" }
                - { name: PARAM_DOCKER_CONTEXT, value: "{{workflow.parameters.docker-context}}" }
                - { name: PARAM_DOCKERFILE_PATH, value: "{{workflow.parameters.dockerfile-path}}" }
                - { name: PARAM_REGISTRY_PREFIX, value: "{{workflow.parameters.registry-prefix}}" }
                - { name: PARAM_REGISTRY_PLAIN_HTTP, value: "{{workflow.parameters.registry-plain-http}}" }
            command: [pavane-step, clone]
            volumeMounts: [*workspace, { name: git, mountPath: /secrets/git, readOnly: true }]
        - name: build-step
          container:
            <<: *step
            command: [pavane-step, build]
            securityContext: &buildah { seccompProfile: { type: Unconfined }, appArmorProfile: { type: Unconfined } }
        - name: push-step
          container:
            <<: *step
            command: [pavane-step, push]
            securityContext: *buildah
            volumeMounts: [*workspace, &registry { name: registry-secret, mountPath: /secrets/registry, readOnly: true }]
          outputs: &image
            parameters: [{ name: image, valueFrom: { path: /workspace/results/image } }]
        - &describe
          name: workload-create-step
          container: { <<: *step, command: [pavane-step, describe] }
          outputs:
            parameters: [{ name: workload-cr, valueFrom: { path: /workspace/results/workload-cr } }]
  - apiVersion: argoproj.io/v1alpha1
    kind: ClusterWorkflowTemplate
    metadata: { name: buildpacks }
    spec:
      <<: *workflow
      securityContext: { fsGroup: 1000 }
      templates:
        # The repository's own code runs in `build` alone, which therefore has no credential.
        - name: main
          steps:
            - [{ name: clone, template: clone-step }]
            - [{ name: stage, template: stage-step }]
            - [{ name: analyze, template: analyze-step }]
            - [{ name: build, template: build-step }]
            - [{ name: export, template: export-step }]
            - [{ name: report, template: push-step }]
            - [{ name: describe, template: workload-create-step }]
        - *clone
        - name: stage-step
          container: { <<: *step, command: [pavane-step, stage] }
          outputs:
            parameters: [{ name: reference, globalName: reference, valueFrom: { path: /workspace/results/reference } }]
        - name: analyze-step
          container:
            <<: &lifecycle
              image: paketobuildpacks/builder-jammy-base
              env: [{ name: CNB_PLATFORM_API, value: "0.12" }, { name: DOCKER_CONFIG, value: /secrets/registry }]
              volumeMounts: [*workspace, &layers { name: workspace, mountPath: /layers, subPath: layers }, *registry]
            command: [/cnb/lifecycle/analyzer, "{{workflow.outputs.parameters.reference}}"]
        - name: build-step
          container:
            <<: *lifecycle
            command: [sh, -ec, "/cnb/lifecycle/detector -app /workspace/app; /cnb/lifecycle/builder -app /workspace/app"]
            volumeMounts: [*workspace, *layers]
        - name: export-step
          container:
            <<: *lifecycle
            command:
              [/cnb/lifecycle/exporter, -app, /workspace/app, -report, /workspace/report.toml,
               "{{workflow.outputs.parameters.reference}}"]
        - name: push-step
          container: { <<: *step, command: [pavane-step, report] }
          outputs: *image
        - *describe
