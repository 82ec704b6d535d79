//! A SOCKS5 proxy on loopback that wants a password, and leads only to the API server.

use std::io;
use std::net::Ipv4Addr;

use tokio::io::{AsyncReadExt, AsyncWriteExt, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};

const VERSION: u8 = 5;
const METHOD_PASSWORD: u8 = 2;
const PASSWORD_ACCEPTED: [u8; 2] = [1, 0];
/// Reports success, and the IPv4 address and port 0.
const CONNECTED: [u8; 10] = [VERSION, 0, 0, 1, 0, 0, 0, 0, 0, 0];

/// Starts the proxy, and returns its port.
pub async fn start_proxy(api_port: u16) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            tokio::spawn(serve_socks(client, api_port));
        }
    });
    port
}

async fn serve_socks(mut client: TcpStream, api_port: u16) -> io::Result<()> {
    let _version = client.read_u8().await?;
    let _methods = read_field(&mut client).await?;
    client.write_all(&[VERSION, METHOD_PASSWORD]).await?;

    let _version = client.read_u8().await?;
    assert_eq!(read_field(&mut client).await?, b"me");
    assert_eq!(read_field(&mut client).await?, b"p@ss");
    client.write_all(&PASSWORD_ACCEPTED).await?;

    // The address that the client asks for is ignored.
    let mut request = [0; 10];
    client.read_exact(&mut request).await?;
    let mut server = TcpStream::connect((Ipv4Addr::LOCALHOST, api_port)).await?;
    client.write_all(&CONNECTED).await?;
    copy_bidirectional(&mut client, &mut server).await?;
    Ok(())
}

/// Reads a field whose first byte is its length.
async fn read_field(client: &mut TcpStream) -> io::Result<Vec<u8>> {
    let length = client.read_u8().await?;
    let mut bytes = vec![0; length.into()];
    client.read_exact(&mut bytes).await?;
    Ok(bytes)
}
