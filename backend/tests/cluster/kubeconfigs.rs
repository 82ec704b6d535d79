//! Tests kubeconfigs as people have them. kubectl is the judge of which ones should connect.

use std::process::Stdio;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use nix::sys::signal::Signal;
use serde_json::{Value, json};
use tokio::net::TcpListener;

use super::certificates::{Certificates, Role, Validity};
use super::socks;
use crate::support::objects::node;
use crate::support::{Rig, Server, assert_contains, until};

/// One context of a kubeconfig. Its cluster and its user are the insides of YAML flow maps.
struct Case {
    name: &'static str,
    cluster: String,
    user: String,
}

/// A context with which nodeledger must not connect.
struct Refusal {
    case: Case,
    /// Words that the reason must have.
    words: &'static str,
}

fn case(name: &'static str, cluster: &str, user: &str) -> Case {
    Case {
        name,
        cluster: cluster.to_owned(),
        user: user.to_owned(),
    }
}

fn base64(text: &str) -> String {
    BASE64_STANDARD.encode(text)
}

/// Writes a kubeconfig whose current context is the first of these.
fn kubeconfig(cases: &[&Case]) -> String {
    let mut contexts = String::new();
    let mut clusters = String::new();
    let mut users = String::new();
    for Case {
        name,
        cluster,
        user,
    } in cases
    {
        contexts += &format!("\n- {{name: {name}, context: {{cluster: {name}, user: {name}}}}}");
        clusters += &format!("\n- {{name: {name}, cluster: {{{cluster}}}}}");
        users += &format!("\n- {{name: {name}, user: {{{user}}}}}");
    }

    let current = cases[0].name;
    format!("current-context: {current}\ncontexts:{contexts}\nclusters:{clusters}\nusers:{users}\n")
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
    kubectl.args(["get", "--raw", "/api/v1/nodes"]);
    kubectl.output().await.unwrap().status.success()
}

/// An API server that has good and bad certificates, and the fields of kubeconfigs that lead to it.
struct Setup {
    rig: Rig,
    certificates: Certificates,
}

impl Setup {
    async fn start() -> Self {
        let issued = Certificates::new();
        issued.issue("authority", "authority", Role::Authority, Validity::Valid);
        issued.issue("version-1", "authority", Role::Unstated, Validity::Valid);
        issued.issue("edwards", "authority", Role::Leaf, Validity::Valid);
        issued.issue(
            "self-signed",
            "self-signed",
            Role::Authority,
            Validity::Valid,
        );
        issued.issue("expired", "expired", Role::Authority, Validity::Expired);
        issued.issue("expired-leaf", "authority", Role::Leaf, Validity::Expired);
        issued.issue("orphan", "expired", Role::Leaf, Validity::Valid);
        issued.issue("forged", "edwards", Role::Leaf, Validity::Valid);

        let client_authority = issued.path("authority.crt");
        let client_flag = format!("--client-ca-file={}", client_authority.display());
        let mut flags: Vec<&'static str> = vec!["--", client_flag.leak()];
        for name in ["self-signed", "expired", "expired-leaf", "orphan", "forged"] {
            flags.push(issued.served_as(name, name));
        }
        flags.push(issued.served_as("self-signed", "misnamed"));

        Self {
            rig: Rig::start_with(flags.leak()).await,
            certificates: issued,
        }
    }

    fn rig_file(&self, file: &str) -> String {
        std::fs::read_to_string(self.rig.path().join(file)).unwrap()
    }

    fn admin_token(&self) -> String {
        let tokens = self.rig_file("tokens.csv");
        tokens.split(',').next().unwrap().to_owned()
    }

    /// Returns the field with the API server's address.
    fn address(&self) -> String {
        format!("server: 'https://127.0.0.1:{}'", self.rig.port(0))
    }

