//! What the History pages share: their range of time, its gaps, and the choices of their filters.

use crate::domain::access::scope::Scope;
use crate::domain::base::coverage::Coverage;
use crate::domain::history::view::FeedFilter;
use crate::http::shared::layout::PageLayout;
use crate::http::shared::link::Link;
use crate::http::shared::period::Period;
use crate::service::app::App;
use crate::service::clusters::service::FilterNames;
use crate::service::shared::error::Result;

pub struct Frame {
    pub period: Period,
    pub coverage: Coverage,
    pub filter_names: FilterNames,
}

impl Frame {
    pub async fn new(
        app: &App,
        scope: &Scope,
        layout: &PageLayout,
        filter: &FeedFilter,
    ) -> Result<Self> {
        let filter_names = app
            .clusters
            .filter_names(scope, filter.cluster.only())
            .await?;
        let period = Period::new(&layout.here, filter.from, filter.to)?;
        let coverage = app
            .clusters
            .coverage(scope, &layout.places(), period.range)
            .await?;
        Ok(Self {
            period,
            coverage,
            filter_names,
        })
    }

    /// Another of the History pages, with the filters that all of them have.
    pub fn sibling(&self, path: &str) -> Link {
        self.period
            .here
            .carry(&["cluster", "pool", "from", "to"], path)
    }

    /// Gives a filter the period's start, since a feed without a start has all of time.
    pub fn within_period(&self, filter: FeedFilter) -> FeedFilter {
        FeedFilter {
            from: Some(self.period.range.from),
            ..filter
        }
    }
}
