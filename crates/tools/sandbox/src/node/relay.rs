//! Carries connections between the host's network and the node's, through sockets in a folder that both see.

use std::{
    fs::File,
    net::SocketAddr,
    os::{fd::AsRawFd, unix::fs::PermissionsExt},
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpListener, TcpStream, UnixListener, UnixStream},
    task::JoinSet,
};

/// They end when this is dropped.
pub struct Relays {
    folder: Arc<File>,
    tasks: JoinSet<()>,
}

/// A socket's path may have only 108 bytes, so it is named through the open folder.
fn socket(folder: &File, name: &str) -> PathBuf {
    format!("/proc/self/fd/{}/{name}.sock", folder.as_raw_fd()).into()
}

/// What is relayed has been buffered by its sender already.
fn prompt(stream: TcpStream) -> std::io::Result<TcpStream> {
    stream.set_nodelay(true).map(|()| stream)
}

fn join<A, B>(accepted: A, onward: impl Future<Output = std::io::Result<B>> + Send + 'static)
where
    A: AsyncRead + AsyncWrite + Unpin + Send + 'static,
    B: AsyncRead + AsyncWrite + Unpin + Send,
{
    tokio::spawn(async move {
        tokio::io::copy_bidirectional(&mut { accepted }, &mut onward.await?).await
    });
}

/// Accepting fails while the process is out of file descriptors.
async fn back_off() {
    tokio::time::sleep(Duration::from_millis(100)).await;
}

impl Relays {
    /// A relay whose sockets are in this folder.
    pub fn new(folder: &Path) -> Result<Self> {
        Ok(Self {
            folder: Arc::new(File::open(folder)?),
            tasks: JoinSet::new(),
        })
    }

    /// Sends what arrives at `listener` to the socket `name`.
    pub fn send(&mut self, listener: std::net::TcpListener, name: &str) -> Result<()> {
        listener.set_nonblocking(true)?;
        let listener = TcpListener::from_std(listener)?;
        let folder = self.folder.clone();
        let name = name.to_owned();
        self.tasks.spawn(async move {
            loop {
                match listener
                    .accept()
                    .await
                    .and_then(|(stream, _)| prompt(stream))
                {
                    Ok(stream) => join(stream, UnixStream::connect(socket(&folder, &name))),
                    Err(_) => back_off().await,
                }
            }
        });
        Ok(())
    }

    /// Delivers what arrives at the socket `name` to `target`.
    pub fn deliver(&mut self, name: &str, target: SocketAddr) -> Result<()> {
        let path = socket(&self.folder, name);
        let _ = std::fs::remove_file(&path);
        let listener =
            UnixListener::bind(&path).with_context(|| format!("can't make the socket {name}"))?;
        // The two sides may be different users. The folder keeps everybody else out.
        std::fs::set_permissions(&path, PermissionsExt::from_mode(0o666))?;
        self.tasks.spawn(async move {
            loop {
                match listener.accept().await {
                    Ok((stream, _)) => {
                        join(
                            stream,
                            async move { prompt(TcpStream::connect(target).await?) },
                        )
                    }
                    Err(_) => back_off().await,
                }
            }
        });
        Ok(())
    }
}
