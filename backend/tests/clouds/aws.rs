//! AWS as moto plays it, and connecting an EKS cluster.

use std::process::Stdio;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::Child,
};

use super::{bare_node, minutes_ago};
use crate::{
    browser::play,
    support::{Rig, Server, StandIn, assert_has, tool, until},
};

struct Moto {
    url: String,
    _process: Child,
}

impl Moto {
    async fn start() -> Self {
        let mut command = tool("moto_server");
        let mut process = command
            .args(["-H", "127.0.0.1", "-p", "0"])
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(process.stderr.take().unwrap()).lines();
        loop {
            if let Some((_, url)) = lines
                .next_line()
                .await
                .unwrap()
                .expect("moto starts")
                .split_once("Running on ")
            {
                let url = url.to_owned();
                tokio::spawn(async move { while let Ok(Some(_)) = lines.next_line().await {} });
                return Self {
                    url,
                    _process: process,
                };
            }
        }
    }

    /// moto tells the service from the signature's scope, and checks nothing else.
    async fn call(&self, service: &str, path: &str, body: &str) -> String {
        let kind = if body.starts_with('{') {
            "application/json"
        } else {
            "application/x-www-form-urlencoded"
        };
        let scope = format!(
            "AWS4-HMAC-SHA256 Credential=test/20260101/us-east-1/{service}/aws4_request, SignedHeaders=host, Signature=0"
        );
        let request = reqwest::Client::builder()
            .no_proxy()
            .build()
            .unwrap()
            .post(format!("{}{path}", self.url));
        let reply = request
            .header("authorization", scope)
            .header("content-type", kind)
            .body(body.to_owned())
            .send()
            .await
            .unwrap();
        let (status, text) = (reply.status(), reply.text().await.unwrap());
        assert!(status.is_success(), "{body}: {text}");
        text
    }

    /// Returns the first `element` of the reply.
    async fn ec2(&self, action: &str, element: &str) -> String {
        let reply = self
            .call("ec2", "/", &format!("Version=2016-11-15&Action={action}"))
            .await;
        reply
            .split(&format!("<{element}>"))
            .nth(1)
            .unwrap()
            .split('<')
            .next()
            .unwrap()
            .to_owned()
    }
}

