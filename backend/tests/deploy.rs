//! The chart, the Compose file and the Prometheus files, checked by their own programs.

use serde_json::{Value, json};

use crate::support::{M5_LARGE, Rig, Server, objects::node, output_of, project, tool, until};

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
    let install = async |values: &str| {
        let chart = [
            "upgrade",
            "--install",
            "ledger",
            "deploy/chart",
            "-n",
            "tools",
            "--kubeconfig",
            &rig.kubeconfig(),
            "--set",
            values,
        ];
        let output = tool("helm").args(chart).output().await.unwrap();
        let warnings = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.success() && !warnings.contains("PodSecurity"),
            "{warnings}"
        );
    };
    let rules = |role: &str| {
        serde_json::from_str::<Vec<Value>>(&rig.kubectl(&[
            "get",
            "clusterrole",
            role,
            "-o",
            "jsonpath={.rules}",
        ]))
        .unwrap()
    };
    for file in ["deploy/rbac.yaml", "deploy/rbac-apply.yaml"] {
        rig.kubectl(&["apply", "-f", project(file).to_str().unwrap()]);
    }

    let group_reads_pods = || {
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
    };
    assert!(!group_reads_pods());
    rig.kubectl(&[
        "apply",
        "-f",
        project("deploy/rbac-eks.yaml").to_str().unwrap(),
    ]);
    until(async || group_reads_pods(), |reads| *reads).await;

    install("replicas=2,ingress.host=ledger.example.com").await;
    let deployment = || rig.kubectl(&["-n", "tools", "get", "deployment", "ledger", "-o", "json"]);
    assert!(
        !deployment().contains("PROXY"),
        "any pod can reach the Service, so none is trusted unasked"
    );
    assert_eq!(rules("tools:ledger"), rules("nodeledger"));
    assert!(!json!(rules("tools:ledger")).to_string().contains("patch"));
    let own = rig.path().join("own");
    std::fs::write(
        &own,
        rig.kubeconfig_with(&rig.kubectl(&["-n", "tools", "create", "token", "ledger"])),
    )
    .unwrap();
    let server = Server::start(&["--kubeconfig", own.to_str().unwrap()]).await;
    assert_eq!(server.await_status("ok").await["live_nodes"], 1);

    install("allowApply=true,ingress.trustedProxies={10.0.8.0/24,10.0.9.1}").await;
    assert!(deployment().contains("10.0.8.0/24,10.0.9.1"));
    assert_eq!(
        rules("tools:ledger"),
        [rules("nodeledger"), rules("nodeledger-apply")].concat()
    );

    let authority = [
        "extraVolumes[0].name=ca,extraVolumes[0].configMap.name=database-ca",
        "extraVolumeMounts[0].name=ca,extraVolumeMounts[0].mountPath=/ca",
        "extraEnv[0].name=PGSSLROOTCERT,extraEnv[0].value=/ca/ca.crt",
    ];
    install(&authority.join(",")).await;
    let pod = &serde_json::from_str::<Value>(&deployment()).unwrap()["spec"]["template"]["spec"];
    assert_eq!(pod["volumes"][0]["configMap"]["name"], "database-ca");
    assert_eq!(
        pod["containers"][0]["volumeMounts"],
        json!([{"name": "ca", "mountPath": "/ca"}])
    );
    assert_eq!(
        pod["containers"][0]["env"][2],
        json!({"name": "PGSSLROOTCERT", "value": "/ca/ca.crt"})
    );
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
        assert!(
            !config()
                .env_remove(secret)
                .output()
                .await
                .unwrap()
                .status
                .success(),
            "{secret} has a default"
        );
    }
    let services =
        &serde_json::from_str::<Value>(&output_of(&mut config()).await).unwrap()["services"];
    let each = |list: &'static str| {
        services
            .as_object()
            .unwrap()
            .values()
            .filter_map(move |service| service[list].as_array())
            .flatten()
    };
    assert_eq!(
        Vec::from_iter(each("ports").map(|port| &port["host_ip"])),
        ["127.0.0.1"; 2]
    );
    for mount in each("volumes").filter(|mount| mount["type"] == "bind") {
        assert!(
            std::fs::exists(mount["source"].as_str().unwrap()).unwrap(),
            "{mount}"
        );
    }
}

#[tokio::test]
#[ignore = "needs control-plane, promtool"]
async fn promtool_accepts_the_metrics_and_the_rules() {
    output_of(tool("promtool").args([
        "check",
        "config",
        "--syntax-only",
        "deploy/prometheus/prometheus.yaml",
    ]))
    .await;
    output_of(tool("promtool").args(["check", "rules", "deploy/prometheus/alerts.yaml"])).await;
    let rig = Rig::start().await;
    for (name, kind) in [("a", "m5.large"), ("b", "m5.large"), ("c", "rare.large")] {
        rig.create(&node(
            name,
            json!({"karpenter.sh/nodepool": "web", "node.kubernetes.io/instance-type": kind}),
        ))
        .await;
    }
    let server = Server::watching(&rig, &[]).await;
    server.import_prices(M5_LARGE).await;
    server
        .send("PATCH", "/clusters/rig", json!({"name": "a\"b"}))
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
