//! The CPU time and memory of this process and of those that it started.

use std::{collections::BTreeMap, path::Path};

/// Linux counts CPU time in hundredths of a second.
const TICKS: f64 = 100.0;
const CLIENT: &str = "the client and the simulator";

#[derive(Clone, Copy, Default)]
pub struct Process {
    pub seconds: f64,
    /// The most that was resident, in MiB. The present amount says less, as a kernel may page idle code out.
    pub peak: f64,
    /// What is resident now and is not the program's file, in MiB.
    pub heap: f64,
}

/// By program, with the plane before a server's name.
pub struct Usage(pub BTreeMap<String, Process>);

fn read(folder: &Path) -> Option<(String, Process)> {
    let [stat, status] = ["stat", "status"].map(|file| std::fs::read_to_string(folder.join(file)).unwrap_or_default());
    let line = |key: &str| {
        status.lines().find_map(|line| line.strip_prefix(key)?.split_whitespace().next()?.parse::<f64>().ok())
    };
    let link = |name: &str| Some(std::fs::read_link(folder.join(name)).ok()?.file_name()?.to_str()?.to_owned());
    let own = f64::from(std::process::id());
    let name = match link("cwd")? {
        _ if line("Pid:")? == own => CLIENT.into(),
        _ if line("PPid:")? != own => return None,
        plane if plane == "control" || plane == "data" => format!("{plane} {}", link("exe")?),
        _ => link("exe")?,
    };
    // The time in the program and in the kernel are the 12th and 13th fields after the name.
    let ticks: f64 =
        stat.rsplit_once(") ")?.1.split(' ').skip(11).take(2).filter_map(|field| field.parse::<f64>().ok()).sum();
    Some((name, Process { seconds: ticks / TICKS, heap: line("RssAnon:")? / 1024.0, peak: line("VmHWM:")? / 1024.0 }))
}

impl Usage {
    pub fn now() -> Self {
        Self(std::fs::read_dir("/proc").unwrap().filter_map(|entry| read(&entry.ok()?.path())).collect())
    }

    /// The services of Pavane.
    pub fn services(&self) -> impl Iterator<Item = (&str, Process)> {
        pavane::dev::NAMES.iter().map(|name| (*name, self.0[*name]))
    }

    /// The CPU seconds of each program since then.
    pub fn spent_since(&self) -> impl Iterator<Item = (String, f64)> {
        let spent = |(name, now): (String, Process)| Some((name.clone(), now.seconds - self.0.get(&name)?.seconds));
        Self::now().0.into_iter().filter(|(name, _)| !name.ends_with("sh")).filter_map(spent)
    }
}
