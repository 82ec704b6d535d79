//! Turns a cluster's credentials into a client.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use http::Uri;
use kube::client::ConfigExt;
use kube::{Client, Config};
use tower::{BoxError, ServiceBuilder};
use tower_http::decompression::DecompressionLayer;

use crate::collect::clouds::aws::eks;
use crate::collect::kubernetes::connect::login::{Login, Source};
use crate::collect::kubernetes::connect::transport::{self, Proxy};
use crate::collect::kubernetes::connect::{pem_fields, tls};
use crate::collect::kubernetes::kubeconfig::files;
use crate::collect::kubernetes::kubeconfig::format::{Chosen, Cluster, Kubeconfig, Text, User};

/// How to reach a cluster. It is resolved anew for each connection, so renewed credentials are picked up.
#[derive(Clone)]
pub enum Credentials {
    Context {
        file: Option<PathBuf>,
        context: String,
    },
    InCluster,
    /// A kubeconfig's text, from [`crate::collect::kubernetes::kubeconfig::upload::check_uploaded`].
    Uploaded(String),
    Eks(Box<eks::Cluster>),
}

/// Credentials that have been read and checked. Nothing has been run or contacted for them yet.
pub struct Target {
    config: Config,
    proxy: Option<Proxy>,
    source: Source,
}

impl Credentials {
    pub async fn resolve(&self) -> Result<Target> {
        match self {
            Self::InCluster => Target::in_cluster(),
            Self::Context { file, context } => {
                Target::of_context(&files::read(file.as_deref())?, context)
            }
            Self::Uploaded(text) => {
                let kubeconfig = Kubeconfig::parse(text).map_err(|fault| anyhow!("{fault}"))?;
                Target::of_context(&kubeconfig, &kubeconfig.current_context.0)
            }
            Self::Eks(cluster) => {
                let kubeconfig = cluster.kubeconfig().await?;
                let target = Target::of_context(&kubeconfig, &kubeconfig.current_context.0)?;
                Ok(Target {
                    source: Source::Eks(cluster.clone()),
                    ..target
                })
            }
        }
    }
}

impl Target {
    fn in_cluster() -> Result<Self> {
        let mut config = Config::incluster()
            .context("found no service account; --in-cluster works only inside a pod")?;
        let path = config.auth_info.token_file.take().unwrap_or_default();
        Ok(Self {
            config,
            proxy: None,
            source: Source::TokenFile {
                path,
                certificate: None,
            },
        })
    }

    fn of_context(kubeconfig: &Kubeconfig, context: &str) -> Result<Self> {
        let Chosen { cluster, mut user } = kubeconfig
            .choose(context)
            .map_err(|why| anyhow!("the kubeconfig {why}"))?;
        let mut config = Config::new(server_url(&cluster)?);
        if !may_get_credentials(&cluster, &config.cluster_url) {
            user = User::default();
        }
        config.root_cert = pem_fields::authorities(&cluster)?;
        config.accept_invalid_certs = cluster.insecure_skip_tls_verify;
        config.disable_compression = cluster.disable_compression;
        config.tls_server_name = owned(&cluster.tls_server_name);
        config.auth_info.impersonate = owned(&user.as_user);
        config.auth_info.impersonate_uid = owned(&user.as_uid);
        config.auth_info.impersonate_groups = user.as_groups.clone();
        config.auth_info.impersonate_user_extra = user
            .as_user_extra
            .clone()
            .map(|extra| extra.into_iter().collect());
        if let Some(provider) = &user.auth_provider {
            ensure!(
                !provider.config.contains_key("cmd-path"),
                "the kubeconfig's `auth-provider` runs a program, which kubectl has not supported since 1.26. \
                 Use `exec`, as `gcloud container clusters get-credentials` now writes it"
            );
            config.auth_info.auth_provider = Some(provider.clone());
        }
        let proxy = Proxy::choose(cluster.proxy_url.get(), &config.cluster_url)?;
        Ok(Self {
            config,
            proxy,
            source: Source::of(&cluster, &user)?,
        })
    }

    /// The host and port, for messages. The whole address can have a password in it.
    pub fn server(&self) -> String {
        let url = &self.config.cluster_url;
        let host = url.host().unwrap_or_default();
        url.port()
            .map_or_else(|| host.to_owned(), |port| format!("{host}:{port}"))
    }

    /// Obtains the credentials, which may run the kubeconfig's program.
    pub async fn connect(self) -> Result<(Client, Arc<Login>)> {
        let Self {
            config,
            proxy,
            source,
        } = self;
        let login = Arc::new(Login::start(source).await?);
        let tls = tls::client_config(&config, login.certificate())?;
        let connections = transport::pool(tls, config.tls_server_name.as_deref(), proxy)?;
        let provider = config
            .auth_layer()
            .context("the kubeconfig's `auth-provider` cannot be used")?;
        let impersonation = config
            .extra_headers_layer()
            .context("the kubeconfig's `as` fields cannot be sent")?;
        let signer = login.clone();
        let service = ServiceBuilder::new()
            .layer(config.base_uri_layer())
            .layer(DecompressionLayer::new().gzip(!config.disable_compression))
            .option_layer(provider)
            .layer(impersonation)
            .map_request(move |request| signer.sign(request))
            .map_err(BoxError::from)
            .service(connections);
        Ok((Client::new(service, config.default_namespace), login))
    }
}

/// As in kubectl, credentials never cross a network in the clear.
fn may_get_credentials(cluster: &Cluster, url: &Uri) -> bool {
    let is_plain_on_purpose = cluster.server.0.contains("://");
    let stays_on_this_machine = transport::is_loopback(url) && !cluster.proxy_url.is_set();
    url.scheme_str() == Some("https") || (is_plain_on_purpose && stays_on_this_machine)
}

fn owned(text: &Text) -> Option<String> {
    text.get().map(str::to_owned)
}

fn server_url(cluster: &Cluster) -> Result<Uri> {
    let Some(server) = cluster.server.get().map(str::trim) else {
        bail!("the kubeconfig's cluster has no `server`. Add the API server's address")
    };
    let expects_tls = cluster.certificate_authority.is_set()
        || cluster.certificate_authority_data.is_set()
        || cluster.insecure_skip_tls_verify;
    let whole = match server {
        _ if server.contains("://") => server.to_owned(),
        _ if expects_tls => format!("https://{server}"),
        _ => format!("http://{server}"),
    };
    match whole.parse::<Uri>() {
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
