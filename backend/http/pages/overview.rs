//! The first page: the fleet, what it costs, and what needs attention.

use std::collections::{BTreeMap, HashMap};

use askama::Template;
use axum::{
    Router,
    extract::State,
    response::{IntoResponse, Redirect, Response},
    routing::get,
};
use chrono::TimeDelta;
use rust_decimal::{Decimal, prelude::ToPrimitive};

use super::{
    chart::{self, BarChart, Point, Series},
    chrome::Chrome,
    link::Link,
    render, show,
};
use crate::{
    domain::{
        attention::Severity,
        cluster::Cluster,
        cost::DailyCost,
        history::view::Percentiles,
        ids::ClusterId,
        money::{Amounts, Money},
        node::NodeFilter,
        time::{self, Range, Time},
    },
    service::{App, Result, fleet::Overview, history::range},
};

const DAYS: i64 = 30;
const TONES: [&str; 6] = ["s1", "s2", "s3", "s4", "s5", "s6"];

pub fn routes() -> Router<App> {
    Router::new().route("/", get(overview))
}

#[derive(Template)]
#[template(path = "overview.html")]
struct OverviewPage {
    chrome: Chrome,
    overview: Overview,
    costs: Costs,
    chart: Option<BarChart>,
    /// Over the days of the chart.
    time_to_ready: Percentiles,
}

/// Daily costs since the start of the month or of the chart, whichever is earlier.
struct Costs {
    daily: Vec<DailyCost>,
    month: Time,
    days: Vec<Time>,
}

async fn overview(State(app): State<App>, chrome: Chrome) -> Result<Response> {
    let overview = app.overview().await?;
    if overview.clusters.is_empty() {
        return Ok(Redirect::to("/clusters/connect").into_response());
    }
    let days: Vec<_> = (0..DAYS).rev().map(|back| time::start_of_day(chrome.now) - TimeDelta::days(back)).collect();
    let month = time::start_of_month(chrome.now);
    let launches =
        app.launch_stats(&NodeFilter::default(), range(Some(days[0]), None, TimeDelta::zero())?, None).await?;
    let time_to_ready = launches.first().map(|all| all.time_to_ready).unwrap_or_default();
    let costs =
        Costs { daily: app.daily_costs(Range { from: days[0].min(month), to: chrome.now }).await?, month, days };
    render(&OverviewPage { chart: costs.chart(&app.clusters().await?), chrome, overview, costs, time_to_ready }, None)
}

impl Costs {
    fn month_to_date(&self, cluster: Option<&Cluster>) -> String {
        let mut sums: BTreeMap<_, Decimal> = BTreeMap::new();
        for cost in self
            .daily
            .iter()
            .filter(|cost| cost.day >= self.month && cluster.is_none_or(|cluster| cluster.id == cost.cluster_id))
        {
            *sums.entry(cost.currency.as_deref()).or_default() += cost.rate_seconds;
        }
        let mut amounts = Amounts::default();
        for (currency, sum) in sums.iter().filter_map(|(currency, sum)| Some(((*currency)?, sum))) {
            amounts.add(Money::from_rate_seconds(*sum), currency);
        }
        show::total(&amounts, sums.contains_key(&None))
    }

    /// The currency with the most entries. A chart has room for only one.
    fn currency(&self) -> Option<&str> {
        let mut entries: BTreeMap<_, usize> = BTreeMap::new();
        for currency in self.daily.iter().filter_map(|cost| cost.currency.as_deref()) {
            *entries.entry(currency).or_default() += 1;
        }
        entries.into_iter().max_by_key(|(_, entries)| *entries).map(|(currency, _)| currency)
    }

    fn by_day(&self, clusters: &[ClusterId]) -> Vec<Money> {
        let (currency, mut sums) = (self.currency(), HashMap::<_, Decimal>::new());
        for cost in
            self.daily.iter().filter(|cost| cost.currency.as_deref() == currency && clusters.contains(&cost.cluster_id))
        {
            *sums.entry(cost.day).or_default() += cost.rate_seconds;
        }
        self.days.iter().map(|day| Money::from_rate_seconds(sums.get(day).copied().unwrap_or_default())).collect()
    }

    fn sparkline(&self, cluster: &Cluster) -> String {
        let mut values: Vec<_> = self.by_day(&[cluster.id]).into_iter().map(float).collect();
        values.pop();
        chart::sparkline(&values)
    }

    fn chart(&self, clusters: &[Cluster]) -> Option<BarChart> {
        let currency = self.currency()?.to_owned();
        let sum = |cluster: &Cluster| self.by_day(&[cluster.id]).into_iter().map(Money::decimal).sum::<Decimal>();
        let mut ranked: Vec<_> = clusters.iter().filter(|cluster| !sum(cluster).is_zero()).collect();
        ranked.sort_by_cached_key(|cluster| -sum(cluster));
        let (named, rest) = ranked.split_at(ranked.len().min(TONES.len() - usize::from(ranked.len() > TONES.len())));
        let groups = named
            .iter()
            .map(|cluster| (cluster.name.clone(), vec![cluster.id], Link::to("/nodes").with("cluster", &cluster.name)));
        let others = (!rest.is_empty()).then(|| {
            (format!("{} others", rest.len()), rest.iter().map(|cluster| cluster.id).collect(), Link::to("/nodes"))
        });
        let series = groups.chain(others).zip(TONES).map(|((name, ids, link), tone)| {
            let points = self.days.iter().zip(self.by_day(&ids)).map(|(day, cost)| Point {
                value: float(cost),
                text: show::money(&cost, &currency),
                link: link
                    .with("from", day.date_naive())
                    .with("to", (*day + TimeDelta::days(1)).date_naive())
                    .to_string(),
            });
            Series { name, tone, mark: None, points: points.collect() }
        });
        let sign = if currency == "USD" { "$" } else { "" };
        Some(BarChart {
            title: format!("Daily compute cost by cluster, in {currency}"),
            height: 264.0,
            columns: self.days.iter().map(show::day).collect(),
            series: series.collect(),
            bands: Vec::new(),
            least_step: 0.0,
            partial: true,
            tick: Box::new(move |value| format!("{sign}{}", chart::short(value))),
        })
    }
}

fn float(amount: Money) -> f64 {
    amount.decimal().to_f64().unwrap_or_default()
}
