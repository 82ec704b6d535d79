//! What the flags chose.

use std::path::PathBuf;

use crate::collect;
use crate::collect::clouds::provider::Endpoints;
use crate::domain::access::proxies::Proxies;
use crate::service::access::single_sign_on;
use crate::service::history;
use crate::service::shared::secrets::Vault;

/// What the flags chose.
#[derive(Default)]
pub struct Config {
    pub kubeconfig: Option<PathBuf>,
    pub contexts: Vec<String>,
    /// Every context of the kubeconfig. A cluster that was connected through one is still watched.
    pub known_contexts: Vec<String>,
    pub in_cluster: bool,
    pub allow_apply: bool,
    /// With the embedded database there are no replicas.
    pub is_alone: bool,
    pub endpoints: Endpoints,
    pub retention: history::service::Retention,
    pub admin_token: Option<String>,
    pub viewer_token: Option<String>,
    /// Where browsers reach it, if not at the address that it listens on.
    pub public_url: Option<url::Url>,
    pub proxies: Proxies,
    pub single_sign_on: Option<single_sign_on::Settings>,
    /// `None` when no key is set, so that credentials cannot be stored.
    pub vault: Option<Vault>,
    pub demo: Option<collect::demo::plan::Plan>,
}
