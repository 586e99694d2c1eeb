//! The table, the JSON and the chart.

use std::path::Path;

use crate::{Figures, PHASES};

/// The median, the least and the most.
fn spread(runs: &[Figures], name: &str) -> [f64; 3] {
    let mut values = Vec::from_iter(runs.iter().map(|figures| figures[name]));
    values.sort_by(f64::total_cmp);
    [values[values.len() / 2], values[0], values[values.len() - 1]]
}

pub fn write(folder: &Path, count: usize, runs: &[Figures]) -> anyhow::Result<()> {
    let mut table = format!("| {count} Releases | Median | Range of {} runs |\n| --- | --- | --- |\n", runs.len());
    for name in runs[0].keys() {
        let [median, least, most] = spread(runs, name);
        table += &format!("| {name} | {median:.2} | {least:.2} to {most:.2} |\n");
    }
    let bars = PHASES.iter().flat_map(|phase| {
        [("floor", "#8a94a6"), ("Pavane", "#2f6fde")].map(|(who, colour)| (format!("{phase}: {who}"), colour))
    });
    let bars = Vec::from_iter(bars.map(|(name, colour)| (spread(runs, &format!("{name}, s"))[0], name, colour)));
    let longest = bars.iter().map(|(seconds, ..)| *seconds).fold(0.0, f64::max);
    let mut chart = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 600 220' font-family='sans-serif' font-size='13'>\n\
         <rect width='600' height='220' fill='white'/><text x='10' y='20'>Seconds for {count} Releases, median; shorter is better</text>\n"
    );
    for (index, (seconds, name, colour)) in bars.iter().enumerate() {
        let (y, width) = (36 + index * 24 + index / 2 * 14, seconds / longest * 410.0);
        let label = |x: f64, text: &str| format!("<text x='{x:.0}' y='{}'>{text}</text>", y + 15);
        chart += &format!(
            "{}<rect x='130' y='{y}' width='{width:.0}' height='20' fill='{colour}'/>{}\n",
            label(10.0, name),
            label(width + 136.0, &format!("{seconds:.1}"))
        );
    }
    std::fs::create_dir_all(folder)?;
    for (file, content) in [
        ("table.md", table.clone()),
        ("runs.json", format!("{:#}\n", serde_json::json!(runs))),
        ("chart.svg", chart + "</svg>\n"),
    ] {
        std::fs::write(folder.join(file), content)?;
    }
    print!("{table}");
    Ok(())
}
