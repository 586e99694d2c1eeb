//! `pavane tree`.

use std::sync::Arc;

use anyhow::Result;
use api_types::{Health, Inventory, Kind, Remedy, WorkloadSpec, decode};
use console::style;
use hierarchy::{Outline, Scope};

use crate::{
    caveats,
    cluster::Target,
    output::{Format, printable, say},
    view::View,
};

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Drawing {
    Json,
    Yaml,
    Mermaid,
}

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The component
    name: String,
    /// Print data, or a Mermaid flowchart with the component's connections
    #[arg(short, long)]
    output: Option<Drawing>,
}

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
enum State {
    Ready,
    /// Ready, but something was left out or lost.
    Incomplete,
    Resting,
    Progressing,
    Failing,
}

#[derive(Debug, serde::Serialize)]
pub struct Node {
    pub kind: String,
    pub name: String,
    /// Empty for an object on a plane.
    #[serde(skip)]
    pub uid: String,
    state: State,
    /// The environment of a Binding or Deployment.
    environment: Option<String>,
    cause: Option<String>,
    pub children: Vec<Node>,
}

impl Args {
    pub async fn run(self, target: &Target) -> Result<bool> {
        let view = View::open(target).await?;
        let component = view.named(Kind::Component, &self.name)?;
        let tree = Node::of(&view, &component);
        match self.output {
            Some(Drawing::Json) => return Format::Json.print(&serde_json::json!(tree)),
            Some(Drawing::Yaml) => return Format::Yaml.print(&serde_json::json!(tree)),
            Some(Drawing::Mermaid) => say(mermaid(&view, &component, &tree)),
            None => say(tree.draw()),
        }
        Ok(true)
    }
}

impl Node {
    pub fn of(view: &View, component: &Outline) -> Self {
        let kinds = [
            &[Kind::Workload][..],
            &Kind::RUNNABLES,
            &Kind::BINDINGS,
            &[Kind::API, Kind::Release, Kind::DeploymentTrack, Kind::Build],
        ]
        .concat();
        let parts = view
            .parts(component, &[&kinds[..], &[Kind::DeployableArtifact, Kind::Deployment, Kind::Endpoint]].concat());
        let parent = |part: &Outline| {
            let named = |kind: Kind, name: &str| {
                parts.iter().find(|found| found.kind == kind && found.names().any(|own| own == name))
            };
            let made = parts.iter().find(|maker| part.controller.as_ref() == Some(&maker.uid) && maker.uid != part.uid);
            let above = || named(Kind::Deployment, &part.lineage.deployment).filter(|_| part.kind == Kind::Endpoint);
            let track =
                || named(Kind::DeploymentTrack, &part.lineage.track).filter(|_| part.kind != Kind::DeploymentTrack);
            made.or_else(above).or_else(track).map_or(component.uid.clone(), |found| found.uid.clone())
        };
        Self::grow(view, component, &parts.iter().map(|part| (parent(part), part.clone())).collect::<Vec<_>>())
    }

    fn grow(view: &View, of: &Outline, parts: &[(String, Arc<Outline>)]) -> Self {
        let inventory: Inventory = decode(&view.manifest(of)["status"]).unwrap_or_default();
        let problem = of.readiness().err();
        let message = of.ready.as_ref().map_or("waiting for its controller", |ready| &ready.message);
        let on_plane =
            inventory.planes().flat_map(|(_, records)| records).filter(|_| of.kind != Kind::Build).map(|record| {
                let state = match record.health_status.unwrap_or_default() {
                    Health::Healthy => State::Ready,
                    Health::Suspended => State::Resting,
                    Health::Degraded => State::Failing,
                    Health::Progressing | Health::Unknown => State::Progressing,
                };
                // The owner's message has a part for each object that ails.
                let cause = message
                    .split_once(&format!("{} {}/{}: ", record.kind, record.namespace, record.name))
                    .map(|(_, cause)| cause.into());
                Self {
                    kind: record.kind.clone(),
                    name: record.name.clone(),
                    uid: String::new(),
                    state,
                    environment: None,
                    cause,
                    children: Vec::new(),
                }
            });
        let exposing = (of.kind == Kind::API).then(|| {
            view.read.in_namespace(&of.namespace).outlines(Kind::APIBinding, &Scope::referring("spec", &of.name))
        });
        let below =
            parts.iter().filter(|(parent, _)| *parent == of.uid).map(|(_, part)| part).chain(exposing.iter().flatten());
        let children: Vec<Self> = on_plane.chain(below.map(|part| Self::grow(view, part, parts))).collect();
        let caveats = caveats::of(&view.manifest(of));
        let is_incomplete = caveats.iter().any(|caveat| caveat.is_fault)
            || children.iter().any(|child| child.state == State::Incomplete);
        let state = match &problem {
            None if is_incomplete => State::Incomplete,
            None => State::Ready,
            Some(_) if of.is_at_rest() => State::Resting,
            Some(problem) if problem.remedy == Remedy::Patience => State::Progressing,
            Some(_) => State::Failing,
        };
        // A cause is spelt out once, at the lowest object that has it.
        let is_told = children.iter().any(|child| child.cause.is_some() && message.contains(&child.name));
        let cause =
            problem.map(|problem| if is_told { problem.reason } else { format!("{}: {message}", problem.reason) });
        let notes = caveats.iter().map(|caveat| format!("{}: {}", caveat.reason, caveat.message));
        let cause = cause.into_iter().chain(notes).reduce(|all, next| format!("{all}; {next}"));
        let environment =
            (Kind::BINDINGS.contains(&of.kind) || of.kind == Kind::Deployment).then(|| of.lineage.environment.clone());
        Self {
            kind: of.kind.name().into(),
            name: of.name.clone(),
            uid: of.uid.clone(),
            state,
            environment,
            cause,
            children,
        }
    }

