//! Connections to an API server: direct, or through an HTTP or SOCKS proxy.

use std::net::IpAddr;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use http::Uri;
use hyper_rustls::{
    FixedServerNameResolver, HttpsConnector, HttpsConnectorBuilder, MaybeHttpsStream,
};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use kube::client::Body;
use rustls::ClientConfig;
use rustls::pki_types::ServerName;
use tokio::net::TcpStream;
use tower::util::BoxCloneSyncService;
use tower::{BoxError, ServiceExt};

use crate::collect::kubernetes::request;
use crate::domain::base::text::root_cause;

/// Keeps a NAT from forgetting a quiet watch, and shows within three of these that it has.
const KEEP_ALIVE: Duration = Duration::from_secs(10);
/// A connection that lay idle for longer may have been dropped on the way, and would cost a request its time limit.
const LONGEST_IDLE: Duration = Duration::from_secs(10);
const SOCKS_PORT: u16 = 1080;

/// Opens a stream to the API server, on which TLS is yet to be spoken.
type Dialer = BoxCloneSyncService<Uri, MaybeHttpsStream<TokioIo<TcpStream>>, BoxError>;

pub enum Proxy {
    Http(Intercept),
    Socks(Intercept),
}

impl Proxy {
    /// The kubeconfig's proxy, or else the environment's. As in kubectl, only the latter has exceptions.
    pub fn choose(proxy_url: Option<&str>, server: &Uri) -> Result<Option<Self>> {
        let found = match proxy_url {
            Some(url) => Matcher::builder().all(url).build().intercept(server),
            None if is_loopback(server) => return Ok(None),
            None => {
                let matcher = Matcher::builder()
                    .https(variable("HTTPS_PROXY"))
                    .http(variable("HTTP_PROXY"));
                let Some(proxy) = matcher.no(variable("NO_PROXY")).build().intercept(server) else {
                    return Ok(None);
                };
                Some(proxy)
            }
        };
        match found {
            Some(proxy) if matches!(proxy.uri().scheme_str(), Some("http" | "https")) => {
                Ok(Some(Self::Http(proxy)))
            }
            Some(proxy) if matches!(proxy.uri().scheme_str(), Some("socks5" | "socks5h")) => {
                Ok(Some(Self::Socks(proxy)))
            }
            _ => bail!(
                "the kubeconfig's `proxy-url`, or HTTPS_PROXY, must begin with http://, https:// or socks5://"
            ),
        }
    }
}

fn variable(name: &str) -> String {
    let upper = std::env::var(name).unwrap_or_default();
    if upper.is_empty() {
        std::env::var(name.to_lowercase()).unwrap_or_default()
    } else {
        upper
    }
}

pub fn is_loopback(server: &Uri) -> bool {
    let host = server.host().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost"
        || host
            .parse()
            .is_ok_and(|address: IpAddr| address.is_loopback())
}

/// Each watch has a connection of its own, so that no watch can hold up another.
pub fn pool(
    tls: ClientConfig,
    server_name: Option<&str>,
    proxy: Option<Proxy>,
) -> Result<Client<HttpsConnector<Dialer>, Body>> {
    let dialer = dialer(&tls, proxy)?;
    let mut connector = HttpsConnectorBuilder::new()
        .with_tls_config(tls)
        .https_or_http();
    if let Some(name) = server_name {
        let name = ServerName::try_from(name.to_owned());
        let name = name.ok().context(
            "the kubeconfig's `tls-server-name` is neither a host name nor an IP address",
        )?;
        connector = connector.with_server_name_resolver(FixedServerNameResolver::new(name));
    }
    let connector = connector.enable_http1().wrap_connector(dialer);
    Ok(Client::builder(TokioExecutor::new())
        .pool_timer(TokioTimer::new())
        .pool_idle_timeout(LONGEST_IDLE)
        .build(connector))
}

fn dialer(tls: &ClientConfig, proxy: Option<Proxy>) -> Result<Dialer> {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_connect_timeout(Some(request::QUICK));
    tcp.set_keepalive(Some(KEEP_ALIVE));
    tcp.set_keepalive_interval(Some(KEEP_ALIVE));
    tcp.set_keepalive_retries(Some(2));

    match proxy {
        None => Ok(Dialer::new(
            tcp.map_response(MaybeHttpsStream::Http)
                .map_err(BoxError::from),
        )),
        Some(Proxy::Http(proxy)) => {
            let to_proxy = HttpsConnectorBuilder::new()
                .with_tls_config(tls.clone())
                .https_or_http();
            let mut tunnel = Tunnel::new(
                proxy.uri().clone(),
                to_proxy.enable_http1().wrap_connector(tcp),
            );
            if let Some(header) = proxy.basic_auth() {
                tunnel = tunnel.with_auth(header.clone());
            }
            Ok(Dialer::new(tunnel.map_err(proxy_failure)))
        }
        Some(Proxy::Socks(proxy)) => {
            let host = proxy.uri().host().unwrap_or_default();
            let port = proxy.uri().port_u16().unwrap_or(SOCKS_PORT);
            let mut socks = SocksV5::new(format!("socks5://{host}:{port}").parse()?, tcp);
            if let Some((user, password)) = proxy.raw_auth() {
                socks = socks.with_auth(user.to_owned(), password.to_owned());
            }
            Ok(Dialer::new(
                socks
                    .map_response(MaybeHttpsStream::Http)
                    .map_err(proxy_failure),
            ))
        }
    }
}

/// Keeps the proxy in the message, of which only the innermost cause is shown.
fn proxy_failure(error: impl std::error::Error) -> BoxError {
    format!("the proxy did not connect it ({})", root_cause(&error)).into()
}
