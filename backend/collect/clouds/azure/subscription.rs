//! Reads the lists of one subscription from Azure Resource Manager.

use std::collections::HashMap;

use anyhow::Result;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use url::Url;

use crate::collect::clouds::azure::endpoints::RESOURCE_MANAGER;
use crate::collect::clouds::azure::login::sign_in;
use crate::collect::clouds::azure::resources::{
    Cluster, InstanceView, Machine, ResourceSku, ScaleSet,
};
use crate::collect::clouds::provider::{AccountWithSecrets, CloudHttp};
use crate::collect::fetch::{Fetcher, Paged, build_url, link_query};

// The query parameter that chooses the version of each API.
const COMPUTE_VERSION: (&str, &str) = ("api-version", "2024-07-01");
const AKS_VERSION: (&str, &str) = ("api-version", "2024-09-01");
const SKUS_VERSION: (&str, &str) = ("api-version", "2021-07-01");

pub struct Subscription<'a> {
    fetcher: Fetcher,
    base: &'a Url,
    id: &'a str,
}

impl<'a> Subscription<'a> {
    /// Signs in to the subscription that an account names.
    pub async fn open(http: &'a CloudHttp, account: &'a AccountWithSecrets) -> Result<Self> {
        Ok(Self {
            fetcher: sign_in(http, account).await?,
            base: http.endpoints.require(&RESOURCE_MANAGER)?,
            id: account.scope()?,
        })
    }

    pub async fn clusters(&self) -> Result<Vec<Cluster>> {
        self.list("Microsoft.ContainerService/managedClusters", &[AKS_VERSION])
            .await
    }

    pub async fn scale_sets(&self) -> Result<Vec<ScaleSet>> {
        self.list(
            "Microsoft.Compute/virtualMachineScaleSets",
            &[COMPUTE_VERSION],
        )
        .await
    }

    /// Lists the machines of a uniform scale set, with their states.
    pub async fn members(&self, set: &ScaleSet) -> Result<Vec<Machine>> {
        let path = format!("{}/virtualMachines", set.id);
        self.list_at(&path, &[COMPUTE_VERSION, ("$expand", "instanceView")])
            .await
    }

    /// Lists the machines that are in a flexible scale set or in none. The list has no states.
    pub async fn other_machines(&self) -> Result<Vec<Machine>> {
        self.list("Microsoft.Compute/virtualMachines", &[COMPUTE_VERSION])
            .await
    }

    /// Lists the states of [`Self::other_machines`], by the machines' keys.
    pub async fn other_machine_states(&self) -> Result<HashMap<String, InstanceView>> {
        let parameters = [COMPUTE_VERSION, ("statusOnly", "true")];
        let machines: Vec<Machine> = self
            .list("Microsoft.Compute/virtualMachines", &parameters)
            .await?;

        let mut states = HashMap::new();
        for machine in machines {
            states.insert(machine.key(), machine.properties.instance_view);
        }
        Ok(states)
    }

    /// Lists the sizes of machine that a region offers.
    pub async fn machine_sizes(&self, region: &str) -> Result<Vec<ResourceSku>> {
        let filter = format!("location eq '{region}'");
        let parameters = [SKUS_VERSION, ("$filter", &filter)];
        let mut skus: Vec<ResourceSku> = self.list("Microsoft.Compute/skus", &parameters).await?;
        skus.retain(|sku| sku.resource_type == "virtualMachines");
        Ok(skus)
    }

    /// Lists all the subscription's resources of one type.
    async fn list<Item: DeserializeOwned>(
        &self,
        resource_type: &str,
        parameters: &[(&str, &str)],
    ) -> Result<Vec<Item>> {
        let path = format!("subscriptions/{}/providers/{resource_type}", self.id);
        self.list_at(&path, parameters).await
    }

    async fn list_at<Item: DeserializeOwned>(
        &self,
        path: &str,
        parameters: &[(&str, &str)],
    ) -> Result<Vec<Item>> {
        let url = build_url(self.base, path, parameters);
        let mut items = Vec::new();
        let take_page = |page: Page<Item>| items.extend(page.value);
        self.fetcher.for_each_page(url, take_page).await?;
        Ok(items)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page<Item> {
    value: Vec<Item>,
    next_link: Option<String>,
}

impl<Item: DeserializeOwned> Paged for Page<Item> {
    fn next_query(&self, _: &Url) -> Option<String> {
        link_query(self.next_link.as_deref()?)
    }
}
