//! Short ways for these tests to make nodes, pods, prices and queries, and to read answers.

use chrono::TimeDelta;
use rand::RngExt;
use rand::rngs::StdRng;
use rust_decimal::Decimal;
use sqlx::PgConnection;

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
use crate::store::allocation;
use crate::store::allocation::queries::Budget;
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
    pub async fn set_price(&self, instance_type: &str, rate: Decimal, since: Time) {
        let price = list_price(instance_type, rate, since);
        self.add_list_prices(&[price]).await;
        self.reprice().await;
    }

    /// The answer to a query.
    pub async fn costs(&self, query: &CostQuery) -> Vec<Cost> {
        let conn = &mut self.conn().await;
        costs_within(conn, query, TimeDelta::MAX).await.unwrap()
    }
}

/// The answer to a query, unless that takes the runs of pods for longer than `time_of_runs`.
pub async fn costs_within(
    conn: &mut PgConnection,
    query: &CostQuery,
    time_of_runs: TimeDelta,
) -> Option<Vec<Cost>> {
    let directory = directory::load(conn).await.unwrap();
    let clusters = query.values_of(Attribute::Cluster);
    let pools = query.values_of(Attribute::Pool);
    let places = directory.places(&clusters, &pools).unwrap();

    let by_id = query.by_id(&places);
    let sums = if query.is_of_pods() {
        let budget = Budget {
            points: usize::MAX,
            time_of_runs,
        };
        let sums = allocation::queries::sums(conn, &by_id, budget).await;
        sums.unwrap()?
    } else {
        queries::sums(conn, &by_id).await.unwrap()
    };
    let context = QueryContext {
        places,
        directory,
        ..QueryContext::default()
    };
    Some(query.items(sums, &context))
}
