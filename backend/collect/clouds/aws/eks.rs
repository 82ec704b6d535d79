//! Lists an account's EKS clusters and node groups, and signs in to a cluster without the `aws`
//! program.

use std::collections::HashSet;

use anyhow::{Context, Result, ensure};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::collect::clouds::aws::client::Client;
use crate::collect::fetch::build_url;
use crate::collect::kubernetes::kubeconfig::format::Kubeconfig;
use crate::domain::accounts::instance::PoolLabel;
use crate::domain::accounts::inventory::Group;

/// The label with which a Node names its node group.
pub(super) const GROUP_LABEL: &str = "eks.amazonaws.com/nodegroup";

/// Lists the names of the region's clusters.
pub async fn clusters(client: &Client) -> Result<Vec<String>> {
    list_names(client, "clusters", "clusters").await
}

/// Lists the node groups of all clusters. Each goes by the name of its Auto Scaling group, since
/// that is the name that its instances carry.
pub(super) async fn node_groups(client: &Client) -> Result<Vec<Group>> {
    let mut groups = Vec::new();
    for cluster in clusters(client).await? {
        let path = format!("clusters/{cluster}/node-groups");
        for name in list_names(client, &path, "nodegroups").await? {
            let reply: Value = client
                .get_json("eks", &format!("{path}/{name}"), &[])
                .await?;
            groups.push(read_node_group(&reply["nodegroup"], &cluster, &name));
        }
    }
    Ok(groups)
}

fn read_node_group(node_group: &Value, cluster: &str, name: &str) -> Group {
    let scaling = &node_group["scalingConfig"];
    let auto_scaling_group = &node_group["resources"]["autoScalingGroups"][0];
    let group_name = match auto_scaling_group["name"].as_str() {
        Some(group_name) => group_name.to_owned(),
        None => format!("{cluster}/{name}"),
    };
    Group {
        name: group_name,
        cluster: Some(cluster.to_owned()),
        pool: Some(PoolLabel::new(GROUP_LABEL, name)),
        min: scaling["minSize"].as_i64(),
        max: scaling["maxSize"].as_i64(),
    }
}

/// Reads every page of a list of names. Each page has them in its `field`.
async fn list_names(client: &Client, path: &str, field: &str) -> Result<Vec<String>> {
    let mut names = Vec::new();
    let mut seen_tokens = HashSet::new();
    let mut page: Value = client.get_json("eks", path, &[]).await?;
    loop {
        let page_names = Vec::<String>::deserialize(&page[field])
            .with_context(|| format!("EKS's reply has no {field}"))?;
        names.extend(page_names);

        let token = page["nextToken"].as_str().unwrap_or_default().to_owned();
        if token.is_empty() {
            return Ok(names);
        }
        let is_new = seen_tokens.insert(token.clone());
        ensure!(is_new, "EKS's pages go round in a circle");
        page = client
            .get_json("eks", path, &[("nextToken", &token)])
            .await?;
    }
}

/// An EKS cluster that is reached with an AWS account's credentials.
#[derive(Clone)]
pub struct Cluster {
    pub client: Client,
    pub name: String,
}

impl Cluster {
    /// Makes a kubeconfig with the cluster's address and certificate authority. It has no user,
    /// since the credentials come from [`Self::token`].
    pub async fn kubeconfig(&self) -> Result<Kubeconfig> {
        let path = format!("clusters/{}", self.name);
        let reply: Value = self.client.get_json("eks", &path, &[]).await?;
        let cluster = &reply["cluster"];
        let server = cluster["endpoint"]
            .as_str()
            .context("the cluster has no endpoint yet")?;

        let kubeconfig = json!({
            "current-context": "eks",
            "contexts": [{
                "name": "eks",
                "context": {"cluster": "eks"},
            }],
            "clusters": [{
                "name": "eks",
                "cluster": {
                    "server": server,
                    "certificate-authority-data": cluster["certificateAuthority"]["data"],
                },
            }],
        });
        Ok(serde_json::from_value(kubeconfig)?)
    }

    /// Makes a bearer token that the cluster accepts for 15 minutes. The token is a signed request
    /// for the caller's identity, which the cluster sends on to AWS.
    pub async fn token(&self) -> Result<String> {
        let parameters = [("Action", "GetCallerIdentity"), ("Version", "2011-06-15")];
        let url = build_url(&self.client.endpoint("sts")?, "", &parameters);
        let headers = [("x-k8s-aws-id", self.name.as_str())];
        let signed_url = self.client.presign("sts", url, &headers).await?;

        let encoded = BASE64_URL_SAFE_NO_PAD.encode(signed_url.as_str());
        Ok(format!("k8s-aws-v1.{encoded}"))
    }
}
