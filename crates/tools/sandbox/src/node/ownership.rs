//! Lets the user delete a stopped node's state.
//!
//! Containers leave folders that belong to ids which the user has only inside the node. When the node stops, its root,
//! who is the user, takes those folders and notes whose they were. The next start gives them back.

use std::{
    ffi::OsString,
    os::unix::fs::{MetadataExt, PermissionsExt, lchown},
    path::Path,
};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::write_private;

const LEDGER: &str = "owners.json";

#[derive(Deserialize, Serialize)]
struct Owned {
    path: OsString,
    user: u32,
    group: u32,
    mode: u32,
}

fn set(path: &Path, user: u32, group: u32, mode: u32) -> std::io::Result<()> {
    lchown(path, Some(user), Some(group))?;
    std::fs::set_permissions(path, PermissionsExt::from_mode(mode))
}

/// Nothing else may be running.
pub fn take(state: &Path) -> Result<()> {
    let mut foreign = Vec::new();
    let mut folders = vec![state.to_owned()];
    while let Some(folder) = folders.pop() {
        for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
            if !entry.file_type()?.is_dir() {
                continue;
            }
            let found = entry.metadata()?;
            if found.uid() != 0 || found.mode() & 0o700 != 0o700 {
                foreign.push(Owned {
                    path: entry.path().into(),
                    user: found.uid(),
                    group: found.gid(),
                    mode: found.mode(),
                });
            }
            folders.push(entry.path());
        }
    }
    write_private(&state.join(LEDGER), serde_json::to_vec(&foreign)?)?;
    Ok(foreign
        .iter()
        .try_for_each(|owned| set(owned.path.as_ref(), 0, 0, 0o700))?)
}

/// Gives the node's folders back to the ids that owned them.
pub fn give_back(state: &Path) -> Result<()> {
    let Ok(ledger) = std::fs::read(state.join(LEDGER)) else {
        return Ok(());
    };
    for owned in serde_json::from_slice::<Vec<Owned>>(&ledger)? {
        // The user may have deleted some.
        if Path::new(&owned.path)
            .symlink_metadata()
            .is_ok_and(|found| found.is_dir())
        {
            set(owned.path.as_ref(), owned.user, owned.group, owned.mode)?;
        }
    }
    Ok(std::fs::remove_file(state.join(LEDGER))?)
}
