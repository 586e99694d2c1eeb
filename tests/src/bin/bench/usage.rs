//! The CPU time and memory of the processes that this one started.

use std::{collections::BTreeMap, path::Path};

use tests::Lab;

/// Linux counts CPU time in hundredths of a second.
const TICKS: f64 = 100.0;

#[derive(Clone, Copy, Default)]
pub struct Process {
    pub seconds: f64,
    /// The most that was resident, in MiB. The present amount says less, as a kernel may page idle code out.
    pub peak: f64,
    /// What is resident now and is not the program's file, in MiB.
    pub heap: f64,
    /// What is resident now, with each page divided among the processes that share it, in MiB.
    pub proportional: f64,
}

/// By program, with the plane before a server's name.
pub struct Usage(pub BTreeMap<String, Process>);

/// A number in one of a process's files of `Key: value` lines.
fn number(folder: &Path, file: &str, key: &str) -> Option<f64> {
    let text = std::fs::read_to_string(folder.join(file)).ok()?;
    text.lines().find_map(|line| {
        line.strip_prefix(key)?
            .split_whitespace()
            .next()?
            .parse()
            .ok()
    })
}

impl Process {
    pub fn with_id(id: u32) -> Self {
        Self::read(&Path::new("/proc").join(id.to_string())).expect("it runs")
    }

    fn read(folder: &Path) -> Option<Self> {
        let stat = std::fs::read_to_string(folder.join("stat")).ok()?;
        // The time in the program and in the kernel are the 12th and 13th fields after the name.
        let ticks: f64 = stat
            .rsplit_once(") ")?
            .1
            .split(' ')
            .skip(11)
            .take(2)
            .filter_map(|field| field.parse::<f64>().ok())
            .sum();
        let size = |file, key| number(folder, file, key).map(|kibibytes| kibibytes / 1024.0);
        Some(Self {
            seconds: ticks / TICKS,
            heap: size("status", "RssAnon:")?,
            peak: size("status", "VmHWM:")?,
            proportional: size("smaps_rollup", "Pss:")?,
        })
    }
}

/// A process's name, if it is a lab's: its arguments then lead into the lab's folder.
fn name_in(lab: &Lab, id: u32) -> Option<String> {
    let folder = Path::new("/proc").join(id.to_string());
    let link = |name: &str| {
        Some(
            std::fs::read_link(folder.join(name))
                .ok()?
                .file_name()?
                .to_str()?
                .to_owned(),
        )
    };
    let arguments = std::fs::read_to_string(folder.join("cmdline")).ok()?;
    let is_child = number(&folder, "status", "PPid:")? == f64::from(std::process::id());
    match (link("cwd")?, link("exe")?) {
        _ if !is_child
            || !arguments.contains(&format!("{}/", lab.platform.folder.path.display())) =>
        {
            None
        }
        (_, program) if program == pavane_services::PROGRAM => {
            arguments.split('\0').nth(1).map(String::from)
        }
        (plane, program) => ["control", "data"]
            .contains(&plane.as_str())
            .then(|| format!("{plane} {program}")),
    }
}

/// A lab's servers and services, by id and name.
fn processes(lab: &Lab) -> impl Iterator<Item = (u32, String)> {
    let ids = std::fs::read_dir("/proc")
        .unwrap()
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    ids.filter_map(|id| Some((id, name_in(lab, id)?)))
}

pub fn process_ids(lab: &Lab) -> Vec<u32> {
    processes(lab).map(|(id, _)| id).collect()
}

impl Usage {
    pub fn of(lab: &Lab) -> Self {
        Self(
            processes(lab)
                .map(|(id, name)| (name, Process::with_id(id)))
                .collect(),
        )
    }

    /// The services of Pavane.
    pub fn services(&self) -> impl Iterator<Item = (&str, Process)> {
        pavane::dev::NAMES.iter().map(|name| (*name, self.0[*name]))
    }

    /// The CPU seconds of each program since `before`.
    pub fn spent_since(&self, before: &Self) -> impl Iterator<Item = (&str, f64)> {
        self.0
            .iter()
            .map(|(name, now)| (name.as_str(), now.seconds - before.0[name].seconds))
    }
}
