//! A TCP load balancer on loopback, whose connections can be cut.

use std::sync::Arc;

use tokio::{
    net::{TcpListener, TcpStream},
    sync::watch,
};

use crate::block_on;

pub struct Balancer {
    pub address: String,
    is_cut: watch::Sender<bool>,
}

impl Balancer {
    /// It takes `servers` in turn, and passes over one that is down. Port 0 is a free one.
    pub fn start(port: u16, servers: Vec<String>) -> Self {
        let is_cut = watch::Sender::new(false);
        let listener = block_on(TcpListener::bind(("127.0.0.1", port))).unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let state = is_cut.subscribe();
        let servers = Arc::new(servers);
        let serve = async move {
            for turn in 0.. {
                let Ok((client, _)) = listener.accept().await else {
                    continue;
                };
                let mut state = state.clone();
                let servers = servers.clone();
                tokio::spawn(async move {
                    tokio::select! {
                        biased;
                        _ = state.wait_for(|is_cut| *is_cut) => {}
                        () = carry(client, &servers, turn) => {}
                    }
                });
            }
        };
        block_on(async { drop(tokio::spawn(serve)) });
        Self { address, is_cut }
    }

    /// While it is cut, it ends every connection, old or new.
    pub fn cut(&self, is_cut: bool) {
        self.is_cut.send_replace(is_cut);
    }
}

async fn carry(mut client: TcpStream, servers: &[String], turn: usize) {
    for address in servers
        .iter()
        .cycle()
        .skip(turn % servers.len())
        .take(servers.len())
    {
        if let Ok(mut server) = TcpStream::connect(address).await {
            let _ = (client.set_nodelay(true), server.set_nodelay(true));
            let _ = tokio::io::copy_bidirectional(&mut client, &mut server).await;
            return;
        }
    }
}