fn account() -> Value {
    json!({"cloud": "aws", "regions": ["us-east-1"], "credentials": {"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "secret"}})
}

#[tokio::test]
#[ignore = "needs control-plane, moto"]
async fn moto_tells_what_unlabelled_nodes_are_and_what_selectors_select() {
    let (moto, rig) = tokio::join!(Moto::start(), Rig::start());
    let image = moto.ec2("DescribeImages&Owner.1=amazon", "imageId").await;
    let run = format!(
        "RunInstances&MinCount=1&MaxCount=1&ImageId={image}&InstanceType=g4dn.xlarge&InstanceMarketOptions.MarketType=spot&Placement.AvailabilityZone=us-east-1a"
    );
    let spot = moto.ec2(&run, "instanceId").await;
    moto.call(
        "autoscaling",
        "/",
        &format!("Action=CreateLaunchConfiguration&LaunchConfigurationName=c&ImageId={image}&InstanceType=m5.large"),
    )
    .await;
    let tag = "Tags.member.1.Key=alpha.eksctl.io/nodegroup-name&Tags.member.1.Value=own&Tags.member.1.PropagateAtLaunch=true";
    let group = format!(
        "Action=CreateAutoScalingGroup&AutoScalingGroupName=g&LaunchConfigurationName=c&MinSize=1&MaxSize=7&AvailabilityZones.member.1=us-east-1a&{tag}"
    );
    moto.call("autoscaling", "/", &group).await;
    let grouped = moto
        .ec2(
            "DescribeInstances&Filter.1.Name=instance-type&Filter.1.Value.1=m5.large",
            "instanceId",
        )
        .await;
    moto.call(
        "eks",
        "/clusters",
        r#"{"name": "rig", "roleArn": "arn:aws:iam::123456789012:role/r", "resourcesVpcConfig": {}}"#,
    )
    .await;
    let managed = r#"{"nodegroupName": "managed", "subnets": [], "nodeRole": "arn:aws:iam::123456789012:role/r", "scalingConfig": {"minSize": 0, "maxSize": 3, "desiredSize": 0}}"#;
    moto.call("eks", "/clusters/rig/node-groups", managed).await;
    for (name, id) in [("spot", &spot), ("grouped", &grouped)] {
        // moto's first image is one of Windows, and its spot prices are for Linux.
        let mut node = bare_node(name, &format!("aws:///us-east-1a/{id}"));
        node["metadata"]["labels"] = json!({"kubernetes.io/os": "linux"});
        rig.create(&node).await;
    }
    rig.install("EC2NodeClass", "v1").await;

    let server = Server::watching(&rig, &["--aws-endpoint-url", &moto.url]).await;
    let mut assumed = account();
    assumed["role_arn"] = "arn:aws:iam::123456789012:role/nodeledger".into();
    server.add_account("aws", assumed).await;
    let node = server
        .await_node("spot", |node| node["price_per_hour"].is_string())
        .await;
    assert_has(
        &node,
        json!({"instance_type": "g4dn.xlarge", "capacity_type": "spot", "price_per_hour": "0.00001", "instance_type_facts": {"gpus": 1, "vcpus": "4"}}),
    );
    assert!(node["launched_at"].as_str().unwrap() <= node["registered_at"].as_str().unwrap());
    assert_has(
        &server.await_node("grouped", |_| true).await,
        json!({"capacity_type": "on-demand", "pool": "own"}),
    );
    server.run_jobs().await;
    let bounds: Vec<_> = server
        .list("/pools")
        .await
        .iter()
        .map(|pool| json!([pool["name"], pool["min_nodes"], pool["max_nodes"]]))
        .collect();
    assert_eq!(bounds, [json!(["managed", 0, 3]), json!(["own", 1, 7])]);
    assert_eq!(
        server.list("/cloud-accounts/aws/clusters").await,
        [json!({"name": "rig", "region": "us-east-1"})]
    );

    let subnet = moto.ec2("DescribeSubnets", "subnetId").await;
    moto.call(
        "ec2",
        "/",
        &format!("Action=CreateTags&ResourceId.1={subnet}&Tag.1.Key=use&Tag.1.Value=nodes"),
    )
    .await;
    let spec = json!({
        "role": "r", "amiFamily": "AL2023", "amiSelectorTerms": [{"id": image}], "subnetSelectorTerms": [{"tags": {"use": "no*"}}],
        "securityGroupSelectorTerms": [{"name": "missing"}],
    });
    let class = json!({"apiVersion": "karpenter.k8s.aws/v1", "kind": "EC2NodeClass", "metadata": {"name": "c"}, "spec": spec});
    let preview = server
        .send(
            "POST",
            "/previews",
            json!({"cluster": "rig", "source": class.to_string()}),
        )
        .await
        .json(201);
    let resolved = &preview["objects"][0]["resolved"];
    assert_eq!(
        json!([
            resolved["subnets"][0]["id"],
            resolved["subnets"][1],
            resolved["images"][0]["id"]
        ]),
        json!([subnet, null, image]),
        "{preview}"
    );
    assert!(
        preview["warnings"]
            .to_string()
            .contains("selects no security groups")
    );

    // The Node is still there, and the cloud knows better.
    moto.ec2(
        &format!("TerminateInstances&InstanceId.1={spot}"),
        "instanceId",
    )
    .await;
    server.run_jobs().await;
    assert_has(
        &server.await_node("spot", |_| true).await,
        json!({"ready": false, "ended_after": null}),
    );
    assert_eq!(server.list("/nodes").await.len(), 1);
}

/// AWS, and the API server of its one EKS cluster, `prod`.
async fn eks() -> (StandIn, StandIn) {
    let (aws, cluster) = (StandIn::start().await, StandIn::start().await);
    aws.json("/clusters", json!({"clusters": ["prod"]}));
    aws.json(
        "/clusters/prod",
        json!({"cluster": {"endpoint": cluster.url}}),
    );
    cluster.json(
        "/api/v1/namespaces/kube-system",
        json!({"metadata": {"uid": "1"}}),
    );
    let version = "major minor gitCommit gitTreeState buildDate goVersion compiler platform"
        .split(' ')
        .map(|name| (name, ""));
    cluster.json(
        "/version",
        version.chain([("gitVersion", "v1.35.0-eks-1")]).collect(),
    );
    let node = json!({"metadata": {"name": "a", "uid": "a", "creationTimestamp": minutes_ago(1)}, "spec": {"providerID": "aws:///us-east-1a/i-1"}});
    cluster.json(
        "/api/v1/nodes",
        json!({"metadata": {"resourceVersion": "1"}, "items": [node]}),
    );
    (aws, cluster)
}

#[tokio::test]
#[ignore = "needs chromium"]
async fn an_admin_adds_an_account_and_connects_its_cluster_in_the_browser() {
    let (aws, _cluster) = eks().await;
    play(
        "cloud-account.js",
        &mut Server::start(&["--aws-endpoint-url", &aws.url]).await,
        None,
    )
    .await;
}

#[tokio::test]
async fn an_eks_cluster_is_connected_with_a_presigned_token_and_pays_its_fee() {
    let (aws, cluster) = eks().await;
    let fees = "TermType,PricePerUnit,Currency,usageType\nOnDemand,0.1,USD,USE1-AmazonEKS-Hours:perCluster\nOnDemand,0.5,USD,USE1-AmazonEKS-Hours:extendedSupport";
    aws.reply(
        "/offers/v1.0/aws/AmazonEKS/current/us-east-1/index.csv",
        200,
        fees,
    );
    let server = Server::start(&[
        "--aws-endpoint-url",
        &aws.url,
        "--aws-price-list-url",
        &aws.url,
    ])
    .await;
    let mut account = account();
    account["name"] = "aws".into();
    server
        .send("POST", "/cloud-accounts", account)
        .await
        .json(201);
    let connect = async |name: &str| {
        server
            .send(
                "POST",
                "/cloud-accounts/aws/clusters",
                json!({"name": name, "region": "us-east-1"}),
            )
            .await
    };
    connect("other").await.assert_problem(409, "404");
    assert_has(
        &connect("prod").await.json(201),
        json!({"source": "eks", "apply_enabled": false}),
    );

    let token = cluster.requests()[0]
        .split("Bearer k8s-aws-v1.")
        .nth(1)
        .unwrap()
        .to_owned();
    let signed = String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(token).unwrap()).unwrap();
    for part in [
        "Action=GetCallerIdentity",
        "X-Amz-SignedHeaders=host%3Bx-k8s-aws-id",
        "us-east-1%2Fsts%2Faws4_request",
        "X-Amz-Signature=",
    ] {
        assert!(signed.contains(part), "{signed}");
    }
    server
        .send("DELETE", "/cloud-accounts/aws", Value::Null)
        .await
        .assert_problem(409, "Archive it first");
    let has_cost = |summary: &Value| summary["month_to_date"]["cost"][0]["amount"].is_string();
    until(
        async || server.get("/costs/summary?kind=fee").await,
        has_cost,
    )
    .await;
}
