//! Tests what is read from an AWS account: its instances, its groups and their scaling activities.

use serde_json::{Value, json};

use super::findings::billed_seconds;
use super::models::aws::{Activity, Aws, Group, Instance, Region};
use super::models::served::Served;
use super::setup::{Setup, bare_node};
use super::times::{HOUR, minutes_ago};
use crate::support::{M5_LARGE, Rig, Server, assert_contains, assert_has};

const SHORTAGE: &str = "We currently do not have sufficient m5.large capacity in the \
                        Availability Zone you requested (us-east-1b).";

pub fn account(key: &str, regions: &[&str]) -> Value {
    let credentials = json!({"AWS_ACCESS_KEY_ID": key, "AWS_SECRET_ACCESS_KEY": "secret"});
    json!({"cloud": "aws", "regions": regions, "credentials": credentials})
}

/// A member of the node group `web` of the EKS cluster `rig`, launched 10 hours ago.
fn instance(id: &str, zone: &'static str) -> Instance {
    let tags = vec![
        ("aws:autoscaling:groupName", "eks-web"),
        ("eks:cluster-name", "rig"),
        ("eks:nodegroup-name", "web"),
    ];
    Instance {
        id: id.to_owned(),
        zone,
        state: "running",
        launched_minutes_ago: 600,
        tags,
        ..Instance::default()
    }
}

fn node_group(name: &str, max: i64) -> Value {
    json!({
        "clusterName": "rig",
        "nodegroupName": name,
        "scalingConfig": {"minSize": 0, "maxSize": max},
        "resources": {"autoScalingGroups": [{"name": format!("eks-{name}")}]},
    })
}

/// Returns the region in which the watched cluster is.
fn home_region(aws: &mut Aws) -> &mut Region {
    aws.region("one", "us-east-1")
}

