//! Short ways for these tests to make nodes, pods, prices and queries, and to read answers.

use chrono::TimeDelta;
use futures::TryStreamExt;
use rand::RngExt;
use rand::rngs::StdRng;
use rust_decimal::Decimal;

use crate::domain::allocation::sums::Allocation;
use crate::domain::base::cloud::Cloud;
use crate::domain::base::query_context::QueryContext;
use crate::domain::base::time::{Range, Time};
use crate::domain::costs::answer::Cost;
use crate::domain::costs::query::{Attribute, CostFilter, CostQuery, CostStep};
use crate::domain::kubernetes::pod::Pod;
use crate::domain::kubernetes::resource::Resource;
use crate::domain::kubernetes::snapshot::{Resources, Snapshot};
use crate::domain::observations::observation::{Content, Sighting};
use crate::domain::prices::price::Price;
use crate::store::allocation::loads;
use crate::store::clusters::directory;
use crate::store::costs::queries;
use crate::store::example::Ledger;

pub const GIB: i64 = 1 << 30;

pub fn size(cpu_millis: i64, memory_bytes: i64, gpus: i32) -> Resources {
    Resources {
        cpu_millis: Some(cpu_millis),
        memory_bytes: Some(memory_bytes),
        gpus: Some(gpus),
        ..Resources::default()
    }
}

/// An on-demand Node in us-east-1a, made at 10:00.
pub fn node(name: &str, instance_type: &str, capacity: Resources) -> Snapshot {
    let node = Snapshot::machine(name, &format!("i-{name}"))
        .labelled("node.kubernetes.io/instance-type", instance_type);
    Snapshot {
        capacity: Some(capacity),
        ..node
    }
}

/// A pod that is made and bound to its node at once.
pub fn pod(namespace: &str, name: &str, node: &str, requests: Resources, from: Time) -> Pod {
    Pod {
        namespace: namespace.to_owned(),
        name: name.to_owned(),
        node_name: Some(node.to_owned()),
        requests,
        created_at: from,
        scheduled_at: Some(from),
        ..Pod::default()
    }
}

/// A sighting of a pod as it finished, or else as it was made.
pub fn pod_seen(pod: Pod) -> Sighting {
    let at = pod.finished_at.unwrap_or(pod.created_at);
    let uid = pod.name.clone();
    let content = Content::Pod(Box::new(pod));
    Sighting {
        at,
        ..Sighting::example(Resource::Pods, &uid, "10:00", content)
    }
}

/// The list price of an on-demand machine in us-east-1.
pub fn list_price(instance_type: &str, rate: Decimal, since: Time) -> Price {
    Price {
        rate: rate.into(),
        ..Price::listed(Cloud::Aws, "us-east-1", instance_type, since)
    }
}

/// A query with no filter.
pub fn query(range: Range, step: Option<CostStep>, group_by: &[Attribute]) -> CostQuery {
    CostQuery {
        range,
        step,
        group_by: group_by.iter().map(|&attribute| attribute.into()).collect(),
        filter: CostFilter::new(),
    }
}

/// Any whole second from `from` to `to`, with both.
pub fn any_time(rng: &mut StdRng, from: Time, to: Time) -> Time {
    from + TimeDelta::seconds(rng.random_range(0..=(to - from).num_seconds()))
}

/// Any rate below 1, with all of its ten decimals.
pub fn any_rate(rng: &mut StdRng) -> Decimal {
    Decimal::new(rng.random_range(1..9_999_999_999), 10)
}

pub fn whole_seconds(hours: f64) -> i64 {
    (hours * 3_600.0).round() as i64
}

impl Ledger {
    /// Adds a list price, and has the nodes repriced.
    pub(super) async fn set_price(&self, instance_type: &str, rate: Decimal, since: Time) {
        let price = list_price(instance_type, rate, since);
        self.add_list_prices(&[price]).await;
        self.reprice().await;
    }

    /// The answer to a query that has no dimension of pods.
    pub(super) async fn costs(&self, query: &CostQuery) -> Vec<Cost> {
        let conn = &mut self.conn().await;
        let directory = directory::load(conn).await.unwrap();
        let clusters = query.values_of(Attribute::Cluster);
        let pools = query.values_of(Attribute::Pool);
        let places = directory.places(&clusters, &pools).unwrap();

        let sums = queries::sums(conn, &query.by_id(&places)).await.unwrap();
        let context = QueryContext {
            places,
            directory,
            ..QueryContext::default()
        };
        query.items(sums, &context)
    }

    /// The answer to a query by namespace or workload.
    pub(super) async fn allocate(&self, query: &CostQuery) -> Vec<Cost> {
        let conn = &mut self.conn().await;
        let loads: Vec<_> = loads::stream(conn, &query.of_nodes())
            .try_collect()
            .await
            .unwrap();

        let mut allocation = Allocation::new(query);
        for (_node, load) in &loads {
            allocation.add(load);
        }
        query.items(allocation.sums(), &QueryContext::default())
    }
}
