//! Reads the operator's kubeconfig files.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};

use crate::collect::kubernetes::kubeconfig::format::{Kubeconfig, Text};
use crate::domain::base::text;

/// Reads the operator's kubeconfig: `file`, else `$KUBECONFIG`, else `~/.kube/config`. The last two may be missing.
pub fn read(file: Option<&Path>) -> Result<Kubeconfig> {
    let mut merged = Kubeconfig::default();
    for file in file.map_or_else(default_files, |file| vec![file.to_owned()]) {
        let advice = || {
            format!(
                "cannot read the kubeconfig {} (mend it, or name another with --kubeconfig)",
                file.display()
            )
        };
        merged.merge(read_one(&file).with_context(advice)?);
    }
    Ok(merged)
}

fn default_files() -> Vec<PathBuf> {
    let mut files = match std::env::var_os("KUBECONFIG") {
        Some(list) if !list.is_empty() => std::env::split_paths(&list).collect(),
        _ => Vec::from_iter(dirs::home_dir().map(|home| home.join(".kube/config"))),
    };
    files.retain(|file| file.exists());
    files
}

fn read_one(file: &Path) -> Result<Kubeconfig> {
    let bytes = std::fs::read(file)?;
    let text = text::decode(&bytes).map_err(|fault| anyhow!("{fault}"))?;
    let mut kubeconfig = Kubeconfig::parse(&text).map_err(|fault| anyhow!("{fault}"))?;
    anchor_paths(
        &mut kubeconfig,
        std::path::absolute(file)?
            .parent()
            .unwrap_or(Path::new("/")),
    );
    Ok(kubeconfig)
}

/// Paths in a kubeconfig are relative to its own folder. A program's name without a slash is looked up on `PATH`.
fn anchor_paths(kubeconfig: &mut Kubeconfig, folder: &Path) {
    let anchor = |path: &mut Text| {
        if path.is_set() {
            path.0 = folder.join(&path.0).display().to_string();
        }
    };
    for named in &mut kubeconfig.clusters {
        anchor(&mut named.cluster.certificate_authority);
    }
    for named in &mut kubeconfig.users {
        anchor(&mut named.user.client_certificate);
        anchor(&mut named.user.client_key);
        anchor(&mut named.user.token_file);
        if let Some(exec) = &mut named.user.exec
            && exec.command.0.contains('/')
        {
            anchor(&mut exec.command);
        }
    }
}

/// The contexts that the flags choose: the named ones, all, or the current one.
pub fn choose_contexts(
    kubeconfig: &Kubeconfig,
    named: &[String],
    all: bool,
) -> Result<Vec<String>> {
    let known = kubeconfig.context_names();
    let chosen = match named {
        _ if all && known.is_empty() => {
            bail!("--all-contexts found no context; name a kubeconfig with --kubeconfig")
        }
        _ if all => known.clone(),
        [] => Vec::from_iter(kubeconfig.current_context.get().map(str::to_owned)),
        _ => named.to_vec(),
    };
    match chosen.iter().find(|name| !known.contains(name)) {
        Some(name) if known.is_empty() => {
            bail!(
                "there is no context {name:?}, nor any other; name a kubeconfig with --kubeconfig"
            )
        }
        Some(name) => bail!(
            "the kubeconfig has no context {name:?}; choose from {} with --context",
            known.join(", ")
        ),
        None => Ok(chosen),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::collect::kubernetes::kubeconfig::upload::check_uploaded;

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
            ("", "tokenFile: '', tokenFile: token", "tokenFile"),
            ("", "client-certificate: a.crt", "client-certificate"),
            ("", "client-key: a.key", "client-key"),
            (
                "certificate-authority: ca.crt",
                "token: t",
                "certificate-authority",
            ),
        ] {
            let fault = check_uploaded(&kubeconfig(cluster, user), None)
                .err()
                .unwrap();
            assert!(
                fault.message.starts_with(&format!("uses `{field}`")),
                "{fault}"
            );
        }
    }

    #[test]
    fn only_the_chosen_context_is_kept() {
        let upload = check_uploaded(&kubeconfig("", "token: own-secret"), None).unwrap();
        assert!(upload.text.contains("own-secret") && !upload.text.contains("other-secret"));
        assert_eq!(
            check_uploaded(&kubeconfig("", "exec: {command: 'true'}"), Some("b"))
                .unwrap()
                .context,
            "b"
        );
    }

    #[test]
    fn a_file_is_read_in_any_encoding_and_its_paths_are_relative_to_it() {
        let folder = tempfile::tempdir().unwrap();
        let text =
            kubeconfig("certificate-authority: ca.crt", "exec: {command: aws}") + "\r\n---\r\n";
        std::fs::write(
            folder.path().join("config"),
            format!("\u{feff}{text}")
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect::<Vec<_>>(),
        )
        .unwrap();
        let config =
            serde_json::to_value(read(Some(&folder.path().join("config"))).unwrap()).unwrap();
        assert_eq!(
            config["clusters"][0]["cluster"]["certificate-authority"],
            folder.path().join("ca.crt").to_str().unwrap()
        );
        assert_eq!(config["users"][0]["user"]["exec"]["command"], "aws");
    }

    #[test]
    fn an_empty_file_is_an_empty_kubeconfig_and_an_earlier_file_wins() {
        let mut merged = Kubeconfig::parse("# nothing yet\ncurrent-context: ''\nusers:\n").unwrap();
        for text in [
            "",
            "# only a comment\n",
            &kubeconfig("", "token: first"),
            &kubeconfig("", "token: second"),
        ] {
            merged.merge(Kubeconfig::parse(text).unwrap());
        }
        assert_eq!(merged.current_context.get(), Some("a"));
        assert_eq!(merged.context_names(), ["a", "b"]);
        assert_eq!(merged.choose("a").unwrap().user.token.get(), Some("first"));
    }

    #[test]
    fn a_syntax_error_gives_its_line_but_quotes_no_secret() {
        let fault = check_uploaded("kind: Config\nusers:\n- user: {token: hunter2}}\n", None)
            .err()
            .unwrap();
        assert_eq!(fault.line, Some(3));
        assert!(!fault.message.contains("hunter2"));
    }
}
