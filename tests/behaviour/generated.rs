//! Files that come from the code. `just generate` writes them; otherwise a stale one fails its test.

use api_types::{Class, Kind, Reason, crd};
use clap::CommandFactory;

use crate::prelude::*;

pub fn assert_current(path: &str, content: &str) {
    let file = repository(path);
    if std::env::var_os("PAVANE_GENERATE").is_some() {
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(&file, content).unwrap();
    }
    assert!(
        std::fs::read_to_string(file).is_ok_and(|found| found == content),
        "{path} is stale; run just generate"
    );
}

#[test]
fn the_crds_are_current() {
    for definition in crd::definitions() {
        let written = serde_saphyr::to_string(&definition).unwrap();
        assert_eq!(yaml(&written), definition);
        assert_current(
            &format!(
                "deploy/crds/{}.yaml",
                text(&definition["spec"]["names"]["plural"])
            ),
            &format!("# Generated from the types by `just generate`.\n{written}"),
        );
    }
    assert_eq!(
        repository("deploy/crds").read_dir().unwrap().count(),
        crd::definitions().len()
    );
}

fn rows(path: &str, schema: &Value, table: &mut String) {
    let (inner, mark) = [("items", "[]"), ("additionalProperties", ".*")]
        .into_iter()
        .find(|(key, _)| schema[key].is_object())
        .map_or((schema, ""), |(key, mark)| (&schema[key], mark));
    // Kubernetes documents its own probes, and the page on status the conditions.
    if !path.ends_with("Probe") && !path.ends_with("conditions") {
        for (name, field) in inner["properties"].as_object().into_iter().flatten() {
            let options: Vec<&str> = items(&field["enum"]).iter().map(text).collect();
            let r#type = if options.is_empty() {
                field["type"].as_str().unwrap_or("any").into()
            } else {
                options.join(", ")
            };
            let required = if items(&inner["required"]).contains(&json!(name)) {
                ", required"
            } else {
                ""
            };
            let default = if field["default"].is_null() {
                String::new()
            } else {
                format!(" Default: `{}`.", field["default"])
            };
            let path = format!("{path}{mark}.{name}");
            *table += &format!(
                "| `{}` | {type}{required} | {}{default} |\n",
                &path[1..],
                text(&field["description"]).replace('|', "\\|")
            );
            rows(&path, field, table);
        }
    }
}

#[test]
fn the_field_reference_is_current() {
    let mut index = "# Kinds\n\nGenerated from the types by `just generate`.\n\n| Kind | `apiVersion` | What it is |\n| --- | --- | --- |\n".to_owned();
    for kind in Kind::ALL {
        let mut schema = crd::schema(*kind);
        let page = format!("kinds/{}.md", kind.name().to_lowercase());
        schema["properties"]
            .as_object_mut()
            .unwrap()
            .retain(|name, _| ["spec", "status"].contains(&name.as_str()));
        let mut table = format!(
            "# {kind}\n\n{}\n\n| Field | Type | Meaning |\n| --- | --- | --- |\n",
            text(&schema["description"])
        );
        rows("", &schema, &mut table);
        assert_current(&format!("docs/reference/{page}"), &table);
        index += &format!(
            "| [{kind}]({page}) | `{}` | {} |\n",
            kind.api_version(),
            text(&schema["description"])
        );
    }
    assert_current("docs/reference/kinds.md", &index);
}

fn help(command: &mut clap::Command) -> String {
    let title = command
        .get_bin_name()
        .unwrap_or(command.get_name())
        .to_owned();
    let own = format!(
        "\n## {title}\n\n```text\n{}```\n",
        command
            .clone()
            .mut_args(|argument| argument.hide_env_values(true))
            .render_help()
    );
    own + &command
        .get_subcommands_mut()
        .filter(|inner| inner.get_name() != "help")
        .map(help)
        .collect::<String>()
}

#[test]
fn the_command_reference_is_current() {
    let page = |title: &str, commands: Vec<clap::Command>| {
        let built = commands.into_iter().map(|mut command| {
            command.build();
            help(&mut command)
        });
        format!(
            "# {title}\n\nGenerated from the programs by `just generate`.\n{}",
            built.collect::<String>()
        )
    };
    assert_current(
        "docs/reference/commands.md",
        &page("Commands", vec![pavane::Cli::command()]),
    );
    assert_current(
        "docs/reference/services.md",
        &page(
            "The services' flags",
            pavane::dev::Services::commands().collect(),
        ),
    );
}

#[test]
fn the_table_of_reasons_is_current() {
    let mut page = "# Reasons\n\nGenerated from the code by `just generate`. A Release or Deployment may also give the reason of an \
        object on the plane, such as `FailedMount` or `ProgressDeadlineExceeded`.\n"
        .to_owned();
    let of_a_kind = Reason::OF_A_KIND.map(|of| of(Kind::Project));
    for (class, title) in [
        (Class::Success, "Success"),
        (Class::Progress, "Under way"),
        (Class::Rest, "Stopped on purpose"),
        (Class::Fault, "Faults"),
    ] {
        page += &format!("\n## {title}\n\n| Reason | Meaning |\n| --- | --- |\n");
        for reason in Reason::PLAIN
            .iter()
            .chain(&of_a_kind)
            .filter(|reason| reason.class() == class)
        {
            let name = if of_a_kind.contains(reason) {
                reason.as_str().replace("Project", "<Kind>")
            } else {
                reason.to_string()
            };
            page += &format!("| `{name}` | {} |\n", reason.meaning());
        }
    }
    assert_current("docs/reference/reasons.md", &page);
}
