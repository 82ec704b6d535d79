//! Reads the operator's kubeconfig files, and chooses the contexts that the flags ask for.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};

use crate::collect::kubernetes::kubeconfig::format::{Kubeconfig, Text};
use crate::domain::base::text;

/// Reads `file`. Without one, it reads what kubectl would: the files in `$KUBECONFIG`, or else
/// `~/.kube/config`. Those may be missing.
pub fn read(file: Option<&Path>) -> Result<Kubeconfig> {
    let files = match file {
        Some(file) => vec![file.to_owned()],
        None => default_files(),
    };

    let mut merged = Kubeconfig::default();
    for file in files {
        let kubeconfig = read_one(&file).with_context(|| {
            format!(
                "cannot read the kubeconfig {} (mend it, or name another with --kubeconfig)",
                file.display()
            )
        })?;
        merged.merge(kubeconfig);
    }
    Ok(merged)
}

fn default_files() -> Vec<PathBuf> {
    let mut files = Vec::new();
    let listed = std::env::var_os("KUBECONFIG").unwrap_or_default();
    if !listed.is_empty() {
        files.extend(std::env::split_paths(&listed));
    } else if let Some(home) = dirs::home_dir() {
        files.push(home.join(".kube/config"));
    }
    files.retain(|file| file.exists());
    files
}

fn read_one(file: &Path) -> Result<Kubeconfig> {
    let bytes = std::fs::read(file)?;
    let text = text::decode(&bytes).map_err(|fault| anyhow!("{fault}"))?;
    let mut kubeconfig = Kubeconfig::parse(&text).map_err(|fault| anyhow!("{fault}"))?;

    let absolute_file = std::path::absolute(file)?;
    let folder = absolute_file.parent().unwrap_or(Path::new("/"));
    make_paths_absolute(&mut kubeconfig, folder);
    Ok(kubeconfig)
}

/// The paths in a kubeconfig are relative to its own folder.
fn make_paths_absolute(kubeconfig: &mut Kubeconfig, folder: &Path) {
    for named in &mut kubeconfig.clusters {
        make_absolute(&mut named.cluster.certificate_authority, folder);
    }
    for named in &mut kubeconfig.users {
        make_absolute(&mut named.user.client_certificate, folder);
        make_absolute(&mut named.user.client_key, folder);
        make_absolute(&mut named.user.token_file, folder);
        // A program's name without a slash is not a path, but is looked up on `PATH`.
        if let Some(exec) = &mut named.user.exec
            && exec.command.as_str().contains('/')
        {
            make_absolute(&mut exec.command, folder);
        }
    }
}

fn make_absolute(field: &mut Text, folder: &Path) {
    if let Some(path) = field.get() {
        *field = Text::new(folder.join(path).display().to_string());
    }
}

/// Chooses `all` contexts, or else the `named` ones, or else the current one if there is one.
pub fn choose_contexts(
    kubeconfig: &Kubeconfig,
    named: &[String],
    all: bool,
) -> Result<Vec<String>> {
    let known = kubeconfig.context_names();
    if all {
        if known.is_empty() {
            bail!("--all-contexts found no context; name a kubeconfig with --kubeconfig");
        }
        return Ok(known);
    }

    let mut chosen = named.to_vec();
    if chosen.is_empty()
        && let Some(current) = kubeconfig.current_context.get()
    {
        chosen.push(current.to_owned());
    }

    let Some(name) = chosen.iter().find(|name| !known.contains(name)) else {
        return Ok(chosen);
    };
    if known.is_empty() {
        bail!("there is no context {name:?}, nor any other; name a kubeconfig with --kubeconfig");
    }
    bail!(
        "the kubeconfig has no context {name:?}; choose from {} with --context",
        known.join(", ")
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::collect::kubernetes::kubeconfig::upload::check_uploaded;

    fn kubeconfig(cluster: &str, user: &str) -> String {
        format!(
            "current-context: a
contexts:
- {{name: a, context: {{cluster: a, user: a}}}}
- {{name: b, context: {{cluster: a, user: b}}}}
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
        let with_mark = format!("\u{feff}{text}");
        let utf16: Vec<u8> = with_mark
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect();
        let file = folder.path().join("config");
        std::fs::write(&file, utf16).unwrap();

        let config = serde_json::to_value(read(Some(&file)).unwrap()).unwrap();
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
