//! Asking what things cost.

use std::pin::pin;

use chrono::TimeDelta;
use futures::TryStreamExt;

use super::{App, Error, Result, fleet::cluster_parameters};
use crate::{
    domain::{
        cost::{
            allocation::Allocation,
            answer::{Cost, CostSum},
            query::{Attribute, CostDimension, CostFilter, CostQuery, CostStep, MAX_POINTS, MAX_SUMS},
            total::{BillComparison, CostSummary, CostTotal, RunRate},
        },
        invalid::Invalid,
        time::{self, Range},
    },
    store,
};

pub(super) fn too_many() -> Error {
    let message = "gives more than 100,000 points. Ask for a longer step, a shorter range or fewer groups";
    Error::BadRequest(Invalid::field("step", message))
}

/// Refuses a range that has too many buckets, before anything is read.
pub(super) fn check_buckets(range: Range, step: Option<CostStep>) -> Result<()> {
    step.and_then(|step| step.buckets(range).nth(MAX_POINTS)).map_or(Ok(()), |_| Err(too_many()))
}

impl App {
    pub async fn costs(&self, query: &CostQuery) -> Result<Vec<Cost>> {
        Some(query.items(self.cost_sums(query).await?)).filter(|items| items.len() <= MAX_POINTS).ok_or_else(too_many)
    }

    pub(super) async fn cost_sums(&self, query: &CostQuery) -> Result<Vec<CostSum>> {
        check_buckets(query.range, query.step)?;
        let mut conn = self.conn().await?;
        cluster_parameters(&mut conn, query.filter.get(&Attribute::Cluster.into()).into_iter().flatten()).await?;
        for dimension in query.dimensions() {
            if let CostDimension::Label(key) = dimension
                && !store::ledger::labels(&mut conn).await?.contains(key)
            {
                let field = if query.filter.contains_key(dimension) { &dimension.to_string() } else { "group_by" };
                let message =
                    format!("\"{key}\" is not among the labels that an admin has chosen under Settings, Cost labels");
                return Err(Error::BadRequest(Invalid::field(field, message)));
            }
        }
        if !query.is_of_pods() {
            let sums = store::ledger::sums(&mut conn, query).await?;
            return Some(sums).filter(|sums| sums.len() <= MAX_SUMS).ok_or_else(too_many);
        }
        let (mut allocation, mut loads) =
            (Allocation::new(query), pin!(store::ledger::loads::stream(&mut conn, &query.of_nodes())));
        while let Some((_, load)) = loads.try_next().await? {
            allocation.add(&load);
            if allocation.points() > MAX_SUMS {
                return Err(too_many());
            }
        }
        Ok(allocation.sums())
    }

    /// For pods, the cost of the last hour stands in.
    pub async fn run_rate(&self, filter: &CostFilter) -> Result<RunRate> {
        let to = time::now() + TimeDelta::seconds(1);
        let range = Range { from: to - TimeDelta::hours(1), to };
        let query = CostQuery { range, step: None, group_by: Vec::new(), filter: filter.clone() };
        if !query.is_of_pods() {
            return Ok(store::ledger::run_rate(&mut *self.conn().await?, &query).await?);
        }
        let hour: CostTotal = self.costs(&query).await?.iter().collect();
        Ok(RunRate { unpriced: hour.is_partial().into(), per_hour: hour.cost })
    }

    pub async fn cost_summary(&self, filter: &CostFilter) -> Result<CostSummary> {
        let now = time::now();
        let range = Range { from: CostSummary::since(now), to: now + TimeDelta::seconds(1) };
        let query = CostQuery { range, step: Some(CostStep::Day), group_by: Vec::new(), filter: filter.clone() };
        let (days, run_rate) = tokio::try_join!(self.costs(&query), self.run_rate(filter))?;
        Ok(CostSummary::of(&days, run_rate, now))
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
