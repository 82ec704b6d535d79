//! The bodies of the requests that connect and change clusters.

use serde::Deserialize;
use utoipa::ToSchema;

/// A cluster to watch.
#[derive(Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({"name": "prod", "kubeconfig": "apiVersion: v1\nkind: Config\n"})))]
pub struct NewCluster {
    /// By default, the context's name.
    pub name: Option<String>,
    /// The text of a kubeconfig. It may not run a program or name a file. It is stored encrypted.
    pub kubeconfig: String,
    /// By default, the current context.
    pub context: Option<String>,
}

/// What is left out stays as it is.
#[derive(Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({"apply_enabled": true})))]
pub struct ClusterChange {
    pub name: Option<String>,
    /// Replaces the stored credentials. It must lead to the same cluster.
    pub kubeconfig: Option<String>,
    pub apply_enabled: Option<bool>,
    /// `false` restores an archived cluster.
    pub archived: Option<bool>,
    /// The cluster's `changed_uid`, to carry on with the rebuilt cluster under the same history.
    pub accept_uid: Option<String>,
}
