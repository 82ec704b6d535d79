//! The card that shows what a cluster or a pool costs.

use chrono::TimeDelta;

use crate::domain::access::scope::Scope;
use crate::domain::base::time::{self, Range};
use crate::domain::bills::comparison::BillComparison;
use crate::domain::costs::query::{Attribute, CostFilter, CostQuery};
use crate::domain::costs::summary::CostSummary;
use crate::http::shared::link::Link;
use crate::service::app::App;
use crate::service::shared::error::Result;

/// What a cluster's or pool's page says of its cost.
pub struct CostCard {
    pub summary: CostSummary,
    /// What was billed since the start of last month, beside the estimate.
    pub bills: Option<BillComparison>,
    /// Leads to the same costs on the Costs page.
    pub link: Link,
}

impl CostCard {
    /// `attribute` says whether `id` is that of a cluster or of a pool.
    pub async fn of(
        app: &App,
        scope: &Scope,
        attribute: Attribute,
        id: impl ToString,
        link: Link,
    ) -> Result<Self> {
        let now = time::now();
        let last_day_of_last_month = time::start_of_month(now) - TimeDelta::days(1);
        let since_last_month = Range {
            from: time::start_of_month(last_day_of_last_month),
            to: now + TimeDelta::seconds(1),
        };
        let query = CostQuery {
            range: since_last_month,
            step: None,
            group_by: Vec::new(),
            filter: CostFilter::from([(attribute.into(), vec![id.to_string()])]),
        };
        let (summary, bills) = tokio::try_join!(
            app.costs.summary(scope, &query.filter),
            app.bills.comparison(scope, &query)
        )?;
        Ok(Self {
            summary,
            bills,
            link,
        })
    }
}
