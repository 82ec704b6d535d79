//! Reading a cluster's live pods for the planner, as groups that share labels and constraints.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde::de::DeserializeOwned;
use sqlx::types::Json;
use sqlx::{Error, PgConnection, Result};
use uuid::Uuid;

use crate::domain::allocation::owner::namespace_of;
use crate::domain::base::ids::ClusterId;
use crate::domain::base::text::count;
use crate::domain::base::time::Time;
use crate::domain::kubernetes::constraints::Constraints;
use crate::domain::kubernetes::pod::is_protected;
use crate::domain::kubernetes::pod_spec::{ContainerSize, PodSpec};
use crate::domain::kubernetes::selector::Labels;
use crate::domain::kubernetes::snapshot::Resources;
use crate::domain::plans::scenario::{PodGroup, Scenario};
use crate::domain::plans::{nodes, pods};

/// Some equal pods on one node.
struct Row {
    node_name: Option<String>,
    workload: String,
    owner_kind: Option<String>,
    owner_id: Option<Uuid>,
    spec_id: Option<Uuid>,
    /// As JSON, like the claims.
    own_labels: Option<String>,
    volume_claims: Option<String>,
    is_terminating: bool,
    is_unready: bool,
    do_not_disrupt: Option<String>,
    protected_since: Option<Time>,
    cpu_millis: Option<i64>,
    memory_bytes: Option<i64>,
    gpus: Option<i32>,
    count: i32,
    first_name: String,
}

/// Gives the scenario its pods, in the order of their workloads and names.
pub async fn add(
    conn: &mut PgConnection,
    cluster: ClusterId,
    scenario: &mut Scenario,
) -> Result<()> {
    let mut rows = sqlx::query_file_as!(Row, "backend/store/plans/sql/pods.sql", cluster.0)
        .fetch_all(&mut *conn)
        .await?;
    rows.sort_unstable_by(|a, b| (&a.workload, &a.first_name).cmp(&(&b.workload, &b.first_name)));

    let mut shared = Shared {
        specs_by_id: specs_by_id(conn, cluster).await?,
        labels_by_owner: labels_by_owner(conn, &rows).await?,
        ..Shared::default()
    };
    let mut pods_without_spec = 0;
    scenario.pods.reserve(rows.len());
    for row in rows {
        if row.spec_id.is_none() {
            pods_without_spec += row.count.unsigned_abs() as usize;
        }
        scenario.pods.push(shared.group_of(row, scenario.now)?);
    }

    if pods_without_spec > 0 {
        scenario.not_checked.push(format!(
            "Only the requests are known of {}, until the cluster's Pods are listed again. Their \
             selectors, tolerations, affinities and volumes were not checked.",
            count(pods_without_spec, "pod"),
        ));
    }
    Ok(())
}

/// What groups have in common, so that each distinct value is made once.
#[derive(Default)]
struct Shared {
    specs_by_id: HashMap<Uuid, SharedSpec>,
    /// For the pods that an earlier release stored.
    specs_by_requests: HashMap<Resources, SharedSpec>,
    labels_by_owner: HashMap<Uuid, Labels>,
    whole_labels: HashMap<LabelsKey, Arc<Labels>>,
}

#[derive(Clone)]
struct SharedSpec {
    constraints: Arc<Constraints>,
    containers: Arc<Vec<ContainerSize>>,
}

impl From<PodSpec> for SharedSpec {
    fn from(spec: PodSpec) -> Self {
        Self {
            containers: Arc::new(spec.lasting_containers()),
            constraints: Arc::new(spec.constraints),
        }
    }
}

#[derive(PartialEq, Eq, Hash)]
struct LabelsKey {
    owner_id: Option<Uuid>,
    own_labels: Option<String>,
}

impl Shared {
    fn group_of(&mut self, row: Row, now: Time) -> Result<PodGroup> {
        let spec = self.spec(&row);
        let labels = self.labels(LabelsKey {
            owner_id: row.owner_id,
            own_labels: row.own_labels,
        })?;
        let annotation = row.do_not_disrupt.as_deref();
        Ok(PodGroup {
            namespace: namespace_of(&row.workload).to_owned(),
            workload: row.workload,
            role: pods::role_of(row.owner_kind.as_deref()),
            labels,
            constraints: spec.constraints,
            containers: spec.containers,
            volume_claims: parse(row.volume_claims.as_deref())?,
            node: row.node_name,
            count: row.count.unsigned_abs(),
            is_protected: annotation
                .is_some_and(|text| is_protected(text, row.protected_since, now)),
            is_terminating: row.is_terminating,
            is_unready: row.is_unready,
        })
    }

    fn spec(&mut self, row: &Row) -> SharedSpec {
        if let Some(id) = row.spec_id
            && let Some(spec) = self.specs_by_id.get(&id)
        {
            return spec.clone();
        }

        let requests = Resources {
            cpu_millis: row.cpu_millis,
            memory_bytes: row.memory_bytes,
            gpus: row.gpus,
            ..Resources::default()
        };
        let spec = self.specs_by_requests.entry(requests).or_insert_with(|| {
            let mut spec = PodSpec::default();
            spec.constraints.requests = nodes::list_of(requests);
            spec.into()
        });
        spec.clone()
    }

    fn labels(&mut self, key: LabelsKey) -> Result<Arc<Labels>> {
        if let Some(labels) = self.whole_labels.get(&key) {
            return Ok(Arc::clone(labels));
        }
        let mut labels: Labels = parse(key.own_labels.as_deref())?;
        if let Some(id) = key.owner_id
            && let Some(of_owner) = self.labels_by_owner.get(&id)
        {
            labels.extend(of_owner.clone());
        }

        let labels = Arc::new(labels);
        self.whole_labels.insert(key, Arc::clone(&labels));
        Ok(labels)
    }
}

/// A null stands for an empty list or map.
fn parse<Parsed: DeserializeOwned + Default>(json: Option<&str>) -> Result<Parsed> {
    match json {
        Some(json) => serde_json::from_str(json).map_err(|error| Error::Decode(error.into())),
        None => Ok(Parsed::default()),
    }
}

async fn specs_by_id(
    conn: &mut PgConnection,
    cluster: ClusterId,
) -> Result<HashMap<Uuid, SharedSpec>> {
    let specs = sqlx::query!(
        r#"SELECT id, body AS "body: Json<PodSpec>" FROM pod_specs WHERE cluster_id = $1"#,
        cluster.0,
    )
    .fetch_all(conn)
    .await?;

    let mut by_id = HashMap::new();
    for spec in specs {
        by_id.insert(spec.id, spec.body.0.into());
    }
    Ok(by_id)
}

async fn labels_by_owner(conn: &mut PgConnection, rows: &[Row]) -> Result<HashMap<Uuid, Labels>> {
    let ids: HashSet<Uuid> = rows.iter().filter_map(|row| row.owner_id).collect();
    let owners = sqlx::query!(
        r#"SELECT id, labels AS "labels: Json<Labels>" FROM owners WHERE id = ANY($1)"#,
        &Vec::from_iter(ids),
    )
    .fetch_all(conn)
    .await?;
    Ok(owners
        .into_iter()
        .map(|owner| (owner.id, owner.labels.0))
        .collect())
}
