//! Keeping track of which of AWS's past spot prices are still to be fetched.

use sqlx::{PgConnection, Result};

use crate::domain::accounts::inventory::WantedHistory;
use crate::domain::base::ids::PriceSourceId;
use crate::domain::base::time::Time;

/// The prices that the spot nodes of a region need from a feed, as far back as `earliest`.
pub async fn wanted(
    conn: &mut PgConnection,
    feed: &str,
    region: &str,
    earliest: Time,
) -> Result<Vec<WantedHistory>> {
    sqlx::query_file_as!(
        WantedHistory,
        "backend/store/prices/sql/wanted_spot_history.sql",
        feed,
        region,
        earliest
    )
    .fetch_all(conn)
    .await
}

/// Notes that the prices of these types are stored up to a time.
pub async fn mark(
    conn: &mut PgConnection,
    source: PriceSourceId,
    region: &str,
    types: &[String],
    until: Time,
) -> Result<()> {
    sqlx::query!(
        "INSERT INTO spot_history_marks (source_id, region, instance_type, fetched_until)
         SELECT DISTINCT $1::uuid, $2::text, unnest($3::text[]), $4::timestamptz
         ON CONFLICT (source_id, region, instance_type)
         DO UPDATE SET fetched_until = excluded.fetched_until",
        source.0,
        region,
        types,
        until,
    )
    .execute(conn)
    .await?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::base::time::at;
    use crate::domain::kubernetes::snapshot::Snapshot;
    use crate::store::example::Ledger;
    use crate::store::prices::sources;

    const FEED: &str = "feed";
    const REGION: &str = "us-east-1";

    fn spot(name: &str, instance_type: &str, created: &str) -> Snapshot {
        Snapshot::machine(name, &format!("i-{name}"))
            .labelled("node.kubernetes.io/instance-type", instance_type)
            .labelled("karpenter.sh/capacity-type", "spot")
            .created(created)
    }

    /// Each wanted type with the time from which it is wanted, as in `m5.large 10:30`.
    async fn wanted_now(conn: &mut PgConnection) -> Vec<String> {
        let mut lines = Vec::new();
        for history in wanted(conn, FEED, REGION, at("00:00")).await.unwrap() {
            let since = history.since.format("%R");
            lines.push(format!("{} {since}", history.instance_type));
        }
        lines
    }

    #[tokio::test]
    async fn a_type_is_wanted_from_its_mark_and_only_for_the_time_in_which_it_ran() {
        let ledger = Ledger::new().await;
        let conn = &mut ledger.db.acquire().await.unwrap();
        let source = sources::add_source(conn, FEED, None).await.unwrap();
        let ended = spot("a", "c5.large", "10:00");
        let live = spot("b", "m5.large", "10:30");
        let later = spot("c", "c5.large", "15:00");

        ledger
            .see([ended.seen("10:00"), ended.gone("11:00"), live.seen("10:30")])
            .await;
        assert_eq!(wanted_now(conn).await, ["c5.large 10:00", "m5.large 10:30"]);

        let both_types = ["c5.large".to_owned(), "m5.large".to_owned()];
        mark(conn, source.id, REGION, &both_types, at("12:00"))
            .await
            .unwrap();
        assert_eq!(wanted_now(conn).await, ["m5.large 12:00"]);

        ledger.see([later.seen("15:00")]).await;
        assert_eq!(wanted_now(conn).await, ["c5.large 15:00", "m5.large 12:00"]);
    }
}
