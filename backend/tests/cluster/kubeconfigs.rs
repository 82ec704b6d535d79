//! Kubeconfigs as people have them. kubectl is the judge of which ones should connect.

use std::{
    net::Ipv4Addr,
    path::PathBuf,
    process::{Command, Stdio},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use nix::sys::signal::Signal;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt, copy_bidirectional},
    net::{TcpListener, TcpStream},
};

use crate::support::{Rig, Server, objects::node, until};

const AUTHORITY: &str = "basicConstraints=critical,CA:TRUE";
const LEAF: &str = "basicConstraints=critical,CA:FALSE";

/// Certificates and their keys, as `NAME.crt` and `NAME.key`.
struct Certificates(TempDir);

impl Certificates {
    fn path(&self, file: &str) -> PathBuf {
        self.0.path().join(file)
    }

    fn openssl(&self, line: &str) {
        let output = Command::new("openssl")
            .args(line.split(' '))
            .current_dir(self.0.path())
            .output()
            .unwrap();
        assert!(
            output.status.success(),
            "{line}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
    }

    /// For the host `name` and for an admin. It is of version 1 without a `role`, and expired with no `days`.
    fn issue(&self, name: &str, issuer: &str, role: Option<&str>, days: u32) {
        let key = if name == "edwards" {
            "ed25519"
        } else {
            "ec -pkeyopt ec_paramgen_curve:P-256"
        };
        self.openssl(&format!(
            "req -newkey {key} -nodes -subj /O=system:masters/CN={name} -keyout {name}.key -out csr"
        ));
        let mut line = format!("x509 -req -in csr -days {days} -set_serial 7 -out {name}.crt");
        if issuer == name {
            line += &format!(" -signkey {name}.key");
        } else {
            line += &format!(" -CA {issuer}.crt -CAkey {issuer}.key");
        }
        if let Some(role) = role {
            std::fs::write(
                self.path("extensions"),
                format!("{role}\nsubjectAltName=DNS:{name}"),
            )
            .unwrap();
            line += " -extfile extensions";
        }
        self.openssl(&line);
    }

    fn text(&self, file: &str) -> String {
        std::fs::read_to_string(self.path(file)).unwrap()
    }

    /// The API server's flag for presenting a certificate to those who ask for `host`.
    fn served_as(&self, name: &str, host: &str) -> &'static str {
        let stem = self.path(name).display().to_string();
        format!("--tls-sni-cert-key={stem}.crt,{stem}.key:{host}").leak()
    }
}

fn data(text: &str) -> String {
    BASE64_STANDARD.encode(text)
}

/// A SOCKS5 proxy that wants a password, and leads only to the API server.
async fn socks_proxy(api_port: u16) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            tokio::spawn(serve_socks(client, api_port));
        }
    });
    port
}

async fn serve_socks(mut client: TcpStream, api_port: u16) -> std::io::Result<()> {
    async fn counted(client: &mut TcpStream) -> std::io::Result<Vec<u8>> {
        let mut bytes = vec![0; client.read_u8().await?.into()];
        client.read_exact(&mut bytes).await.map(|_| bytes)
    }
    let _version = client.read_u8().await?;
    let _methods = counted(&mut client).await?;
    client.write_all(&[5, 2]).await?;
    let _version = client.read_u8().await?;
    assert_eq!(counted(&mut client).await?, b"me");
    assert_eq!(counted(&mut client).await?, b"p@ss");
    client.write_all(&[1, 0]).await?;
    let mut request = [0; 10];
    client.read_exact(&mut request).await?;
    let mut server = TcpStream::connect((Ipv4Addr::LOCALHOST, api_port)).await?;
    client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]).await?;
    copy_bidirectional(&mut client, &mut server).await.map(drop)
}

/// One context, from the insides of two YAML flow maps.
struct Case {
    name: &'static str,
    cluster: String,
    user: String,
}

fn kubeconfig(cases: &[&Case]) -> String {
    let list = |entry: fn(&Case) -> String| {
        cases
            .iter()
            .map(|case| format!("\n- {}", entry(case)))
            .collect::<String>()
    };
    format!(
        "current-context: {}\ncontexts:{}\nclusters:{}\nusers:{}\n",
        cases[0].name,
        list(|case| format!(
            "{{name: {0}, context: {{cluster: {0}, user: {0}}}}}",
            case.name
        )),
        list(|case| format!("{{name: {}, cluster: {{{}}}}}", case.name, case.cluster)),
        list(|case| format!("{{name: {}, user: {{{}}}}}", case.name, case.user)),
    )
}

