//! Discounts, and rates by core, GiB and GPU.

use super::{App, Error, Result, fleet::cluster_parameter};
use crate::{
    domain::{
        access::Actor,
        price::{NewPriceRule, PriceRule},
        time,
    },
    store::{self, Conn, audit},
};

async fn find(conn: &mut Conn, id: &str) -> Result<PriceRule> {
    store::price_rules::list(conn)
        .await?
        .into_iter()
        .find(|rule| rule.id.to_string() == id)
        .ok_or_else(|| Error::missing("price rule", id))
}

impl App {
    pub async fn price_rules(&self) -> Result<Vec<PriceRule>> {
        Ok(store::price_rules::list(&mut *self.conn().await?).await?)
    }

    pub async fn add_price_rule(&self, actor: &Actor, new: &NewPriceRule) -> Result<PriceRule> {
        let now = time::now();
        new.check(now)?;
        let mut tx = self.db.begin().await?;
        let cluster = cluster_parameter(&mut tx, new.cluster.as_deref()).await?;
        let id = store::price_rules::insert(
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
        store::price_rules::delete(&mut tx, &rule).await?;
        tx.commit().await?;
        self.await_repricing().await;
        Ok(())
    }
}
