//! Where credentials come from, and which ones may arrive over HTTP.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use kube::config::{Config, KubeConfigOptions, Kubeconfig};

use crate::{
    collect::aws::eks,
    domain::{invalid::Invalid, text},
};

/// How to reach a cluster. It is resolved anew for each connection, so renewed credentials are picked up.
#[derive(Clone)]
pub enum Credentials {
    Context {
        file: Option<PathBuf>,
        context: String,
    },
    InCluster,
    /// A kubeconfig's text, from [`check_uploaded`].
    Uploaded(String),
    Eks(Box<eks::Cluster>),
}

impl Credentials {
    pub(super) async fn resolve(&self) -> Result<Config> {
        let (kubeconfig, context) = match self {
            Self::InCluster => {
                return Config::incluster().context("found no service account; --in-cluster works only inside a pod");
            }
            Self::Context { file, context } => {
                (read(file.as_deref())?.context("the kubeconfig is gone")?, Some(context.clone()))
            }
            Self::Eks(cluster) => (cluster.kubeconfig().await?, None),
            Self::Uploaded(text) => (parse(text).map_err(|fault| anyhow::anyhow!("{fault}"))?, None),
        };
        let options = KubeConfigOptions { context, ..KubeConfigOptions::default() };
        Config::from_custom_kubeconfig(kubeconfig, &options)
            .await
            .map_err(|error| anyhow::anyhow!("the kubeconfig is not usable: {error}"))
    }
}

/// Reads the operator's kubeconfig: `file`, else `$KUBECONFIG`, else `~/.kube/config`. Only the last two may be missing.
pub fn read(file: Option<&Path>) -> Result<Option<Kubeconfig>> {
    let files: Vec<PathBuf> = match (file, std::env::var_os("KUBECONFIG").filter(|list| !list.is_empty())) {
        (Some(file), _) => vec![file.to_owned()],
        (None, Some(list)) => std::env::split_paths(&list).filter(|file| file.exists()).collect(),
        (None, None) => {
            dirs::home_dir().map(|home| home.join(".kube/config")).filter(|file| file.exists()).into_iter().collect()
        }
    };
    let mut merged: Option<Kubeconfig> = None;
    for file in files {
        let advice =
            || format!("cannot read the kubeconfig {} (mend it, or name another with --kubeconfig)", file.display());
        let bytes = std::fs::read(&file).with_context(advice)?;
        // kube's own reader quotes the file in its errors, credentials included.
        let mut next = parse(&text::decode(&bytes)).map_err(|fault| anyhow::anyhow!("{fault}")).with_context(advice)?;
        anchor_paths(&mut next, std::path::absolute(&file)?.parent().unwrap_or(Path::new("/")));
        merged = Some(match merged {
            Some(merged) => merged.merge(next).with_context(advice)?,
            None => next,
        });
    }
    Ok(merged)
}

/// Paths in a kubeconfig are relative to its own folder. A program's name without a slash is looked up on `PATH`.
fn anchor_paths(config: &mut Kubeconfig, folder: &Path) {
    let authorities = config
        .clusters
        .iter_mut()
        .flat_map(|named| &mut named.cluster)
        .map(|cluster| cluster.certificate_authority.as_mut());
    let users = config.auth_infos.iter_mut().flat_map(|named| &mut named.auth_info).flat_map(|user| {
        let program = user.exec.as_mut().and_then(|exec| exec.command.as_mut()).filter(|command| command.contains('/'));
        [user.client_certificate.as_mut(), user.client_key.as_mut(), user.token_file.as_mut(), program]
    });
    for path in authorities.chain(users).flatten() {
        *path = folder.join(&path).display().to_string();
    }
}

/// The contexts that the flags choose: the named ones, all, or the current one.
pub fn choose_contexts(kubeconfig: Option<&Kubeconfig>, named: &[String], all: bool) -> Result<Vec<String>> {
    let known: Vec<_> =
        kubeconfig.iter().flat_map(|config| &config.contexts).map(|context| context.name.clone()).collect();
    let chosen = match named {
        _ if all && known.is_empty() => bail!("--all-contexts found no context; name a kubeconfig with --kubeconfig"),
        _ if all => known.clone(),
        [] => kubeconfig
            .and_then(|config| config.current_context.clone())
            .filter(|name| !name.is_empty())
            .into_iter()
            .collect(),
        _ => named.to_vec(),
    };
    match chosen.iter().find(|name| !known.contains(name)) {
        Some(name) if known.is_empty() => {
            bail!("there is no context {name:?}, nor any other; name a kubeconfig with --kubeconfig")
        }
        Some(name) => bail!("the kubeconfig has no context {name:?}; choose from {} with --context", known.join(", ")),
        None => Ok(chosen),
    }
}

fn parse(text: &str) -> Result<Kubeconfig, Invalid> {
    if text.lines().all(|line| line.trim().is_empty() || line.starts_with('#')) {
        return Ok(Kubeconfig::default());
    }
    if text.contains('\0') {
        return Err(Invalid::field("kubeconfig", "has NUL characters, as UTF-16 does; save it as UTF-8"));
    }
    serde_saphyr::from_str(text.trim_end().trim_end_matches("\n---")).map_err(|error| Invalid {
        line: error.location().map(|place| place.line()),
        ..Invalid::field("kubeconfig", "is not a valid kubeconfig; `kubectl config view --minify --flatten` prints one")
    })
}

