//! Turns a cluster's credentials into a client, in two steps. [`Credentials::resolve`] reads and
//! checks them, and [`Target::connect`] signs in.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use http::Uri;
use kube::client::ConfigExt;
use kube::config::AuthInfo;
use kube::{Client, Config};
use tower::{BoxError, ServiceBuilder};
use tower_http::decompression::DecompressionLayer;

use crate::collect::clouds::aws::eks;
use crate::collect::kubernetes::connect::login::{Login, Source};
use crate::collect::kubernetes::connect::transport::{self, Proxy};
use crate::collect::kubernetes::connect::{pem_fields, tls};
use crate::collect::kubernetes::kubeconfig::files;
use crate::collect::kubernetes::kubeconfig::format::{Chosen, Cluster, Kubeconfig, Text, User};

/// How to reach a cluster. This is resolved anew for each session, so that renewed credentials are
/// picked up.
#[derive(Clone)]
pub enum Credentials {
    /// A context of the operator's kubeconfig. Without a `file`, that is the one kubectl would use.
    Context {
        file: Option<PathBuf>,
        context: String,
    },
    /// The service account of the pod that nodeledger runs in.
    InCluster,
    /// The text of a kubeconfig that has passed `upload::check_uploaded`.
    Uploaded(String),
    /// A cluster that is reached with the credentials of an AWS account.
    Eks(Box<eks::Cluster>),
}

/// Credentials that have been read and checked. No program has been run for them yet, and the
/// cluster has not been contacted.
pub struct Target {
    config: Config,
    proxy: Option<Proxy>,
    source: Source,
}

pub struct Connection {
    pub client: Client,
    /// The credentials that the client sends. Renewing them changes what it sends.
    pub login: Arc<Login>,
}

impl Credentials {
    pub async fn resolve(&self) -> Result<Target> {
        match self {
            Self::InCluster => Target::in_cluster(),
            Self::Context { file, context } => {
                let kubeconfig = files::read(file.as_deref())?;
                Target::from_context(&kubeconfig, context)
            }
            Self::Uploaded(text) => {
                let kubeconfig = Kubeconfig::parse(text).map_err(|fault| anyhow!("{fault}"))?;
                Target::from_context(&kubeconfig, kubeconfig.current_context.as_str())
            }
            Self::Eks(cluster) => {
                let kubeconfig = cluster.kubeconfig().await?;
                let mut target =
                    Target::from_context(&kubeconfig, kubeconfig.current_context.as_str())?;
                target.source = Source::Eks(cluster.clone());
                Ok(target)
            }
        }
    }
}

impl Target {
    fn in_cluster() -> Result<Self> {
        let mut config = Config::incluster()
            .context("found no service account; --in-cluster works only inside a pod")?;
        let path = config.auth_info.token_file.take().unwrap_or_default();
        let source = Source::TokenFile {
            path,
            certificate: None,
        };
        Ok(Self {
            config,
            proxy: None,
            source,
        })
    }

    fn from_context(kubeconfig: &Kubeconfig, context: &str) -> Result<Self> {
        let Chosen { cluster, mut user } = kubeconfig
            .choose(context)
            .map_err(|why| anyhow!("the kubeconfig {why}"))?;
        let url = server_url(&cluster)?;
        if !may_get_credentials(&cluster, &url) {
            user = User::default();
        }

        let mut config = Config::new(url);
        config.root_cert = pem_fields::authorities(&cluster)?;
        config.accept_invalid_certs = cluster.insecure_skip_tls_verify;
        config.disable_compression = cluster.disable_compression;
        config.tls_server_name = owned(&cluster.tls_server_name);
        config.auth_info = auth_info(&user)?;

        let proxy = Proxy::choose(cluster.proxy_url.get(), &config.cluster_url)?;
        let source = Source::from_kubeconfig(&cluster, &user)?;
        Ok(Self {
            config,
            proxy,
            source,
        })
    }

    /// The host and port, for messages. The whole address can have a password in it.
    pub fn server(&self) -> String {
        let url = &self.config.cluster_url;
        let host = url.host().unwrap_or_default();
        match url.port() {
            Some(port) => format!("{host}:{port}"),
            None => host.to_owned(),
        }
    }

