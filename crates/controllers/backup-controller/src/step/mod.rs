//! `backup-step`, the program in the Jobs of a Backup or a Restore. [`render::transfer`] shows how they fit together.

mod stream;

use std::{
    ffi::OsString,
    fs::{self, File, Permissions},
    io::{self, BufReader, Write},
    net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, TcpStream},
    os::unix::fs::PermissionsExt,
    path::Path,
    process::ExitCode,
};

use anyhow::{Context, Result, ensure};
use api_types::{BackupCause, Retention, Snapshot};
use clap::Parser;
use render::transfer::{DUMPED, PEER, PIPE, PORT, PROGRAM, TOKEN};
use rustix::fs::{CWD, Mode, mkfifoat};
pub(crate) use stream::CHUNK;
use stream::Dump;

use crate::restic::Restic;

/// The program's name.
pub const NAME: &str = PROGRAM[1];
/// The exit code of a side that failed only because the other one stopped.
pub(crate) const CUT: u8 = 3;
const RESULT: &str = "/dev/termination-log";

/// Carries one dump between a project and a store. backup-controller starts it.
#[derive(Debug, Parser)]
#[command(name = NAME, version)]
pub enum Options {
    /// Take a dump, store it, and prune
    Store {
        /// Why it is taken
        #[arg(long, value_parser = |text: &str| api_types::decode::<BackupCause>(&text.into()))]
        cause: BackupCause,
        /// The days to keep one of
        #[arg(long)]
        daily: i32,
        /// The weeks to keep one of
        #[arg(long)]
        weekly: i32,
        /// Text at the end of a whole dump
        #[arg(long, default_value = "")]
        ends_with: String,
    },
    /// Hand out a stored dump
    Fetch {
        /// The snapshot [default: the newest]
        #[arg(long)]
        snapshot: Option<String>,
    },
    /// Send what the pod's other container dumps
    Send,
    /// Pass a dump to the pod's other container
    Receive,
    /// Wait to be ended, while upload or download is run here
    Idle,
    /// Send standard input
    Upload {
        /// Its size
        #[arg(long)]
        bytes: u64,
    },
    /// Write a dump to standard output
    Download,
}

/// The whole of the program. The first argument is its name.
pub fn main(arguments: Vec<OsString>) -> ExitCode {
    match Options::parse_from(arguments).run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error:#}");
            ExitCode::from(if stream::is_cut(&error) { CUT } else { 1 })
        }
    }
}

fn variable(name: &str) -> Result<String> {
    std::env::var(name).with_context(|| name.to_owned())
}

fn connect() -> Result<TcpStream> {
    stream::connect(&variable(PEER)?, &variable(TOKEN)?)
}

fn listen() -> io::Result<TcpListener> {
    let addresses: [SocketAddr; 2] = [
        (Ipv6Addr::UNSPECIFIED, PORT).into(),
        (Ipv4Addr::UNSPECIFIED, PORT).into(),
    ];
    TcpListener::bind(&addresses[..])
}

fn restic() -> Restic {
    Restic {
        program: "restic".into(),
        variables: Default::default(),
    }
}

/// The other container, which is another user, sees the pipe only once it may open it.
fn make_pipe() -> io::Result<()> {
    let unready = format!("{PIPE}.new");
    mkfifoat(CWD, &unready, Mode::empty())?;
    fs::set_permissions(&unready, Permissions::from_mode(0o666))?;
    fs::rename(unready, PIPE)
}

fn report(snapshot: &Snapshot) -> Result<()> {
    Ok(fs::write(RESULT, serde_json::to_string(snapshot)?)?)
}

fn receive(mut to: impl Write) -> Result<()> {
    io::copy(
        &mut BufReader::with_capacity(CHUNK, Dump::new(connect()?, "")),
        &mut to,
    )?;
    Ok(to.flush()?)
}

fn fetch(id: Option<&str>) -> Result<()> {
    let (listener, restic) = (listen()?, restic());
    let snapshot = restic.find(id)?;
    let mut dump = restic.dump(&snapshot.id)?;
    let peer = stream::accept(&listener, &variable(TOKEN)?)?;
    stream::send(dump.output()?, &peer)?;
    dump.finish()
        .context("the backup is damaged, or the store failed")?;
    stream::finish(&peer)?;
    // The other side closes once it has passed everything on.
    let _ = io::copy(&mut &peer, &mut io::sink());
    report(&snapshot)
}

impl Options {
    fn run(self) -> Result<()> {
        match self {
            Self::Store {
                cause,
                daily,
                weekly,
                ends_with,
            } => {
                let (listener, restic) = (listen()?, restic());
                restic.open_or_create()?;
                let peer = stream::accept(&listener, &variable(TOKEN)?)?;
                let keep = Retention {
                    daily: Some(daily),
                    weekly: Some(weekly),
                };
                report(&restic.save(Dump::new(peer, &ends_with), cause, &keep)?)
            }
            Self::Fetch { snapshot } => fetch(snapshot.as_deref()),
            Self::Send => {
                make_pipe()?;
                let peer = connect()?;
                stream::send(File::open(PIPE)?, &peer)?;
                ensure!(
                    Path::new(DUMPED).exists(),
                    "the dump's command did not succeed"
                );
                Ok(stream::finish(&peer)?)
            }
            Self::Receive => {
                make_pipe()?;
                receive(File::options().write(true).open(PIPE)?)
            }
            Self::Idle => loop {
                std::thread::park();
            },
            Self::Upload { bytes } => {
                let peer = connect()?;
                let sent = stream::send(io::Read::take(io::stdin(), bytes), &peer)?;
                ensure!(sent == bytes, "only {sent} of {bytes} bytes arrived");
                Ok(stream::finish(&peer)?)
            }
            Self::Download => receive(io::stdout()),
        }
    }
}
