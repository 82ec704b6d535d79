//! The format of a kubeconfig, read as kubectl reads it: an empty field is an absent one, and of a
//! key that is repeated, the last value counts.
//!
//! Uploaded kubeconfigs are stored as the JSON of these types, so their names must not change.

use std::collections::BTreeMap;

use kube::config::AuthProviderConfig;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use serde_saphyr::DuplicateKeyPolicy;

use crate::domain::base::invalid::Invalid;

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Kubeconfig {
    pub current_context: Text,
    #[serde(deserialize_with = "or_default")]
    pub contexts: Vec<NamedContext>,
    #[serde(deserialize_with = "or_default")]
    pub clusters: Vec<NamedCluster>,
    #[serde(deserialize_with = "or_default")]
    pub users: Vec<NamedUser>,
}

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct NamedContext {
    pub name: Text,
    #[serde(deserialize_with = "or_default")]
    pub context: Context,
}

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct NamedCluster {
    pub name: Text,
    #[serde(deserialize_with = "or_default")]
    pub cluster: Cluster,
}

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct NamedUser {
    pub name: Text,
    #[serde(deserialize_with = "or_default")]
    pub user: User,
}

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Context {
    pub cluster: Text,
    pub user: Text,
}

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Cluster {
    pub server: Text,
    pub certificate_authority: Text,
    pub certificate_authority_data: Text,
    #[serde(deserialize_with = "or_default")]
    pub insecure_skip_tls_verify: bool,
    pub tls_server_name: Text,
    pub proxy_url: Text,
    #[serde(deserialize_with = "or_default")]
    pub disable_compression: bool,
    #[serde(deserialize_with = "or_default")]
    pub extensions: Vec<Extension>,
}

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Extension {
    pub name: Text,
    pub extension: Value,
}

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct User {
    pub token: Text,
    #[serde(rename = "tokenFile")]
    pub token_file: Text,
    pub username: Text,
    pub password: Text,
    pub client_certificate: Text,
    pub client_certificate_data: Text,
    pub client_key: Text,
    pub client_key_data: Text,
    pub exec: Option<Exec>,
    pub auth_provider: Option<AuthProviderConfig>,
    /// The user to impersonate. The following fields say more about that user.
    #[serde(rename = "as")]
    pub as_user: Text,
    pub as_uid: Text,
    pub as_groups: Option<Vec<String>>,
    pub as_user_extra: Option<BTreeMap<String, Vec<String>>>,
}

/// A program that prints the user's credentials.
#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Exec {
    pub api_version: Text,
    pub command: Text,
    #[serde(deserialize_with = "or_default")]
    pub args: Vec<String>,
    #[serde(deserialize_with = "or_default")]
    pub env: Vec<Variable>,
    pub install_hint: Text,
    pub interactive_mode: Text,
    #[serde(deserialize_with = "or_default")]
    pub provide_cluster_info: bool,
}

impl Exec {
    pub fn is_never_interactive(&self) -> bool {
        self.interactive_mode.as_str() == "Never"
    }
}

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Variable {
    pub name: Text,
    pub value: Text,
}

/// A text field, for which null, empty and missing are all the same. It does not implement `Debug`,
/// since many such fields are secrets.
#[derive(Clone, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(transparent)]
pub struct Text(#[serde(deserialize_with = "or_default")] String);

impl Text {
    pub fn new(text: impl Into<String>) -> Self {
        Self(text.into())
    }

    /// The text, which is empty if the field is not set.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The text, if the field is set.
    pub fn get(&self) -> Option<&str> {
        if self.0.is_empty() {
            None
        } else {
            Some(&self.0)
        }
    }

    pub fn is_set(&self) -> bool {
        !self.0.is_empty()
    }
}

/// For `deserialize_with`: null reads as the default value.
fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}

/// The cluster and the user of one context.
pub struct Chosen {
    pub cluster: Cluster,
    pub user: User,
}

impl Kubeconfig {
    /// Reads a kubeconfig in YAML or JSON. The parser's own errors quote the text, credentials
    /// included, so only their line number is kept.
    pub fn parse(text: &str) -> Result<Self, Invalid> {
        if text.contains('\0') {
            return Err(Invalid::field(
                "kubeconfig",
                "has NUL characters, as UTF-16 does; save it as UTF-8",
            ));
        }
        let options = serde_saphyr::options! { duplicate_keys: DuplicateKeyPolicy::LastWins };
        let text = text.trim_start_matches('\u{feff}');
        match serde_saphyr::from_multiple_with_options::<Self>(text, options) {
            Ok(documents) => Ok(documents.into_iter().next().unwrap_or_default()),
            Err(error) => {
                let message = "is not a valid kubeconfig; \
                               `kubectl config view --minify --flatten` prints one";
                Err(Invalid {
                    line: error.location().map(|place| place.line()),
                    ..Invalid::field("kubeconfig", message)
                })
            }
        }
    }

    /// Adds a later file of `$KUBECONFIG`. Where both have an entry of the same name, the earlier
    /// one counts, since it is found first.
    pub fn merge(&mut self, later: Self) {
        if !self.current_context.is_set() {
            self.current_context = later.current_context;
        }
        self.contexts.extend(later.contexts);
        self.clusters.extend(later.clusters);
        self.users.extend(later.users);
    }

    /// The names of the contexts, each once, in the order of the files.
    pub fn context_names(&self) -> Vec<String> {
        let mut names = Vec::new();
        for context in &self.contexts {
            let name = context.name.as_str().to_owned();
            if !names.contains(&name) {
                names.push(name);
            }
        }
        names
    }

    /// Looks up a context. The error is a sentence that lacks its subject, "the kubeconfig".
    pub fn choose(&self, context: &str) -> Result<Chosen, String> {
        let named_context = self
            .contexts
            .iter()
            .find(|named| named.name.as_str() == context);
        let Some(NamedContext {
            context: wanted, ..
        }) = named_context
        else {
            return Err(format!("has no context {context:?}"));
        };

        let cluster = self
            .clusters
            .iter()
            .find(|named| named.name == wanted.cluster);
        let Some(cluster) = cluster else {
            let name = wanted.cluster.as_str();
            return Err(format!(
                "has no cluster {name:?}, which the context {context:?} names"
            ));
        };

        // A missing user is no error for kubectl either. Behind `kubectl proxy`, none is needed.
        let user = self.users.iter().find(|named| named.name == wanted.user);
        Ok(Chosen {
            cluster: cluster.cluster.clone(),
            user: user.map(|named| named.user.clone()).unwrap_or_default(),
        })
    }
}

impl Chosen {
    /// Makes a kubeconfig that has only this context, and no other credentials.
    pub fn into_kubeconfig(self, context: &str) -> Kubeconfig {
        let name = Text::new(context);
        let context = Context {
            cluster: name.clone(),
            user: name.clone(),
        };
        Kubeconfig {
            current_context: name.clone(),
            contexts: vec![NamedContext {
                name: name.clone(),
                context,
            }],
            clusters: vec![NamedCluster {
                name: name.clone(),
                cluster: self.cluster,
            }],
            users: vec![NamedUser {
                name,
                user: self.user,
            }],
        }
    }
}
