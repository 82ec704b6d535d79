//! Tests the files for deploying nodeledger, each with the program that reads it: the Helm chart,
//! the Compose file and the Prometheus files.

use serde_json::{Value, json};

use crate::support::objects::node;
use crate::support::{M5_LARGE, Rig, Server, output_of, project, tool, until};

/// Installs or upgrades the chart with these values, which must raise no Pod Security warning.
async fn install_chart(rig: &Rig, values: &str) {
    let output = tool("helm")
        .args(["upgrade", "--install", "ledger", "deploy/chart"])
        .args(["-n", "tools"])
        .args(["--kubeconfig", &rig.kubeconfig()])
        .args(["--set", values])
        .output()
        .await
        .unwrap();

    let warnings = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{warnings}");
    assert!(!warnings.contains("PodSecurity"), "{warnings}");
}

fn rules_of(rig: &Rig, role: &str) -> Vec<Value> {
    let rules = rig.kubectl(&["get", "clusterrole", role, "-o", "jsonpath={.rules}"]);
    serde_json::from_str(&rules).unwrap()
}

/// Tells whether a member of the group `nodeledger` may read pods.
fn group_reads_pods(rig: &Rig) -> bool {
    let review = [
        "auth",
        "can-i",
        "--list",
        "--as",
        "member",
        "--as-group",
        "nodeledger",
    ];
    rig.kubectl(&review)
        .lines()
        .any(|rule| rule.starts_with("pods "))
}

fn apply_file(rig: &Rig, file: &str) {
    rig.kubectl(&["apply", "-f", project(file).to_str().unwrap()]);
}

#[tokio::test]
#[ignore = "needs control-plane, helm"]
async fn the_chart_installs_and_its_service_account_can_read_but_not_write() {
    let rig = Rig::start().await;
    rig.install("NodePool", "v1").await;
    rig.create(&node("a", json!({}))).await;
    rig.kubectl(&["create", "namespace", "tools"]);
    rig.kubectl(&[
        "label",
        "namespace",
        "tools",
        "pod-security.kubernetes.io/warn=restricted",
    ]);
    output_of(tool("helm").args(["lint", "--strict", "deploy/chart"])).await;

    apply_file(&rig, "deploy/rbac.yaml");
    apply_file(&rig, "deploy/rbac-apply.yaml");
    assert!(!group_reads_pods(&rig));
    apply_file(&rig, "deploy/rbac-eks.yaml");
    until(async || group_reads_pods(&rig), |reads| *reads).await;

    install_chart(&rig, "replicas=2,ingress.host=ledger.example.com").await;
    let deployment = || rig.kubectl(&["-n", "tools", "get", "deployment", "ledger", "-o", "json"]);
    assert!(
        !deployment().contains("PROXY"),
        "any pod can reach the Service, so none is trusted unasked"
    );
    assert_eq!(rules_of(&rig, "tools:ledger"), rules_of(&rig, "nodeledger"));
    assert!(
        !json!(rules_of(&rig, "tools:ledger"))
            .to_string()
            .contains("patch")
    );

    let token = rig.kubectl(&["-n", "tools", "create", "token", "ledger"]);
    let kubeconfig = rig.path().join("own");
    std::fs::write(&kubeconfig, rig.kubeconfig_with(&token)).unwrap();
    let server = Server::start(&["--kubeconfig", kubeconfig.to_str().unwrap()]).await;

    assert_eq!(server.await_status("ok").await["live_nodes"], 1);

    install_chart(
        &rig,
        "allowApply=true,ingress.trustedProxies={10.0.8.0/24,10.0.9.1}",
    )
    .await;
    assert!(deployment().contains("10.0.8.0/24,10.0.9.1"));
    assert_eq!(
        rules_of(&rig, "tools:ledger"),
        [
            rules_of(&rig, "nodeledger"),
            rules_of(&rig, "nodeledger-apply")
        ]
        .concat()
    );

    let authority = [
        "extraVolumes[0].name=ca,extraVolumes[0].configMap.name=database-ca",
        "extraVolumeMounts[0].name=ca,extraVolumeMounts[0].mountPath=/ca",
        "extraEnv[0].name=PGSSLROOTCERT,extraEnv[0].value=/ca/ca.crt",
    ];
    install_chart(&rig, &authority.join(",")).await;
    let installed: Value = serde_json::from_str(&deployment()).unwrap();
    let pod = &installed["spec"]["template"]["spec"];
    assert_eq!(pod["volumes"][0]["configMap"]["name"], "database-ca");
    assert_eq!(
        pod["containers"][0]["volumeMounts"],
        json!([{"name": "ca", "mountPath": "/ca"}])
    );

    let expected = json!({"name": "PGSSLROOTCERT", "value": "/ca/ca.crt"});
    assert_eq!(pod["containers"][0]["env"][2], expected);
}

