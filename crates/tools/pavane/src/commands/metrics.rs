//! `pavane metrics`, `pavane top` and `pavane alerts`.

use anyhow::Result;
use api_server::rest::metrics::{History, Metrics, Raised, Usage};
use monitoring::{Figure, Figures};
use serde_json::{Value, json};

use super::change::Placed;
use crate::{
    cluster::Target,
    operator::Operator,
    output::{Format, either, table, table_with_details},
};

const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    placed: Placed,
    /// How far to look back, up to 30d
    #[arg(long, default_value = "1h", value_name = "DURATION")]
    since: String,
    /// Print data in place of a table
    #[arg(short, long)]
    output: Option<Format>,
}

#[derive(Debug, clap::Args)]
pub struct Top {
    /// The environment [default: the pipeline's first]
    #[arg(long, value_name = "E")]
    env: Option<String>,
    /// How far to look back, up to 30d
    #[arg(long, default_value = "5m", value_name = "DURATION")]
    since: String,
    /// Print data in place of a table
    #[arg(short, long)]
    output: Option<Format>,
}

#[derive(Debug, clap::Args)]
pub struct Alerts {
    /// Print data in place of a table
    #[arg(short, long)]
    output: Option<Format>,
}

/// Only zero has the lowest bar, and a step with no value has a dot.
fn sparkline(values: &[Option<f64>]) -> String {
    let highest = values
        .iter()
        .flatten()
        .copied()
        .fold(f64::MIN_POSITIVE, f64::max);
    let bar = |value: f64| BARS[((value / highest * 7.0).ceil() as usize).min(7)];
    values.iter().map(|value| value.map_or('·', bar)).collect()
}

fn draw(metrics: &Metrics) -> String {
    let row = |figure: &Figure, history: &History| {
        let values = Vec::from_iter(history.steps.iter().map(figure.value));
        let has_it = values.iter().any(Option::is_some);
        let name = if history.name == "all" {
            figure.name.into()
        } else {
            format!("  {}", history.name)
        };
        let drawn = if has_it {
            sparkline(&values)
        } else {
            "no data".into()
        };
        (has_it || history.name == "all").then(|| json!({ "figure": name, "total": figure.show((figure.value)(&history.total)), "over time": drawn }))
    };
    let rows = Vec::from_iter(Figures::ALL.iter().flat_map(|figure| {
        metrics
            .versions
            .iter()
            .filter_map(move |history| row(figure, history))
    }));
    let mut text = format!(
        "{}\n\nEach bar is {} s. Latency is that of 95% of the requests.",
        table(&["figure", "total", "over time"], &rows),
        metrics.step
    );
    for mark in &metrics.releases {
        let runs = crate::output::printable(mark.runs.as_deref().unwrap_or_default());
        text += &format!(
            "\nRevision {} was released {} min ago: {runs}",
            mark.revision,
            (metrics.end - mark.time) / 60
        );
    }
    text
}

impl Args {
    /// Prints a component's figures.
    pub async fn run(self, target: &Target) -> Result<bool> {
        let operator = Operator::connect(target).await?;
        let (which, environment) = self.placed.resolve(&operator.plane)?;
        let component = operator
            .plane
            .named(api_types::Kind::Component, &which.component)?;
        let names = [
            ("project", &*component.lineage.project),
            ("component", &which.component),
            ("environment", &environment),
        ];
        let metrics: Metrics = operator
            .read(
                "metrics",
                &names,
                json!({ "since": self.since, "track": which.track }),
            )
            .await?;
        either(self.output, &json!(metrics), draw(&metrics))
    }
}

impl Top {
    /// Prints the figures of a project's components.
    pub async fn run(self, target: &Target) -> Result<bool> {
        let operator = Operator::connect(target).await?;
        let project = target.offline_project();
        let environment = self
            .env
            .map_or_else(|| operator.plane.read.first_environment(project), Ok)?;
        let names = [("project", project), ("environment", &environment)];
        let all: Vec<Usage> = operator
            .read("top", &names, json!({ "since": self.since }))
            .await?;
        let row = |usage: &Usage| {
            let figures = Figures::ALL
                .iter()
                .map(|figure| (figure.name, figure.show((figure.value)(&usage.total))));
            Value::from_iter(figures.chain([("component", usage.component.clone())]))
        };
        let columns = Vec::from_iter(
            ["component"]
                .into_iter()
                .chain(Figures::ALL.iter().map(|figure| figure.name)),
        );
        either(
            self.output,
            &json!(all),
            table(&columns, &Vec::from_iter(all.iter().map(row))),
        )
    }
}

impl Alerts {
    /// Prints a project's alerts.
    pub async fn run(self, target: &Target) -> Result<bool> {
        let names = [("project", target.offline_project())];
        let all: Vec<Raised> = Operator::connect(target)
            .await?
            .read("list_alerts", &names, json!({}))
            .await?;
        let rows = Vec::from_iter(
            all.iter()
                .map(|found| (json!(found), vec![found.alert.message.clone()])),
        );
        either(
            self.output,
            &json!(all),
            table_with_details(
                &["rule", "component", "environment", "since", "ended"],
                &rows,
            ),
        )
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_sparkline_tells_nothing_from_little_and_from_no_value() {
        assert_eq!(
            super::sparkline(&[Some(0.0), Some(1.0), None, Some(1000.0)]),
            "▁▂·█"
        );
        assert_eq!(super::sparkline(&[Some(0.0)]), "▁");
    }
}
