use crate::prelude::*;

fn reading(group: &str, key: &str) -> String {
    format!(
        "{{env: [{{key: SETTING, valueFrom: {{configurationGroupRef: {{name: {group}, key: {key}}}}}}}]}}"
    )
}

#[test]
fn a_changed_value_rolls_the_pods_that_use_it_and_no_others() {
    let lab = Lab::shared();
    let settings = |used: &str| {
        with(
            group("settings", "", ""),
            &format!(
                "spec: {{configurations: [{{key: used, values: [{{value: {used}}}]}}, {{key: other, values: [{{value: same}}]}}]}}"
            ),
        )
    };
    let bound = |name: &str, key: &str| {
        let [component, workload, service] = service(name, "image:1");
        [
            component,
            workload,
            with(
                service,
                &format!("spec: {{application: {}}}", reading("settings", key)),
            ),
        ]
    };
    let [component, track, artifact, deployment] = tracked("tracked", "image:1");
    let artifact = with(
        artifact,
        &format!(
            "spec: {{configuration: {{application: {}}}}}",
            reading("settings", "used")
        ),
    );
    let all = [
        vec![settings("old"), component, track, artifact, deployment],
        bound("user", "used").into(),
        bound("bystander", "other").into(),
    ]
    .concat();
    lab.apply(all.clone());
    lab.all_ready(&all);
    let generations = || {
        ["tracked", "user", "bystander"].map(|name| {
            lab.data
                .select("ReplicaSet", &format!("component-name={name}"))
                .len()
        })
    };
    assert_eq!(generations(), [1, 1, 1]);
    lab.apply([settings("new")]);
    becomes(generations, [2, 2, 1]);
    assert_eq!(
        lab.data.one("ConfigMap", "component-name=user")["data"],
        json!({ "used": "new" })
    );
    assert_eq!(
        lab.control.get("Release/bystander")["metadata"]["generation"],
        1
    );
}

#[test]
fn a_reference_that_never_resolved_is_left_out_and_one_that_did_keeps_its_value() {
    let lab = Lab::shared();
    let [component, workload, service] = service("cart", "image:1");
    lab.apply([
        component,
        with(
            workload,
            &format!("spec: {{containers: {{main: {}}}}}", reading("db", "host")),
        ),
        service,
    ]);
    assert_eq!(
        condition(
            &lab.control.ready("ServiceBinding/cart"),
            "ConfigurationResolved"
        )["status"],
        "False"
    );
    assert_eq!(lab.variable("cart", "SETTING"), Value::Null);
    lab.apply([group("db", "host", "")]);
    lab.data.one("ConfigMap", "");
    lab.control.until("ServiceBinding/cart", |binding| {
        condition(binding, "ConfigurationResolved")["status"] == "True"
    });
    lab.control.ready("ServiceBinding/cart");
    let release = lab.control.get("Release/cart")["spec"].clone();
    lab.apply([group("db", "renamed", "x")]);
    lab.control.reports(
        "ServiceBinding/cart",
        "InvalidConfiguration",
        &["no value of \"host\""],
    );
    lab.control.remove("ConfigurationGroup/db");
    lab.control.reports(
        "ServiceBinding/cart",
        "InvalidConfiguration",
        &["\"db\" does not exist"],
    );
    assert_eq!(
        (
            lab.control.get("Release/cart")["spec"].clone(),
            lab.data.one("ConfigMap", "")["data"].clone()
        ),
        (release, json!({ "host": "" }))
    );
}

#[test]
fn files_vault_and_secrets_are_accepted_by_the_plane() {
    let lab = Lab::shared();
    let keys = "[{key: 1st.key, values: [{value: a}]}, {key: token, values: [{vaultKey: secret/x}]}, {key: elsewhere, values: [{environment: staging, value: b}]}]";
    let application = "{
        envFrom: [{configurationGroupRef: {name: g}}, {secretRef: {name: s}}],
        env: [{key: _1ST_KEY, value: wins}, {key: S, valueFrom: {secretRef: {name: s, key: k}}}],
        fileMounts: [{mountPath: /etc/inline, value: text}, {mountPath: /etc/secret, valueFrom: {secretRef: {name: s, key: k}}}],
        fileMountsFrom: [{configurationGroupRef: {name: g, mountPath: /etc/g}}, {secretRef: {name: s, mountPath: /etc/s}}]}";
    lab.control.patch(
        "DataPlane/default",
        yaml("spec: {registry: {secretRef: pull}, vault: {role: reader}}"),
    );
    let [component, workload, service] = service("cart", "image:1");
    lab.apply([
        ours(
            "ConfigurationGroup",
            "g",
            yaml(&format!("configurations: {keys}")),
        ),
        component,
        workload,
        with(
            service,
            &format!("spec: {{application: {}}}", application.replace('\n', "")),
        ),
    ]);
    lab.control.ready("Component/cart");
    let pod = lab.data.one("Deployment", "")["spec"]["template"]["spec"].clone();
    let provider = lab.data.one("SecretProviderClass", "");
    let fields = |list: &str, field: &str| {
        Vec::from_iter(
            items(&pod["containers"][0][list])
                .iter()
                .map(|entry| text(&entry[field]).to_owned()),
        )
    };
    assert_eq!(fields("env", "name"), ["_1ST_KEY", "TOKEN", "S"]);
    assert_eq!(
        fields("volumeMounts", "mountPath")[1..],
        [
            "/etc/s",
            "/etc/g/1st.key",
            "/etc/g/token",
            "/etc/inline",
            "/etc/secret"
        ]
    );
    assert_eq!(
        (
            lab.variable("cart", "_1ST_KEY")["value"].clone(),
            &pod["imagePullSecrets"]
        ),
        (json!("wins"), &json!([{ "name": "pull" }]))
    );
    assert_eq!(
        lab.variable("cart", "TOKEN")["valueFrom"]["secretKeyRef"]["name"],
        provider["spec"]["secretObjects"][0]["secretName"]
    );
    assert_eq!(
        yaml(text(&provider["spec"]["parameters"]["objects"])),
        json!([{ "objectName": "token", "secretPath": "secret/x", "secretKey": "value" }])
    );
    assert_eq!(provider["spec"]["parameters"]["roleName"], "reader");
}
