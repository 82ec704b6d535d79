//! Storing price rules, which are discounts, rates for each core or GiB, and fixed fees.

use sqlx::{PgConnection, Result};

use crate::domain::base::cloud::Cloud;
use crate::domain::base::ids::{self, ClusterId, RuleId};
use crate::domain::base::money::Money;
use crate::domain::base::time::Time;
use crate::domain::prices::rule::{NewPriceRule, PriceRule};
use crate::store::prices::changes;

/// All rules, oldest first.
pub async fn list(conn: &mut PgConnection) -> Result<Vec<PriceRule>> {
    sqlx::query_as!(
        PriceRule,
        r#"SELECT r.*, c.name AS "cluster?"
           FROM price_rules r
           LEFT JOIN clusters c ON c.id = r.cluster_id
           ORDER BY r.id"#
    )
    .fetch_all(conn)
    .await
}

/// Adds a rule, and notes the change of prices. Needs a transaction.
pub async fn insert(
    conn: &mut PgConnection,
    rule: &NewPriceRule,
    cluster: Option<ClusterId>,
    valid_from: Time,
    created_by: &str,
) -> Result<RuleId> {
    let id: RuleId = ids::fresh();
    // A discount holds in every currency.
    let currency = if rule.discount_percent.is_some() {
        None
    } else {
        rule.currency.as_deref()
    };

    sqlx::query!(
        "INSERT INTO price_rules (
             id, cloud, cluster_id, discount_percent, per_core, per_gib, per_gpu, currency,
             valid_from, valid_to, created_by, per_cluster, fee_name
         )
         VALUES ($1, $2, $3, $4, $5, $6, $7, upper($8), $9, $10, $11, $12, $13)",
        id.0,
        rule.cloud.map(Cloud::as_str),
        cluster.map(|id| id.0),
        rule.discount_percent,
        rule.per_core.map(Money::decimal),
        rule.per_gib.map(Money::decimal),
        rule.per_gpu.map(Money::decimal),
        currency,
        valid_from,
        rule.valid_to,
        created_by,
        rule.per_cluster.map(Money::decimal),
        rule.fee_name.as_deref().map(str::trim),
    )
    .execute(&mut *conn)
    .await?;
    changes::of_everything(conn, cluster, valid_from).await?;
    Ok(id)
}

/// Deletes a rule, and notes the change of prices. Needs a transaction.
pub async fn delete(conn: &mut PgConnection, rule: &PriceRule) -> Result<()> {
    sqlx::query!("DELETE FROM price_rules WHERE id = $1", rule.id.0)
        .execute(&mut *conn)
        .await?;
    changes::of_everything(conn, rule.cluster_id, rule.valid_from).await
}
