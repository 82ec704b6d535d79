//! Discounts, rates and fixed fees.

use sqlx::{PgConnection, Result};

use crate::domain::base::ids::{self, ClusterId, RuleId};
use crate::domain::base::time::Time;
use crate::domain::prices::rule::{NewPriceRule, PriceRule};
use crate::store::prices::changes;

/// Oldest first.
pub async fn list(conn: &mut PgConnection) -> Result<Vec<PriceRule>> {
    sqlx::query_as!(
        PriceRule,
        r#"SELECT r.*, c.name AS "cluster?" FROM price_rules r LEFT JOIN clusters c ON c.id = cluster_id ORDER BY r.id"#
    )
    .fetch_all(conn)
    .await
}

pub async fn insert(
    conn: &mut PgConnection,
    new: &NewPriceRule,
    cluster: Option<ClusterId>,
    valid_from: Time,
    created_by: &str,
) -> Result<RuleId> {
    let id: RuleId = ids::fresh();
    sqlx::query!(
        "INSERT INTO price_rules (id, cloud, cluster_id, discount_percent, per_core, per_gib, per_gpu, currency,
                                  valid_from, valid_to, created_by, per_cluster, fee_name)
         VALUES ($1, $2, $3, $4, $5, $6, $7, upper($8), $9, $10, $11, $12, $13)",
        id.0,
        new.cloud.map(|cloud| cloud.as_str()),
        cluster.map(|id| id.0),
        new.discount_percent,
        new.per_core.map(|rate| rate.decimal()),
        new.per_gib.map(|rate| rate.decimal()),
        new.per_gpu.map(|rate| rate.decimal()),
        new.currency.as_deref().filter(|_| new.discount_percent.is_none()),
        valid_from,
        new.valid_to,
        created_by,
        new.per_cluster.map(|fee| fee.decimal()),
        new.fee_name.as_deref().map(str::trim),
    )
    .execute(&mut *conn)
    .await?;
    changes::of_everything(conn, cluster, valid_from).await?;
    Ok(id)
}

pub async fn delete(conn: &mut PgConnection, rule: &PriceRule) -> Result<()> {
    sqlx::query!("DELETE FROM price_rules WHERE id = $1", rule.id.0)
        .execute(&mut *conn)
        .await?;
    changes::of_everything(conn, rule.cluster_id, rule.valid_from).await
}
