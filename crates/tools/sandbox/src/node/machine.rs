//! Whether this machine can run a node, and which of its ids the node gets.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};
use rustix::process::{getegid, geteuid};

use crate::{output, programs::on_path};

/// The flags of `unshare` for the user namespace that all nodes share.
pub(super) const OWN_USER: &[&str] = &["--user", "--keep-caps"];
/// Those for the namespaces of each node.
pub(super) const NAMESPACES: &[&str] = &[
    "--net",
    "--mount",
    "--uts",
    "--ipc",
    "--pid",
    "--fork",
    "--mount-proc",
];
/// Images use ids up to 65534.
const IDS: u32 = 65536;
/// Where the ids of a node that root starts begin: above what `useradd` and systemd hand out.
const FIRST_FOR_ROOT: u32 = 2_000_000_000;

/// A range of the host's users or groups that is ours to use, and the program that may map it.
struct Delegated {
    own: u32,
    first: u32,
    mapper: PathBuf,
}

/// A machine that can run a node.
pub struct Machine {
    pub(super) unshare: PathBuf,
    /// Users, then groups. Root needs none.
    delegated: Option<[Delegated; 2]>,
}

/// The start of the first range in a file such as `/etc/subuid` that is large enough and belongs to one of `owners`.
fn first_of(listing: &str, owners: &[&str]) -> Option<u32> {
    listing.lines().find_map(
        |line| match line.trim().split(':').collect::<Vec<_>>()[..] {
            [owner, first, count]
                if owners.contains(&owner) && count.parse::<u32>().ok()? >= IDS =>
            {
                first.parse().ok()
            }
            _ => None,
        },
    )
}

fn delegated(file: &str, mapper: &str, own: u32) -> Result<Delegated> {
    let number = geteuid().as_raw().to_string();
    let name = output(Command::new("id").arg("-un")).unwrap_or(number.clone());
    let name = name.trim();
    let first = first_of(&std::fs::read_to_string(file).unwrap_or_default(), &[name, &number]).with_context(|| {
        format!(
            "{file} gives {name} no range of {IDS} ids for the containers' users. Add one that nobody else has, as \
             with: sudo usermod --add-subuids 100000-165535 --add-subgids 100000-165535 {name}"
        )
    })?;
    let mapper = on_path(mapper).with_context(|| {
        format!("{mapper} is missing. Install the package uidmap (on Fedora, shadow-utils)")
    })?;
    Ok(Delegated { own, first, mapper })
}

impl Machine {
    /// A failure says the cause and the fix.
    pub fn examine() -> Result<Self> {
        ensure!(
            cfg!(target_os = "linux"),
            "a node needs Linux's namespaces, and this is {}. Run it in a Linux virtual machine",
            std::env::consts::OS
        );
        let unshare =
            on_path("unshare").context("unshare is missing. Install the package util-linux")?;
        if let Err(error) = output(
            Command::new(&unshare)
                .args(OWN_USER)
                .args(NAMESPACES)
                .args(["/bin/sh", "-c", ":"]),
        ) {
            anyhow::bail!(
                "this machine gives us no user namespace ({error}). It needs util-linux 2.35 or later, the sysctl \
                 user.max_user_namespaces above 0 and, on Ubuntu, kernel.apparmor_restrict_unprivileged_userns=0; a \
                 container must be privileged"
            );
        }
        if geteuid().is_root() {
            return Ok(Self {
                unshare,
                delegated: None,
            });
        }
        let users = delegated("/etc/subuid", "newuidmap", geteuid().as_raw())?;
        let groups = delegated("/etc/subgid", "newgidmap", getegid().as_raw())?;
        Ok(Self {
            unshare,
            delegated: Some([users, groups]),
        })
    }

    /// Gives a folder to the node's root, which is never the host's.
    pub(super) fn give(&self, folder: &Path) -> Result<()> {
        if self.delegated.is_none() {
            std::os::unix::fs::chown(folder, Some(FIRST_FOR_ROOT), Some(FIRST_FOR_ROOT))
                .with_context(|| {
                    format!("can't give {} to the id {FIRST_FOR_ROOT}", folder.display())
                })?;
        }
        Ok(())
    }

    /// Gives the user namespace of a process its ids.
    pub(super) fn map(&self, process: u32) -> Result<()> {
        let Some(delegated) = &self.delegated else {
            return ["uid_map", "gid_map"].iter().try_for_each(|map| {
                std::fs::write(
                    format!("/proc/{process}/{map}"),
                    format!("0 {FIRST_FOR_ROOT} {IDS}"),
                )
                .with_context(|| format!("can't give the node the ids from {FIRST_FOR_ROOT}"))
            });
        };
        for Delegated { own, first, mapper } in delegated {
            output(
                Command::new(mapper)
                    .args([process, 0, *own, 1, 1, *first, IDS - 1].map(|id| id.to_string())),
            )?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_is_the_users_own_and_large_enough() {
        let listing =
            "other:100000:65536\nme:200000:1000\n# a comment\nme:x:65536\n1000:300000:65536\r\n";
        assert_eq!(first_of(listing, &["me", "1000"]), Some(300_000));
        assert_eq!(first_of(listing, &["other"]), Some(100_000));
        assert_eq!(first_of(listing, &["me"]), None);
    }
}
