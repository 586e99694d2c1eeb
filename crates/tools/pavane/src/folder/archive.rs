//! Which of a folder's files are uploaded, and the archive that carries them.

use std::{
    io::Read,
    path::{Path, PathBuf},
    time::SystemTime,
};

use anyhow::{Context, Result, bail, ensure};
use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use ignore::{
    WalkBuilder,
    gitignore::{Gitignore, GitignoreBuilder},
};
use sha2::{Digest, Sha256};

use super::{Folder, MANIFESTS, inside};

const MAX_BYTES: u64 = 256 << 20;
const MAX_FILES: usize = 50_000;
/// Room for the most files, each with its headers and a long name.
const MAX_ARCHIVE_BYTES: u64 = 2 * MAX_BYTES;
/// The build reads these, though they may be kept out of the image.
const ALWAYS: [&str; 4] = [
    "Dockerfile",
    ".dockerignore",
    "Procfile",
    crate::descriptor::FILE,
];

/// A file or a link, by its path from the folder. It differs from an earlier one once the file has been saved.
#[derive(Debug, PartialEq)]
pub struct Entry {
    pub path: PathBuf,
    bytes: u64,
    saved: SystemTime,
}

/// Docker's patterns are git's, but each starts at the root.
fn docker_patterns(text: &str) -> Result<Gitignore> {
    let mut patterns = GitignoreBuilder::new(".");
    for (line, number) in text.lines().map(str::trim).zip(1..) {
        let (sign, pattern) = line
            .strip_prefix('!')
            .map_or(("", line), |rest| ("!", rest.trim()));
        let pattern = pattern.trim_start_matches("./").trim_matches('/');
        if !pattern.is_empty() && !line.starts_with('#') {
            patterns
                .add_line(None, &format!("{sign}/{pattern}"))
                .with_context(|| format!(".dockerignore:{number}"))?;
        }
    }
    Ok(patterns.build()?)
}

fn is_never_sent(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name == ".git" || name == ".env" || name.starts_with(".env.")
}

fn too_large(entries: &[Entry]) -> anyhow::Error {
    let mut sizes = std::collections::BTreeMap::new();
    for entry in entries {
        // A file takes a block at least, so that many small ones count too.
        *sizes
            .entry(entry.path.iter().next().unwrap_or_default())
            .or_insert(0) += entry.bytes.max(4096);
    }
    let largest = sizes
        .into_iter()
        .max_by_key(|(_, bytes)| *bytes)
        .unwrap_or_default()
        .0;
    anyhow::anyhow!(
        "the folder is above the limit of {} MiB or {MAX_FILES} files, mostly by {}; list what the build doesn't need in .dockerignore",
        MAX_BYTES >> 20,
        largest.display()
    )
}

/// What is uploaded, in order. `ignored` is the text of a `.dockerignore`, and `secret` a further file to leave out.
pub fn entries(folder: &Folder, ignored: &str, secret: Option<&Path>) -> Result<Vec<Entry>> {
    let root = folder.root.clone();
    let patterns = docker_patterns(ignored)?;
    let is_in_git = root.ancestors().any(|above| above.join(".git").exists());
    let left_out = [
        Some(root.join(MANIFESTS)),
        secret.and_then(|file| file.canonicalize().ok()),
    ];
    let is_wanted = move |entry: &ignore::DirEntry| {
        let path = entry.path().strip_prefix(&root).unwrap_or(entry.path());
        let is_a_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
        // An exception may take something back out of a folder.
        let is_kept = (is_a_folder && patterns.num_whitelists() > 0)
            || ALWAYS.iter().any(|name| path == *name);
        !is_never_sent(path)
            && !left_out.contains(&Some(entry.path().into()))
            && (is_kept
                || !patterns
                    .matched_path_or_any_parents(path, is_a_folder)
                    .is_ignore())
    };
    let mut walk = WalkBuilder::new(&folder.root);
    walk.hidden(false)
        .ignore(false)
        .parents(is_in_git)
        .require_git(is_in_git)
        .sort_by_file_name(Ord::cmp)
        .filter_entry(is_wanted);
    let (mut entries, mut bytes) = (Vec::new(), 0);
    for entry in walk.build() {
        let entry = entry?;
        let (about, path) = (entry.metadata()?, entry.path().strip_prefix(&folder.root)?);
        // An editor's lock is a link to nothing.
        let is_a_link = about.is_symlink() && entry.path().exists();
        if is_a_link
            && (entry.path().read_link()?.is_absolute()
                || inside(&folder.root, entry.path()).is_err())
        {
            bail!(
                "{} is a link that leaves the folder; put the file itself there, or list it in .dockerignore",
                path.display()
            );
        }
        if is_a_link || about.is_file() {
            entries.push(Entry {
                path: path.into(),
                bytes: about.len(),
                saved: about.modified()?,
            });
            bytes += about.len();
            ensure!(
                bytes <= MAX_BYTES && entries.len() <= MAX_FILES,
                too_large(&entries)
            );
        }
    }
    Ok(entries)
}

/// A compressed tar archive. The same files give the same bytes.
pub fn pack(folder: &Folder, entries: &[Entry]) -> Result<Vec<u8>> {
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
    archive.mode(tar::HeaderMode::Deterministic);
    archive.follow_symlinks(false);
    for Entry { path, .. } in entries {
        archive
            .append_path_with_name(folder.root.join(path), path)
            .with_context(|| format!("can't read {}", path.display()))?;
    }
    Ok(archive.into_inner()?.finish()?)
}

/// What a Build says of an archive.
pub fn digest(archive: &[u8]) -> String {
    hex::encode(Sha256::digest(archive))
}

/// Reads an archive of this size and digest, and writes its files into `folder` and nowhere else.
pub fn unpack(input: impl Read, bytes: u64, wanted: &str, folder: &Path) -> Result<()> {
    ensure!(bytes <= MAX_ARCHIVE_BYTES, "the upload is above the limit");
    let mut archive = Vec::new();
    input.take(bytes).read_to_end(&mut archive)?;
    ensure!(
        digest(&archive) == wanted,
        "the upload was cut off, or is not this Build's; run pavane deploy again"
    );
    let mut files = tar::Archive::new(GzDecoder::new(&archive[..]).take(MAX_ARCHIVE_BYTES));
    Ok(files.unpack(folder)?)
}
