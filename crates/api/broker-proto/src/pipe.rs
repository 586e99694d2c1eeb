//! One TCP connection as a `Carry` call, at either end.

use std::io;

use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    sync::mpsc,
};
use tonic::Streaming;

use crate::tunnel::Chunk;

const CHUNK_BYTES: usize = 16 << 10;

/// Ends once both directions have, or one fails.
pub async fn pipe(
    socket: impl AsyncRead + AsyncWrite,
    mut incoming: Streaming<Chunk>,
    outgoing: mpsc::Sender<Chunk>,
) -> io::Result<()> {
    let (mut reader, mut writer) = tokio::io::split(socket);
    let send = async move {
        let mut buffer = vec![0; CHUNK_BYTES];
        while let length @ 1.. = reader.read(&mut buffer).await? {
            outgoing
                .send(Chunk {
                    data: buffer[..length].into(),
                })
                .await
                .map_err(io::Error::other)?;
        }
        Ok(())
    };
    let receive = async move {
        while let Some(chunk) = incoming.message().await.map_err(io::Error::other)? {
            writer.write_all(&chunk.data).await?;
        }
        writer.shutdown().await
    };
    tokio::try_join!(send, receive).map(drop)
}
