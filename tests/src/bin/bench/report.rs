//! The figures of all runs: as a table, as JSON and as a chart.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::json;
use tests::Lab;

use crate::{
    floor::Floor,
    rig::Rig,
    turns::{self, Side},
    usage::Usage,
};

const RUNS: &str = "runs.json";
/// The one measure of another size, which the chart leaves out.
pub const TENFOLD: &str = "tenfold install";

pub struct Figures {
    /// The Releases or components.
    pub count: usize,
    /// Each figure's name and its value in each run, in the order of measuring.
    all: Vec<(String, Vec<f64>)>,
}

/// The median, the least and the most.
fn spread(values: &[f64]) -> [f64; 3] {
    let mut values = values.to_vec();
    values.sort_by(f64::total_cmp);
    [
        (values[values.len() / 2] + values[(values.len() - 1) / 2]) / 2.0,
        values[0],
        values[values.len() - 1],
    ]
}

impl Figures {
    pub fn new(count: usize) -> Self {
        Self {
            count,
            all: Vec::new(),
        }
    }

    pub fn read(folder: &Path, count: usize) -> Result<Self> {
        let path = folder.join(RUNS);
        let text = std::fs::read_to_string(&path)
            .with_context(|| format!("can't read {}", path.display()))?;
        let mut stored: serde_json::Value = serde_json::from_str(&text)?;
        ensure!(
            stored["count"] == count,
            "{} has runs of {}, not of {count}",
            path.display(),
            stored["count"]
        );
        Ok(Self {
            count,
            all: serde_json::from_value(stored["figures"].take())?,
        })
    }

    pub fn note(&mut self, name: &str, value: f64) {
        let value = (value * 1000.0).round() / 1000.0;
        match self.all.iter_mut().find(|(known, _)| known == name) {
            Some((_, values)) => values.push(value),
            None => self.all.push((name.into(), vec![value])),
        }
    }

    fn values(&self, name: &str) -> Option<&[f64]> {
        Some(&self.all.iter().find(|(known, _)| known == name)?.1)
    }

    pub fn median(&self, name: &str) -> Option<f64> {
        Some(spread(self.values(name)?)[0])
    }

    /// Notes the seconds that something took, and the CPU time that each of the lab's programs spent on it.
    fn cost(&mut self, what: &str, took: f64, lab: &Lab, before: &Usage) {
        eprintln!("{what}: {took:.1} s");
        self.note(&format!("{what}, s"), took);
        for (program, spent) in Usage::of(lab).spent_since(before) {
            self.note(&format!("CPU s, {what}, {program}"), spent);
        }
    }

    pub fn in_turns(&mut self, sides: [Side; 2]) -> [f64; 2] {
        let before = sides
            .each_ref()
            .map(|side| (side.name.clone(), side.lab, Usage::of(side.lab)));
        let times = turns::take(sides);
        for ((what, lab, before), took) in before.into_iter().zip(times) {
            self.cost(&what, took, lab, &before);
        }
        times
    }

    /// Measures Pavane in turns with the floor, whose work gives the time of its writes, and of all. Gives Pavane's
    /// seconds.
    pub fn beside_floor(
        &mut self,
        what: &str,
        (rig, our_work): (&Rig, impl FnOnce() -> f64 + Send),
        (floor, bare_work): (&Floor, impl FnOnce() -> [f64; 2] + Send),
    ) -> f64 {
        let mut writing = 0.0;
        let bare = Side::new(format!("{what}: floor"), &floor.lab, || {
            let [writes, all] = bare_work();
            writing = writes / all;
            all
        });
        let [ours, bare] = self.in_turns([
            Side::new(format!("{what}: Pavane"), &rig.lab, our_work),
            bare,
        ]);
        self.note(&format!("{what}: share of the floor's rate"), bare / ours);
        self.note(
            &format!("{what}: share of the rate of its writes alone"),
            bare * writing / ours,
        );
        ours
    }

    pub fn writes(&mut self, what: &str, counts: [f64; 2]) {
        for (name, count) in ["writes", "events"].into_iter().zip(counts) {
            self.note(
                &format!("{what}: {name} for each"),
                count / self.count as f64,
            );
        }
    }

    pub fn memory(&mut self, when: &str, usage: &Usage) {
        for (name, process) in usage.services() {
            self.note(&format!("MiB, {when}, {name}, peak"), process.peak);
            self.note(&format!("MiB, {when}, {name}, heap"), process.heap);
        }
    }

    /// The figures of single programs come last.
    pub fn table(&self) -> String {
        let mut rows = Vec::from_iter(&self.all);
        rows.sort_by_key(|(name, _)| {
            ["MiB, ", "CPU s, "]
                .iter()
                .position(|start| name.starts_with(start))
        });
        let row = |(name, values): &(String, Vec<f64>)| {
            let [median, least, most] = spread(values);
            format!(
                "| {name} | {median:.2} | {least:.2} to {most:.2} | {} |\n",
                values.len()
            )
        };
        format!(
            "| With {} | Median | Range | Runs |\n| --- | --- | --- | --- |\n",
            self.count
        ) + &String::from_iter(rows.into_iter().map(row))
    }

    fn chart(&self) -> String {
        let compared = self
            .all
            .iter()
            .filter_map(|(name, _)| name.strip_suffix(": floor, s"));
        let bars = compared.filter(|what| *what != TENFOLD).flat_map(|what| {
            [("floor", "#8a94a6"), ("Pavane", "#2f6fde")]
                .map(|(who, colour)| (format!("{what}: {who}"), colour))
        });
        let bars = Vec::from_iter(bars.filter_map(|(name, colour)| {
            Some((self.median(&format!("{name}, s"))?, name, colour))
        }));
        let longest = bars
            .iter()
            .map(|(seconds, ..)| *seconds)
            .fold(0.0, f64::max);
        let top = |index: usize| 36 + index * 24 + index / 2 * 14;
        let height = top(bars.len());
        let count = self.count;
        let mut chart = format!(
            "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 640 {height}' font-family='sans-serif' font-size='13'>\n\
             <rect width='640' height='{height}' fill='white'/>\n\
             <text x='10' y='20'>Seconds for {count} Releases or components, median; shorter is better</text>\n"
        );
        for (index, (seconds, name, colour)) in bars.iter().enumerate() {
            let y = top(index);
            let width = seconds / longest * 420.0;
            let label =
                |x: f64, text: &str| format!("<text x='{x:.0}' y='{}'>{text}</text>", y + 15);
            let name = label(10.0, name);
            let time = label(width + 166.0, &format!("{seconds:.1}"));
            chart += &format!(
                "{name}<rect x='160' y='{y}' width='{width:.0}' height='20' fill='{colour}'/>{time}\n"
            );
        }
        chart + "</svg>\n"
    }

    pub fn write(&self, folder: &Path) -> Result<()> {
        std::fs::create_dir_all(folder)?;
        let runs = format!(
            "{:#}\n",
            json!({ "count": self.count, "figures": self.all })
        );
        for (file, content) in [
            ("table.md", self.table()),
            (RUNS, runs),
            ("chart.svg", self.chart()),
        ] {
            std::fs::write(folder.join(file), content)?;
        }
        Ok(())
    }
}