/// A kubeconfig from a request, cut down to one context.
pub struct Upload {
    pub context: String,
    pub text: String,
}

/// Refuses a kubeconfig that would make this server run a program or read one of its files.
pub fn check_uploaded(text: &str, context: Option<&str>) -> Result<Upload, Invalid> {
    let refuse = |message: String| Invalid::field("kubeconfig", message);
    let mut config = parse(text.trim_start_matches('\u{feff}'))?;
    let only = (config.contexts.len() == 1).then(|| config.contexts[0].name.as_str());
    let name = context.or(config.current_context.as_deref().filter(|name| !name.is_empty())).or(only);
    let name = name.ok_or_else(|| refuse("has no current-context; set one".into()))?.to_owned();
    config.contexts.retain(|context| context.name == name);
    let context = config.contexts.first().and_then(|named| named.context.clone());
    let context = context.ok_or_else(|| refuse(format!("has no context {name:?}")))?;
    config.clusters.retain(|cluster| cluster.name == context.cluster);
    config.auth_infos.retain(|user| Some(&user.name) == context.user.as_ref());
    config.current_context = Some(name.clone());

    const TOKEN: &str = "a service account's token, as `token` (docs/clusters.md shows how to make one)";
    const INLINE: &str = "its `-data` form, as `kubectl config view --minify --flatten` prints it";
    let clusters = config.clusters.iter().flat_map(|named| &named.cluster);
    let users = config.auth_infos.iter().flat_map(|named| &named.auth_info);
    let mut fields = clusters
        .map(|cluster| (cluster.certificate_authority.is_some(), "certificate-authority", "read a local file", INLINE))
        .chain(users.flat_map(|user| {
            [
                (user.exec.is_some(), "exec", "run a program", TOKEN),
                (user.auth_provider.is_some(), "auth-provider", "run a program", TOKEN),
                (user.token_file.is_some(), "tokenFile", "read a local file", TOKEN),
                (user.client_certificate.is_some(), "client-certificate", "read a local file", INLINE),
                (user.client_key.is_some(), "client-key", "read a local file", INLINE),
            ]
        }));
    if let Some((_, field, effect, remedy)) = fields.find(|(used, ..)| *used) {
        return Err(refuse(format!("uses `{field}`, which would make the server {effect}. Use {remedy}")));
    }
    let text = serde_json::to_string(&config).map_err(|error| refuse(error.to_string()))?;
    Ok(Upload { context: name, text })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kubeconfig(cluster: &str, user: &str) -> String {
        format!(
            "current-context: a
contexts: [{{name: a, context: {{cluster: a, user: a}}}}, {{name: b, context: {{cluster: a, user: b}}}}]
clusters: [{{name: a, cluster: {{server: 'https://127.0.0.1:1', {cluster}}}}}]
users: [{{name: a, user: {{{user}}}}}, {{name: b, user: {{token: other-secret}}}}]"
        )
    }

    #[test]
    fn an_upload_may_not_run_a_program_or_name_a_file() {
        for (cluster, user, field) in [
            ("", "exec: {command: 'true'}", "exec"),
            ("", "auth-provider: {name: gcp}", "auth-provider"),
            ("", "tokenFile: token", "tokenFile"),
            ("", "client-certificate: a.crt", "client-certificate"),
            ("", "client-key: a.key", "client-key"),
            ("certificate-authority: ca.crt", "token: t", "certificate-authority"),
        ] {
            let fault = check_uploaded(&kubeconfig(cluster, user), None).err().unwrap();
            assert!(fault.message.starts_with(&format!("uses `{field}`")), "{fault}");
        }
    }

    #[test]
    fn only_the_chosen_context_is_kept() {
        let upload = check_uploaded(&kubeconfig("", "token: own-secret"), None).unwrap();
        assert!(upload.text.contains("own-secret") && !upload.text.contains("other-secret"));
        assert_eq!(check_uploaded(&kubeconfig("", "exec: {command: 'true'}"), Some("b")).unwrap().context, "b");
    }

    #[test]
    fn a_file_is_read_in_any_encoding_and_its_paths_are_relative_to_it() {
        let folder = tempfile::tempdir().unwrap();
        let text = kubeconfig("certificate-authority: ca.crt", "exec: {command: aws}") + "\r\n---\r\n";
        std::fs::write(
            folder.path().join("config"),
            text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
        )
        .unwrap();
        let config = serde_json::to_value(read(Some(&folder.path().join("config"))).unwrap()).unwrap();
        assert_eq!(
            config["clusters"][0]["cluster"]["certificate-authority"],
            folder.path().join("ca.crt").to_str().unwrap()
        );
        assert_eq!(config["users"][0]["user"]["exec"]["command"], "aws");
    }

    #[test]
    fn a_syntax_error_gives_its_line_but_quotes_no_secret() {
        let fault = check_uploaded("kind: Config\nusers:\n- user: {token: hunter2}}\n", None).err().unwrap();
        assert_eq!(fault.line, Some(3));
        assert!(!fault.message.contains("hunter2"));
    }
}
