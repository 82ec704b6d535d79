//! The job that fetches what each AWS account can launch, in the regions that have Karpenter pools.

use chrono::TimeDelta;
use futures::future::BoxFuture;

use crate::collect::clouds::aws::client::Client;
use crate::collect::clouds::aws::instance_types::{self, RegionTypes};
use crate::domain::accounts::account::CloudAccount;
use crate::domain::base::cloud::Cloud;
use crate::domain::base::text::count;
use crate::service::accounts::logins::CloudLogins;
use crate::service::prices::fetched::store_instance_types;
use crate::service::runtime::job_runner::{self, JobKind, SIDE_BY_SIDE};
use crate::service::shared::error::Result;
use crate::store;
use crate::store::Db;
use crate::store::prices::{offerings, pool_regions};

pub struct OfferingsJob {
    pub db: Db,
    pub logins: CloudLogins,
}

/// One region of one account.
struct Place {
    key: String,
    account: CloudAccount,
    region: String,
}

impl JobKind for OfferingsJob {
    fn name(&self) -> &'static str {
        "aws-instance-types"
    }

    fn interval(&self) -> TimeDelta {
        TimeDelta::hours(24)
    }

    fn at_once(&self) -> usize {
        SIDE_BY_SIDE
    }

    fn keys(&self) -> BoxFuture<'_, Result<Vec<String>>> {
        Box::pin(async {
            let places = self.places().await?;
            Ok(places.into_iter().map(|place| place.key).collect())
        })
    }

    fn run<'a>(&'a self, key: &'a str) -> BoxFuture<'a, Result<String>> {
        Box::pin(async move {
            let places = self.places().await?;
            match places.iter().find(|place| place.key == key) {
                Some(place) => self.refresh(place).await,
                None => Ok("The account or its pools are gone".to_owned()),
            }
        })
    }
}

impl OfferingsJob {
    async fn places(&self) -> Result<Vec<Place>> {
        let mut conn = self.db.acquire().await?;
        let mut accounts = store::accounts::list(&mut conn).await?;
        accounts.retain(|account| account.cloud == Cloud::Aws);
        if accounts.is_empty() {
            return Ok(Vec::new());
        }
        let with_pools = pool_regions::all(&mut conn).await?;

        let mut places = Vec::new();
        for account in &accounts {
            for job in account.jobs() {
                if with_pools.iter().any(|place| place.region == job.region) {
                    places.push(Place {
                        key: job.key,
                        account: account.clone(),
                        region: job.region.to_owned(),
                    });
                }
            }
        }
        Ok(places)
    }

    /// A list that cannot be read becomes a warning, and what is stored of it stays.
    async fn refresh(&self, place: &Place) -> Result<String> {
        let login = self.logins.with_secrets(&place.account).await?;
        let client = Client::new(&self.logins.http, &login, &place.region).await?;
        let RegionTypes { types, zones, gaps } = instance_types::of_region(&client).await;

        store_instance_types(&self.db, &types).await?;
        if !zones.is_empty() {
            let mut tx = self.db.begin().await?;
            offerings::replace(&mut tx, &place.account, &place.region, &zones).await?;
            tx.commit().await?;
        }

        let warnings: Vec<String> = gaps.into_iter().map(|gap| gap.sentence).collect();
        job_runner::set_warnings(&self.db, self.name(), &place.key, &warnings).await?;
        let described = count(types.len(), "instance type");
        Ok(format!("{described}, and the zones of {}", zones.len()))
    }
}
