//! A load balancer on loopback, whose connections a test can cut.

use std::sync::Arc;

use tokio::{
    io::copy_bidirectional,
    net::{TcpListener, TcpStream},
    sync::{Mutex, MutexGuard},
    task::JoinSet,
};

pub struct Relay {
    pub port: u16,
    connections: Arc<Mutex<JoinSet<()>>>,
}

impl Relay {
    pub async fn start(to: u16) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let relay = Self {
            port: listener.local_addr().unwrap().port(),
            connections: Arc::default(),
        };
        let connections = relay.connections.clone();
        tokio::spawn(async move {
            while let Ok((mut client, _)) = listener.accept().await {
                connections.lock().await.spawn(async move {
                    if let Ok(mut server) = TcpStream::connect(("127.0.0.1", to)).await {
                        let _ = copy_bidirectional(&mut client, &mut server).await;
                    }
                });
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
