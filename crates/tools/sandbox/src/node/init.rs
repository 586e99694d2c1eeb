//! The node's first process. It becomes the node's root, mounts its files, reaps orphans, and ends everything when the
//! pipe from `pavane up` closes.

use std::{
    fs::{self, File},
    io::BufRead,
    os::{fd::AsRawFd, unix::fs::symlink},
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Context, Result, ensure};
use rustix::{
    fs::{Mode, OFlags},
    mount::{MountFlags, MountPropagationFlags, mount, mount_bind_recursive, mount_change},
    process::{Gid, Pid, Signal, Uid, WaitOptions},
    thread::{set_thread_groups, set_thread_res_gid, set_thread_res_uid},
};

use super::{ADDRESS, BIN, CACHE, COMMAND, Member, NAME, PLAN, Plan, STATE, ownership};

/// A file or folder of the host, opened while we can still reach it, and where the node sees it.
struct Shared {
    source: File,
    target: PathBuf,
}

impl Shared {
    fn open(source: &Path, target: impl Into<PathBuf>) -> Result<Self> {
        let opened = rustix::fs::open(source, OFlags::PATH | OFlags::CLOEXEC, Mode::empty());
        Ok(Self {
            source: opened
                .with_context(|| format!("can't open {}", source.display()))?
                .into(),
            target: target.into(),
        })
    }

    fn mount(&self) -> Result<()> {
        if self.source.metadata()?.is_dir() {
            fs::create_dir_all(&self.target)?;
        } else {
            File::create(&self.target)?;
        }
        bind(
            format!("/proc/self/fd/{}", self.source.as_raw_fd()),
            &self.target,
        )
    }
}

pub(super) fn bind(source: impl AsRef<Path>, target: impl AsRef<Path>) -> Result<()> {
    mount_bind_recursive(source.as_ref(), target.as_ref())
        .with_context(|| format!("can't mount {}", target.as_ref().display()))
}

pub(super) fn mount_new(kind: &str, target: &str) -> Result<()> {
    mount(kind, target, kind, MountFlags::empty(), None)
        .with_context(|| format!("can't mount {target}"))
}

/// It must be called before the process has a second thread, since ids are changed for one thread.
pub fn run() -> Result<()> {
    ensure!(
        std::process::id() == 1,
        "pavane up starts this command, in namespaces of its own"
    );
    let mut line = String::new();
    std::io::stdin().lock().read_line(&mut line)?;
    let plan: Plan = serde_json::from_str(&line).context("pavane up has ended")?;
    enter(&plan)?;
    fs::write(PLAN, line)?;

    let state = Path::new(STATE);
    // A node that was here before may still be ending.
    let lock = File::create(state.join("lock"))?;
    lock.lock()?;
    ownership::give_back(state)?;
    let outcome = supervise();
    end_all();
    while rustix::process::wait(WaitOptions::empty()).is_ok() {}
    let _ = fs::remove_file(state.join("ready"));
    ownership::take(state)?;
    outcome
}

fn enter(plan: &Plan) -> Result<()> {
    let mut shared = vec![
        Shared::open(&plan.state, STATE)?,
        Shared::open(Path::new("/sys/fs/cgroup"), "/run/cgroup")?,
    ];
    let mut links = Vec::new();
    for (name, path) in &plan.programs {
        // What was fetched stays beside its libraries.
        match path.strip_prefix(&plan.cache) {
            Ok(within) => links.push((Path::new(CACHE).join(within), Path::new(BIN).join(name))),
            Err(_) => shared.push(Shared::open(path, Path::new(BIN).join(name))?),
        }
    }
    shared.push(Shared::open(&plan.cache, CACHE)?);
    let resolver = fs::canonicalize("/etc/resolv.conf").ok();

    set_thread_groups(&[])?;
    set_thread_res_gid(Gid::ROOT, Gid::ROOT, Gid::ROOT)?;
    set_thread_res_uid(Uid::ROOT, Uid::ROOT, Uid::ROOT)?;
    rustix::process::umask(Mode::from_raw_mode(0o022));

    mount_new("tmpfs", "/run")?;
    fs::create_dir_all(BIN)?;
    shared.iter().try_for_each(Shared::mount)?;
    for (program, link) in &links {
        symlink(program, link)?;
    }
    mount_own(Member::FIRST)?;
    let own_resolver = resolver
        .as_deref()
        .filter(|path| path.starts_with("/run"))
        .unwrap_or("/run/resolv.conf".as_ref());
    fs::create_dir_all(own_resolver.with_file_name(""))?;
    fs::write(
        own_resolver,
        format!("nameserver {ADDRESS}\nsearch cluster.local\n"),
    )?;
    if let Some(path) = resolver.as_ref() {
        bind(own_resolver, path)?;
    }
    share_mounts()?;
    Ok(std::env::set_current_dir(STATE)?)
}

/// Gives a node its name, and the folders that it shares with no other.
pub(super) fn mount_own(member: Member) -> Result<()> {
    rustix::system::sethostname(member.own(NAME).as_bytes())?;
    // Only a sysfs of our own shows our network. The kubelet reads the host's cgroups, and may write none.
    mount_new("sysfs", "/sys")?;
    bind("/run/cgroup", "/sys/fs/cgroup")?;
    for name in ["lib", "log"] {
        let folder = Path::new(STATE).join(member.own(name));
        fs::create_dir_all(&folder)?;
        bind(folder, Path::new("/var").join(name))?;
    }
    Ok(())
}

/// Lets a pod see what the kubelet mounts for it later.
pub(super) fn share_mounts() -> Result<()> {
    let flags = MountPropagationFlags::SHARED | MountPropagationFlags::REC;
    Ok(mount_change("/", flags)?)
}

/// For the first process of a namespace, the group 1 means every other process in it.
fn end_all() {
    let _ = rustix::process::kill_process_group(Pid::INIT, Signal::KILL);
}

/// Returns when the supervisor has ended, by itself or because `pavane up` has.
fn supervise() -> Result<()> {
    let mut command = Command::new("/proc/self/exe");
    command
        .args([COMMAND, "supervise"])
        .env_clear()
        .stdin(Stdio::null())
        .stdout(Stdio::null());
    command
        .env("PATH", format!("{BIN}:/usr/sbin:/usr/bin:/sbin:/bin"))
        .env("HOME", STATE);
    // The libraries of an iptables that was unpacked and not installed.
    let libraries = Path::new(CACHE).join(format!(
        "iptables/usr/lib/{}-linux-gnu",
        std::env::consts::ARCH
    ));
    if Path::new(BIN).join("iptables").is_symlink() {
        command
            .env("XTABLES_LIBDIR", libraries.join("xtables"))
            .env("LD_LIBRARY_PATH", libraries);
    }
    let supervisor = Pid::from_child(&command.spawn()?);
    std::thread::spawn(|| {
        let _ = std::io::copy(&mut std::io::stdin(), &mut std::io::sink());
        end_all();
    });
    while rustix::process::wait(WaitOptions::empty())?.is_none_or(|(ended, _)| ended != supervisor)
    {
    }
    Ok(())
}
