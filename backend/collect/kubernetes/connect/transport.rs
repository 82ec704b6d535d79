//! Opens connections to an API server, either directly or through an HTTP or SOCKS proxy.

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

/// How often TCP's keep-alive is sent. It keeps a NAT from forgetting a quiet watch, and if one has
/// forgotten it, shows that within three of these intervals.
const KEEP_ALIVE: Duration = Duration::from_secs(10);
/// A connection that lay idle for longer is not used again. It may have been dropped on the way,
/// and a request would then wait until its timeout.
const MAX_IDLE: Duration = Duration::from_secs(10);
const DEFAULT_SOCKS_PORT: u16 = 1080;
const UNKNOWN_SCHEME: &str =
    "the kubeconfig's `proxy-url`, or HTTPS_PROXY, must begin with http://, https:// or socks5://";

/// Opens a stream to the API server, on which TLS is yet to be spoken. The stream is encrypted
/// already if it goes through an HTTPS proxy.
type Dialer = BoxCloneSyncService<Uri, MaybeHttpsStream<TokioIo<TcpStream>>, BoxError>;

pub enum Proxy {
    Http(Intercept),
    Socks(Intercept),
}

impl Proxy {
    /// Chooses the kubeconfig's proxy, or else the environment's. As in kubectl, only the latter is
    /// bypassed for some servers.
    pub fn choose(proxy_url: Option<&str>, server: &Uri) -> Result<Option<Self>> {
        if let Some(url) = proxy_url {
            let matcher = Matcher::builder().all(url).build();
            let proxy = matcher.intercept(server).context(UNKNOWN_SCHEME)?;
            return Ok(Some(Self::by_scheme(proxy)?));
        }
        match proxy_from_environment(server) {
            Some(proxy) => Ok(Some(Self::by_scheme(proxy)?)),
            None => Ok(None),
        }
    }

    fn by_scheme(proxy: Intercept) -> Result<Self> {
        match proxy.uri().scheme_str() {
            Some("http" | "https") => Ok(Self::Http(proxy)),
            Some("socks5" | "socks5h") => Ok(Self::Socks(proxy)),
            _ => bail!(UNKNOWN_SCHEME),
        }
    }
}

fn proxy_from_environment(server: &Uri) -> Option<Intercept> {
    if is_loopback(server) {
        return None;
    }
    let matcher = Matcher::builder()
        .https(proxy_variable("HTTPS_PROXY"))
        .http(proxy_variable("HTTP_PROXY"))
        .no(proxy_variable("NO_PROXY"))
        .build();
    matcher.intercept(server)
}

/// Reads an environment variable whose name may also be written in lower case.
fn proxy_variable(name: &str) -> String {
    match std::env::var(name) {
        Ok(value) if !value.is_empty() => value,
        _ => std::env::var(name.to_lowercase()).unwrap_or_default(),
    }
}

/// Whether the server is on this machine.
pub fn is_loopback(server: &Uri) -> bool {
    let host = server.host().unwrap_or_default().trim_matches(['[', ']']);
    match host.parse::<IpAddr>() {
        Ok(address) => address.is_loopback(),
        Err(_) => host == "localhost",
    }
}

/// Makes a pool of connections. They speak HTTP/1, so each watch has a connection of its own, and
/// no watch can hold up another.
pub fn pool(
    tls: ClientConfig,
    server_name: Option<&str>,
    proxy: Option<Proxy>,
) -> Result<Client<HttpsConnector<Dialer>, Body>> {
    let dialer = match proxy {
        None => direct_dialer(),
        Some(Proxy::Http(proxy)) => http_proxy_dialer(&proxy, &tls),
        Some(Proxy::Socks(proxy)) => socks_dialer(&proxy)?,
    };

    let mut builder = HttpsConnectorBuilder::new()
        .with_tls_config(tls)
        .https_or_http();
    if let Some(name) = server_name {
        let Ok(name) = ServerName::try_from(name.to_owned()) else {
            bail!("the kubeconfig's `tls-server-name` is neither a host name nor an IP address")
        };
        builder = builder.with_server_name_resolver(FixedServerNameResolver::new(name));
    }
    let connector = builder.enable_http1().wrap_connector(dialer);

    let pool = Client::builder(TokioExecutor::new())
        .pool_timer(TokioTimer::new())
        .pool_idle_timeout(MAX_IDLE)
        .build(connector);
    Ok(pool)
}

fn tcp_connector() -> HttpConnector {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_connect_timeout(Some(request::SHORT_TIMEOUT));
    tcp.set_keepalive(Some(KEEP_ALIVE));
    tcp.set_keepalive_interval(Some(KEEP_ALIVE));
    tcp.set_keepalive_retries(Some(2));
    tcp
}

fn direct_dialer() -> Dialer {
    let tcp = tcp_connector().map_response(MaybeHttpsStream::Http);
    Dialer::new(tcp.map_err(BoxError::from))
}

fn http_proxy_dialer(proxy: &Intercept, tls: &ClientConfig) -> Dialer {
    let to_proxy = HttpsConnectorBuilder::new()
        .with_tls_config(tls.clone())
        .https_or_http()
        .enable_http1()
        .wrap_connector(tcp_connector());
    let mut tunnel = Tunnel::new(proxy.uri().clone(), to_proxy);
    if let Some(header) = proxy.basic_auth() {
        tunnel = tunnel.with_auth(header.clone());
    }
    Dialer::new(tunnel.map_err(proxy_failure))
}

fn socks_dialer(proxy: &Intercept) -> Result<Dialer> {
    let host = proxy.uri().host().unwrap_or_default();
    let port = proxy.uri().port_u16().unwrap_or(DEFAULT_SOCKS_PORT);
    let mut socks = SocksV5::new(format!("socks5://{host}:{port}").parse()?, tcp_connector());
    if let Some((user, password)) = proxy.raw_auth() {
        socks = socks.with_auth(user.to_owned(), password.to_owned());
    }
    let socks = socks.map_response(MaybeHttpsStream::Http);
    Ok(Dialer::new(socks.map_err(proxy_failure)))
}

/// The user is shown only an error's innermost cause, so that cause must mention the proxy.
fn proxy_failure(error: impl std::error::Error) -> BoxError {
    format!("the proxy did not connect it ({})", root_cause(&error)).into()
}