    /// Returns the fields of a cluster that trusts this certificate.
    fn trusting(&self, pem: &str) -> String {
        format!(
            "{}, certificate-authority-data: {}",
            self.address(),
            base64(pem)
        )
    }

    /// Returns the fields of a cluster that trusts the rig's own authority.
    fn usual_cluster(&self) -> String {
        self.trusting(&self.rig_file("ca.crt"))
    }

    /// Returns the fields of a cluster that asks for `host`, and trusts the certificate in this
    /// file.
    fn asking_for(&self, host: &str, file: &str) -> String {
        let trusting = self.trusting(&self.certificates.text(file));
        format!("{trusting}, tls-server-name: {host}")
    }

    /// Returns the fields of a user who has the certificate in this file, and this key.
    fn signing_in(&self, file: &str, key: &str) -> String {
        let certificate = base64(&self.certificates.text(file));
        let key = base64(key);
        format!("client-certificate-data: {certificate}, client-key-data: {key}")
    }

    /// Returns the Ed25519 key, under an unusual label.
    fn edwards_key(&self) -> String {
        let key = self.certificates.text("edwards.key");
        key.replace("PRIVATE KEY", "ED25519 PRIVATE KEY")
    }

    async fn accepted_cases(&self) -> Vec<Case> {
        let address = self.address();
        let usual = self.usual_cluster();
        let token = format!("token: {}", self.admin_token());
        let rig_authority = base64(&self.rig_file("ca.crt"));
        let (start, rest) = rig_authority.split_at(76);
        let version_1_key = self.certificates.text("version-1.key");

        // Nothing listens on port 1, so only the proxy leads to the cluster.
        let behind_proxy = format!(
            "server: 'https://127.0.0.1:1', certificate-authority-data: {rig_authority}, \
             proxy-url: 'socks5://me:p%40ss@127.0.0.1:{}'",
            socks::start_proxy(self.rig.port(0)).await
        );

        vec![
            case(
                "empty-fields",
                &format!(
                    "{usual}, certificate-authority: '', tls-server-name: '', proxy-url: '', \
                     extensions: null"
                ),
                &format!(
                    "{token}, username: '', password: '', client-key-data: '', tokenFile: '', \
                     as: '', exec: null"
                ),
            ),
            case(
                "version-1",
                &usual,
                &self.signing_in("version-1.crt", &version_1_key),
            ),
            case(
                "edwards",
                &usual,
                &self.signing_in("edwards.crt", &self.edwards_key()),
            ),
            case("pinned", &self.trusting(&self.rig_file("tls.crt")), &token),
            case(
                "self-signed",
                &self.asking_for("self-signed", "self-signed.crt"),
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
        ]
    }

    fn refused_cases(&self) -> Vec<Refusal> {
        let address = self.address();
        let usual = self.usual_cluster();
        let token = format!("token: {}", self.admin_token());
        let other_authority = self.trusting(&self.certificates.text("authority.crt"));
        let other_pin = self.trusting(&self.certificates.text("self-signed.crt"));
        let other_key = self.signing_in("version-1.crt", &self.edwards_key());

        vec![
            Refusal {
                case: case("other-authority", &other_authority, &token),
                words: "not signed by an authority",
            },
            Refusal {
                case: case("other-pin", &other_pin, &token),
                words: "not signed by an authority",
            },
            Refusal {
                case: case("forged", &self.asking_for("forged", "edwards.crt"), &token),
                words: "not signed by an authority",
            },
            Refusal {
                case: case("orphan", &self.asking_for("orphan", "expired.crt"), &token),
                words: "that authority has expired",
            },
            Refusal {
                case: case(
                    "expired",
                    &self.asking_for("expired", "expired.crt"),
                    &token,
                ),
                words: "certificate has expired",
            },
            Refusal {
                case: case(
                    "expired-leaf",
                    &self.asking_for("expired-leaf", "expired-leaf.crt"),
                    &token,
                ),
                words: "certificate has expired",
            },
            Refusal {
                case: case(
                    "misnamed",
                    &self.asking_for("misnamed", "self-signed.crt"),
                    &token,
                ),
                words: "is for another name",
            },
            Refusal {
                case: case(
                    "elsewhere",
                    &format!("{usual}, tls-server-name: elsewhere"),
                    &token,
                ),
                words: "is for another name",
            },
            Refusal {
                case: case(
                    "not-base64",
                    &format!("{address}, certificate-authority-data: '%'"),
                    &token,
                ),
                words: "-data` is not base64",
            },
            Refusal {
                case: case("other-key", &usual, &other_key),
                words: "not that of the certificate",
            },
            Refusal {
                case: case("broken-token", &usual, "token: \"two\\nlines\""),
                words: "`token` cannot be sent: it has a line break",
            },
            Refusal {
                case: case(
                    "odd-proxy",
                    &format!("{usual}, proxy-url: 'ftp://127.0.0.1:1'"),
                    &token,
                ),
                words: "`proxy-url`",
            },
            Refusal {
                case: case("nobody", &usual, ""),
                words: "as anonymous",
            },
        ]
    }
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn what_kubectl_connects_with_connects_and_a_wrong_certificate_is_refused_in_words() {
    let setup = Setup::start().await;
    let rig = &setup.rig;
    let secret = setup.admin_token();
    let accepted = setup.accepted_cases().await;
    let refused = setup.refused_cases();

    // The operator's file has them all. One gets the cluster, and the others are found to lead to
    // the same one.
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
        let body = json!({"name": "pasted", "kubeconfig": kubeconfig(&[case])});
        server.post("/clusters", body).await
    };

    for case in &accepted {
        assert!(kubectl_connects(rig, case).await, "{}", case.name);
        paste(case).await.assert_problem(409, "the same cluster");
    }

    let user = format!("token: \"{secret}\\n\"");
    let with_line_break = case("token-and-line-break", &setup.usual_cluster(), &user);
    paste(&with_line_break).await.assert_problem(409, "same");

    for Refusal { case, words } in &refused {
        assert!(!kubectl_connects(rig, case).await, "{}", case.name);
        paste(case).await.assert_problem(422, words);
    }

    // The form shows the reason, and keeps what was typed except for the kubeconfig.
    let text = kubeconfig(&[&refused[0].case]);
    let fields = [
        ("name", "prod"),
        ("context", "other-authority"),
        ("kubeconfig", &text),
    ];
    let page = server.form("/clusters/connect", &fields).await;
    assert_eq!(page.status, 422);
    assert_contains(
        &page.select("[role=alert]").concat(),
        "not signed by an authority",
    );
    assert_eq!(
        page.attributes("form.form input.input", "value"),
        ["prod", "other-authority"]
    );
    assert!(!page.text.contains(&secret));
    assert!(!server.log().contains(&secret));
}

/// Prints a token that lasts a few seconds. While the file `hang` exists, it waits like a login for
/// its browser.
const LOGIN: &str = concat!(
    r#"cd "$FOLDER"
if [ -e hang ]; then sleep 700 & echo $! >>hanging; wait; fi
echo >>runs
"#,
    r#"printf '{"status": {"token": "%s", "expirationTimestamp": "%s"}}' "#,
    r#""$(cut -d, -f1 tokens.csv)" "$(date -u +%FT%TZ)"
"#,
);

fn is_running(pid: &str) -> bool {
    let Ok(stat) = std::fs::read_to_string(format!("/proc/{pid}/stat")) else {
        return false;
    };
    let is_zombie = stat.contains(") Z ");
    !is_zombie
}

async fn await_exit(pid: &str) {
    until(async || is_running(pid), |running| !running).await;
}

/// Returns the lines of a file in the rig's folder, which has none while it is missing.
fn lines_of(rig: &Rig, file: &str) -> Vec<String> {
    let text = std::fs::read_to_string(rig.path().join(file)).unwrap_or_default();
    text.lines().map(str::to_owned).collect()
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn a_login_program_renews_its_token_and_dies_with_its_session() {
    let rig = Rig::start().await;
    std::fs::write(rig.path().join("login"), LOGIN).unwrap();
    let admin_kubeconfig = rig.kubeconfig_text();
    let token = admin_kubeconfig.split('"').nth(1).unwrap();
    std::fs::write(rig.path().join("token"), format!("{token}\n")).unwrap();

    let cluster = format!(
        "server: 'https://127.0.0.1:{}', certificate-authority: ca.crt",
        rig.port(0)
    );
    let folder = rig.path().display();
    let user = format!(
        "exec: {{command: sh, args: ['{folder}/login'], \
         env: [{{name: FOLDER, value: '{folder}'}}]}}"
    );
    let file = rig.path().join("own");
    let with_login = case("rig", &cluster, &user);
    std::fs::write(&file, kubeconfig(&[&with_login])).unwrap();

    let mut server = Server::start(&["--kubeconfig", file.to_str().unwrap()]).await;
    server.await_status("ok").await;
    until(async || lines_of(&rig, "runs"), |runs| runs.len() >= 2).await;

    // The watches go on while a renewal hangs.
    std::fs::write(rig.path().join("hang"), "").unwrap();
    let renewing = until(async || lines_of(&rig, "hanging"), |pids| pids.len() == 1).await;
    rig.create(&node("a", json!({}))).await;
    server.await_count("/nodes", 1).await;
    assert!(is_running(&renewing[0]));
    assert!(server.list("/gaps").await.is_empty());

    server
        .patch("/clusters/rig", json!({"archived": true}))
        .await
        .json(200);
    await_exit(&renewing[0]).await;

    server
        .patch("/clusters/rig", json!({"archived": false}))
        .await
        .json(200);
    let connecting = until(async || lines_of(&rig, "hanging"), |pids| pids.len() == 2).await;
    server.stop(Signal::SIGTERM).await;
    await_exit(&connecting[1]).await;

    // A token's file ends in a line break, as `echo` writes it.
    let with_token_file = case("rig", &cluster, "tokenFile: token");
    std::fs::write(&file, kubeconfig(&[&with_token_file])).unwrap();
    server.start_again().await;
    rig.create(&node("b", json!({}))).await;
    server.await_count("/nodes", 2).await;
}

/// Runs `kubectl config` with these space-separated arguments.
fn configure(rig: &Rig, arguments: &str) {
    let mut words = vec!["config"];
    words.extend(arguments.split(' '));
    rig.kubectl(&words);
}

async fn restart(server: &mut Server) {
    server.stop(Signal::SIGTERM).await;
    server.start_again().await;
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn a_cluster_is_still_watched_after_kubectl_has_switched_to_another() {
    let rig = Rig::start().await;
    let mut server = Server::watching(&rig, &[]).await;
    let silent = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let silent_address = silent.local_addr().unwrap();

    configure(
        &rig,
        &format!("set-cluster other --server=http://{silent_address}"),
    );
    configure(&rig, "set-context other --cluster=other");
    configure(&rig, "use-context other");
    restart(&mut server).await;
    rig.create(&node("a", json!({}))).await;
    server.await_count("/nodes?cluster=rig", 1).await;

    // A second context for the same cluster adds none. One that has left the file is reported.
    configure(&rig, "set-context alias --cluster=rig --user=admin");
    configure(&rig, "use-context alias");
    configure(&rig, "delete-context other");
    restart(&mut server).await;
    rig.create(&node("b", json!({}))).await;
    server.await_count("/nodes?cluster=rig", 2).await;
    server.await_count("/clusters", 2).await;

    let missing = "the kubeconfig has no context \"other\"";
    let other = server.get("/clusters/other").await;
    assert_contains(other["problem"].as_str().unwrap(), missing);
    assert_contains(&server.log(), missing);
}
