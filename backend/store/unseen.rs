//! Which clusters cannot be seen now, for the queries that say so beside each node and pool.

use serde_json::{Map, Value, json};

use super::{Conn, Result, clusters};
use crate::domain::unseen::Unseen;

/// A query's parameter: an object that has an [`Unseen`] under the id of each such cluster.
pub(super) async fn by_cluster(conn: &mut Conn) -> Result<Value> {
    let mut by_cluster = Map::new();
    for cluster in clusters::list(conn).await? {
        if let Some(unseen) = Unseen::of(&cluster) {
            by_cluster.insert(cluster.id.to_string(), json!(unseen));
        }
    }
    Ok(by_cluster.into())
}
