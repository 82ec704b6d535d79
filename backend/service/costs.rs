//! Asking what things cost.

use std::pin::pin;

use chrono::TimeDelta;
use futures::TryStreamExt;

use super::{App, Error, Result, fleet::cluster_parameter};
use crate::{
    domain::{
        cost::allocation::Allocation,
        cost::query::{Attribute, Cost, CostDimension, CostFilter, CostQuery, CostStep, CostSum, MAX_POINTS},
        cost::total::{BillComparison, CostSummary, CostTotal},
        invalid::Invalid,
        money::Amounts,
        time::{self, Range, Time},
    },
    store,
};

pub(super) fn too_many() -> Error {
    let message = "gives more than 100,000 points. Ask for a longer step, a shorter range or fewer groups";
    Error::BadRequest(Invalid::field("step", message))
}

impl App {
    pub async fn costs(&self, query: &CostQuery) -> Result<Vec<Cost>> {
        Some(query.items(self.cost_sums(query).await?))
            .filter(|items| items.len() as i64 <= MAX_POINTS)
            .ok_or_else(too_many)
    }

    pub(super) async fn cost_sums(&self, query: &CostQuery) -> Result<Vec<CostSum>> {
        if query.step.is_some_and(|step| step.buckets(query.range).nth(MAX_POINTS as usize).is_some()) {
            return Err(too_many());
        }
        let mut conn = self.conn().await?;
        for cluster in query.filter.get(&Attribute::Cluster.into()).into_iter().flatten() {
            cluster_parameter(&mut conn, Some(cluster)).await?;
        }
        for dimension in query.dimensions() {
            if let CostDimension::Label(key) = dimension
                && !store::ledger::labels(&mut conn).await?.contains(key)
            {
                let message = "is not among the labels that an admin has chosen under Settings, Your terms";
                return Err(Error::BadRequest(Invalid::field(&dimension.to_string(), message)));
            }
        }
        if !query.is_of_pods() {
            let sums = store::ledger::sums(&mut conn, query).await?;
            return Some(sums).filter(|sums| sums.len() as i64 <= 2 * MAX_POINTS).ok_or_else(too_many);
        }
        let (mut allocation, mut loads) =
            (Allocation::new(query), pin!(store::ledger::loads::stream(&mut conn, &query.of_nodes())));
        while let Some((_, load)) = loads.try_next().await? {
            allocation.add(&load);
            if allocation.points() as i64 > 2 * MAX_POINTS {
                return Err(too_many());
            }
        }
        Ok(allocation.sums())
    }

    /// For pods, the cost of the last hour stands in.
    async fn run_rate(&self, query: &CostQuery) -> Result<(Amounts, i64)> {
        if !query.is_of_pods() {
            return Ok(store::ledger::run_rate(&mut *self.conn().await?, query).await?);
        }
        let range = Range { from: query.range.to - TimeDelta::hours(1), ..query.range };
        let hour: CostTotal = self.costs(&CostQuery { range, ..query.clone() }).await?.iter().collect();
        let unpriced = i64::from(hour.is_partial());
        Ok((hour.cost, unpriced))
    }

    pub async fn cost_summary(&self, filter: &CostFilter) -> Result<CostSummary> {
        let now = time::now();
        let range = Range { from: CostSummary::since(now), to: now + TimeDelta::seconds(1) };
        let query = CostQuery { range, step: Some(CostStep::Day), group_by: Vec::new(), filter: filter.clone() };
        Ok(self.days_with_summary(&query, now).await?.1)
    }

    /// Where the query is for whole days up to now, as a page's is by default, one reading serves both.
    pub async fn costs_with_summary(&self, query: &CostQuery) -> Result<(Vec<Cost>, CostSummary)> {
        let (now, Range { from, to }) = (time::now(), query.range);
        if query.step != Some(CostStep::Day)
            || from != time::start_of_day(from)
            || (to - now).abs() > TimeDelta::seconds(2)
        {
            return tokio::try_join!(self.costs(query), self.cost_summary(&query.filter));
        }
        let range = Range { from: from.min(CostSummary::since(now)), to };
        let (mut days, summary) = self.days_with_summary(&CostQuery { range, ..query.clone() }, now).await?;
        days.retain(|day| day.start >= from);
        Ok((days, summary))
    }

    async fn days_with_summary(&self, query: &CostQuery, now: Time) -> Result<(Vec<Cost>, CostSummary)> {
        let ungrouped = CostQuery { group_by: Vec::new(), ..query.clone() };
        let (days, (run_rate, unpriced_now)) = tokio::try_join!(self.costs(query), self.run_rate(&ungrouped))?;
        let summary = CostSummary::of(&days, run_rate, unpriced_now, now);
        Ok((days, summary))
    }

    /// `None` if no bill covers a day of the range.
    pub async fn compare_with_bills(&self, range: Range, filter: &CostFilter) -> Result<Option<BillComparison>> {
        if self.bills().await?.iter().all(|bill| bill.to.is_none_or(|to| to < range.from)) {
            return Ok(None);
        }
        let mut filter = filter.clone();
        filter.entry(Attribute::Kind.into()).or_insert_with(|| vec!["compute".to_owned(), "minimum".to_owned()]);
        let query = CostQuery { range, step: Some(CostStep::Day), group_by: vec![Attribute::Cloud.into()], filter };
        Ok(BillComparison::of(&self.costs(&query).await?))
    }
}
