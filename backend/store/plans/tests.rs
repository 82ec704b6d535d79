//! Writes what a cluster reports, and reads it back as a scenario.

use std::sync::Arc;

use rust_decimal::dec;

use crate::domain::base::time::at;
use crate::domain::kubernetes::cluster_objects::{ClusterObject, PodBudget};
use crate::domain::kubernetes::pod::Pod;
use crate::domain::kubernetes::pod_spec::PodSpec;
use crate::domain::kubernetes::resource::{Resource, WatchState};
use crate::domain::kubernetes::resource_list::CPU;
use crate::domain::kubernetes::snapshot::{Resources, Snapshot};
use crate::domain::observations::observation::{Content, Observation, Sighting};
use crate::domain::plans::scenario::Scenario;
use crate::domain::prices::file::read_prices;
use crate::domain::prices::price::PriceKind;
use crate::store::example::Ledger;

/// A pod of the Deployment `web` that selects a disk.
fn web(name: &str, node: Option<&str>) -> Pod {
    let mut spec = PodSpec::default();
    spec.constraints.requests.set(CPU, 250);
    spec.constraints.node_selector = [("disk".into(), "ssd".into())].into();
    Pod {
        namespace: "shop".into(),
        name: name.into(),
        labels: [
            ("app".into(), "web".into()),
            ("pod-template-hash".into(), "7c".into()),
        ]
        .into(),
        owner_kind: Some("Deployment".into()),
        owner_name: Some("web".into()),
        node_name: node.map(str::to_owned),
        requests: Resources {
            cpu_millis: Some(250),
            ..Resources::default()
        },
        spec: Arc::new(spec),
        created_at: at("10:00"),
        scheduled_at: node.map(|_| at("10:00")),
        ..Pod::default()
    }
}

fn seen(pod: &Pod, clock: &str) -> Sighting {
    let content = Content::Pod(Box::new(pod.clone()));
    Sighting::example(Resource::Pods, &pod.name, clock, content)
}

fn listed(resource: Resource, present: &[&str]) -> Observation {
    Observation::Listed {
        resource,
        present: present.iter().map(|uid| (*uid).to_owned()).collect(),
        at: at("10:05"),
    }
}

/// A cluster with the nodes `a` and `b`.
async fn two_nodes() -> Ledger {
    let ledger = Ledger::new().await;
    let nodes = ["a", "b"].map(|name| Snapshot::machine(name, name).seen("10:00"));
    ledger.see(nodes).await;
    ledger
}

async fn scenario(ledger: &Ledger) -> Scenario {
    ledger.watch_until(at("10:05")).await;
    let conn = &mut ledger.conn().await;
    let loading = super::scenario(conn, ledger.lease.cluster, at("10:05"));
    loading.await.unwrap()
}

async fn spec_count(ledger: &Ledger) -> i64 {
    let count = sqlx::query_scalar("SELECT count(*) FROM pod_specs");
    count.fetch_one(&mut *ledger.conn().await).await.unwrap()
}

#[tokio::test]
async fn equal_pods_are_counted_by_node_and_share_one_spec_until_the_last_has_ended() {
    let ledger = two_nodes().await;
    let pods = [
        web("1", Some("a")),
        web("2", Some("a")),
        web("3", Some("b")),
        Pod {
            is_unschedulable: true,
            ..web("4", None)
        },
        web("5-not-tried-yet", None),
        web("6", Some("ended-node")),
    ];
    ledger.see(pods.iter().map(|pod| seen(pod, "10:00"))).await;

    let found = scenario(&ledger).await;
    assert_eq!(found.not_checked, [""; 0]);
    let groups = &found.pods;
    let counts = Vec::from_iter(
        groups
            .iter()
            .map(|group| (group.node.as_deref(), group.count)),
    );
    assert_eq!(counts, [(Some("a"), 2), (Some("b"), 1), (None, 1)]);
    assert_eq!(*groups[0].labels, pods[0].labels);
    assert_eq!(*groups[0].constraints, pods[0].spec.constraints);
    assert!(Arc::ptr_eq(&groups[0].labels, &groups[2].labels));
    assert!(Arc::ptr_eq(&groups[0].constraints, &groups[2].constraints));
    assert_eq!(spec_count(&ledger).await, 1);

    let mut resized = pods[0].clone();
    Arc::make_mut(&mut resized.spec)
        .constraints
        .requests
        .set(CPU, 500);
    ledger.see([seen(&resized, "10:01")]).await;
    assert_eq!(spec_count(&ledger).await, 2);

    let deletion = Sighting {
        deleted: true,
        ..seen(&resized, "10:02")
    };
    ledger.see([deletion]).await;
    assert_eq!(spec_count(&ledger).await, 1);

    ledger.write(&[listed(Resource::Pods, &[])]).await;
    assert_eq!(spec_count(&ledger).await, 0);
}

