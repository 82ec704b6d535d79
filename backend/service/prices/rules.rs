//! Discounts, and rates by core, GiB and GPU.

use crate::domain::access::actor::Actor;
use crate::domain::base::time;
use crate::domain::prices::rule::{NewPriceRule, PriceRule};
use crate::service::app::App;
use crate::service::clusters::service::cluster_parameter;
use crate::service::shared::error::{Error, Result};
use crate::store::access::audit;
use crate::store::{self, PgConnection};

async fn find(conn: &mut PgConnection, id: &str) -> Result<PriceRule> {
    store::prices::rules::list(conn)
        .await?
        .into_iter()
        .find(|rule| rule.id.to_string() == id)
        .ok_or_else(|| Error::missing("price rule", id))
}

impl App {
    pub async fn price_rules(&self) -> Result<Vec<PriceRule>> {
        Ok(store::prices::rules::list(&mut *self.conn().await?).await?)
    }

    pub async fn add_price_rule(&self, actor: &Actor, new: &NewPriceRule) -> Result<PriceRule> {
        let now = time::now();
        new.check(now)?;
        let mut tx = self.db.begin().await?;
        let cluster = cluster_parameter(&mut tx, new.cluster.as_deref()).await?;
        let id = store::prices::rules::insert(
            &mut tx,
            new,
            cluster,
            new.valid_from.unwrap_or(now),
            &actor.name,
        )
        .await?;
        let rule = find(&mut tx, &id.to_string()).await?;
        audit::record(
            &mut tx,
            actor,
            "price-rule.add",
            &format!("{}: {}", rule.scope(), rule.terms()),
        )
        .await?;
        tx.commit().await?;
        self.await_repricing().await;
        Ok(rule)
    }

    pub async fn delete_price_rule(&self, actor: &Actor, id: &str) -> Result<()> {
        let mut tx = self.db.begin().await?;
        let rule = find(&mut tx, id).await?;
        audit::record(
            &mut tx,
            actor,
            "price-rule.delete",
            &format!("{}: {}", rule.scope(), rule.terms()),
        )
        .await?;
        store::prices::rules::delete(&mut tx, &rule).await?;
        tx.commit().await?;
        self.await_repricing().await;
        Ok(())
    }
}