/// Returns the entries of one list, such as `ports`, from all services of a Compose file.
fn entries_of_services<'a>(config: &'a Value, list: &str) -> Vec<&'a Value> {
    let services = config["services"].as_object().unwrap();
    services
        .values()
        .filter_map(|service| service[list].as_array())
        .flatten()
        .collect()
}

#[tokio::test]
#[ignore = "needs compose"]
async fn compose_has_no_default_password_and_no_port_beyond_loopback() {
    let secrets = [
        "POSTGRES_PASSWORD",
        "GRAFANA_PASSWORD",
        "NODELEDGER_SECRET_KEY",
        "NODELEDGER_VIEWER_TOKEN",
    ];
    let config = || {
        let mut command = tool("docker-compose");
        command
            .args(["--env-file", "/dev/null", "config", "--format", "json"])
            .envs(secrets.map(|name| (name, "set")));
        command
    };

    for secret in secrets {
        let output = config().env_remove(secret).output().await.unwrap();
        assert!(!output.status.success(), "{secret} has a default");
    }

    let resolved: Value = serde_json::from_str(&output_of(&mut config()).await).unwrap();
    let ports = entries_of_services(&resolved, "ports");
    let addresses: Vec<_> = ports.iter().map(|port| &port["host_ip"]).collect();
    assert_eq!(addresses, ["127.0.0.1"; 2]);

    for mount in entries_of_services(&resolved, "volumes") {
        if mount["type"] == "bind" {
            let source = mount["source"].as_str().unwrap();
            assert!(std::fs::exists(source).unwrap(), "{mount}");
        }
    }
}

#[tokio::test]
#[ignore = "needs control-plane, promtool"]
async fn promtool_accepts_the_metrics_and_the_rules() {
    let config = "deploy/prometheus/prometheus.yaml";
    output_of(tool("promtool").args(["check", "config", "--syntax-only", config])).await;
    output_of(tool("promtool").args(["check", "rules", "deploy/prometheus/alerts.yaml"])).await;

    let rig = Rig::start().await;
    for (name, kind) in [("a", "m5.large"), ("b", "m5.large"), ("c", "rare.large")] {
        let labels =
            json!({"karpenter.sh/nodepool": "web", "node.kubernetes.io/instance-type": kind});
        rig.create(&node(name, labels)).await;
    }

    let server = Server::watching(&rig, &[]).await;
    server.import_prices(M5_LARGE).await;
    server
        .patch("/clusters/rig", json!({"name": "a\"b"}))
        .await
        .json(200);
    server.page("/no-such-page").await;

    let text = server.page("/metrics").await.text;
    for line in [
        r#"nodeledger_nodes{cluster="a\"b",pool="web"} 3"#,
        r#"nodeledger_run_rate{cluster="a\"b",currency="USD",pool="web"} 0.192"#,
        r#"nodeledger_unpriced_nodes{cluster="a\"b"} 1"#,
        r#"nodeledger_http_request_duration_seconds_count{route="other",status="4xx"} 1"#,
        r#"nodeledger_collector_errors_total{stage="connect"} 0"#,
    ] {
        assert!(
            text.lines().any(|found| found == line),
            "{line} is not in {text}"
        );
    }

    std::fs::write(rig.path().join("metrics"), text).unwrap();
    let metrics = std::fs::File::open(rig.path().join("metrics")).unwrap();
    output_of(tool("promtool").args(["check", "metrics"]).stdin(metrics)).await;

    rig.down();
    let text = until(
        async || server.page("/metrics").await.text,
        |text| !text.contains("nodeledger_nodes{"),
    )
    .await;
    assert!(
        !text.contains(r#"{stage="watch"} 0"#) || !text.contains(r#"{stage="connect"} 0"#),
        "{text}"
    );
}
