//! `pavane tree`.

use anyhow::Result;
use api_types::{Kind, Owner};
use console::style;
use operations::tree::{Connection, Node, State, connections};

use crate::{
    cluster::Target,
    output::{Format, printable, say},
};

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Drawing {
    Json,
    Yaml,
    Mermaid,
}

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The component or the Resource
    name: String,
    /// Only this environment
    #[arg(long, value_name = "E")]
    env: Option<String>,
    /// Print data, or a Mermaid flowchart with the component's connections
    #[arg(short, long)]
    output: Option<Drawing>,
}

impl Args {
    /// Prints the tree.
    pub async fn run(self, target: &Target) -> Result<bool> {
        let plane = target.open().await?;
        let component = plane.component_or_resource(&self.name)?;
        let mut tree = Node::of(&plane, &component);
        if let Some(environment) = &self.env {
            tree.retain_environment(&plane, &plane.named(Kind::Environment, environment)?.name);
        }
        match self.output {
            Some(Drawing::Json) => return Format::Json.print(&serde_json::json!(tree)),
            Some(Drawing::Yaml) => return Format::Yaml.print(&serde_json::json!(tree)),
            Some(Drawing::Mermaid) => say(mermaid(&tree, connections(&plane, &component))),
            None => say(draw(&tree)),
        }
        Ok(true)
    }
}

fn title(node: &Node) -> String {
    printable(&format!(
        "{} {}{}",
        node.kind,
        node.name,
        node.environment
            .as_ref()
            .map(|name| format!(" ({name})"))
            .unwrap_or_default()
    ))
}

/// A node and those below it, as lines of text.
pub fn draw(node: &Node) -> String {
    let mark = match node.state {
        State::Ready => style("✓").green(),
        State::Incomplete => style("!").yellow(),
        State::Resting => style("‖").dim(),
        State::Progressing => style("…").yellow(),
        State::Unknown => style("?").yellow(),
        State::Failing => style("✗").red(),
    };
    let mut text = format!(
        "{mark} {}{}\n",
        title(node),
        node.cause
            .as_ref()
            .map(|cause| format!("  {}", printable(cause)))
            .unwrap_or_default()
    );
    for (index, child) in node.children.iter().enumerate() {
        let (first, further) = if index + 1 == node.children.len() {
            ("└─ ", "   ")
        } else {
            ("├─ ", "│  ")
        };
        text.extend(draw(child).lines().enumerate().map(|(number, line)| {
            format!("{}{line}\n", if number == 0 { first } else { further })
        }));
    }
    text
}

fn mermaid(tree: &Node, connections: Vec<Connection>) -> String {
    fn quoted(text: &str) -> String {
        let escape = |c: char| {
            if c.is_alphanumeric() || " -.()/".contains(c) {
                c.into()
            } else {
                format!("#{};", u32::from(c))
            }
        };
        format!("\"{}\"", text.chars().map(escape).collect::<String>())
    }
    fn add(node: &Node, id: &str, lines: &mut Vec<String>) {
        lines.push(format!(
            "{id}[{}]{}",
            quoted(&title(node)),
            if node.state == State::Failing {
                ":::failing"
            } else {
                ""
            }
        ));
        for (index, child) in node.children.iter().enumerate() {
            add(child, &format!("{id}_{index}"), lines);
            lines.push(format!("{id} --> {id}_{index}"));
        }
    }
    let mut lines = vec![
        "flowchart LR".into(),
        "classDef failing stroke:#d33,stroke-width:3px".into(),
    ];
    add(tree, "n", &mut lines);
    let end = |other: Option<Owner>| {
        other.map_or(
            "n".into(),
            |Owner {
                 project_name,
                 component_name,
             }| {
                let id = api_types::names::digest(&format!("{project_name}/{component_name}"), 8);
                format!(
                    "c{id}([{}])",
                    quoted(&format!("Component {component_name}"))
                )
            },
        )
    };
    for Connection { from, to, endpoint } in connections {
        lines.push(format!(
            "{} -.->|{}| {}",
            end(from),
            quoted(endpoint.as_deref().unwrap_or("?")),
            end(to)
        ));
    }
    lines.join("\n  ")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn node(name: &str, cause: Option<&str>, children: Vec<Node>) -> Node {
        let state = if cause.is_some() {
            State::Failing
        } else {
            State::Ready
        };
        let cause = cause.map(String::from);
        Node {
            kind: "Kind".into(),
            name: name.into(),
            uid: String::new(),
            state,
            environment: None,
            reason: None,
            cause,
            children,
        }
    }

    #[test]
    fn a_clusters_text_can_steer_neither_the_terminal_nor_the_chart() {
        let tree = node(
            "top",
            None,
            vec![
                node(
                    "a\"]",
                    Some("two\nlines\u{1b}"),
                    vec![node("b", None, vec![])],
                ),
                node("c", None, vec![]),
            ],
        );
        assert_eq!(
            console::strip_ansi_codes(&draw(&tree)),
            "✓ Kind top\n├─ ✗ Kind a\"]  two lines \n│  └─ ✓ Kind b\n└─ ✓ Kind c\n"
        );
        assert!(mermaid(&tree, Vec::new()).contains("n_0[\"Kind a#34;#93;\"]:::failing"));
    }
}
