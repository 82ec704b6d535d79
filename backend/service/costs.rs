//! Asking what things cost.

use chrono::{Months, TimeDelta};
use rust_decimal::Decimal;

use super::{App, Error, Result, fleet::cluster_parameter};
use crate::{
    domain::{
        cost::query::{
            Attribute, BillComparison, Cost, CostDimension, CostFilter, CostQuery, CostStep, CostSummary, CostTotal,
            MAX_POINTS,
        },
        invalid::Invalid,
        money::Money,
        time::{self, Range},
    },
    store,
};

const WEEK: TimeDelta = TimeDelta::days(7);

impl App {
    pub async fn costs(&self, query: &CostQuery) -> Result<Vec<Cost>> {
        let too_many = || {
            let message = "gives more than 100,000 points. Ask for a longer step, a shorter range or fewer groups";
            Error::BadRequest(Invalid::field("step", message))
        };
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
        let sums = store::ledger::sums(&mut conn, query).await?;
        let is_cut_off = sums.len() as i64 > 2 * MAX_POINTS;
        Some(query.items(sums)).filter(|items| !is_cut_off && items.len() as i64 <= MAX_POINTS).ok_or_else(too_many)
    }

    pub async fn cost_summary(&self, filter: &CostFilter) -> Result<CostSummary> {
        let now = time::now();
        let (month, today) = (time::start_of_month(now), time::start_of_day(now));
        let query = CostQuery {
            range: Range { from: month.min(today - WEEK - TimeDelta::days(1)), to: now + TimeDelta::seconds(1) },
            step: Some(CostStep::Day),
            group_by: Vec::new(),
            filter: filter.clone(),
        };
        let days = self.costs(&query).await?;
        let (run_rate, unpriced_now) = store::ledger::run_rate(&mut *self.conn().await?, &query).await?;
        let month_to_date: CostTotal = days.iter().filter(|day| day.start >= month).collect();

        let week: CostTotal = days.iter().filter(|day| (today - WEEK..today).contains(&day.start)).collect();
        let has_week = days.first().is_some_and(|first| first.start < today - WEEK) && !week.cost.0.is_empty();
        let (rates, hours) = if has_week { (&week.cost, WEEK.num_hours()) } else { (&run_rate, 1) };
        let (mut month_end, left) = (month_to_date.cost.clone(), (month + Months::new(1) - now).num_seconds());
        for rate in &rates.0 {
            month_end.add(
                Money::from_rate_seconds(rate.amount.decimal() * Decimal::from(left) / Decimal::from(hours)),
                &rate.currency,
            );
        }
        Ok(CostSummary { run_rate, unpriced_now, month_to_date, month_end })
    }

    /// `None` if no bill covers a day of the range.
    pub async fn compare_with_bills(&self, range: Range, filter: &CostFilter) -> Result<Option<BillComparison>> {
        if self.bills().await?.iter().all(|bill| bill.to.is_none_or(|to| to < range.from)) {
            return Ok(None);
        }
        let mut filter = filter.clone();
        filter.entry(Attribute::Kind.into()).or_insert_with(|| vec!["compute".to_owned(), "minimum".to_owned()]);
        Ok(BillComparison::of(
            &self.costs(&CostQuery { range, step: Some(CostStep::Day), group_by: Vec::new(), filter }).await?,
        ))
    }
}