    fn title(&self) -> String {
        printable(&format!(
            "{} {}{}",
            self.kind,
            self.name,
            self.environment.as_ref().map(|name| format!(" ({name})")).unwrap_or_default()
        ))
    }

    pub fn draw(&self) -> String {
        let mark = match self.state {
            State::Ready => style("✓").green(),
            State::Incomplete => style("!").yellow(),
            State::Resting => style("‖").dim(),
            State::Progressing => style("…").yellow(),
            State::Failing => style("✗").red(),
        };
        let mut text = format!(
            "{mark} {}{}\n",
            self.title(),
            self.cause.as_ref().map(|cause| format!("  {}", printable(cause))).unwrap_or_default()
        );
        for (index, child) in self.children.iter().enumerate() {
            let (first, further) =
                if index + 1 == self.children.len() { ("└─ ", "   ") } else { ("├─ ", "│  ") };
            text.extend(
                child
                    .draw()
                    .lines()
                    .enumerate()
                    .map(|(number, line)| format!("{}{line}\n", if number == 0 { first } else { further })),
            );
        }
        text
    }
}

fn mermaid(view: &View, component: &Outline, tree: &Node) -> String {
    fn quoted(text: &str) -> String {
        let escape = |c: char| {
            if c.is_alphanumeric() || " -.()/".contains(c) { c.into() } else { format!("#{};", u32::from(c)) }
        };
        format!("\"{}\"", text.chars().map(escape).collect::<String>())
    }
    fn draw(node: &Node, id: &str, lines: &mut Vec<String>) {
        lines.push(format!(
            "{id}[{}]{}",
            quoted(&node.title()),
            if node.state == State::Failing { ":::failing" } else { "" }
        ));
        for (index, child) in node.children.iter().enumerate() {
            draw(child, &format!("{id}_{index}"), lines);
            lines.push(format!("{id} --> {id}_{index}"));
        }
    }
    let mut lines = vec!["flowchart LR".into(), "classDef failing stroke:#d33,stroke-width:3px".into()];
    draw(tree, "n", &mut lines);
    let ours =
        |project: &str, name: &str| project == component.lineage.project && component.names().any(|own| own == name);
    for workload in view.read.list::<WorkloadSpec>(&Scope::organization()) {
        let owner = &workload.spec.owner;
        for connection in workload.spec.template.connections.values() {
            let parameter = |key: &str| connection.params.get(key).map(String::as_str);
            let ends = [
                (owner.project_name.as_str(), owner.component_name.as_str()),
                (
                    parameter("projectName").unwrap_or(&owner.project_name),
                    parameter("componentName").unwrap_or_default(),
                ),
            ];
            let [from, to] = ends.map(|(project, name)| match ours(project, name) {
                true => "n".into(),
                false => format!(
                    "c{}([{}])",
                    api_types::names::digest(&format!("{project}/{name}"), 8),
                    quoted(&format!("Component {name}"))
                ),
            });
            lines.extend(
                (from == "n" || to == "n")
                    .then(|| format!("{from} -.->|{}| {to}", quoted(parameter("endpoint").unwrap_or("?")))),
            );
        }
    }
    lines.join("\n  ")
}
