//! A TCP relay on loopback. It plays a load balancer, whose connections a test can cut.

use std::sync::Arc;

use tokio::io::copy_bidirectional;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Mutex, MutexGuard};
use tokio::task::JoinSet;

/// A running relay.
pub struct Relay {
    /// The port on which the relay listens.
    pub port: u16,
    connections: Arc<Mutex<JoinSet<()>>>,
}

impl Relay {
    /// Starts relaying to the loopback port `to`.
    pub async fn start(to: u16) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let relay = Self {
            port: listener.local_addr().unwrap().port(),
            connections: Arc::default(),
        };

        let connections = relay.connections.clone();
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                connections.lock().await.spawn(pass_on(client, to));
            }
        });
        relay
    }

    /// Closes every connection. New ones wait until the result is dropped.
    pub async fn cut(&self) -> MutexGuard<'_, JoinSet<()>> {
        let mut connections = self.connections.lock().await;
        connections.shutdown().await;
        connections
    }
}

async fn pass_on(mut client: TcpStream, port: u16) {
    if let Ok(mut server) = TcpStream::connect(("127.0.0.1", port)).await {
        let _ = copy_bidirectional(&mut client, &mut server).await;
    }
}
