//! Tests AWS accounts against moto, a third party's mock of AWS, and connecting an EKS cluster.

use std::process::Stdio;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Child;

use super::setup::bare_node;
use super::times::minutes_ago;
use crate::browser::play;
use crate::support::{Rig, Server, StandIn, assert_contains, assert_has, tool, until};

/// A running moto, which is killed when this is dropped.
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
        let url = loop {
            let line = lines.next_line().await.unwrap().expect("moto starts");
            if let Some((_, url)) = line.split_once("Running on ") {
                break url.to_owned();
            }
        };

        // moto logs each request, and would block if nobody read its output.
        tokio::spawn(async move { while let Ok(Some(_)) = lines.next_line().await {} });
        Self {
            url,
            _process: process,
        }
    }

    /// Posts a request that must succeed. moto tells the service from the signature's scope, and
    /// checks nothing else.
    async fn call(&self, service: &str, path: &str, body: &str) -> String {
        let kind = if body.starts_with('{') {
            "application/json"
        } else {
            "application/x-www-form-urlencoded"
        };
        let scope = format!(
            "AWS4-HMAC-SHA256 Credential=test/20260101/us-east-1/{service}/aws4_request, \
             SignedHeaders=host, Signature=0"
        );

        let client = reqwest::Client::builder().no_proxy().build().unwrap();
        let reply = client
            .post(format!("{}{path}", self.url))
            .header("authorization", scope)
            .header("content-type", kind)
            .body(body.to_owned())
            .send()
            .await
            .unwrap();

        let status = reply.status();
        let text = reply.text().await.unwrap();
        assert!(status.is_success(), "{body}: {text}");

        text
    }

    /// Calls an action of EC2, and returns the text of the first `element` of the reply.
    async fn ec2(&self, action: &str, element: &str) -> String {
        let body = format!("Version=2016-11-15&Action={action}");
        let reply = self.call("ec2", "/", &body).await;

        let (_, from_text) = reply.split_once(&format!("<{element}>")).unwrap();
        from_text.split('<').next().unwrap().to_owned()
    }

    /// Launches a g4dn.xlarge on the spot market, and returns its id.
    async fn launch_spot_instance(&self, image: &str) -> String {
        let run = format!(
            "RunInstances&MinCount=1&MaxCount=1&ImageId={image}&InstanceType=g4dn.xlarge&\
             InstanceMarketOptions.MarketType=spot&Placement.AvailabilityZone=us-east-1a"
        );
        self.ec2(&run, "instanceId").await
    }

    /// Creates an Auto Scaling group for eksctl's pool `own`, and returns the id of its one
    /// m5.large.
    async fn launch_in_group(&self, image: &str) -> String {
        let configuration = format!(
            "Action=CreateLaunchConfiguration&LaunchConfigurationName=c&ImageId={image}&\
             InstanceType=m5.large"
        );
        self.call("autoscaling", "/", &configuration).await;

        let tag = "Tags.member.1.Key=alpha.eksctl.io/nodegroup-name&Tags.member.1.Value=own&\
                   Tags.member.1.PropagateAtLaunch=true";
        let group = format!(
            "Action=CreateAutoScalingGroup&AutoScalingGroupName=g&LaunchConfigurationName=c&\
             MinSize=1&MaxSize=7&AvailabilityZones.member.1=us-east-1a&{tag}"
        );
        self.call("autoscaling", "/", &group).await;

        let search = "DescribeInstances&Filter.1.Name=instance-type&Filter.1.Value.1=m5.large";
        self.ec2(search, "instanceId").await
    }

    /// Creates the EKS cluster `rig`, with the empty node group `managed`.
    async fn create_eks_cluster(&self) {
        let cluster = concat!(
            r#"{"name": "rig", "roleArn": "arn:aws:iam::123456789012:role/r", "#,
            r#""resourcesVpcConfig": {}}"#,
        );
        self.call("eks", "/clusters", cluster).await;

        let node_group = concat!(
            r#"{"nodegroupName": "managed", "subnets": [], "#,
            r#""nodeRole": "arn:aws:iam::123456789012:role/r", "#,
            r#""scalingConfig": {"minSize": 0, "maxSize": 3, "desiredSize": 0}}"#,
        );
        self.call("eks", "/clusters/rig/node-groups", node_group)
            .await;
    }
}

