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
    /// What is resident now, with each page divided among the processes that share it, in MiB.
    pub proportional: f64,
}

/// By program, with the plane before a server's name.
pub struct Usage(pub BTreeMap<String, Process>);

/// A number in one of a process's files of `Key: value` lines.
fn number(folder: &Path, file: &str, key: &str) -> Option<f64> {
    let text = std::fs::read_to_string(folder.join(file)).ok()?;
    text.lines().find_map(|line| line.strip_prefix(key)?.split_whitespace().next()?.parse().ok())
}

impl Process {
    pub fn with_id(id: u32) -> Self {
        Self::read(&Path::new("/proc").join(id.to_string())).expect("it runs")
    }

    fn read(folder: &Path) -> Option<Self> {
        let stat = std::fs::read_to_string(folder.join("stat")).ok()?;
        // The time in the program and in the kernel are the 12th and 13th fields after the name.
        let ticks: f64 =
            stat.rsplit_once(") ")?.1.split(' ').skip(11).take(2).filter_map(|field| field.parse::<f64>().ok()).sum();
        let size = |file, key| number(folder, file, key).map(|kibibytes| kibibytes / 1024.0);
        Some(Self {
            seconds: ticks / TICKS,
            heap: size("status", "RssAnon:")?,
            peak: size("status", "VmHWM:")?,
            proportional: size("smaps_rollup", "Pss:")?,
        })
    }
}

fn read(folder: &Path) -> Option<(String, Process)> {
    let link = |name: &str| Some(std::fs::read_link(folder.join(name)).ok()?.file_name()?.to_str()?.to_owned());
    let own = f64::from(std::process::id());
    let name = match (link("cwd")?, link("exe")?) {
        _ if number(folder, "status", "Pid:")? == own => CLIENT.into(),
        _ if number(folder, "status", "PPid:")? != own => return None,
        (plane, program) if plane == "control" || plane == "data" => format!("{plane} {program}"),
        (_, program) if program == services::PROGRAM => {
            std::fs::read_to_string(folder.join("cmdline")).ok()?.split('\0').nth(1)?.into()
        }
        (_, program) => program,
    };
    Some((name, Process::read(folder)?))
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
