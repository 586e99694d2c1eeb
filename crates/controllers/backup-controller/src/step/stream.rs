//! One dump over one TCP connection: a token, then chunks that each start with their length, then an empty chunk.
//!
//! A connection that merely closes is never taken for the end of a dump.

use std::{
    io::{self, Read, Write},
    net::{TcpListener, TcpStream, ToSocketAddrs},
    time::{Duration, Instant},
};

use anyhow::{Result, bail};
use api_types::names::digest;

/// The most bytes of one chunk.
pub const CHUNK: usize = 1 << 20;
/// How long each side waits for the other to start.
const RENDEZVOUS: Duration = Duration::from_secs(600);
const ONE_TRY: Duration = Duration::from_secs(1);
/// How much of a dump's end is searched for its last words.
const TAIL: usize = 1024;

/// The other side has stopped before the end, and knows why.
#[derive(Debug, thiserror::Error)]
#[error("the stream was cut before its end")]
pub struct Cut;

fn cut(_: io::Error) -> io::Error {
    io::Error::other(Cut)
}

/// Whether an error is only that of a stream that was cut.
pub fn is_cut(error: &anyhow::Error) -> bool {
    let inner = error
        .downcast_ref::<io::Error>()
        .and_then(io::Error::get_ref);
    inner.is_some_and(|inner| inner.is::<Cut>())
}

/// The first connection that shows the token.
pub fn accept(listener: &TcpListener, token: &str) -> Result<TcpStream> {
    listener.set_nonblocking(true)?;
    let began = Instant::now();
    while began.elapsed() < RENDEZVOUS {
        let Ok((mut stream, _)) = listener.accept() else {
            std::thread::sleep(Duration::from_millis(20));
            continue;
        };
        stream.set_read_timeout(Some(5 * ONE_TRY))?;
        let mut shown = vec![0; token.len()];
        // Hashes are compared, so that the time tells nothing of the token.
        if stream.read_exact(&mut shown).is_ok()
            && digest(&String::from_utf8_lossy(&shown), 64) == digest(token, 64)
        {
            stream.set_read_timeout(None)?;
            return Ok(stream);
        }
    }
    bail!("nothing connected from the project's namespace in {RENDEZVOUS:?}")
}

/// Connects once the other side listens, and shows the token.
pub fn connect(address: &str, token: &str) -> Result<TcpStream> {
    let attempt = || {
        let address = address
            .to_socket_addrs()?
            .next()
            .ok_or(io::ErrorKind::NotFound)?;
        let mut stream = TcpStream::connect_timeout(&address, ONE_TRY)?;
        stream.write_all(token.as_bytes()).map(|()| stream)
    };
    let began = Instant::now();
    loop {
        match attempt() {
            Ok(stream) => return Ok(stream),
            Err(error) if began.elapsed() > RENDEZVOUS => bail!("can't reach {address}: {error}"),
            Err(_) => std::thread::sleep(Duration::from_millis(100)),
        }
    }
}

/// Sends all of `dump`, and gives its size. The other side takes it as whole only after [`finish`].
pub fn send(mut dump: impl Read, mut stream: impl Write) -> io::Result<u64> {
    let mut chunk = Vec::with_capacity(4 + CHUNK);
    let mut sent = 0;
    loop {
        chunk.clear();
        chunk.extend([0; 4]);
        let length = dump.by_ref().take(CHUNK as u64).read_to_end(&mut chunk)?;
        if length == 0 {
            return Ok(sent);
        }
        chunk[..4].copy_from_slice(&(length as u32).to_be_bytes());
        stream.write_all(&chunk).map_err(cut)?;
        sent += length as u64;
    }
}

/// Says that what was sent is the whole dump.
pub fn finish(mut stream: impl Write) -> io::Result<()> {
    stream.write_all(&[0; 4]).map_err(cut)
}

/// The dump that a stream carries. Reading fails where it is not whole.
pub struct Dump<'a, S> {
    stream: S,
    /// What is left of the present chunk.
    left: usize,
    has_ended: bool,
    tail: Vec<u8>,
    ends_with: &'a str,
}

impl<'a, S: Read> Dump<'a, S> {
    /// With `ends_with` not empty, a dump that lacks that text near its end is not whole.
    pub fn new(stream: S, ends_with: &'a str) -> Self {
        Self {
            stream,
            left: 0,
            has_ended: false,
            tail: Vec::new(),
            ends_with,
        }
    }

    fn check_end(&self) -> io::Result<()> {
        if self.tail.is_empty() {
            return Err(io::Error::other("the dump is empty"));
        }
        if !String::from_utf8_lossy(&self.tail).contains(self.ends_with) {
            let cause = format!(
                "the dump is cut short or of another format: it does not end with {:?}",
                self.ends_with
            );
            return Err(io::Error::other(cause));
        }
        Ok(())
    }
}

impl<S: Read> Read for Dump<'_, S> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.left == 0 && !self.has_ended {
            let mut length = [0; 4];
            self.stream.read_exact(&mut length).map_err(cut)?;
            self.left = u32::from_be_bytes(length) as usize;
            self.has_ended = self.left == 0;
        }
        if self.has_ended {
            return self.check_end().map(|()| 0);
        }
        let count = self.left.min(buffer.len());
        self.stream.read_exact(&mut buffer[..count]).map_err(cut)?;
        self.left -= count;
        self.tail.extend(&buffer[count.saturating_sub(TAIL)..count]);
        self.tail.drain(..self.tail.len().saturating_sub(TAIL));
        Ok(count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(stream: &[u8], ends_with: &str) -> Result<String> {
        Ok(io::read_to_string(Dump::new(stream, ends_with))?)
    }

    fn whole(dump: &str) -> Vec<u8> {
        let mut stream = Vec::new();
        send(dump.as_bytes(), &mut stream).unwrap();
        finish(&mut stream).unwrap();
        stream
    }

    #[test]
    fn a_stream_that_stops_at_any_byte_is_no_dump() {
        let stream = whole("rows\n-- done\n");
        assert_eq!(read(&stream, "-- done").unwrap(), "rows\n-- done\n");
        for length in 0..stream.len() {
            assert!(
                is_cut(&read(&stream[..length], "").unwrap_err()),
                "{length}"
            );
        }
    }

    #[test]
    fn the_last_words_count_across_chunks_and_only_at_the_end() {
        let across = "x".repeat(CHUNK - 3) + "-- done\n";
        assert_eq!(read(&whole(&across), "-- done").unwrap(), across);
        for dump in ["-- done".to_owned() + &"x".repeat(TAIL), String::new()] {
            assert!(!is_cut(&read(&whole(&dump), "-- done").unwrap_err()));
        }
    }

    #[test]
    fn a_caller_without_the_token_does_not_take_the_stream() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let _stranger = connect(&address, "guess").unwrap();
        let own = connect(&address, "token").unwrap();
        let accepted = accept(&listener, "token").unwrap();
        assert_eq!(accepted.peer_addr().unwrap(), own.local_addr().unwrap());
    }
}