/// The cluster is in the first account's us-east-1, with one more Node in the second account. Its
/// namesake in eu-west-1 is not watched.
async fn start(prepare: impl FnOnce(&mut Region)) -> Setup<Aws> {
    let mut model = Aws::default();
    *home_region(&mut model) = Region {
        instances: vec![Instance {
            launched_minutes_ago: 3,
            ..instance("i-joined", "us-east-1a")
        }],
        groups: ["eks-web", "eks-gpu", "other"]
            .map(|name| Group {
                name,
                min: 0,
                max: 1,
            })
            .into(),
        node_groups: vec![
            node_group("web", 5),
            node_group("gpu", 2),
            node_group("arm", 3),
        ],
        ..Region::default()
    };
    prepare(home_region(&mut model));

    let abroad = model.region("one", "eu-west-1");
    abroad.instances.push(instance("i-namesake", "eu-west-1a"));
    abroad.node_groups.push(node_group("web", 99));
    model.region("two", "us-east-1").instances.push(Instance {
        tags: Vec::new(),
        ..instance("i-guest", "us-east-1b")
    });

    let (aws, rig) = tokio::join!(Served::start(model), Rig::start());
    aws.fail_once(
        "/?Action=DescribeAutoScalingGroups",
        400,
        "<Code>Throttling</Code>",
    );
    rig.create(&bare_node("joined", "aws:///us-east-1a/i-joined"))
        .await;
    rig.create(&bare_node("guest", "aws:///us-east-1b/i-guest"))
        .await;

    let server = Server::watching(&rig, &["--aws-endpoint-url", &aws.url]).await;
    server.import_prices(M5_LARGE).await;
    server
        .add_account("one", account("one", &["us-east-1", "eu-west-1"]))
        .await;
    server
        .add_account("two", account("two", &["us-east-1"]))
        .await;
    Setup {
        server,
        rig,
        cloud: aws,
    }
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn aws_gives_machines_that_never_joined_with_their_disks_even_if_auto_mode_hides_them() {
    let setup = start(|region| {
        let tags = vec![
            ("eks:eks-cluster-name", "rig"),
            ("eks:kubernetes-node-pool-name", "general"),
        ];
        region.instances.push(instance("i-stray", "us-east-1b"));
        region.instances.push(Instance {
            is_managed: true,
            tags,
            ..instance("i-auto", "us-east-1b")
        });
    })
    .await;
    let aws = &setup.cloud;
    let server = &setup.server;

    let names = server.node_names("state=all").await;
    assert_eq!(names, ["guest", "i-auto", "i-stray", "joined"]);

    let receipt = server.receipt("guest").await;
    let expected = json!({"instance_type": "m5.large", "zone": "us-east-1b"});
    assert_has(&receipt, expected);

    let receipt = server.receipt("i-auto").await;
    let expected = json!({"provisioner": "eks-auto", "pool": "general", "trouble": "stuck"});
    assert_has(&receipt, expected);
    assert!(billed_seconds(&server.receipt("i-stray").await) >= 10 * HOUR - 60);

    for name in ["joined", "i-auto"] {
        assert_eq!(server.disks(name).await, json!([["gp3", 20]]));
    }

    let bounds = server.bounds().await;
    let expected = json!([
        ["arm", 0, 3],
        ["general", null, null],
        ["gpu", 0, 2],
        ["web", 0, 5]
    ]);
    assert_eq!(bounds, expected);

    // A list that fails, or comes in another form, ends nothing.
    aws.reply(
        "/?Action=DescribeInstances&Version=2016-11-15&NextToken=2",
        200,
        "<Response/>",
    );
    let jobs = json!(server.run_jobs().await);
    assert_contains(&jobs.to_string(), "has no reservationSet");
    assert_eq!(server.list("/nodes").await.len(), 4);
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn each_state_of_an_aws_instance_is_billed_as_aws_bills_it() {
    const ENDED: [&str; 4] = ["shutting-down", "stopped", "stopping", "terminated"];
    let setup = start(|region| {
        for state in ENDED.into_iter().chain(["pending", "unheard-of"]) {
            region
                .instances
                .push(instance(&format!("i-seen-{state}"), "us-east-1a"));
            region.instances.push(Instance {
                state,
                ..instance(&format!("i-found-{state}"), "us-east-1b")
            });
        }
    })
    .await;
    let aws = &setup.cloud;
    let server = &setup.server;

    aws.change(|aws| {
        for state in ENDED {
            let instance = home_region(aws).instance(&format!("i-seen-{state}"));
            instance.state = state;
            instance.stopped_minutes_ago = Some(60);
        }

        home_region(aws).instance("i-seen-unheard-of").state = "unheard-of";
        let restarted = home_region(aws).instance("i-seen-pending");
        restarted.state = "pending";
        restarted.launched_minutes_ago = 0;
    });
    server.run_jobs().await;

    assert!(server.node_names("state=all&q=found").await.is_empty());
    assert_eq!(server.node_names("q=seen").await, ["i-seen-unheard-of"]);

    let page = server.accounts_page().await;
    assert_contains(
        &page,
        "2 instances does not say whether it runs (unheard-of)",
    );

    for state in ENDED {
        let name = format!("i-seen-{state}");
        let node = server.receipt(&name).await;
        let expected =
            json!({"ended_at": minutes_ago(60), "end_cause": {"kind": "never-registered"}});
        assert_has(&node, expected);
        assert_eq!(billed_seconds(&node), 9 * HOUR, "{state}");
        assert_eq!(server.disks(&name).await, json!([["gp3", 20]]), "{state}");
    }
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn activities_give_causes_and_failures_and_are_asked_for_from_a_mark() {
    let setup = start(|region| {
        let refresh = "An instance was taken out of service in response to an instance refresh.";
        let growth = "An instance was started, increasing the capacity from 0 to 1.";
        region.activities = vec![
            Activity {
                group: "eks-web",
                description: "Terminating EC2 instance: i-hooked",
                status: "MidLifecycleAction",
                words: "",
                minutes_ago: 25 * 60,
            },
            Activity {
                group: "eks-web",
                description: "Terminating EC2 instance: i-joined",
                status: "InProgress",
                words: refresh,
                minutes_ago: 1,
            },
            Activity {
                group: "eks-web",
                description: "Launching a new EC2 instance: i-slow",
                status: "MidLifecycleAction",
                words: "",
                minutes_ago: 120,
            },
            Activity {
                group: "eks-web",
                description: "Launching a new EC2 instance: i-joined",
                status: "Successful",
                words: growth,
                minutes_ago: 3,
            },
            Activity {
                group: "eks-gpu",
                description: "Launching a new EC2 instance.",
                status: "Failed",
                words: SHORTAGE,
                minutes_ago: 10,
            },
        ];
    })
    .await;
    let aws = &setup.cloud;
    let server = &setup.server;

    let failures = server.list("/failures").await;
    let expected = json!({"kind": "no-capacity", "zone": "us-east-1b", "pool": "gpu"});
    assert_has(&failures[0], expected);

    // The mark is the time from which activities are asked for. It waits for the launch that is
    // still open, so that launch's outcome is seen.
    server.run_jobs().await;
    aws.change(|aws| home_region(aws).activities[2].status = "Cancelled");
    server.run_jobs().await;
    assert_eq!(server.failures().await, ["gpu no-capacity", "web other"]);

    let earlier_requests = aws.requests().len();
    server.run_jobs().await;
    for request in &aws.requests()[earlier_requests..] {
        if request.contains("ScalingActivities") {
            let (_, encoded_time) = request.split_once("Values.member.1=").unwrap();
            let since = encoded_time.replace("%3A", ":");
            assert!(since > minutes_ago(31), "{request}");
        }
    }

    setup.rig.delete(&bare_node("joined", "")).await;
    let ended = server.await_end("joined").await;
    let causes = json!({
        "start_cause": {"kind": "scale-up"},
        "end_cause": {"kind": "rollout", "certainty": "observed"},
    });
    assert_has(&ended, causes);
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn a_missing_aws_permission_turns_off_only_its_own_feature_and_is_named() {
    let setup = start(|region| {
        region.denied = vec!["DescribeVolumes", "DescribeScalingActivities"];
        region.activities.push(Activity {
            group: "eks-web",
            description: "Launching a new EC2 instance.",
            status: "Failed",
            words: SHORTAGE,
            minutes_ago: 120,
        });
    })
    .await;
    let aws = &setup.cloud;
    let server = &setup.server;

    server.run_jobs().await;
    let receipt = server.receipt("joined").await;
    let expected = json!({"instance_type": "m5.large", "pool": "web"});
    assert_has(&receipt, expected);
    assert_eq!(server.disks("joined").await, Value::Null);

    let page = server.accounts_page().await;
    assert_contains(&page, "need ec2:DescribeVolumes");
    assert_contains(&page, "need autoscaling:DescribeScalingActivities");

    aws.change(|aws| home_region(aws).denied.clear());
    server.run_jobs().await;
    assert_eq!(server.failures().await, ["web no-capacity"]);
    assert!(!server.accounts_page().await.contains("Warning"));

    // What was known stays known while its list fails.
    aws.change(|aws| {
        home_region(aws).denied = vec!["DescribeVolumes", "DescribeAutoScalingGroups"]
    });
    aws.reply("/clusters", 403, "");
    server.run_jobs().await;
    assert_eq!(server.disks("joined").await, json!([["gp3", 20]]));

    let bounds = server.bounds().await;
    let expected = json!([["arm", 0, 3], ["gpu", 0, 2], ["web", 0, 5]]);
    assert_eq!(bounds, expected);
}
