//! Setting up the demo.

use chrono::TimeDelta;

use crate::collect::demo::plan::Plan;
use crate::collect::demo::{bill, files, prices};
use crate::domain::access::actor::Actor;
use crate::domain::base::cloud::Cloud;
use crate::domain::base::filter::AnyOf;
use crate::domain::base::page::{MAX_LIMIT, PageRequest};
use crate::domain::base::time;
use crate::domain::bills::delivery::Delivery;
use crate::domain::nodes::view::{NodeFilter, NodeState};
use crate::service::app::App;
use crate::service::bills::import::BillFile;
use crate::service::shared::error::{Error, Result};
use crate::service::templates::NewTemplates;
use crate::store;

const SOURCE: &str = "Sample prices (demo)";

impl App {
    pub async fn store_sample_prices(&self, plan: &Plan) -> Result<()> {
        let mut tx = self.db.begin().await?;
        let source = store::prices::add_source(&mut tx, SOURCE, None).await?;
        if source.prices == 0 {
            let before_history =
                time::start_of_day(time::now()) - TimeDelta::days(i64::from(plan.days) + 1);
            store::prices::instance_types::upsert(&mut tx, &prices::instance_types()).await?;
            store::prices::add(&mut tx, source.id, &prices::prices(before_history)).await?;
        }
        Ok(tx.commit().await?)
    }

    /// Gives the simulated clusters their files, unless they have had them.
    pub async fn store_sample_files(&self, plan: &Plan) -> Result<()> {
        for (index, name) in plan.cluster_names().into_iter().enumerate() {
            if self
                .cluster(&name)
                .await
                .is_ok_and(|cluster| cluster.watched_until.is_none())
            {
                for source in files::files(index) {
                    let new = NewTemplates {
                        cluster: Some(name.clone()),
                        source: source.to_owned(),
                        message: None,
                    };
                    match self.create_templates(&Actor::operator("demo"), &new).await {
                        Ok(_) | Err(Error::Conflict(_)) => {}
                        Err(error) => return Err(error),
                    }
                }
            }
        }
        Ok(())
    }

    /// Bills the nodes on AWS, unless there is a bill. It needs the history to have been played.
    pub async fn store_sample_bill(&self) -> Result<()> {
        if !self.bills().await?.is_empty() {
            return Ok(());
        }
        let days = bill::billed_days(time::now());
        let filter = NodeFilter {
            cloud: AnyOf::one(Cloud::Aws),
            state: Some(NodeState::All),
            from: Some(days.from),
            to: Some(days.to),
            ..NodeFilter::default()
        };
        let (mut nodes, mut request) = (Vec::new(), PageRequest::first(MAX_LIMIT));
        loop {
            let page = self.nodes(&filter, &request).await?;
            nodes.extend(page.items);
            request.cursor = page.next_cursor;
            if request.cursor.is_none() {
                break;
            }
        }
        let Some(text) = bill::bill(&nodes, days) else {
            return Ok(());
        };
        let file = BillFile {
            name: Some("Sample bill (demo)"),
            bytes: Some(text.len() as i64),
        };
        let body = futures::stream::iter([Ok(text.into())]);
        self.import_bill(&Actor::operator("demo"), Delivery::default(), file, body)
            .await
            .map(drop)
    }

    /// How many days of history the slowest cluster has yet to play, or `None` when all have caught up.
    pub async fn demo_days_left(&self, plan: &Plan) -> Result<Option<i64>> {
        let clusters = store::clusters::list(&mut *self.conn().await?).await?;
        let watched = clusters
            .iter()
            .filter(|cluster| cluster.archived_at.is_none());
        let behind = watched.map(|cluster| {
            cluster
                .watched_until
                .map_or(TimeDelta::days(plan.days.max(1).into()), |until| {
                    time::now() - until
                })
        });
        let left = behind
            .max()
            .filter(|behind| *behind > TimeDelta::minutes(1))
            .map(|behind| behind.num_days());
        if left.is_none() {
            self.await_repricing().await;
        }
        Ok(left)
    }
}
