//! Which clusters cannot be seen now, for the queries that say so beside each node and pool.

use serde_json::{Map, Value, json};
use sqlx::{PgConnection, Result};

use crate::domain::base::unseen::Unseen;
use crate::store::clusters::listing;

/// A query's parameter: an object that has an [`Unseen`] under the id of each such cluster.
pub async fn by_cluster(conn: &mut PgConnection) -> Result<Value> {
    let mut by_cluster = Map::new();
    for cluster in listing::list(conn).await? {
        if let Some(unseen) = Unseen::of(&cluster) {
            by_cluster.insert(cluster.id.to_string(), json!(unseen));
        }
    }
    Ok(by_cluster.into())
}
