//! Storing changed objects, and all that follows from them.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use sqlx::types::Json;

use crate::{
    domain::{
        cost::Billing,
        ids::{ClusterId, NodeId, PoolId},
        node::{Object, Record},
        price::Shape,
    },
    store::{Conn, Result, cost_lines},
};

pub async fn derive(conn: &mut Conn, cluster: ClusterId, changed: Vec<Object>) -> Result<()> {
    store_objects(conn, cluster, &changed).await?;
    let records: Vec<_> = changed.iter().map(Record::of).collect();
    store_pools(conn, cluster, &records).await?;
    store_markets(conn, &records).await?;
    store_nodes(conn, cluster, &records).await?;
    cost_lines::rewrite(conn, &records.iter().map(|record| (record.id, record.billing.as_ref())).collect::<Vec<_>>())
        .await
}

async fn store_objects(conn: &mut Conn, cluster: ClusterId, objects: &[Object]) -> Result<()> {
    let rows = objects.iter().map(|object| {
        json!({
            "id": object.id,
            "cluster_id": cluster,
            "node_id": NodeId::from(object.id),
            "resource": object.resource,
            "name": object.latest.name,
            "provider_id": object.latest.provider_id,
            "created_at": object.latest.created_at,
            "gone_at": object.gone.map(|gone| gone.at),
            "body": object,
        })
    });
    sqlx::query!(
        "INSERT INTO objects SELECT * FROM jsonb_populate_recordset(NULL::objects, $1)
         ON CONFLICT (id) DO UPDATE SET (provider_id, claim_id, gone_at, body)
             = (excluded.provider_id, excluded.claim_id, excluded.gone_at, excluded.body)",
        Value::from_iter(rows),
    )
    .execute(conn)
    .await
    .map(drop)
}

fn pool_id(cluster: ClusterId, record: &Record) -> Option<PoolId> {
    Some(cluster.pool(record.class.provisioner?, record.class.pool.as_deref()?))
}

async fn store_pools(conn: &mut Conn, cluster: ClusterId, records: &[Record]) -> Result<()> {
    let pools: BTreeSet<_> = records
        .iter()
        .filter_map(|record| Some((pool_id(cluster, record)?, record.class.provisioner, &record.class.pool)))
        .collect();
    let rows = pools.iter().map(
        |(id, provisioner, name)| json!({"id": id, "cluster_id": cluster, "provisioner": provisioner, "name": name}),
    );
    sqlx::query!(
        "INSERT INTO pools SELECT * FROM jsonb_populate_recordset(NULL::pools, $1) ON CONFLICT DO NOTHING",
        Value::from_iter(rows),
    )
    .execute(conn)
    .await
    .map(drop)
}

async fn store_markets(conn: &mut Conn, records: &[Record]) -> Result<()> {
    // Sorted, so that two clusters which add the same markets cannot deadlock.
    let markets: BTreeSet<_> =
        records.iter().flat_map(|record| &record.billing).flat_map(Billing::shapes).filter_map(Shape::market).collect();
    sqlx::query!(
        "INSERT INTO markets SELECT * FROM jsonb_populate_recordset(NULL::markets, $1) ON CONFLICT DO NOTHING",
        Json(markets) as _,
    )
    .execute(conn)
    .await
    .map(drop)
}

async fn store_nodes(conn: &mut Conn, cluster: ClusterId, records: &[Record]) -> Result<()> {
    let rows = records.iter().map(|record| {
        let (class, capacity) = (&record.class, record.snapshot.capacity.unwrap_or_default());
        let words =
            [Some(&record.name), record.claim_name.as_ref(), class.instance_id.as_ref(), class.instance_type.as_ref()];
        json!({
            "id": record.id,
            "cluster_id": cluster,
            "pool_id": pool_id(cluster, record),
            "name": record.name,
            "claim_name": record.claim_name,
            "provisioner": class.provisioner,
            "cloud": class.cloud,
            "region": class.region,
            "zone": class.zone,
            "instance_type": class.instance_type,
            "instance_id": class.instance_id,
            "capacity_type": class.capacity_type,
            "os": class.os,
            "arch": class.arch,
            "gpus": class.gpus,
            "cpu_millis": capacity.cpu_millis,
            "memory_bytes": capacity.memory_bytes,
            "kubelet_version": record.snapshot.system.kubelet_version,
            "image": record.image(),
            "ready": record.ready,
            "started_at": record.started_at,
            "ready_at": record.ready_at,
            "ended_at": record.ended_at,
            "ended_after": record.ended_after,
            "billing": record.billing,
            "search": words.into_iter().flatten().map(|word| word.to_lowercase()).collect::<Vec<_>>().join(" "),
        })
    });
    // Replacing the rows also drops their cost lines and their places in the repricing queue.
    let ids: Vec<_> = records.iter().map(|record| record.id.0).collect();
    sqlx::query!("DELETE FROM nodes WHERE id = ANY($1)", &ids).execute(&mut *conn).await?;
    sqlx::query!("INSERT INTO nodes SELECT * FROM jsonb_populate_recordset(NULL::nodes, $1)", Value::from_iter(rows))
        .execute(conn)
        .await
        .map(drop)
}
