use crate::prelude::*;

/// An organization with both flows deployed, and a build running.
fn busy() -> Lab {
    let lab = Lab::shared();
    let all = [
        service("bound", "image:1").to_vec(),
        tracked("tracked", "image:1").into(),
        vec![secret("s", json!({ "token": "t" }))],
    ]
    .concat();
    lab.apply(all.iter().cloned().chain([with(
        build("b", "bound", "job", "hold-build"),
        "spec: {repository: {secretRef: s}}",
    )]));
    lab.all_ready(&all);
    lab.control.reports("Build/b", "BuildInProgress", &[]);
    lab
}

fn namespaces(lab: &Lab) -> Vec<String> {
    let environment = |namespace: Value| {
        namespace["metadata"]["labels"][labels::ENVIRONMENT]
            .as_str()
            .unwrap_or("builds")
            .to_owned()
    };
    lab.data
        .select(
            "Namespace",
            &format!("{}={}", labels::ORGANIZATION, lab.org),
        )
        .into_iter()
        .map(environment)
        .collect()
}

const DEPLOYED: &[&str] = &["ServiceBinding", "Release", "Deployment", "Endpoint"];

#[test]
fn a_project_takes_its_components_and_namespaces() {
    let lab = busy();
    lab.control.try_delete("Project/default").unwrap();
    assert_eq!(
        condition(
            &lab.control
                .reports("Project/default", "ProjectFinalizing", &["waiting for"]),
            "Finalizing"
        )["status"],
        "True"
    );
    lab.control.await_gone("Project/default");
    assert_eq!(
        (
            lab.control
                .names(&[DEPLOYED, &["Component", "Build", "Workload"]].concat()),
            namespaces(&lab)
        ),
        (vec![], vec!["builds".into()])
    );
    assert_eq!(
        lab.data
            .within(&names::build_namespace(&lab.org))
            .names(&["Job", "Secret"]),
        [""; 0]
    );
}

#[test]
fn an_environment_takes_what_is_deployed_there_and_its_namespaces() {
    let lab = busy();
    lab.control.remove("Environment/development");
    assert_eq!(
        (lab.control.names(DEPLOYED), namespaces(&lab)),
        (
            vec![],
            ["production", "staging", "builds"].map(String::from).into()
        )
    );
    lab.control
        .reports("Service/bound", "EnvironmentNotFound", &[]);
}

#[test]
fn a_data_plane_takes_its_environments_and_its_credential_stays_for_the_build_plane() {
    let lab = busy();
    lab.control
        .try_delete("Secret/default-plane-credential")
        .unwrap();
    lab.control.remove("DataPlane/default");
    assert_eq!(
        (
            lab.control.names(&[DEPLOYED, &["Environment"]].concat()),
            namespaces(&lab)
        ),
        (vec![], vec!["builds".into()])
    );
    assert!(lab.control.has("Secret/default-plane-credential"));
    lab.control.try_delete("BuildPlane/default").unwrap();
    lab.control.reports(
        "BuildPlane/default",
        "BuildPlaneFinalizing",
        &["waiting for Build b"],
    );
    lab.control.remove("Build/b");
    lab.control.await_gone("Secret/default-plane-credential");
    assert_eq!(namespaces(&lab), [""; 0]);
}

#[test]
fn an_organization_leaves_nothing() {
    let lab = busy();
    lab.control.remove(&format!("Organization/{}", lab.org));
    assert_eq!(
        (
            lab.control.has(&format!("Namespace/{}", lab.org)),
            namespaces(&lab)
        ),
        (false, vec![])
    );
}

#[test]
fn an_organizations_namespace_leaves_nothing() {
    let lab = busy();
    lab.control.remove(&format!("Namespace/{}", lab.org));
    assert_eq!(namespaces(&lab), [""; 0]);
}