#[tokio::test]
async fn a_pod_of_an_earlier_release_has_only_its_requests_until_it_is_listed_again() {
    let ledger = two_nodes().await;
    let pod = web("1", Some("a"));
    ledger.see([seen(&pod, "10:00")]).await;
    let forget = "UPDATE pods SET spec_id = NULL, own_labels = NULL; DELETE FROM pod_specs";
    ledger.run_sql(forget).await;

    let before = scenario(&ledger).await;
    assert_eq!(before.pods[0].constraints.requests.get(CPU), 250);
    assert!(before.not_checked[0].starts_with("Only the requests are known of 1 pod,"));

    ledger.see([seen(&pod, "10:01")]).await;
    let after = scenario(&ledger).await;
    assert_eq!(*after.pods[0].constraints, pod.spec.constraints);
    assert_eq!(after.not_checked, [""; 0]);
}

#[tokio::test]
async fn what_may_not_be_read_is_named_and_daemon_sets_are_then_inferred() {
    let ledger = two_nodes().await;
    let resources = vec![Resource::DaemonSets, Resource::PodBudgets];
    let forbidden = |resource| Observation::Interrupted {
        resource,
        state: WatchState::Forbidden,
        detail: None,
    };
    let connected = Observation::Connected {
        version: None,
        resources,
        at: at("10:00"),
    };
    ledger
        .write(&[connected, forbidden(Resource::DaemonSets)])
        .await;
    ledger.write(&[listed(Resource::Pods, &[])]).await;

    let daemon = Pod {
        owner_kind: Some("DaemonSet".into()),
        ..web("1", Some("a"))
    };
    let budget = ClusterObject::PodBudget(PodBudget::default());
    let budget = Sighting::example(Resource::PodBudgets, "pdb", "10:05", budget.into());
    ledger.see([seen(&daemon, "10:05"), budget]).await;
    ledger
        .write(&[listed(Resource::PodBudgets, &["pdb"])])
        .await;

    let found = scenario(&ledger).await;
    assert_eq!(found.objects.pod_budgets.len(), 1);
    assert_eq!(found.objects.daemon_sets[0].name, "web");
    let notes = found.not_checked.join("\n");
    assert!(
        notes.contains("no permission to read DaemonSets. The room"),
        "{notes}"
    );
    assert!(!notes.contains("PodDisruptionBudgets"), "{notes}");

    ledger.write(&[forbidden(Resource::PodBudgets)]).await;
    assert!(scenario(&ledger).await.objects.pod_budgets.is_empty());
}

#[tokio::test]
async fn a_node_has_its_list_price_and_its_own_unless_that_is_in_another_currency() {
    let ledger = two_nodes().await;
    let large =
        Snapshot::machine("c", "c").labelled("node.kubernetes.io/instance-type", "m5.2xlarge");
    ledger.see([large.seen("10:00")]).await;
    let own_prices = "\
cloud,region,instance_type,os,capacity_type,price_per_hour,currency,as_of
aws,us-east-1,m5.large,linux,on-demand,0.07,USD,2020-01-01
aws,us-east-1,m5.2xlarge,linux,on-demand,0.3,EUR,2020-01-01";
    let own_prices = read_prices(own_prices.as_bytes(), PriceKind::Custom).unwrap();
    ledger.import(&own_prices).await;

    let found = scenario(&ledger).await;
    assert_eq!(found.currency.as_deref(), Some("USD"));
    assert_eq!(found.nodes[0].price.list, Some(dec!(0.096).into()));
    assert_eq!(found.nodes[0].price.paid, Some(dec!(0.07).into()));
    assert_eq!(found.nodes[2].price, Default::default());
    assert!(found.not_checked[0].contains("1 node in other currencies"));
}
