//! Results on stdout, remarks on stderr.

use std::{fmt::Display, io::Write};

use anyhow::Result;
use console::{Alignment, measure_text_width, pad_str, style};
use serde::Serialize;
use serde_json::{Value, json};

/// The columns that `status` and `runs` stay within.
pub const WIDTH: usize = 100;

/// The exit code of a program that SIGPIPE has ended.
const CLOSED_PIPE: i32 = 141;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Format {
    Json,
    Yaml,
}

/// Prints a line on stdout, and exits if that is closed.
pub fn say(text: impl Display) {
    if writeln!(
        std::io::stdout(),
        "{}",
        text.to_string().trim_end_matches('\n')
    )
    .is_err()
    {
        std::process::exit(CLOSED_PIPE);
    }
}

/// Prints a line on stderr.
pub fn note(text: impl Display) {
    let _ = writeln!(std::io::stderr(), "{text}");
}

/// A value as YAML.
pub fn yaml(value: &Value) -> Result<String> {
    Ok(serde_saphyr::to_string(value)?)
}

impl Format {
    /// Prints a value in this format.
    pub fn print(self, value: &Value) -> Result<bool> {
        say(if self == Self::Json {
            format!("{value:#}")
        } else {
            yaml(value)?
        });
        Ok(true)
    }

    /// Objects as `kubectl apply` takes them.
    pub fn print_objects(self, objects: &[Value]) -> Result<bool> {
        match self {
            Self::Json => {
                return self
                    .print(&json!({ "apiVersion": "v1", "kind": "List", "items": objects }));
            }
            Self::Yaml if objects.is_empty() => {}
            Self::Yaml => say(objects
                .iter()
                .map(yaml)
                .collect::<Result<Vec<_>>>()?
                .join("---\n")),
        }
        Ok(true)
    }
}

/// Prints `data` in the format that was asked for, and with none `text`.
pub fn either(format: Option<Format>, data: &Value, text: impl Display) -> Result<bool> {
    match format {
        Some(format) => return format.print(data),
        None => say(text),
    }
    Ok(true)
}

/// Records as a table with these of their fields.
pub fn table(columns: &[&str], records: &[impl Serialize]) -> String {
    let cell = |value: &Value| match value {
        Value::Null => "-".into(),
        Value::String(text) => printable(text),
        Value::Array(items) => {
            printable(&Vec::from_iter(items.iter().map(api_types::text)).join(", "))
        }
        other => other.to_string(),
    };
    let head = columns.iter().map(|column| column.to_uppercase()).collect();
    let rows: Vec<Vec<String>> = [head]
        .into_iter()
        .chain(
            records
                .iter()
                .map(|record| json!(record))
                .map(|record| columns.iter().map(|column| cell(&record[column])).collect()),
        )
        .collect();
    let widths: Vec<usize> = (0..columns.len())
        .map(|index| {
            rows.iter()
                .map(|row| measure_text_width(&row[index]))
                .max()
                .unwrap_or(0)
        })
        .collect();
    let line = |row: &Vec<String>| {
        row.iter()
            .zip(&widths)
            .map(|(cell, width)| pad_str(cell, width + 3, Alignment::Left, None))
            .collect::<String>()
    };
    rows.iter()
        .map(|row| line(row).trim_end().to_owned())
        .collect::<Vec<_>>()
        .join("\n")
}

/// A table in which each record is followed by its own texts, indented and wrapped to [`WIDTH`].
pub fn table_with_details(columns: &[&str], rows: &[(Value, Vec<String>)]) -> String {
    let records: Vec<&Value> = rows.iter().map(|(record, _)| record).collect();
    let table = table(columns, &records);
    let mut lines = table.lines();
    let mut text = vec![lines.next().unwrap_or_default().to_owned()];
    // An address stays whole, so that it can be clicked.
    let wrapping = textwrap::Options::new(WIDTH)
        .initial_indent("    ")
        .subsequent_indent("    ")
        .break_words(false)
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    for (line, (_, details)) in lines.zip(rows) {
        text.push(line.into());
        text.extend(
            details
                .iter()
                .flat_map(|detail| detail.lines())
                .map(|detail| textwrap::fill(&printable(detail), &wrapping)),
        );
    }
    text.join("\n")
}

/// Text from a cluster, on one line and unable to steer the terminal.
pub fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// Prints records in the format, or else as a table of these columns.
pub fn records(
    format: Option<Format>,
    columns: &[&str],
    records: &[impl Serialize],
) -> Result<bool> {
    either(format, &json!(records), table(columns, records))
}

/// A unified diff of two objects as YAML. It is empty if they are the same.
pub fn difference(name: &str, old: Option<&Value>, new: Option<&Value>) -> Result<String> {
    let [old, new] = [old, new].map(|value| value.map_or(Ok(String::new()), yaml));
    let old = old?;
    let new = new?;
    let text = similar::TextDiff::from_lines(&old, &new)
        .unified_diff()
        .header(name, name)
        .to_string();
    let paint = |line: &str| match line.chars().next() {
        Some('+') => format!("{}\n", style(line).green()),
        Some('-') => format!("{}\n", style(line).red()),
        _ => format!("{line}\n"),
    };
    Ok(text.lines().map(paint).collect())
}

/// Text that is drawn again in place on a terminal.
#[derive(Default)]
pub struct Screen {
    shown: String,
    lines: usize,
}

impl Screen {
    /// Whether stdout is a terminal.
    pub fn is_live() -> bool {
        console::Term::stdout().is_term()
    }

    /// Elsewhere, each new version is printed below the last.
    pub fn show(&mut self, text: String) {
        if text == self.shown {
            return;
        }
        self.clear();
        let (rows, columns) = console::Term::stdout().size();
        let fitted: Vec<_> = text
            .lines()
            .take(usize::from(rows).saturating_sub(1))
            .map(|line| console::truncate_str(line, columns.into(), "…"))
            .collect();
        self.lines = if Self::is_live() { fitted.len() } else { 0 };
        say(if Self::is_live() {
            fitted.join("\n")
        } else {
            text.clone()
        });
        self.shown = text;
    }

    /// Erases what was last drawn.
    pub fn clear(&mut self) {
        if self.lines > 0 {
            let _ = console::Term::stdout().clear_last_lines(std::mem::take(&mut self.lines));
        }
    }
}