async fn kubectl_connects(rig: &Rig, case: &Case) -> bool {
    let file = rig.path().join("tried");
    std::fs::write(&file, kubeconfig(&[case])).unwrap();
    let mut kubectl = tokio::process::Command::new(rig.path().join("kubectl"));
    kubectl
        .env_clear()
        .env("HOME", rig.path())
        .env("KUBECONFIG", file)
        .stdin(Stdio::null());
    kubectl
        .args(["get", "--raw", "/api/v1/nodes"])
        .output()
        .await
        .unwrap()
        .status
        .success()
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn what_kubectl_connects_with_connects_and_a_wrong_certificate_is_refused_in_words() {
    let made = Certificates(TempDir::new().unwrap());
    made.issue("authority", "authority", Some(AUTHORITY), 1);
    made.issue("version-1", "authority", None, 1);
    made.issue("edwards", "authority", Some(LEAF), 1);
    made.issue("self-signed", "self-signed", Some(AUTHORITY), 1);
    made.issue("expired", "expired", Some(AUTHORITY), 0);
    made.issue("expired-leaf", "authority", Some(LEAF), 0);
    made.issue("orphan", "expired", Some(LEAF), 1);
    made.issue("forged", "edwards", Some(LEAF), 1);
    let mut flags = vec![
        "--",
        &*format!("--client-ca-file={}", made.path("authority.crt").display()).leak(),
    ];
    flags.extend(
        ["self-signed", "expired", "expired-leaf", "orphan", "forged"]
            .map(|name| made.served_as(name, name)),
    );
    flags.push(made.served_as("self-signed", "misnamed"));
    let rig = Rig::start_with(flags.leak()).await;

    let of_rig = |file: &str| std::fs::read_to_string(rig.path().join(file)).unwrap();
    let secret = of_rig("tokens.csv").split(',').next().unwrap().to_owned();
    let token = format!("token: {secret}");
    let address = format!("server: 'https://127.0.0.1:{}'", rig.port(0));
    let rig_authority = data(&of_rig("ca.crt"));
    let trusting = |pem: &str| format!("{address}, certificate-authority-data: {}", data(pem));
    let usual = trusting(&of_rig("ca.crt"));
    let asking_for =
        |host: &str, file: &str| format!("{}, tls-server-name: {host}", trusting(&made.text(file)));
    let signing_in = |certificate: &str, key: &str| {
        format!(
            "client-certificate-data: {}, client-key-data: {}",
            data(&made.text(certificate)),
            data(key)
        )
    };
    let case = |name, cluster: &str, user: &str| Case {
        name,
        cluster: cluster.to_owned(),
        user: user.to_owned(),
    };

    let (start, rest) = rig_authority.split_at(76);
    // Nothing listens on port 1, so only the proxy leads to the cluster.
    let behind_proxy = format!(
        "server: 'https://127.0.0.1:1', certificate-authority-data: {rig_authority}, \
         proxy-url: 'socks5://me:p%40ss@127.0.0.1:{}'",
        socks_proxy(rig.port(0)).await
    );
    let edwards_key = made
        .text("edwards.key")
        .replace("PRIVATE KEY", "ED25519 PRIVATE KEY");
    let accepted = [
        case(
            "empty-fields",
            &format!(
                "{usual}, certificate-authority: '', tls-server-name: '', proxy-url: '', extensions: null"
            ),
            &format!(
                "{token}, username: '', password: '', client-key-data: '', tokenFile: '', as: '', exec: null"
            ),
        ),
        case(
            "version-1",
            &usual,
            &signing_in("version-1.crt", &made.text("version-1.key")),
        ),
        case("edwards", &usual, &signing_in("edwards.crt", &edwards_key)),
        case("pinned", &trusting(&of_rig("tls.crt")), &token),
        case(
            "self-signed",
            &asking_for("self-signed", "self-signed.crt"),
            &token,
        ),
        case(
            "unchecked",
            &format!("{address}, insecure-skip-tls-verify: true"),
            &token,
        ),
        case("socks", &behind_proxy, &token),
        case(
            "wrapped",
            &format!("{address}, certificate-authority-data: \"{start}\\n{rest}\\n\""),
            &token,
        ),
        case("key-twice", &usual, &format!("token: stale, {token}")),
    ];
    let refused = [
        (
            case(
                "other-authority",
                &trusting(&made.text("authority.crt")),
                &token,
            ),
            "not signed by an authority",
        ),
        (
            case(
                "other-pin",
                &trusting(&made.text("self-signed.crt")),
                &token,
            ),
            "not signed by an authority",
        ),
        (
            case("forged", &asking_for("forged", "edwards.crt"), &token),
            "not signed by an authority",
        ),
        (
            case("orphan", &asking_for("orphan", "expired.crt"), &token),
            "that authority has expired",
        ),
        (
            case("expired", &asking_for("expired", "expired.crt"), &token),
            "certificate has expired",
        ),
        (
            case(
                "expired-leaf",
                &asking_for("expired-leaf", "expired-leaf.crt"),
                &token,
            ),
            "certificate has expired",
        ),
        (
            case(
                "misnamed",
                &asking_for("misnamed", "self-signed.crt"),
                &token,
            ),
            "is for another name",
        ),
        (
            case(
                "elsewhere",
                &format!("{usual}, tls-server-name: elsewhere"),
                &token,
            ),
            "is for another name",
        ),
        (
            case(
                "not-base64",
                &format!("{address}, certificate-authority-data: '%'"),
                &token,
            ),
            "-data` is not base64",
        ),
        (
            case(
                "other-key",
                &usual,
                &signing_in("version-1.crt", &edwards_key),
            ),
            "not that of the certificate",
        ),
        (
            case("broken-token", &usual, "token: \"two\\nlines\""),
            "`token` cannot be sent: it has a line break",
        ),
        (
            case(
                "odd-proxy",
                &format!("{usual}, proxy-url: 'ftp://127.0.0.1:1'"),
                &token,
            ),
            "`proxy-url`",
        ),
        (case("nobody", &usual, ""), "as anonymous"),
    ];

    // The operator's file has them all. One gets the cluster, and the others are found to lead to the same one.
    let file = rig.path().join("own");
    std::fs::write(&file, kubeconfig(&Vec::from_iter(&accepted))).unwrap();
    let server = Server::start(&["--kubeconfig", file.to_str().unwrap(), "--all-contexts"]).await;
    let has_connected = |cluster: &Value| {
        cluster["status"] == "ok" || cluster["problem"].to_string().contains("the same cluster")
    };
    let clusters = until(
        async || server.list("/clusters").await,
        |all| all.iter().all(has_connected),
    )
    .await;
    assert_eq!(clusters.len(), accepted.len());

    let paste = async |case: &Case| {
        server
            .send(
                "POST",
                "/clusters",
                json!({"name": "pasted", "kubeconfig": kubeconfig(&[case])}),
            )
            .await
    };
    for case in &accepted {
        assert!(kubectl_connects(&rig, case).await, "{}", case.name);
        paste(case).await.assert_problem(409, "the same cluster");
    }
    paste(&case(
        "token-and-line-break",
        &usual,
        &format!("token: \"{secret}\\n\""),
    ))
    .await
    .assert_problem(409, "same");
    for (case, words) in &refused {
        assert!(!kubectl_connects(&rig, case).await, "{}", case.name);
        paste(case).await.assert_problem(422, words);
    }

    let text = kubeconfig(&[&refused[0].0]);
    let fields = [
        ("name", "prod"),
        ("context", "other-authority"),
        ("kubeconfig", &text),
    ];
    let page = server.form("/clusters/connect", &fields).await;
    assert_eq!(page.status, 422);
    assert!(
        page.select("[role=alert]")
            .concat()
            .contains("not signed by an authority")
    );
    assert_eq!(
        page.attributes("form.form input.input", "value"),
        ["prod", "other-authority"]
    );
    assert!(!page.text.contains(&secret) && !server.log().contains(&secret));
}

/// Prints a token that lasts a few seconds. While the file `hang` exists, it waits like a login for its browser.
const LOGIN: &str = r#"cd "$FOLDER"
if [ -e hang ]; then sleep 700 & echo $! >>hanging; wait; fi
echo >>runs
printf '{"status": {"token": "%s", "expirationTimestamp": "%s"}}' "$(cut -d, -f1 tokens.csv)" "$(date -u +%FT%TZ)"
"#;

fn is_running(pid: &str) -> bool {
    std::fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn a_login_program_renews_its_token_and_dies_with_its_session() {
    let rig = Rig::start().await;
    std::fs::write(rig.path().join("login"), LOGIN).unwrap();
    std::fs::write(
        rig.path().join("token"),
        format!("{}\n", rig.kubeconfig_text().split('"').nth(1).unwrap()),
    )
    .unwrap();
    let cluster = format!(
        "server: 'https://127.0.0.1:{}', certificate-authority: ca.crt",
        rig.port(0)
    );
    let folder = rig.path().display();
    let user = format!(
        "exec: {{command: sh, args: ['{folder}/login'], env: [{{name: FOLDER, value: '{folder}'}}]}}"
    );
    let file = rig.path().join("own");
    std::fs::write(
        &file,
        kubeconfig(&[&Case {
            name: "rig",
            cluster: cluster.clone(),
            user,
        }]),
    )
    .unwrap();
    let lines = async |file: &str| {
        let text = std::fs::read_to_string(rig.path().join(file)).unwrap_or_default();
        Vec::from_iter(text.lines().map(str::to_owned))
    };
    let await_end = async |pid: &str| until(async || is_running(pid), |running| !running).await;

    let mut server = Server::start(&["--kubeconfig", file.to_str().unwrap()]).await;
    server.await_status("ok").await;
    until(async || lines("runs").await, |runs| runs.len() >= 2).await;

    // The watches go on while a renewal hangs.
    std::fs::write(rig.path().join("hang"), "").unwrap();
    let renewing = until(async || lines("hanging").await, |pids| pids.len() == 1).await;
    rig.create(&node("a", json!({}))).await;
    server.await_count("/nodes", 1).await;
    assert!(is_running(&renewing[0]) && server.list("/gaps").await.is_empty());
    server
        .send("PATCH", "/clusters/rig", json!({"archived": true}))
        .await
        .json(200);
    await_end(&renewing[0]).await;

    server
        .send("PATCH", "/clusters/rig", json!({"archived": false}))
        .await
        .json(200);
    let connecting = until(async || lines("hanging").await, |pids| pids.len() == 2).await;
    server.stop(Signal::SIGTERM).await;
    await_end(&connecting[1]).await;

    // A token's file ends in a line break, as `echo` writes it.
    std::fs::write(
        &file,
        kubeconfig(&[&Case {
            name: "rig",
            cluster,
            user: "tokenFile: token".to_owned(),
        }]),
    )
    .unwrap();
    server.start_again().await;
    rig.create(&node("b", json!({}))).await;
    server.await_count("/nodes", 2).await;
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn a_cluster_is_still_watched_after_kubectl_has_switched_to_another() {
    let rig = Rig::start().await;
    let mut server = Server::watching(&rig, &[]).await;
    let silent = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let config = |line: &str| {
        rig.kubectl(&[&["config"], line.split(' ').collect::<Vec<_>>().as_slice()].concat())
    };
    let restart = async |server: &mut Server| {
        server.stop(Signal::SIGTERM).await;
        server.start_again().await;
    };
    config(&format!(
        "set-cluster other --server=http://{}",
        silent.local_addr().unwrap()
    ));
    config("set-context other --cluster=other");
    config("use-context other");
    restart(&mut server).await;
    rig.create(&node("a", json!({}))).await;
    server.await_count("/nodes?cluster=rig", 1).await;

    // A second context for the same cluster adds none. One that has left the file is reported.
    config("set-context alias --cluster=rig --user=admin");
    config("use-context alias");
    config("delete-context other");
    restart(&mut server).await;
    rig.create(&node("b", json!({}))).await;
    server.await_count("/nodes?cluster=rig", 2).await;
    server.await_count("/clusters", 2).await;
    let missing = "the kubeconfig has no context \"other\"";
    assert!(
        server.get("/clusters/other").await["problem"]
            .as_str()
            .unwrap()
            .contains(missing)
    );
    assert!(server.log().contains(missing));
}