    /// Obtains the credentials, which may run the kubeconfig's program, and builds the client.
    pub async fn connect(self) -> Result<Connection> {
        let Self {
            config,
            proxy,
            source,
        } = self;
        let login = Arc::new(Login::start(source).await?);
        let tls = tls::client_config(&config, login.certificate())?;
        let pool = transport::pool(tls, config.tls_server_name.as_deref(), proxy)?;

        let auth_provider = config
            .auth_layer()
            .context("the kubeconfig's `auth-provider` cannot be used")?;
        let impersonation = config
            .extra_headers_layer()
            .context("the kubeconfig's `as` fields cannot be sent")?;
        let authorizer = login.clone();
        let service = ServiceBuilder::new()
            .layer(config.base_uri_layer())
            .layer(DecompressionLayer::new().gzip(!config.disable_compression))
            .option_layer(auth_provider)
            .layer(impersonation)
            .map_request(move |request| authorizer.authorize(request))
            .map_err(BoxError::from)
            .service(pool);

        let client = Client::new(service, config.default_namespace);
        Ok(Connection { client, login })
    }
}

/// The parts of a user that are left to kube: impersonation, and the old `auth-provider`.
fn auth_info(user: &User) -> Result<AuthInfo> {
    if let Some(provider) = &user.auth_provider {
        ensure!(
            !provider.config.contains_key("cmd-path"),
            "the kubeconfig's `auth-provider` runs a program, which kubectl has not supported \
             since 1.26. Use `exec`, as `gcloud container clusters get-credentials` now writes it"
        );
    }
    let user_extra = user.as_user_extra.clone();
    Ok(AuthInfo {
        impersonate: owned(&user.as_user),
        impersonate_uid: owned(&user.as_uid),
        impersonate_groups: user.as_groups.clone(),
        impersonate_user_extra: user_extra.map(|extra| extra.into_iter().collect()),
        auth_provider: user.auth_provider.clone(),
        ..AuthInfo::default()
    })
}

/// As in kubectl, credentials never cross a network in the clear.
fn may_get_credentials(cluster: &Cluster, url: &Uri) -> bool {
    let is_plain_on_purpose = cluster.server.as_str().contains("://");
    let stays_on_this_machine = transport::is_loopback(url) && !cluster.proxy_url.is_set();
    url.scheme_str() == Some("https") || (is_plain_on_purpose && stays_on_this_machine)
}

fn owned(text: &Text) -> Option<String> {
    text.get().map(str::to_owned)
}

/// As in kubectl, a `server` without a scheme gets HTTPS only if the cluster has settings for TLS.
fn server_url(cluster: &Cluster) -> Result<Uri> {
    let Some(server) = cluster.server.get().map(str::trim) else {
        bail!("the kubeconfig's cluster has no `server`. Add the API server's address")
    };
    let expects_tls = cluster.certificate_authority.is_set()
        || cluster.certificate_authority_data.is_set()
        || cluster.insecure_skip_tls_verify;

    let with_scheme = if server.contains("://") {
        server.to_owned()
    } else if expects_tls {
        format!("https://{server}")
    } else {
        format!("http://{server}")
    };

    match with_scheme.parse::<Uri>() {
        Ok(url) if matches!(url.scheme_str(), Some("http" | "https")) => Ok(url),
        _ => bail!("the kubeconfig's `server` is not an address. Write it as https://HOST:PORT"),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn gets_credentials(cluster: serde_json::Value) -> bool {
        let cluster: Cluster = serde_json::from_value(cluster).unwrap();
        may_get_credentials(&cluster, &server_url(&cluster).unwrap())
    }

    #[test]
    fn credentials_go_only_over_tls_or_to_this_machine() {
        assert!(gets_credentials(
            json!({"server": "https://api.example.com"})
        ));
        assert!(gets_credentials(json!({"server": "http://127.0.0.1:8001"})));
        assert!(!gets_credentials(
            json!({"server": "http://api.example.com"})
        ));
        assert!(!gets_credentials(json!({"server": "127.0.0.1:8001"})));
        assert!(!gets_credentials(
            json!({"server": "http://127.0.0.1:8001", "proxy-url": "http://proxy.example.com"})
        ));
    }
}
