//! Manages a user's own terms: discounts, and rates by core, GiB and GPU.

use crate::domain::access::actor::{Actor, Role};
use crate::domain::access::scope::Scope;
use crate::domain::base::time;
use crate::domain::prices::rule::{NewPriceRule, PriceRule};
use crate::service::costs::upkeep::LedgerUpkeep;
use crate::service::prices::error::PriceError;
use crate::service::shared::error::Result;
use crate::service::shared::places;
use crate::store::PgConnection;
use crate::store::access::audit;
use crate::store::postgres::database::Database;
use crate::store::prices::rules;

pub struct PriceRules {
    pub db: Database,
    pub upkeep: LedgerUpkeep,
}

impl PriceRules {
    pub async fn list(&self, _scope: &Scope) -> Result<Vec<PriceRule>> {
        let mut conn = self.db.reads.acquire().await?;
        Ok(rules::list(&mut conn).await?)
    }

    pub async fn add(&self, actor: &Actor, new: &NewPriceRule) -> Result<PriceRule> {
        actor.require(Role::Admin)?;
        let now = time::now();
        new.check(now)?;

        let mut tx = self.db.writes.begin().await?;
        let cluster =
            places::optional_cluster_id(&mut tx, &Scope::of(actor), new.cluster.as_deref()).await?;
        let valid_from = new.valid_from.unwrap_or(now);
        let id = rules::insert(&mut tx, new, cluster, valid_from, &actor.name).await?;
        let rule = find(&mut tx, &id.to_string()).await?;
        audit::record(&mut tx, actor, "price-rule.add", &in_words(&rule)).await?;
        tx.commit().await?;

        self.upkeep.await_repricing().await;
        Ok(rule)
    }

    pub async fn delete(&self, actor: &Actor, id: &str) -> Result<()> {
        actor.require(Role::Admin)?;
        let mut tx = self.db.writes.begin().await?;
        let rule = find(&mut tx, id).await?;
        audit::record(&mut tx, actor, "price-rule.delete", &in_words(&rule)).await?;
        rules::delete(&mut tx, &rule).await?;
        tx.commit().await?;

        self.upkeep.await_repricing().await;
        Ok(())
    }
}

async fn find(conn: &mut PgConnection, id: &str) -> Result<PriceRule> {
    let all = rules::list(conn).await?;
    let rule = all.into_iter().find(|rule| rule.id.to_string() == id);
    Ok(rule.ok_or_else(|| PriceError::PriceRuleNotFound(id.to_owned()))?)
}

fn in_words(rule: &PriceRule) -> String {
    format!("{}: {}", rule.scope(), rule.terms())
}