fn account() -> Value {
    json!({
        "cloud": "aws",
        "regions": ["us-east-1"],
        "credentials": {"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "secret"},
    })
}

#[tokio::test]
#[ignore = "needs control-plane, moto"]
async fn moto_tells_what_unlabelled_nodes_are_and_what_selectors_select() {
    let (moto, rig) = tokio::join!(Moto::start(), Rig::start());
    let image = moto.ec2("DescribeImages&Owner.1=amazon", "imageId").await;
    let spot = moto.launch_spot_instance(&image).await;
    let grouped = moto.launch_in_group(&image).await;
    moto.create_eks_cluster().await;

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
    let expected = json!({
        "instance_type": "g4dn.xlarge",
        "capacity_type": "spot",
        "price_per_hour": "0.00001",
        "instance_type_facts": {"gpus": 1, "vcpus": "4"},
    });
    assert_has(&node, expected);
    assert!(node["launched_at"].as_str().unwrap() <= node["registered_at"].as_str().unwrap());

    let receipt = server.receipt("grouped").await;
    let expected = json!({"capacity_type": "on-demand", "pool": "own"});
    assert_has(&receipt, expected);

    server.run_jobs().await;
    let expected = json!([["managed", 0, 3], ["own", 1, 7]]);
    assert_eq!(server.bounds().await, expected);

    let clusters = server.list("/cloud-accounts/aws/clusters").await;
    assert_eq!(clusters, [json!({"name": "rig", "region": "us-east-1"})]);

    assert_preview_resolves_selectors(&moto, &server, &image).await;

    // The Node is still there, and the cloud knows better.
    let terminate = format!("TerminateInstances&InstanceId.1={spot}");
    moto.ec2(&terminate, "instanceId").await;
    server.run_jobs().await;
    let receipt = server.receipt("spot").await;
    assert_has(&receipt, json!({"ready": false, "ended_after": null}));
    assert_eq!(server.list("/nodes").await.len(), 1);
}

/// Previews a node class that selects this image, one subnet by a tag, and no security group.
async fn assert_preview_resolves_selectors(moto: &Moto, server: &Server, image: &str) {
    let subnet = moto.ec2("DescribeSubnets", "subnetId").await;
    let tag = format!("Action=CreateTags&ResourceId.1={subnet}&Tag.1.Key=use&Tag.1.Value=nodes");
    moto.call("ec2", "/", &tag).await;

    let spec = json!({
        "role": "r",
        "amiFamily": "AL2023",
        "amiSelectorTerms": [{"id": image}],
        "subnetSelectorTerms": [{"tags": {"use": "no*"}}],
        "securityGroupSelectorTerms": [{"name": "missing"}],
    });
    let class = json!({
        "apiVersion": "karpenter.k8s.aws/v1",
        "kind": "EC2NodeClass",
        "metadata": {"name": "c"},
        "spec": spec,
    });
    let body = json!({"cluster": "rig", "source": class.to_string()});
    let preview = server.post("/previews", body).await.json(201);

    let resolved = &preview["objects"][0]["resolved"];
    assert_eq!(resolved["subnets"][0]["id"], subnet, "{preview}");
    assert!(resolved["subnets"][1].is_null(), "{preview}");
    assert_eq!(resolved["images"][0]["id"], image, "{preview}");
    assert_contains(
        &preview["warnings"].to_string(),
        "selects no security groups",
    );
}

/// Starts a stand-in for AWS, whose one EKS cluster, `prod`, has this API server.
async fn start_aws(api_server: &StandIn) -> StandIn {
    let aws = StandIn::start().await;
    aws.json("/clusters", json!({"clusters": ["prod"]}));
    let body = json!({"cluster": {"endpoint": api_server.url}});
    aws.json("/clusters/prod", body);
    aws
}

/// Starts a stand-in for the API server of an EKS cluster with one Node.
async fn start_api_server() -> StandIn {
    let cluster = StandIn::start().await;
    let namespace = json!({"metadata": {"uid": "1"}});
    cluster.json("/api/v1/namespaces/kube-system", namespace);

    let version = json!({
        "major": "",
        "minor": "",
        "gitVersion": "v1.35.0-eks-1",
        "gitCommit": "",
        "gitTreeState": "",
        "buildDate": "",
        "goVersion": "",
        "compiler": "",
        "platform": "",
    });
    cluster.json("/version", version);

    let node = json!({
        "metadata": {"name": "a", "uid": "a", "creationTimestamp": minutes_ago(1)},
        "spec": {"providerID": "aws:///us-east-1a/i-1"},
    });
    let body = json!({"metadata": {"resourceVersion": "1"}, "items": [node]});
    cluster.json("/api/v1/nodes", body);
    cluster
}

#[tokio::test]
#[ignore = "needs chromium"]
async fn an_admin_adds_an_account_and_connects_its_cluster_in_the_browser() {
    let cluster = start_api_server().await;
    let aws = start_aws(&cluster).await;
    let mut server = Server::start(&["--aws-endpoint-url", &aws.url]).await;

    play("cloud-account.js", &mut server, None).await;
}

#[tokio::test]
async fn an_eks_cluster_is_connected_with_a_presigned_token_and_pays_its_fee() {
    let cluster = start_api_server().await;
    let aws = start_aws(&cluster).await;
    let fees = "TermType,PricePerUnit,Currency,usageType\n\
                OnDemand,0.1,USD,USE1-AmazonEKS-Hours:perCluster\n\
                OnDemand,0.5,USD,USE1-AmazonEKS-Hours:extendedSupport";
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
    server.post("/cloud-accounts", account).await.json(201);
    let connect = async |name: &str| {
        let body = json!({"name": name, "region": "us-east-1"});
        server.post("/cloud-accounts/aws/clusters", body).await
    };

    connect("other").await.assert_problem(409, "404");

    let connected = connect("prod").await.json(201);
    assert_has(&connected, json!({"source": "eks", "apply_enabled": false}));

    let requests = cluster.requests();
    let (_, token) = requests[0].split_once("Bearer k8s-aws-v1.").unwrap();
    let signed = String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(token).unwrap()).unwrap();
    for part in [
        "Action=GetCallerIdentity",
        "X-Amz-SignedHeaders=host%3Bx-k8s-aws-id",
        "us-east-1%2Fsts%2Faws4_request",
        "X-Amz-Signature=",
    ] {
        assert_contains(&signed, part);
    }

    server
        .delete("/cloud-accounts/aws")
        .await
        .assert_problem(409, "Archive it first");

    let has_cost = |summary: &Value| summary["month_to_date"]["cost"][0]["amount"].is_string();
    until(
        async || server.get("/costs/summary?kind=fee").await,
        has_cost,
    )
    .await;
}
