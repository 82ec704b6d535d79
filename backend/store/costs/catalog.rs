//! Reading the catalogue: only those prices, rules and types that some machines or fees need.

use sqlx::{PgConnection, Result};

use crate::domain::base::time::Time;
use crate::domain::costs::billing::Billing;
use crate::domain::costs::fees::ClusterBilling;
use crate::domain::costs::price_needs;
use crate::domain::prices::catalog::Catalog;
use crate::domain::prices::price::SourcedPrice;
use crate::domain::prices::shape::Shape;
use crate::store::prices::{self, instance_types, rules};

/// The catalogue that prices these machines from `since` on. If it has monthly caps, it prices
/// their whole lives.
pub async fn for_machines(
    conn: &mut PgConnection,
    machines: &[&Billing],
    since: Time,
) -> Result<Catalog> {
    let shapes = price_needs::shapes(machines);
    let types = instance_types::of_keys(conn, &price_needs::type_keys(&shapes)).await?;
    let keys = price_needs::price_keys(machines, &types);
    let mut catalog = Catalog {
        prices: prices::of_markets(conn, &keys, &shapes, since).await?,
        rules: rules::list(conn).await?,
        types,
    };

    if catalog.has_monthly_caps()
        && let Some(first_start) = machines.iter().map(|billing| billing.from).min()
    {
        catalog.prices = prices::of_markets(conn, &keys, &shapes, first_start).await?;
    }
    Ok(catalog)
}

/// The catalogue that prices a cluster's own fees, for all time.
pub async fn for_fees(conn: &mut PgConnection, billing: &ClusterBilling) -> Result<Catalog> {
    Ok(Catalog {
        prices: fee_prices(conn, &[&billing.place]).await?,
        rules: rules::list(conn).await?,
        types: Vec::new(),
    })
}

/// Every price that a cluster's fees have had in the regions of these shapes.
pub async fn fee_prices(conn: &mut PgConnection, shapes: &[&Shape]) -> Result<Vec<SourcedPrice>> {
    prices::of_markets(conn, &ClusterBilling::keys(), shapes, Time::UNIX_EPOCH).await
}
